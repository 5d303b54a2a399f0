//! Machines together with the resources that they stand on.

use gce_tests::*;

use crate::stack::{Stack, emulator};

#[tokio::test]
async fn vms_and_tpus_come_up_with_new_accounts_and_settle() {
    let cloud = emulator().await;
    cloud
        .fault(json!({ "kind": "slowServiceAccount", "seconds": 1, "count": 2 }))
        .await;
    let stack = Stack::on(&cloud, "tests/programs/machines").await;
    assert_eq!(stack.planned().await.len(), 9);
    assert_eq!(
        stack.up().await,
        json!({ "hasRuntime": true, "hasAccelerator": true })
    );
    assert_eq!(
        cloud.names(&format!("zones/{ZONE}/instances")).await,
        ["confidential", "plain"]
    );
    assert_says!(
        cloud.get("locations/us-central1-c/nodes/full").await,
        "tpu-runner@",
        "disks/dataset",
        "subnetworks/lab-hosts"
    );
    stack.assert_settled().await;

    let destroyed = stack.destroy().await;
    assert!(destroyed.succeeded, "{}", destroyed.text);
    assert_eq!(cloud.names("global/networks").await, ["default"]);
    assert_eq!(cloud.names("locations/us-central1-c/nodes").await, [""; 0]);
}

#[tokio::test]
async fn replacing_a_disk_and_an_address_keeps_the_vm_that_uses_them() {
    let cloud = emulator().await;
    let stack = Stack::on(&cloud, "tests/programs/dependants").await;
    let before = stack.up().await;
    let vm = cloud.get(before["vmId"].as_str().unwrap()).await;

    stack.configure(&["revision=2"]).await;
    assert_eq!(
        stack.planned().await,
        ["replace data", "replace front", "update web"]
    );
    let after = stack.up().await;
    let kept = cloud.get(after["vmId"].as_str().unwrap()).await;
    assert_eq!(
        [&kept["id"], &kept["status"]],
        [&vm["id"], &json!("RUNNING")]
    );
    assert_ne!(after["diskNumber"], before["diskNumber"]);
    assert_says!(kept["disks"][1]["source"], "disks/data");
    assert_eq!(
        kept["networkInterfaces"][0]["accessConfigs"][0]["natIP"],
        after["externalIp"]
    );
    stack.assert_settled().await;
}
