import * as gce from "pulumi-gce";

const web = new gce.compute.Instance("web", {
    zone: "us-central1-a",
    machineType: "e2-small",
    bootDisk: { initializeParams: { image: "debian-cloud/debian-12", size: 20 } },
    // One empty access config asks for an ephemeral external address.
    networkInterfaces: [{ network: "default", accessConfigs: [{}] }],
    metadata: { "startup-script": 'echo "${HOSTNAME} runs as $$" > /etc/motd' },
    tags: ["http-server"],
    labels: { team: "web" },
    // With this, a new machineType is a stop and a start. Without it, the preview refuses.
    allowStoppingForUpdate: true,
});

const trainer = new gce.tpu.V2Vm("trainer", {
    zone: "us-central1-c",
    acceleratorType: "v2-8",
    runtimeVersion: "tpu-ubuntu2204-base",
    labels: { team: "research" },
});

export const webName = web.name;
export const webInternalIp = web.networkInterfaces[0].networkIp;
export const webExternalIp = web.networkInterfaces.apply(([nic]) => nic.accessConfigs?.[0].natIp);
export const tpuState = trainer.state;
export const tpuWorkers = trainer.networkEndpoints.apply((hosts) => hosts.map((host) => host.ipAddress));
