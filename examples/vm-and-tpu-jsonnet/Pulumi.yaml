name: vm-and-tpu
description: A web server and a TPU VM
runtime:
  name: yaml
  options:
    # The library is the folder vendor/gce.
    compiler: jsonnet --jpath vendor main.jsonnet
