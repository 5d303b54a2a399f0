name: minimal
runtime: yaml
config:
  machineType: { type: string, default: e2-small }
resources:
  web:
    type: gce:compute:Instance
    properties:
      zone: us-central1-a
      machineType: ${machineType}
      bootDisk: { initializeParams: { image: debian-cloud/debian-12 } }
      networkInterfaces: [{ network: default }]
      metadata: { password: { "fn::secret": correct-horse } }
      allowStoppingForUpdate: true
outputs:
  id: ${web.id}
