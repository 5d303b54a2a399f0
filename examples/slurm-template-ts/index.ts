import * as gce from "pulumi-gce";

const provider = new gce.Provider("cluster", { region: "us-central1", defaultLabels: { cluster: "hpc" } });

// With GPUs and Spot, the maintenance and restart settings that Google requires are derived.
const nodes = new gce.components.SlurmInstanceTemplate(
    "gpu-nodes",
    {
        namePrefix: "hpc-gpu",
        machineType: "n1-standard-8",
        gpu: { type: "nvidia-tesla-t4", count: 1 },
        spot: true,
        sourceImageProject: "rocky-linux-cloud",
        sourceImageFamily: "rocky-linux-9",
        subnetwork: "default",
        additionalDisks: [{ deviceName: "scratch", diskType: "local-ssd", diskSizeGb: 375 }],
        serviceAccount: { scopes: ["cloud-platform"] },
        metadata: { slurm_instance_role: "compute" },
    },
    { provider },
);

const node = new gce.compute.InstanceFromTemplate("node-0", {
    zone: "us-central1-a",
    sourceInstanceTemplate: nodes.selfLinkUnique,
});

export const template = nodes.name;
export const nodeLabels = node.effectiveLabels;
export const maintenance = node.scheduling.onHostMaintenance;
