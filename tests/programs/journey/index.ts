// A VM and a TPU whose arguments the test edits through stack configuration.
import * as pulumi from "@pulumi/pulumi";
import * as gce from "pulumi-gce";

const config = new pulumi.Config();
const revision = config.get("revision") ?? "1";

const bootDisk: gce.types.input.compute.InstanceBootDisk = {
    initializeParams: { image: config.get("image") ?? "debian-cloud/debian-12" },
};
const args: gce.compute.InstanceArgs = {
    zone: "us-central1-a",
    machineType: config.get("machineType") ?? "e2-micro",
    bootDisk,
    networkInterfaces: [{ network: "default", accessConfigs: [{}] }],
    labels: { revision },
    metadata: { password: pulumi.secret("correct-horse") },
    allowStoppingForUpdate: true,
};
const vm = new gce.compute.Instance("Journey_VM", args);

// This compiles only while outputs that are always present are not optional.
const firstInterface: pulumi.Output<gce.types.output.compute.InstanceNetworkInterface> = vm.networkInterfaces[0];
export const internalIp: pulumi.Output<string> = firstInterface.networkIp;
export const vmId = vm.id;
export const numericId = vm.instanceId;
export const isInstance = gce.compute.Instance.isInstance(vm);

const node = config.getBoolean("withoutTpu")
    ? undefined
    : new gce.tpu.V2Vm("journey-tpu", {
          zone: "us-central1-c",
          runtimeVersion: "tpu-ubuntu2204-base",
          labels: { revision },
          shieldedInstanceConfig: { enableSecureBoot: config.getBoolean("secureBoot") ?? false },
      });
export const tpuId = node?.id;

if (config.getBoolean("withForeign")) {
    new gce.compute.Instance("old-vm", { ...args, labels: {}, metadata: {}, allowStoppingForUpdate: undefined });
    new gce.tpu.V2Vm("old-tpu", { zone: "us-central1-c", runtimeVersion: "tpu-ubuntu2204-base" });
}

export const lookedUp = config.getBoolean("withForeign") && [
    gce.compute.Instance.get("seen-vm", "old", { zone: "us-central1-a" }).machineType,
    gce.tpu.V2Vm.get("seen-tpu", "us-central1-c/old").acceleratorType,
];
