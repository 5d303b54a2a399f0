// An inline program under the Automation API. The plugin must be installed.
import { LocalWorkspace } from "@pulumi/pulumi/automation";
import * as gce from "pulumi-gce";

async function program() {
    const vm = new gce.compute.Instance("worker", {
        zone: "us-central1-a",
        machineType: "e2-small",
        bootDisk: { initializeParams: { image: "debian-cloud/debian-12" } },
        networkInterfaces: [{ network: "default" }],
    });
    return { vm: vm.id };
}

async function main() {
    const stack = await LocalWorkspace.createOrSelectStack({ projectName: "jobs", stackName: "dev", program }, { workDir: __dirname });
    const { outputs } = await stack.up();
    console.log(outputs.vm.value);
    await stack.destroy();
}

main();
