use gce_tests::*;

use crate::stack::{Stack, emulator};

#[tokio::test]
async fn a_compute_vm_loses_its_schedule_in_one_up_and_is_whole_after_a_replacement() {
    let cloud = emulator().await;
    let stack = Stack::on(&cloud, "examples/compute-vm-ts").await;
    stack.run(&["preview"]).await;
    let outputs = stack.up().await;
    let vm = format!("projects/{PROJECT}/zones/europe-west1-b/instances/builder");
    assert_eq!(
        [&outputs["id"], &outputs["status"], &outputs["hasTemplate"]],
        [&json!(vm), &json!("RUNNING"), &json!(false)]
    );
    let state = stack.run(&["stack", "export"]).await.stdout;
    assert_eq!(
        state.matches("\"type\": \"pulumi:providers:gce\"").count(),
        1
    );

    stack.configure(&["alwaysOn=true"]).await;
    stack.up().await;
    assert_eq!(
        cloud.names("regions/europe-west1/resourcePolicies").await,
        ["builder-nightly"]
    );

    let cache = cloud.get("zones/europe-west1-b/disks/builder-cache").await;
    stack.configure(&["hostname=builder.example.com"]).await;
    stack.up().await;
    assert_eq!(
        cloud.get("zones/europe-west1-b/disks/builder-cache").await["id"],
        cache["id"]
    );
    // A refresh would show a role, a group or a snapshot schedule that the new VM lacked.
    stack.assert_settled().await;
    assert!(stack.destroy().await.succeeded);
}

#[tokio::test]
async fn a_slurm_template_is_made_by_the_explicit_provider_and_a_node_boots_from_it() {
    let cloud = emulator().await;
    let stack = Stack::on(&cloud, "examples/slurm-template-ts").await;
    let outputs = stack.up().await;
    assert_eq!(
        [&outputs["nodeLabels"]["cluster"], &outputs["maintenance"]],
        ["hpc", "TERMINATE"]
    );
    assert_eq!(stack.planned().await, [""; 0]);
}
