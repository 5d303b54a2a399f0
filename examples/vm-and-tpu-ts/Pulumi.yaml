name: vm-and-tpu
description: A web server and a TPU VM
runtime: nodejs
