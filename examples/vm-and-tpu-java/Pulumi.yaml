name: vm-and-tpu
description: A web server, a build server and a TPU VM
runtime: java
