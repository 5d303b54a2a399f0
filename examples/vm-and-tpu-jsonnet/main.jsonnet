local gce = import 'gce/main.libsonnet';
local Instance = gce.compute.Instance;

local program =
  local web = program._ref.compute.Instance.web;
  local labelled = program._ref.Provider.labelled.resource;

  gce.config('machineType', default='e2-small')
  + gce.Provider.new('labelled', defaultLabels={ team: 'research' })
  + gce.compute.getImage.new('debian', project='debian-cloud', family='debian-12')
  + Instance.new(
    'web',
    zone='us-central1-a',
    machineType=program._ref.config.machineType,
    bootDisk=Instance.bootDisk.new(
      initializeParams=Instance.bootDisk.initializeParams.new(image=program._ref.compute.getImage.debian.get('selfLink'))
    ),
    networkInterfaces=[Instance.networkInterfaces.new(network='default', accessConfigs=[{}])],
  )
  // The shell's own ${...} and $$ stay as they are.
  + Instance.withMetadataMixin('web', { 'startup-script': 'echo "${HOSTNAME} runs as $$" > /etc/motd' })
  + gce.tpu.V2Vm.new(
    'trainer',
    zone='us-central1-c',
    runtimeVersion='tpu-ubuntu2204-base',
    metadata={ 'report-to': 'http://%s/status' % web.get('networkInterfaces[0].networkIp') },
    _meta={ provider: labelled, dependsOn: [web.resource] },
  )
  + gce.components.ComputeVm.new(
    'builder', name='builder', projectId=web.get('project'), zone='us-central1-a', networkInterfaces=[{ network: 'default' }]
  )
  + gce.output('webName', web.get('name'))
  + gce.output('webInternalIp', web.get('networkInterfaces[0].networkIp'))
  + gce.output('tpuState', program._ref.tpu.V2Vm.trainer.get('state'))
  + gce.output('tpuMetadata', program._ref.tpu.V2Vm.trainer.get('metadata'))
  + gce.output('tpuLabels', program._ref.tpu.V2Vm.trainer.get('effectiveLabels'))
  + gce.output('builderId', program._ref.components.ComputeVm.builder.get('id'));

program
