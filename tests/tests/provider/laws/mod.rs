//! Nothing is destroyed or exposed that the program did not give up. The cases that depend on the engine's order
//! are among the tests of the real CLI.

mod deletes;
mod history;
mod looking_ahead;
mod other_writers;
mod replacements;
mod secrets;
mod slips;

use gce_tests::*;

const DISKS: &str = "zones/us-central1-a/disks";
const ADA: &str = "user:ada@example.com";
const BOB: &str = "user:bob@example.com";

fn disk() -> Program {
    example("compute/disk:Disk").with("name", "data")
}

fn vm() -> Program {
    instance().with("name", "vm")
}

fn access(kind: &str) -> Program {
    example(&format!("compute/instanceIAM{kind}:InstanceIAM{kind}")).with("instanceName", "vm")
}

async fn members(vm: &Resource) -> Json {
    let policy = vm.cloud.get(&format!("{}/getIamPolicy", vm.id())).await;
    policy["bindings"][0]["members"].clone()
}

/// Attaches a new disk as another tool would, to go with the VM.
async fn attach_by_hand(vm: &Resource, name: &str) {
    vm.cloud.add_disk(name, json!({})).await;
    let disk = json!({ "source": format!("{DISKS}/{name}"), "autoDelete": true });
    vm.by_hand("attachDisk", disk).await;
}
