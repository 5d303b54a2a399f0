//! A change of several writes completes, or puts back what it removed.

use super::*;
use crate::attachments::add_vm;

#[tokio::test(start_paused = true)]
async fn a_misspelt_schedule_leaves_the_old_one_in_place() {
    let cases = [
        (
            disk(),
            "resourcePolicies",
            json!(["daily"]),
            json!(["nighty"]),
            "disks/data",
        ),
        (
            instance(),
            BOOT_POLICY,
            json!("daily"),
            json!("nighty"),
            "disks/data",
        ),
        (
            instance(),
            "resourcePolicies",
            json!("mornings"),
            json!("nighty"),
            "instances/data",
        ),
    ];
    for (program, path, old, misspelt, holder) in cases {
        let cloud = Cloud::start().await;
        add_snapshot_schedule(&cloud, "daily").await;
        add_opening_hours(&cloud, "mornings").await;
        let mut resource = cloud
            .create(program.with("name", "data").with(path, &old))
            .await;
        let holder = format!("zones/{ZONE}/{holder}");
        let before = cloud.get(&holder).await;
        assert_says!(
            resource.set(path, misspelt).up().await.unwrap_err(),
            "nighty"
        );
        assert_eq!(
            policy_names(&cloud.get(&holder).await),
            policy_names(&before)
        );
        resource.set(path, old).up().await.unwrap();
        resource.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_disk_that_cannot_be_saved_or_deleted_goes_back_on_its_vm_as_it_was() {
    for method in ["snapshots.insert", "disks.delete"] {
        let cloud = Cloud::start().await;
        let program = disk()
            .with("createSnapshotBeforeDestroy", true)
            .with("diskEncryptionKey.rawKey", RAW_KEY);
        let mut data = cloud.create(program).await;
        let attached = json!([{ "source": "data", "deviceName": "logs", "mode": "READ_ONLY", "diskEncryptionKeyRaw": RAW_KEY }]);
        let mut vm = add_vm(&cloud, "host", json!({ "attachedDisks": attached })).await;
        let before = vm.actual().await;
        data.is_used_by(&vm, "attachedDisks");
        refuse(&cloud, method, "Not today").await;
        assert_says!(
            data.destroy().await.unwrap_err(),
            "Not today",
            "Undone: taking it from the VM host"
        );
        assert_eq!(vm.actual().await["disks"], before["disks"]);
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_address_that_cannot_be_deleted_goes_back_on_its_vm() {
    let cloud = Cloud::start().await;
    let mut address = cloud.create(example("compute/address:Address")).await;
    let access = json!([{ "natIp": address.output("address") }]);
    let mut vm = add_vm(
        &cloud,
        "host",
        json!({ "networkInterfaces[0].accessConfigs": access }),
    )
    .await;
    let before = vm.actual().await;
    address.is_used_by(&vm, "networkInterfaces");
    refuse(&cloud, "addresses.delete", "Not today").await;
    assert_says!(
        address.destroy().await.unwrap_err(),
        "Not today",
        "Undone: taking it from the VM host"
    );
    assert_eq!(
        vm.actual().await["networkInterfaces"],
        before["networkInterfaces"]
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_secondary_range_that_cannot_grow_stays_as_it_was() {
    let cloud = Cloud::start().await;
    cloud
        .add_subnetwork("training", "10.1.1.0/24", json!({}))
        .await;
    let pods = json!([{ "rangeName": "pods", "ipCidrRange": "10.1.0.0/24" }]);
    let mut subnetwork = cloud
        .create(example("compute/subnetwork:Subnetwork").with("secondaryIpRanges", &pods))
        .await;
    subnetwork.set("secondaryIpRanges[0].ipCidrRange", "10.1.0.0/22");
    assert_says!(subnetwork.up().await.unwrap_err(), "10.1.0.0/22");
    assert_eq!(subnetwork.actual().await["secondaryIpRanges"], pods);
}

#[tokio::test(start_paused = true)]
async fn a_vm_gets_back_its_encrypted_disks_when_another_boot_disk_is_misspelt() {
    let cloud = Cloud::start().await;
    let key = json!({ "rawKey": RAW_KEY });
    let image = "projects/debian-cloud/global/images/family/debian-12";
    cloud
        .add_disk(
            "root",
            json!({ "sourceImage": image, "diskEncryptionKey": key }),
        )
        .await;
    cloud
        .add_disk("vault", json!({ "diskEncryptionKey": key }))
        .await;
    let locked = |source: &str| json!({ "source": source, "diskEncryptionKeyRaw": RAW_KEY });
    let program = instance().stoppable().with("bootDisk", locked("root"));
    let mut vm = cloud
        .create(program.with("attachedDisks", json!([locked("vault")])))
        .await;
    let (before, old_program) = (vm.actual().await, vm.program.clone());
    cloud
        .add_disk("other", json!({ "sourceImage": image }))
        .await;
    refuse(&cloud, "instances.attachDisk", "Not today").await;
    vm.set("bootDisk", json!({ "source": "other" }))
        .unset("attachedDisks");
    assert_says!(vm.up().await.unwrap_err(), "Not today", "Undone");
    let after = vm.actual().await;
    assert_eq!(
        [&after["disks"], &after["status"]],
        [&before["disks"], &before["status"]]
    );
    vm.program = old_program;
    vm.up().await.unwrap();
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn an_undo_that_fails_too_gives_both_causes_and_the_next_up_mends_it() {
    let cloud = Cloud::start().await;
    add_snapshot_schedule(&cloud, "daily").await;
    let mut data = cloud
        .create(disk().with("resourcePolicies", json!(["daily"])))
        .await;
    let rule = json!({ "method": "compute.disks.addResourcePolicies", "kind": "error", "status": 400, "message": "Not today", "skip": 1 });
    cloud.fault(rule).await;
    let refusal = data
        .set("resourcePolicies", json!(["nighty"]))
        .up()
        .await
        .unwrap_err();
    assert_says!(refusal, "nighty", "daily", "Not today");
    data.set("resourcePolicies", json!(["daily"]))
        .up()
        .await
        .unwrap();
    assert_eq!(policy_names(&data.actual().await), ["daily"]);
}

#[tokio::test(start_paused = true)]
async fn a_preempted_machine_is_not_deleted_against_its_deletion_policy() {
    let spot = [
        tpu().with("schedulingConfig.spot", true),
        queued_resource()
            .with("spot", true)
            .with("waitFor", "ACTIVE"),
    ];
    for (program, policy) in spot
        .iter()
        .flat_map(|program| [(program, "PREVENT"), (program, "ABANDON")])
    {
        let cloud = Cloud::start().await;
        let mut machine = cloud
            .create(program.clone().with("deletionPolicy", policy))
            .await;
        cloud.preempt(machine.id()).await;
        tokio::time::sleep(Duration::from_secs(5)).await;
        assert_says!(
            machine.up().await.unwrap_err(),
            "deletionPolicy",
            policy,
            "onPreemption"
        );
        assert_says!(
            machine.up_without_preview().await.unwrap_err(),
            "deletionPolicy",
            policy
        );
        assert_eq!(cloud.writes().await, [""; 0]);
        assert_eq!(machine.change("deletionPolicy", "DELETE").await.len(), 2);
        machine.assert_settled().await;
    }
}
