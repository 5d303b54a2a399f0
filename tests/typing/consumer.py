"""Each line with an ignore must fail to check, as mypy --strict reports an unused one."""

import pulumi
import pulumi_gce as gce

vm = gce.compute.Instance(
    "vm",
    machine_type="e2-small",
    boot_disk=gce.compute.InstanceBootDiskArgs(auto_delete=False),
    network_interfaces=[{"network": "default"}],
    scheduling={"provisioning_model": "NEXT_YEARS_MODEL"},
    desired_status=gce.compute.InstanceDesiredStatus.RUNNING,
)
gce.Provider("other", project=gce.config.project, default_labels={"team": vm.name})

model: pulumi.Output[str | None] = vm.scheduling.apply(lambda it: it.provisioning_model)
first_zone: str = gce.compute.get_zones().names[0]
image = gce.compute.get_image_output(project=vm.project, family="debian-12")
link: pulumi.Output[str] = image.apply(lambda it: it.self_link)

gce.tpu.V2VmArgs()  # type: ignore[call-arg]
gce.compute.Disk("disk", size="large")  # type: ignore[call-overload]
disk: gce.compute.InstanceBootDiskArgsDict = {"auto_delet": True}  # type: ignore[typeddict-unknown-key]
name: pulumi.Output[int] = vm.name  # type: ignore[assignment]
gce.components.ComputeVm("vm", create_template=pulumi.Output.from_input(True))  # type: ignore[call-overload]
