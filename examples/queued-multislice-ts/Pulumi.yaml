name: queued-multislice
description: A multislice job that waits in the TPU queue
runtime: nodejs
