import * as gce from "pulumi-gce";

const server = new gce.compute.Instance("server", {
    zone: "us-central1-a",
    fallbackZones: ["us-central1-b", "us-central1-c"],
    machineType: "g2-standard-8",
    bootDisk: { initializeParams: { image: "ubuntu-os-cloud/ubuntu-2204-lts", size: 100 } },
    networkInterfaces: [{ network: "default", accessConfigs: [{}] }],
    tags: ["inference"],
    // Wait up to 30 minutes for a GPU in each zone, and run for 8 hours.
    scheduling: { provisioningModel: "FLEX_START", maxRunDuration: { seconds: 8 * 3600 } },
    params: { requestValidForDuration: { seconds: 30 * 60 } },
    metadata: {
        "startup-script": `#!/bin/bash
set -e
apt-get update
apt-get install -y ubuntu-drivers-common
ubuntu-drivers install
nvidia-smi
`,
    },
    waitForStartup: { timeout: "15m" },
    // If the script fails, a corrected one gets a fresh boot.
    allowStoppingForUpdate: true,
});

// It depends on the VM, so the port opens only once the GPU works.
new gce.compute.Firewall(
    "inference",
    { network: "default", targetTags: ["inference"], sourceRanges: ["10.0.0.0/8"], allows: [{ protocol: "tcp", ports: ["8000"] }] },
    { dependsOn: server },
);

export const vm = server.id;
export const zone = server.zone;
