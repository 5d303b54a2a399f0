//! The order of a replacement, and what protects a VM from deletion.

use super::*;

const NEWER: &str = "debian-cloud/debian-13";

#[tokio::test(start_paused = true)]
async fn a_generated_name_is_replaced_by_making_the_new_vm_first() {
    let mut vm = Cloud::start()
        .await
        .create(instance().with("scratchDisks", json!([{ "interface": "NVME" }])))
        .await;
    let old = vm.id().to_owned();
    let preview = vm.set(IMAGE, NEWER).up().await.unwrap();
    assert_eq!(preview.changes[IMAGE], "UPDATE_REPLACE");
    assert_says!(
        preview.log,
        IMAGE,
        "destroys its boot disk",
        "data on its local SSDs"
    );
    assert_eq!(
        vm.cloud.writes().await,
        ["instances.insert", "instances.delete"]
    );
    assert_ne!(vm.id(), old);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_fixed_name_is_freed_first_unless_the_vm_moves() {
    let mut vm = Cloud::start()
        .await
        .create(instance().with("name", "web"))
        .await;
    assert_eq!(
        vm.change(IMAGE, NEWER).await,
        ["instances.delete", "instances.insert"]
    );
    assert_eq!(
        vm.change("zone", "us-central1-b").await,
        ["instances.insert", "instances.delete"]
    );
    assert_eq!(
        vm.change("name", "web2").await,
        ["instances.insert", "instances.delete"]
    );
}

#[tokio::test(start_paused = true)]
async fn the_old_vm_goes_first_when_it_holds_what_the_new_one_needs() {
    let cloud = Cloud::start().await;
    cloud.add_disk("data", json!({})).await;
    let address = cloud.add_address(json!({ "name": "front" })).await;
    let cases = [
        ("attachedDisks", json!([{ "source": "data" }]), true),
        (
            "attachedDisks",
            json!([{ "source": "data", "mode": "READ_ONLY" }]),
            false,
        ),
        (
            "networkInterfaces[0].accessConfigs",
            json!([{ "natIp": address }]),
            true,
        ),
        ("networkInterfaces[0].accessConfigs", json!([{}]), false),
        ("networkInterfaces[0].networkIp", json!("10.128.0.77"), true),
    ];
    for (path, value, is_exclusive) in cases {
        let mut vm = cloud.create(instance().with(path, &value)).await;
        let preview = vm.set(IMAGE, NEWER).up().await.unwrap();
        assert_eq!(preview.delete_first, is_exclusive, "{path} = {value}");
        assert_eq!(
            preview.log.contains("capacity may not come back"),
            is_exclusive
        );
        vm.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn editing_or_dropping_the_startup_script_property_replaces() {
    let mut vm = Cloud::start()
        .await
        .create(instance().with("metadataStartupScript", "echo one"))
        .await;
    for script in [json!("echo two"), json!(null)] {
        let preview = vm
            .set("metadataStartupScript", script)
            .preview()
            .await
            .unwrap();
        assert_eq!(
            (preview.op, preview.paths()),
            (Op::Replace, vec!["metadataStartupScript"])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_kept_boot_disk_that_the_new_vm_would_pick_up_is_warned_of() {
    let mut vm = Cloud::start()
        .await
        .create(
            instance()
                .with("name", "web")
                .with("bootDisk.autoDelete", false),
        )
        .await;
    let log = vm.set(IMAGE, NEWER).preview().await.unwrap().log;
    assert_says!(log, "will start from it instead");
    assert!(!log.contains("destroys"), "{log}");
}

#[tokio::test(start_paused = true)]
async fn a_protected_vm_is_not_deleted_and_a_replacement_says_so_early() {
    for (property, on, off) in [
        ("deletionProtection", json!(true), json!(false)),
        ("deletionPolicy", json!("PREVENT"), json!("DELETE")),
    ] {
        let mut vm = Cloud::start()
            .await
            .create(instance().with(property, on))
            .await;
        assert_says!(vm.destroy().await.unwrap_err(), property, "pulumi up");
        assert_says!(
            vm.set("hostname", "a.example.com")
                .preview()
                .await
                .unwrap()
                .log,
            "will fail",
            property
        );
        assert_eq!(vm.cloud.writes().await, [""; 0]);
        vm.unset("hostname").change(property, off).await;
        vm.destroy().await.unwrap();
        assert_eq!(
            vm.cloud.names(&format!("zones/{ZONE}/instances")).await,
            [""; 0]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_abandoned_vm_goes_on_existing() {
    let cloud = Cloud::start().await;
    cloud.configure("deletionPolicy", "ABANDON");
    let mut vm = cloud.create(instance()).await;
    let id = vm.id().to_owned();
    vm.destroy().await.unwrap();
    assert_eq!(cloud.get(&id).await["status"], "RUNNING");
}

#[tokio::test(start_paused = true)]
async fn a_vm_that_is_already_gone_is_deleted_without_error_or_dropped_by_a_refresh() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.create(instance()).await;
    let stored = vm.stored.clone();
    cloud.by_hand("DELETE", vm.id(), Json::Null).await;
    assert_says!(
        vm.set("tags", json!(["a"])).up().await.unwrap_err(),
        "no longer exists",
        "pulumi refresh"
    );
    vm.destroy().await.unwrap();
    vm.stored = stored;
    vm.refresh().await.unwrap();
    assert_eq!(vm.id(), "");
}

#[tokio::test(start_paused = true)]
async fn going_to_a_named_reservation_is_previewed_as_a_replacement() {
    let mut vm = Cloud::start().await.create(instance().stoppable()).await;
    let named = json!({ "key": "compute.googleapis.com/reservation-name", "values": ["held"] });
    vm.set(
        "reservationAffinity",
        json!({ "type": "SPECIFIC_RESERVATION", "specificReservation": named }),
    );
    assert_eq!(vm.preview().await.unwrap().op, Op::Replace);
}
