// Each line under a @ts-expect-error must fail to compile, and every other must compile.
import * as pulumi from "@pulumi/pulumi";
import * as gce from "pulumi-gce";

const base = { machineType: "e2-small", bootDisk: {}, networkInterfaces: [] } satisfies gce.compute.InstanceArgs;
const vm = new gce.compute.Instance("vm", { ...base, desiredStatus: gce.compute.InstanceDesiredStatus.RUNNING });
new gce.compute.Instance("open", { ...base, scheduling: { provisioningModel: "NEXT_YEARS_MODEL" } });
new gce.Provider("other", { project: gce.config.project, defaultLabels: { team: vm.name } });

export const model: pulumi.Output<string> = vm.scheduling.provisioningModel;
export const zones: Promise<string[]> = gce.compute.getZones().then((result) => result.names);
export const image: pulumi.Output<string> = gce.compute.getImageOutput({ project: vm.project, family: "debian-12" }).selfLink;

// @ts-expect-error a required input is missing
new gce.tpu.V2Vm("tpu", {});
// @ts-expect-error a nested input is misspelt
new gce.compute.Instance("vm", { ...base, bootDisk: { initializeParms: {} } });
// @ts-expect-error a size is a number
new gce.compute.Disk("disk", { size: "large" });
// @ts-expect-error an address is text
export const address: pulumi.Output<number> = vm.networkInterfaces[0].networkIp;

const component = { name: "vm", projectId: vm.project, zone: vm.zone, networkInterfaces: [] };
// @ts-expect-error what decides the children cannot be an output
new gce.components.ComputeVm("vm", { ...component, createTemplate: pulumi.output(true) });
