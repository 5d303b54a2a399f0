//! The examples about scarce capacity, against the faults that they are written for.

use gce_tests::*;

use crate::interruptions::interrupt;
use crate::stack::{Stack, emulator};

const UP: &[&str] = &["up", "--yes"];

#[tokio::test]
async fn a_spot_tpu_falls_back_and_is_repaired_with_its_dependant_kept() {
    let cloud = emulator().await;
    let stack = Stack::on(&cloud, "examples/spot-tpu-ts").await;
    // Ctrl-C leaves an id in the first zone, which then turns the TPU down.
    cloud.exhaust("us-central1-a").await;
    interrupt(
        &stack,
        &cloud,
        "tpu.projects.locations.nodes.create",
        "-INT",
    )
    .await;
    cloud.exhaust("us-central1-a").await;
    let first = stack.up().await;
    assert_eq!(first["zone"], "us-west4-a");

    cloud.preempt(first["tpu"].as_str().unwrap()).await;
    cloud.exhaust("us-west4-a").await;
    assert_says!(
        stack.attempt(UP).await.text,
        "is PREEMPTED",
        "lacks capacity"
    );
    cloud.clear_faults().await;
    assert_eq!(stack.up().await, first);
    assert_eq!(
        cloud.get(first["tpu"].as_str().unwrap()).await["state"],
        "READY"
    );
    stack.assert_settled().await;
    assert!(stack.destroy().await.succeeded);
}

#[tokio::test]
async fn a_queued_multislice_job_outlives_ctrl_c_and_a_preemption() {
    let cloud = emulator().await;
    let stack = Stack::on(&cloud, "examples/queued-multislice-ts").await;
    assert_says!(stack.run(&["preview"]).await.text, "4 x v5p-128: 256 chips");
    cloud.fault(json!({ "kind": "queue" })).await;
    interrupt(
        &stack,
        &cloud,
        "tpu.projects.locations.queuedResources.get",
        "-INT",
    )
    .await;
    let outputs = stack.up().await;
    assert_eq!(outputs["hostsPerSlice"], json!([16, 16, 16, 16]));
    assert_eq!(cloud.writes().await, ["queuedResources.create"]);

    cloud.preempt(outputs["request"].as_str().unwrap()).await;
    assert_eq!(stack.planned().await, ["update job"]);
    assert_eq!(stack.up().await["state"], "ACTIVE");
    assert!(stack.destroy().await.succeeded);
    assert_eq!(cloud.names("locations/us-east5-a/nodes").await, [""; 0]);
}

#[tokio::test]
async fn a_failed_startup_script_holds_back_the_dependants() {
    let cloud = emulator().await;
    let stack = Stack::on(&cloud, "examples/gpu-startup-ts").await;
    cloud
        .fault(json!({ "kind": "queue", "seconds": 0.5, "fail": true }))
        .await;
    cloud
        .fault(json!({ "kind": "startupScript", "exitStatus": 100 }))
        .await;
    assert_says!(
        stack.attempt(UP).await.text,
        "exit status 100",
        "--zone us-central1-b"
    );
    assert_eq!(cloud.names("global/firewalls").await, [""; 0]);

    let collection = "zones/us-central1-b/instances";
    let vm = format!("{collection}/{}", cloud.names(collection).await[0]);
    cloud
        .by_hand("POST", &format!("{vm}/reset"), Json::Null)
        .await;
    assert_says!(stack.up().await["vm"], vm);
    assert_eq!(cloud.names("global/firewalls").await.len(), 1);
    stack.assert_settled().await;
}
