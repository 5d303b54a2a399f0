// A VM on a disk and an address whose fixed names make their replacements delete first.
import * as pulumi from "@pulumi/pulumi";
import * as gce from "pulumi-gce";

const description = new pulumi.Config().get("revision") ?? "1";
const zone = "us-central1-a";

const disk = new gce.compute.Disk("data", { name: "data", zone, size: 20, description });
const address = new gce.compute.Address("front", { name: "front", region: "us-central1", description });
const vm = new gce.compute.Instance("web", {
    name: "web",
    zone,
    machineType: "e2-small",
    bootDisk: { initializeParams: { image: "debian-cloud/debian-12" } },
    attachedDisks: [{ source: disk.id }],
    networkInterfaces: [{ network: "default", accessConfigs: [{ natIp: address.address }] }],
});
new gce.compute.Firewall("ssh", { network: "default", sourceRanges: ["10.0.0.0/8"], allows: [{ protocol: "tcp", ports: ["22"] }] });
new gce.compute.InstanceIAMMember("ops", { instanceName: vm.id, role: "roles/compute.osLogin", member: "group:ops@example.com" });

export const vmId = vm.id;
export const diskNumber = disk.diskId;
export const externalIp = address.address;
