name: vm-and-tpu
description: A web server and a TPU VM
runtime: yaml
resources:
  web:
    type: gce:compute:Instance
    properties:
      zone: us-central1-a
      machineType: e2-small
      bootDisk:
        initializeParams: { image: debian-cloud/debian-12, size: 20 }
      networkInterfaces:
        - { network: default, accessConfigs: [{}] }
      metadata:
        # In YAML programs, $$ is a literal $.
        startup-script: echo "$${HOSTNAME} runs as $$$$" > /etc/motd
  trainer:
    type: gce:tpu:V2Vm
    properties:
      zone: us-central1-c
      acceleratorType: v2-8
      runtimeVersion: tpu-ubuntu2204-base
outputs:
  webName: ${web.name}
  webInternalIp: ${web.networkInterfaces[0].networkIp}
  tpuState: ${trainer.state}
