// The same VMs as main.tf, or with none a TPU. The benchmark sets the variables.
import gce from "pulumi-gce";

// Pulumi's SDK takes a stack trace for every output, which would be most of the run.
Error.stackTraceLimit = 0;

const { VMS, MACHINE_TYPE, VERSION } = process.env;

for (let index = 0; index < Number(VMS); index++) {
    new gce.compute.Instance(`vm-${index}`, {
        name: `vm-${index}`,
        zone: "us-central1-a",
        machineType: MACHINE_TYPE,
        allowStoppingForUpdate: true,
        bootDisk: { initializeParams: { image: "debian-cloud/debian-12" } },
        networkInterfaces: [{ network: "default" }],
        labels: { version: VERSION },
    });
}
if (Number(VMS) === 0) {
    new gce.tpu.V2Vm("tpu", { zone: "us-central1-c", runtimeVersion: "tpu-ubuntu2204-base", labels: { version: VERSION } });
}
