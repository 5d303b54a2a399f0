//! What Terraform's acceptance tests show Google to take, and to refuse.

use serde_json::json;

use crate::cloud::{Cloud, boot_disk, machine, vm};

#[tokio::test(start_paused = true)]
async fn large_local_ssds_and_the_default_account_without_a_project() {
    let ssd = json!({
        "type": "SCRATCH",
        "autoDelete": true,
        "interface": "NVME",
        "initializeParams": {"diskType": "zones/us-central1-a/diskTypes/local-ssd", "diskSizeGb": "3000"},
    });
    let mut disks = vec![ssd; 8];
    disks.insert(0, boot_disk());
    let changes = json!({
        "machineType": machine("n2-standard-64"),
        "disks": disks,
        "serviceAccounts": [{"email": "default"}],
    });
    let cloud = Cloud::with_vm(changes).await;
    let made = cloud.vm().await;
    assert_eq!(made["disks"][1]["diskSizeGb"], "3000");
    let email = made["serviceAccounts"][0]["email"].as_str().unwrap();
    let account = cloud
        .get(&format!("/v1/projects/-/serviceAccounts/{email}"))
        .await;
    assert_eq!(account["email"], email);
}

#[tokio::test(start_paused = true)]
async fn a_long_shutdown_and_med_without_its_algorithm_are_refused() {
    let cloud = Cloud::start().await;
    let shutdown =
        json!({"gracefulShutdown": {"enabled": true, "maxDuration": {"seconds": "3601"}}});
    cloud
        .refuses(
            "POST instances",
            vm(json!({"scheduling": shutdown})),
            400,
            "an hour",
        )
        .await;
    let network = json!({"name": "n", "autoCreateSubnetworks": false, "routingConfig": {"bgpAlwaysCompareMed": true}});
    cloud
        .refuses("POST global/networks", network, 400, "STANDARD")
        .await;
}
