use super::*;

#[tokio::test(start_paused = true)]
async fn a_disk_that_the_program_names_outlives_the_vm() {
    let cloud = Cloud::start().await;
    let first = cloud.create(vm()).await;
    attach_by_hand(&first, "data").await;
    let mut vm = cloud.declare(vm().with("attachedDisks", json!([{ "source": "data" }])));
    vm.import(first.id()).await.unwrap();
    vm.up().await.unwrap();
    let data = cloud.get(&format!("{DISKS}/data")).await["id"].clone();
    vm.change("metadataStartupScript", "true").await;
    assert_eq!(cloud.get(&format!("{DISKS}/data")).await["id"], data);

    let boot = cloud.get(&format!("{DISKS}/vm")).await["id"].clone();
    vm.set("bootDisk", json!({ "source": "vm" }))
        .set("metadataStartupScript", "false");
    let preview = vm.up().await.unwrap();
    assert!(!preview.log.contains("boot disk"), "{}", preview.log);
    assert_eq!(cloud.get(&format!("{DISKS}/vm")).await["id"], boot);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_stays_where_the_machine_landed() {
    let cloud = Cloud::start().await;
    cloud.exhaust(ZONE).await;
    let mut vm = cloud
        .create(instance().with("fallbackZones", json!(["us-central1-b"])))
        .await;
    cloud.clear_faults().await;
    let preview = vm.set("metadataStartupScript", "true").up().await.unwrap();
    assert_eq!(
        (preview.op, preview.outputs["zone"].str()),
        (Op::Replace, "us-central1-b")
    );
    vm.assert_settled().await;
    vm.change("zone", "us-central1-f").await;
    assert_eq!(vm.output("zone"), "us-central1-f");
}

#[tokio::test(start_paused = true)]
async fn ceasing_to_name_an_origin_is_no_change() {
    let cloud = Cloud::start().await;
    let image = "debian-cloud/debian-12";
    let key = json!({ "rawKey": RAW_KEY });
    cloud.add_disk("seed", json!({})).await;
    cloud
        .add_disk("vault", json!({ "diskEncryptionKey": key }))
        .await;
    let snapshot = json!({ "name": "backup", "sourceDisk": format!("{DISKS}/seed") });
    cloud.add("global/snapshots", snapshot).await;
    let (zonal, regional) = (
        disk().without("name"),
        example("compute/regionDisk:RegionDisk"),
    );
    let copy = example("compute/image:Image").without("sourceDisk");
    let cases = [
        (zonal.clone(), json!({ "image": image })),
        (zonal.clone(), json!({ "snapshot": "backup" })),
        (zonal, json!({ "sourceDisk": "seed" })),
        (regional, json!({ "snapshot": "backup" })),
        (copy.clone(), json!({ "sourceImage": image })),
        (
            copy,
            json!({ "sourceDisk": format!("{DISKS}/vault"), "sourceDiskEncryptionKey": key }),
        ),
    ];
    for (plain, origin) in cases {
        let mut made = cloud.create(plain.clone().with_all(&origin)).await;
        made.program = plain;
        assert_eq!(made.up().await.unwrap().op, Op::Same, "{origin}");
        made.assert_settled().await;
    }
    let mut data = cloud.create(disk().with("snapshot", "backup")).await;
    data.unset("snapshot").up().await.unwrap();
    assert_eq!(
        data.set("image", image).preview().await.unwrap().op,
        Op::Replace
    );
}

#[tokio::test(start_paused = true)]
async fn the_preview_names_every_disk_and_the_gpus() {
    let cloud = Cloud::start().await;
    let mut vm = cloud
        .create(vm().with("machineType", "a3-highgpu-8g"))
        .await;
    let preview = vm
        .set("metadataStartupScript", "true")
        .preview()
        .await
        .unwrap();
    assert_says!(
        preview.log,
        "boot disk vm",
        "local SSDs",
        "8 nvidia-h100-80gb GPUs"
    );
    let mut tpu = cloud.create(tpu().with("acceleratorType", "v2-8")).await;
    let preview = tpu
        .set("runtimeVersion", "tpu-vm-base")
        .preview()
        .await
        .unwrap();
    assert_says!(preview.log, "v2-8", "may not be free again");
}

#[tokio::test(start_paused = true)]
async fn a_machine_that_holds_a_reservation_goes_first() {
    let cloud = Cloud::start().await;
    let reserved = json!({ "count": 1, "instanceProperties": { "machineType": "n2-standard-2" } });
    let reservation = json!({ "name": "mine", "specificReservationRequired": true, "specificReservation": reserved });
    cloud
        .add(&format!("zones/{ZONE}/reservations"), reservation)
        .await;
    let named = json!({ "key": "compute.googleapis.com/reservation-name", "values": ["mine"] });
    let affinity = json!({ "type": "SPECIFIC_RESERVATION", "specificReservation": named });
    let mut vm = cloud
        .create(instance().with("reservationAffinity", affinity))
        .await;
    let preview = vm.set("metadataStartupScript", "true").up().await.unwrap();
    assert!(preview.delete_first);
    assert_says!(preview.log, "the reservation mine");
}

#[tokio::test(start_paused = true)]
async fn an_ignored_property_that_was_never_set_asks_for_nothing() {
    for program in [vm(), tpu()] {
        let mut machine = Cloud::start().await.create(program).await;
        machine.ignore_changes = vec!["desiredStatus".into()];
        machine.assert_settled().await;
    }
}
