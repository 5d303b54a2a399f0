// Written for pulumi-gcp, with no word of this provider.
import * as pulumi from "@pulumi/pulumi";
import * as gcp from "@pulumi/gcp";
import { Bucket } from "@pulumi/gcp/storage";

const config = new pulumi.Config();
const network = new gcp.compute.Network("net", {});
new gcp.compute.Firewall("ssh", { network: network.selfLink, sourceRanges: ["10.0.0.0/8"], allows: [{ protocol: "tcp", ports: ["22"] }] });
const address = new gcp.compute.Address("ip", {});
const account = new gcp.serviceaccount.Account("runner", { accountId: "runner" });
const bucket = config.getBoolean("mixed") ? new Bucket("logs", { location: "US", labels: { net: network.name } }) : undefined;
const vm = new gcp.compute.Instance("vm", {
    machineType: config.get("machineType") ?? "e2-small",
    allowStoppingForUpdate: true,
    bootDisk: { initializeParams: { image: "debian-cloud/debian-12" } },
    networkInterfaces: [{ network: network.id, accessConfigs: [{ natIp: address.address }] }],
    serviceAccount: { email: account.email, scopes: ["cloud-platform"] },
    metadata: { logs: bucket?.url ?? "none" },
});
const tpu = new gcp.tpu.V2Vm("tpu", { runtimeVersion: "tpu-ubuntu2204-base", description: vm.machineType });

export const vmId = vm.id;
export const tpuId = tpu.id;
