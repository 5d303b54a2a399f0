import * as gce from "pulumi-gce";

// After a preemption, a plain `pulumi up` makes this TPU again under the same id.
const trainer = new gce.tpu.V2Vm("trainer", {
    zone: "us-central1-a",
    fallbackZones: ["us-west4-a", "europe-west4-b"],
    acceleratorType: "v5litepod-8",
    runtimeVersion: "v2-alpha-tpuv5-lite",
    schedulingConfig: { spot: true },
});

// What has to be beside the TPU follows its `zone` output, wherever that turns out to be.
const loader = new gce.compute.Instance("loader", {
    zone: trainer.zone,
    machineType: "e2-standard-4",
    bootDisk: { initializeParams: { image: "debian-cloud/debian-12" } },
    networkInterfaces: [{ network: "default" }],
    metadata: { "tpu-address": trainer.networkEndpoints[0].ipAddress },
});

export const tpu = trainer.id;
export const zone = trainer.zone;
export const state = trainer.state;
export const loaderId = loader.instanceId;
