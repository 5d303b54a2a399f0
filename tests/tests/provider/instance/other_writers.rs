//! Sharing a VM with tools, people and other resources.

use super::*;

const ATTRIBUTION: &str = "goog-pulumi-provisioned";

async fn add_label_by_hand(vm: &Resource, key: &str, value: &str) {
    let mut actual = vm.actual().await;
    actual["labels"][key] = value.into();
    vm.by_hand(
        "setLabels",
        json!({ "labels": actual["labels"], "labelFingerprint": actual["labelFingerprint"] }),
    )
    .await;
}

async fn add_ssh_key_by_hand(vm: &Resource) {
    let mut metadata = vm.actual().await["metadata"].take();
    metadata["items"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "key": "ssh-keys", "value": "ada:ssh-ed25519 AAAA" }));
    vm.by_hand("setMetadata", metadata).await;
}

#[tokio::test(start_paused = true)]
async fn a_foreign_label_shows_only_in_effective_labels_and_survives_writes() {
    let mut vm = Cloud::start()
        .await
        .create(instance().with("labels.team", "ml"))
        .await;
    add_label_by_hand(&vm, "scan", "done").await;
    vm.assert_settled().await;
    assert_eq!(vm.output("labels"), json!({ "team": "ml" }));
    assert_eq!(
        vm.output("pulumiLabels"),
        json!({ "team": "ml", ATTRIBUTION: "true" })
    );
    assert_eq!(vm.output("effectiveLabels.scan"), "done");

    add_label_by_hand(&vm, "unseen", "yes").await;
    vm.set("labels", json!({ "owner": "ada" }))
        .up_without_preview()
        .await
        .unwrap();
    assert_eq!(
        vm.actual().await["labels"],
        json!({ "owner": "ada", "scan": "done", "unseen": "yes", ATTRIBUTION: "true" })
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn default_labels_reach_existing_vms_and_leave_them_again() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.create(instance().with("labels.team", "ml")).await;
    cloud.configure("defaultLabels", r#"{"env":"dev","team":"any"}"#);
    vm.refresh().await.unwrap();
    let preview = vm.up().await.unwrap();
    assert_eq!(preview.paths(), ["pulumiLabels.env"]);
    assert_says!(preview.log, "pulumiLabels.env becomes \"dev\"");
    assert_eq!(
        vm.actual().await["labels"],
        json!({ "env": "dev", "team": "ml", ATTRIBUTION: "true" })
    );
    assert_eq!(vm.output("labels"), json!({ "team": "ml" }));
    cloud.configure("defaultLabels", json!({}));
    vm.refresh().await.unwrap();
    vm.up().await.unwrap();
    assert_eq!(
        vm.actual().await["labels"],
        json!({ "team": "ml", ATTRIBUTION: "true" })
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn the_attribution_label_goes_on_existing_vms_only_when_proactive() {
    let cloud = Cloud::start().await;
    cloud.configure("addPulumiAttributionLabel", "false");
    let mut vm = cloud.create(instance()).await;
    assert_eq!(vm.actual().await["labels"], Json::Null);
    cloud.configure("addPulumiAttributionLabel", true);
    vm.assert_settled().await;
    cloud.configure("pulumiAttributionLabelAdditionStrategy", "PROACTIVE");
    vm.up().await.unwrap();
    assert_eq!(vm.actual().await["labels"], json!({ ATTRIBUTION: "true" }));
}

#[tokio::test(start_paused = true)]
async fn unmanaged_metadata_keys_are_no_drift_and_survive_writes() {
    for on_provider in [false, true] {
        let cloud = Cloud::start().await;
        let mut program = instance().with("metadata.role", "login");
        match on_provider {
            true => cloud.configure("unmanagedMetadataKeys", r#"["ssh-keys"]"#),
            false => program = program.with("unmanagedMetadataKeys", json!(["ssh-keys"])),
        }
        let mut vm = cloud.create(program).await;
        add_ssh_key_by_hand(&vm).await;
        vm.assert_settled().await;
        assert_eq!(
            vm.change("metadata.role", "worker").await,
            ["instances.setMetadata"]
        );
        assert_says!(vm.actual().await["metadata"], "worker", "ssh-ed25519");
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn metadata_is_otherwise_authoritative() {
    let mut vm = Cloud::start()
        .await
        .create(instance().with("metadata.role", "login"))
        .await;
    add_ssh_key_by_hand(&vm).await;
    assert_eq!(vm.refresh().await.unwrap(), [r#"metadata["ssh-keys"]"#]);
    vm.up().await.unwrap();
    assert_eq!(
        vm.actual().await["metadata"]["items"],
        json!([{ "key": "role", "value": "login" }])
    );
}

#[tokio::test(start_paused = true)]
async fn a_disk_that_someone_else_attached_is_never_detached() {
    let cloud = Cloud::start().await;
    cloud.add_disk("ours", json!({})).await;
    cloud.add_disk("theirs", json!({})).await;
    let mut vm = cloud
        .create(instance().with("attachedDisks", json!([{ "source": "ours" }])))
        .await;
    vm.by_hand(
        "attachDisk",
        json!({ "source": format!("zones/{ZONE}/disks/theirs") }),
    )
    .await;
    vm.assert_settled().await;
    vm.assert_settled().await;
    assert_eq!(
        vm.change("attachedDisks", json!([])).await,
        ["instances.detachDisk"]
    );
    assert_says!(vm.actual().await["disks"][1]["source"], "theirs");
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_write_that_meets_a_stale_fingerprint_is_merged_into_a_fresh_read() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.create(instance()).await;
    let mut other = cloud.declare(instance());
    other.stored = vm.stored.clone();
    // The other writer gets in while our request is on its way.
    cloud.fault(json!({ "method": "compute.instances.setLabels", "kind": "latency", "seconds": 10, "count": 1 })).await;
    let interference = async {
        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
        add_label_by_hand(&other, "scan", "done").await;
    };
    let (result, ()) = tokio::join!(
        vm.set("labels.team", "ml").up_without_preview(),
        interference
    );
    result.unwrap();
    assert_eq!(
        vm.actual().await["labels"],
        json!({ "team": "ml", "scan": "done", ATTRIBUTION: "true" })
    );
}

#[tokio::test(start_paused = true)]
async fn snapshot_schedules_that_others_attach_to_the_boot_disk_stay() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.create(instance().with("description", "one")).await;
    for name in ["daily", "nightly"] {
        add_snapshot_schedule(&cloud, name).await;
        let attach = format!(
            "{}/addResourcePolicies",
            vm.output("bootDisk.source").as_str().unwrap()
        );
        cloud.by_hand("POST", &attach, json!({ "resourcePolicies": [format!("regions/{REGION}/resourcePolicies/{name}")] })).await;
    }
    vm.assert_settled().await;
    assert_eq!(vm.change("description", "two").await, ["instances.update"]);
    assert_eq!(
        boot_disk(&vm).await["resourcePolicies"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    let declared = "bootDisk.initializeParams.resourcePolicies";
    assert_eq!(vm.change(declared, "nightly").await, [""; 0]);
    vm.assert_settled().await;
}
