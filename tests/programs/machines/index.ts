// The kinds of machine that most programs start from, with what each stands on.
import * as gce from "pulumi-gce";

const vmAccount = new gce.serviceaccount.Account("vms", { accountId: "vm-runner", displayName: "Runs the VMs" });

const common = {
    zone: "us-central1-a",
    networkInterfaces: [{ network: "default", accessConfigs: [{}] }],
    scratchDisks: [{ interface: "NVME" }],
    serviceAccount: { email: vmAccount.email, scopes: ["cloud-platform"] },
};
const bootFrom = (image: string) => ({ initializeParams: { image, labels: { disk_role: "boot" } } });

new gce.compute.Instance("plain", {
    ...common,
    name: "plain",
    machineType: "n2-standard-2",
    bootDisk: bootFrom("debian-cloud/debian-11"),
    tags: ["web", "ssh"],
    metadata: { role: "web" },
    metadataStartupScript: "date > /booted",
});

new gce.compute.Instance("confidential", {
    ...common,
    name: "confidential",
    machineType: "n2d-standard-2",
    minCpuPlatform: "AMD Milan",
    bootDisk: bootFrom("ubuntu-os-cloud/ubuntu-2204-lts"),
    confidentialInstanceConfig: { enableConfidentialCompute: true, confidentialInstanceType: "SEV" },
});

const zone = "us-central1-c";
const runtimeVersion = "tpu-vm-tf-2.13.0";
export const hasRuntime = gce.tpu.getV2RuntimeVersionsOutput({ zone }).versions.apply((all) => all.includes(runtimeVersion));
export const hasAccelerator = gce.tpu.getV2AcceleratorTypes({ zone }).then(({ types }) => types.includes("v2-8"));

new gce.tpu.V2Vm("basic", { name: "basic", zone, runtimeVersion });

const network = new gce.compute.Network("lab", { name: "lab", autoCreateSubnetworks: false });
const subnetwork = new gce.compute.Subnetwork("lab", {
    name: "lab-hosts",
    region: "us-central1",
    ipCidrRange: "10.0.0.0/16",
    network: network.id,
});
const tpuAccount = new gce.serviceaccount.Account("tpus", { accountId: "tpu-runner", displayName: "Runs the TPU" });
const dataset = new gce.compute.Disk("dataset", { name: "dataset", zone, image: "debian-cloud/debian-11", size: 10, type: "pd-ssd" });

new gce.tpu.V2Vm("full", {
    name: "full",
    zone,
    runtimeVersion,
    description: "Every setting at once",
    acceleratorConfig: { type: "V2", topology: "2x2" },
    cidrBlock: "10.0.0.0/29",
    networkConfig: { network: network.id, subnetwork: subnetwork.id, canIpForward: true, enableExternalIps: true },
    schedulingConfig: { preemptible: true },
    shieldedInstanceConfig: { enableSecureBoot: true },
    serviceAccount: { email: tpuAccount.email, scopes: ["https://www.googleapis.com/auth/cloud-platform"] },
    dataDisks: [{ sourceDisk: dataset.id, mode: "READ_ONLY" }],
    labels: { team: "research" },
    metadata: { job: "nightly" },
    tags: ["tpu"],
});
