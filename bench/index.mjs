// The same VMs as main.tf, or with none a TPU; a managed group; or a mixed stack. The benchmark sets the variables.
import gce from "pulumi-gce";

// Pulumi's SDK takes a stack trace for every output, which would be most of the run.
Error.stackTraceLimit = 0;

const { VMS, GROUP, MIXED, MACHINE_TYPE, VERSION, ZONES = "us-central1-a" } = process.env;
const zones = MIXED ? ["us-central1-a", "us-central1-b", "us-central1-c"] : ZONES.split(",");
const repeat = (count, sort, make) => Array.from({ length: count }, (_, index) => make(`${sort}-${index}`, index, zones[index % zones.length]));

repeat(MIXED ? 150 : Number(VMS ?? 0), "vm", (name, _, zone) => new gce.compute.Instance(name, {
    name,
    zone,
    machineType: MACHINE_TYPE,
    allowStoppingForUpdate: true,
    bootDisk: { initializeParams: { image: "debian-cloud/debian-12" } },
    networkInterfaces: [{ network: "default" }],
    labels: { version: VERSION },
}));
if (MIXED) {
    const region = "us-central1";
    const networks = repeat(5, "network", (name) => new gce.compute.Network(name, { autoCreateSubnetworks: false }));
    repeat(25, "subnet", (name, index) => new gce.compute.Subnetwork(name, { region, network: networks[index % 5].id, ipCidrRange: `10.${index}.0.0/24` }));
    repeat(120, "disk", (name, _, zone) => new gce.compute.Disk(name, { zone, size: 20 }));
    repeat(60, "address", (name) => new gce.compute.Address(name, { region }));
    repeat(50, "rule", (name) => new gce.compute.Firewall(name, { network: "default", sourceTags: ["web"], allows: [{ protocol: "tcp" }] }));
    repeat(20, "template", (name) => new gce.compute.InstanceTemplate(name, {
        machineType: MACHINE_TYPE,
        disks: [{ sourceImage: "debian-cloud/debian-12" }],
        networkInterfaces: [{ network: "default" }],
    }));
    const accounts = repeat(30, "account", (name) => new gce.serviceaccount.Account(name, { accountId: name }));
    repeat(30, "grant", (name, index) => new gce.projects.IAMMember(name, {
        project: process.env.GOOGLE_PROJECT,
        role: "roles/logging.logWriter",
        member: accounts[index].member,
    }));
    repeat(10, "tpu", (name) => new gce.tpu.V2Vm(name, { zone: "us-central1-c", runtimeVersion: "tpu-ubuntu2204-base" }));
}
if (Number(VMS) === 0) {
    new gce.tpu.V2Vm("tpu", { zone: "us-central1-c", runtimeVersion: "tpu-ubuntu2204-base", labels: { version: VERSION } });
}
if (GROUP) {
    const template = new gce.compute.InstanceTemplate("template", {
        machineType: "e2-small",
        disks: [{ sourceImage: "debian-cloud/debian-12" }],
        networkInterfaces: [{ network: "default" }],
        labels: { version: VERSION },
    });
    new gce.compute.InstanceGroupManager("group", {
        name: "group",
        zone: "us-central1-a",
        baseInstanceName: "member",
        targetSize: Number(GROUP),
        versions: [{ instanceTemplate: template.id }],
        updatePolicy: { type: "PROACTIVE", minimalAction: "REPLACE", maxSurgePercent: 10 },
        waitForInstances: true,
    });
}
