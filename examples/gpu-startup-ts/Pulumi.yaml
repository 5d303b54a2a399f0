name: gpu-startup
description: A flex-start GPU VM that counts as ready only when its startup script has succeeded
runtime: nodejs
