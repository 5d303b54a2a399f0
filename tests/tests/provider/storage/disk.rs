use gce_tests::*;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_smaller_size_is_refused_with_both_sizes() {
    let cloud = Cloud::start().await;
    let mut data = cloud
        .create(disk().with("type", "pd-balanced").with("size", 200))
        .await;
    data.set("size", 20);
    assert_says!(
        data.preview().await.unwrap_err(),
        "size is 20 GB",
        "has 200 GB"
    );
    assert_says!(
        data.up_without_preview().await.unwrap_err(),
        "cannot shrink"
    );
    assert_eq!(cloud.writes().await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_disk_that_grew_by_hand_is_left_and_the_size_to_write_is_named() {
    let mut data = Cloud::start().await.create(disk()).await;
    data.by_hand("resize", json!({ "sizeGb": "80" })).await;
    data.refresh().await.unwrap();
    let preview = data.preview().await.unwrap();
    assert_eq!(preview.op, Op::Same);
    assert_says!(preview.log, "set size to 80");
    assert_eq!(data.change("labels.team", "ml").await, ["disks.setLabels"]);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_warns_that_the_data_goes() {
    let mut data = Cloud::start().await.create(disk()).await;
    let preview = data.set("type", "pd-ssd").preview().await.unwrap();
    assert_says!(
        preview.log,
        "changing type replaces the disk",
        "all the data on it"
    );
}

#[tokio::test(start_paused = true)]
async fn iops_and_throughput_are_lowered_in_one_request() {
    let fast = json!({ "type": "hyperdisk-balanced", "size": 500, "provisionedIops": 20000, "provisionedThroughput": 1200 });
    let mut data = Cloud::start().await.create(disk().with_all(&fast)).await;
    data.set("provisionedIops", 3000);
    assert_eq!(
        data.change("provisionedThroughput", 140).await,
        ["disks.update"]
    );
    let actual = data.actual().await;
    assert_eq!(
        [&actual["provisionedIops"], &actual["provisionedThroughput"]],
        ["3000", "140"]
    );
}

#[tokio::test(start_paused = true)]
async fn only_a_hyperdisk_changes_its_iops_in_place() {
    let extreme = disk()
        .with("type", "pd-extreme")
        .with("provisionedIops", 3000);
    let mut data = Cloud::start().await.create(extreme).await;
    assert_eq!(
        data.set("provisionedIops", 4000)
            .preview()
            .await
            .unwrap()
            .op,
        Op::Replace
    );
}

#[tokio::test(start_paused = true)]
async fn a_family_that_moves_on_changes_nothing() {
    let cloud = Cloud::start().await;
    cloud.add_disk("origin", json!({})).await;
    let build =
        |name| json!({ "name": name, "family": "golden", "sourceDisk": format!("{DISKS}/origin") });
    cloud.add("global/images", build("build-4711")).await;
    let from_family = disk().with("image", "projects/test-project/global/images/family/golden");
    let mut data = cloud.create(from_family.clone()).await;
    assert_says!(data.output("image"), "build-4711");
    cloud.add("global/images", build("build-4712")).await;
    let mut imported = Resource::new(cloud.clone(), "imported", from_family);
    imported.import(data.id()).await.unwrap();
    imported.assert_settled().await;
    cloud
        .by_hand("DELETE", "global/images/build-4711", Json::Null)
        .await;
    data.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn what_a_disk_inherits_or_came_from_need_not_be_declared() {
    let cloud = Cloud::start().await;
    let own = json!({ "image": "debian-12", "guestOsFeatures": [{ "type": "MULTI_IP_SUBNET" }], "licenses": [LICENSE] });
    let mut data = cloud.create(disk().with_all(&own)).await;
    assert_eq!(data.stored.state["licenses"].items().len(), 2);
    data.assert_settled().await;
    let mut imported = Resource::new(cloud, "imported", disk());
    imported.import(data.id()).await.unwrap();
    assert_eq!(imported.up().await.unwrap().op, Op::Same);
    imported.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_raw_key_stays_secret_and_can_move_to_another_property() {
    let cloud = Cloud::start().await;
    let mut data = cloud
        .create(disk().with("diskEncryptionKey.rawKey", RAW_KEY))
        .await;
    data.assert_settled().await;
    for tree in [&data.stored.inputs, &data.stored.state] {
        assert_eq!(*tree.at("diskEncryptionKey.rawKey"), secret(RAW_KEY));
    }
    let moved = json!({ "rawKeyWo": RAW_KEY, "rawKeyWoVersion": "1" });
    assert_eq!(data.change("diskEncryptionKey", moved).await, [""; 0]);
    let preview = data
        .set("diskEncryptionKey.rawKeyWo", OTHER_RAW_KEY)
        .preview()
        .await
        .unwrap();
    assert_says!(preview.log, "keeps its old key");
    let preview = data
        .set("diskEncryptionKey.rawKeyWoVersion", "2")
        .up()
        .await
        .unwrap();
    assert_eq!(preview.op, Op::Replace);
}

#[tokio::test(start_paused = true)]
async fn a_field_that_old_state_lacks_equals_its_default() {
    let mut data = Cloud::start()
        .await
        .create(disk().with("type", "hyperdisk-balanced"))
        .await;
    for newer in [
        "eraseWindowsVssSignature",
        "deletionPolicy",
        "multiWriter",
        "enableConfidentialCompute",
    ] {
        data.stored.state.remove(newer);
    }
    data.set("eraseWindowsVssSignature", false)
        .set("enableConfidentialCompute", false);
    data.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn policies_that_others_attach_are_left_alone() {
    let cloud = Cloud::start().await;
    add_all(&cloud, &json!([schedule("ours"), schedule("theirs")])).await;
    let mut data = cloud
        .create(disk().with("resourcePolicies", json!(["ours"])))
        .await;
    let theirs = json!({ "resourcePolicies": ["regions/us-central1/resourcePolicies/theirs"] });
    data.by_hand("addResourcePolicies", theirs).await;
    data.assert_settled().await;
    assert_eq!(
        data.change("resourcePolicies", json!([])).await,
        ["disks.removeResourcePolicies"]
    );
    assert_says!(data.actual().await["resourcePolicies"][0], "theirs");
}

#[tokio::test(start_paused = true)]
async fn a_delete_detaches_a_data_disk_and_spares_the_vm() {
    let cloud = Cloud::start().await;
    let mut data = cloud.create(disk().with("name", "data")).await;
    let vm = cloud
        .create(instance().with("attachedDisks", json!([{ "source": "data" }])))
        .await;
    data.is_used_by(&vm, "attachedDisks");
    data.destroy().await.unwrap();
    assert_eq!(
        cloud.writes().await,
        ["instances.detachDisk", "disks.delete"]
    );
    assert_eq!(vm.actual().await["status"], "RUNNING");
}

#[tokio::test(start_paused = true)]
async fn a_boot_disk_is_not_deleted_and_its_vm_is_named() {
    let cloud = Cloud::start().await;
    let mut root = cloud
        .create(disk().with("name", "root").with("image", "debian-12"))
        .await;
    cloud
        .create(
            instance()
                .with("name", "db")
                .with("bootDisk", json!({ "source": "root" })),
        )
        .await;
    assert_says!(root.destroy().await.unwrap_err(), "the VM db boots from it");
    assert_eq!(cloud.writes().await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_is_taken_first_under_the_disks_key_and_a_failed_one_keeps_the_disk() {
    let cloud = Cloud::start().await;
    let saved = json!({
        "createSnapshotBeforeDestroy": true,
        "createSnapshotBeforeDestroyPrefix": "last",
        "diskEncryptionKey.rawKey": RAW_KEY,
    });
    let mut data = cloud.create(disk().with_all(&saved)).await;
    let hash = data.output("diskEncryptionKey.sha256");
    cloud
        .fault(json!({ "kind": "failOperation", "method": "compute.snapshots.insert" }))
        .await;
    assert_says!(
        data.destroy().await.unwrap_err(),
        "createSnapshotBeforeDestroy"
    );
    assert_eq!(cloud.names(DISKS).await.len(), 1);
    cloud.clear_faults().await;
    data.destroy().await.unwrap();
    let snapshot = &cloud.get("global/snapshots").await["items"][0];
    assert_says!(snapshot["name"], "last-20");
    assert_eq!(snapshot["snapshotEncryptionKey"]["sha256"], hash);
    assert_eq!(cloud.names(DISKS).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn bad_input_fails_the_preview_by_name() {
    let cases = json!([
        [{ "size": -1 }, "size must be a whole number"],
        [{ "image": "debian-12", "snapshot": "s" }, "image cannot be set together with snapshot"],
        [{ "diskEncryptionKey": { "rawKey": RAW_KEY, "kmsKeySelfLink": KMS_KEY } }, "diskEncryptionKey has rawKey and kmsKeySelfLink"],
        [{ "createSnapshotBeforeDestroyPrefix": "Last" }, "createSnapshotBeforeDestroyPrefix must be"],
    ]);
    assert_refused(disk(), cases).await;
}

#[tokio::test(start_paused = true)]
async fn one_kms_key_gives_way_to_another_in_place_but_the_first_needs_a_new_disk() {
    const KEY: &str = "diskEncryptionKey.kmsKeySelfLink";
    let mut data = Cloud::start().await.create(disk()).await;
    assert_eq!(data.set(KEY, KMS_KEY).up().await.unwrap().op, Op::Replace);
    assert_eq!(
        data.change(KEY, format!("{KMS_KEY}2")).await,
        ["disks.updateKmsKey"]
    );
    data.assert_settled().await;
}
