import pulumi
import pulumi_gce as gce

# A block is a typed dict, as here, or a class such as gce.compute.InstanceBootDiskArgs.
web = gce.compute.Instance(
    "web",
    zone="us-central1-a",
    machine_type="e2-small",
    boot_disk={"initialize_params": {"image": "debian-cloud/debian-12", "size": 20}},
    network_interfaces=[{"network": "default", "access_configs": [{}]}],
    metadata={"startup-script": 'echo "${HOSTNAME} runs as $$" > /etc/motd'},
    desired_status=gce.compute.InstanceDesiredStatus.RUNNING,
)

builder = gce.components.ComputeVm(
    "builder",
    name="builder",
    project_id=web.project,
    zone=web.zone,
    network_interfaces=[{"network": "default"}],
    attached_disks=[{"name": "cache", "size": 200}],
    tag_bindings={"environment": "tagValues/1234"},
)

trainer = gce.tpu.V2Vm(
    "trainer",
    zone=gce.compute.get_zones(region="us-central1").names[2],
    accelerator_type="v2-8",
    runtime_version="tpu-ubuntu2204-base",
)

pulumi.export("webName", web.name)
pulumi.export("webInternalIp", web.network_interfaces[0].network_ip)
pulumi.export("builderId", builder.id)
pulumi.export("tpuState", trainer.state)
