//! What the user did not change is no diff, and what drifted is repaired in place.

use super::*;

#[tokio::test(start_paused = true)]
async fn every_spelling_of_one_value_is_equal() {
    let zone = format!("projects/{PROJECT}/zones/{ZONE}");
    let program = instance()
        .with("tags", json!(["a", "b"]))
        .with("machineType", "n2-custom-2-2048")
        .with("serviceAccount", json!({ "scopes": ["storage-ro"] }))
        .with(
            "networkInterfaces[0].aliasIpRanges",
            json!([{ "ipCidrRange": "/28" }]),
        );
    let mut vm = Cloud::start().await.create(program.clone()).await;
    let image = vm.output(IMAGE);
    let spellings = json!({
        "zone": [zone, format!("https://www.googleapis.com/compute/v1/{zone}")],
        "project": [PROJECT, format!("projects/{PROJECT}")],
        "machineType": ["n2-highcpu-2", format!("zones/{ZONE}/machineTypes/n2-custom-2-2048")],
        "tags": [["b", "a"], ["a", "b", "a", ""]],
        IMAGE: ["debian-12", "family/debian-12", "projects/debian-cloud/global/images/family/debian-12", image],
        SIZE: ["10", 10, 0],
        "bootDisk.initializeParams.type": ["pd-standard", format!("{zone}/diskTypes/pd-standard"), ""],
        "bootDisk.autoDelete": [true, "true"],
        "bootDisk.mode": ["READ_WRITE", "read_write"],
        "networkInterfaces[0].network": [
            "global/networks/default",
            format!("{PROJECT}/default"),
            format!("https://compute.googleapis.com/compute/beta/projects/{PROJECT}/global/networks/default"),
        ],
        "networkInterfaces[0].subnetwork": ["default", format!("regions/{REGION}/subnetworks/default")],
        "networkInterfaces[0].subnetworkProject": [PROJECT],
        "networkInterfaces[0].stackType": ["IPV4_ONLY"],
        "networkInterfaces[0].aliasIpRanges": [vm.output("networkInterfaces[0].aliasIpRanges")],
        "serviceAccount.email": ["default", vm.output("serviceAccount.email")],
        "minCpuPlatform": ["Automatic", "automatic", ""],
        "description": [""],
        "canIpForward": [false],
        "labels": [{}],
        "attachedDisks": [[]],
        "guestAccelerators": [[]],
        "deletionPolicy": ["DELETE"],
        "desiredStatus": ["RUNNING"],
        "keyRevocationActionType": ["NONE"],
        "scheduling": [{}, { "automaticRestart": true, "onHostMaintenance": "MIGRATE", "provisioningModel": "STANDARD" }],
        "shieldedInstanceConfig": [{}, { "enableSecureBoot": false }],
        "confidentialInstanceConfig": [{ "enableConfidentialCompute": false }],
        "reservationAffinity": [{ "type": "ANY_RESERVATION" }],
        "networkPerformanceConfig": [{ "totalEgressBandwidthTier": "DEFAULT" }],
        "advancedMachineFeatures": [{ "performanceMonitoringUnit": "STANDARD", "enableNestedVirtualization": false }],
    });
    for (path, values) in spellings.as_object().unwrap() {
        for value in values.as_array().unwrap() {
            vm.program = program.clone().with(path, value);
            let preview = vm.preview().await.unwrap();
            assert_eq!(
                preview.op,
                Op::Same,
                "{path} = {value}: {:?}",
                preview.changes
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_name_in_another_project_is_another_network() {
    let mut vm = Cloud::start().await.create(instance().stoppable()).await;
    for other in ["projects/host/global/networks/default", "host/default"] {
        let preview = vm
            .set("networkInterfaces[0].network", other)
            .preview()
            .await
            .unwrap();
        assert_eq!(preview.paths(), ["networkInterfaces[0].network"]);
    }
}

#[tokio::test(start_paused = true)]
async fn local_ssds_that_come_with_the_machine_type_show_only_in_outputs() {
    for declared in [json!(null), json!([{ "interface": "NVME" }])] {
        let program = instance()
            .with("machineType", "z3-highmem-8-highlssd")
            .with("scratchDisks", declared);
        let mut vm = Cloud::start().await.create(program).await;
        assert_eq!(vm.output("scratchDisks[0].size"), 3000);
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn gpus_that_come_with_the_machine_type_are_no_diff() {
    let l4 = |count| json!([{ "type": "nvidia-l4", "count": count }]);
    for declared in [json!(null), l4(0), l4(1)] {
        let program = instance()
            .with("machineType", "g2-standard-4")
            .with("guestAccelerators", declared);
        let mut vm = Cloud::start()
            .await
            .create(program.with("scheduling.onHostMaintenance", "TERMINATE"))
            .await;
        assert_eq!(vm.output("guestAccelerators[0].count"), 1);
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_image_family_that_moves_on_is_no_diff() {
    let cloud = Cloud::start().await;
    add_image(&cloud, "build-4711", json!({ "family": "golden" })).await;
    let family = format!("projects/{PROJECT}/global/images/family/golden");
    let mut vm = cloud.create(instance().with(IMAGE, family)).await;
    vm.assert_settled().await;
    add_image(&cloud, "build-4712", json!({ "family": "golden" })).await;
    cloud
        .by_hand("DELETE", "global/images/build-4711", Json::Null)
        .await;
    vm.assert_settled().await;
    assert_says!(vm.output(IMAGE), "build-4711");
    assert_eq!(
        vm.set(IMAGE, "build-4712").preview().await.unwrap().op,
        Op::Replace
    );
}

#[tokio::test(start_paused = true)]
async fn a_spot_vm_settles_with_or_without_its_termination_action() {
    let spot =
        json!({ "provisioningModel": "SPOT", "preemptible": true, "automaticRestart": false });
    let mut vm = Cloud::start()
        .await
        .create(instance().with("scheduling", spot))
        .await;
    vm.assert_settled().await;
    vm.set("scheduling.instanceTerminationAction", "STOP")
        .assert_settled()
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_project_number_and_its_id_are_one_project() {
    let cloud = Cloud::start().await;
    let number = cloud.project_number().await;
    cloud.configure("project", number.as_str());
    let mut vm = cloud.create(instance()).await;
    assert_eq!(vm.output("project"), number);
    vm.assert_settled().await;
    vm.set("project", PROJECT).assert_settled().await;
    assert_eq!(
        vm.set("project", "another-project")
            .preview()
            .await
            .unwrap()
            .op,
        Op::Replace
    );
}

#[tokio::test(start_paused = true)]
async fn a_project_respelled_as_a_number_is_confirmed_and_never_replaces() {
    let cloud = Cloud::start().await;
    let mut vm = cloud.create(instance().with("project", PROJECT)).await;
    assert_says!(
        vm.set("project", "999").up().await.unwrap_err(),
        "project 999 is not the project"
    );
    assert_eq!(
        vm.change("project", cloud.project_number().await).await,
        [""; 0]
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_vm_stays_where_it_is_when_the_providers_defaults_change() {
    let cloud = Cloud::start().await;
    cloud.configure("zone", ZONE);
    let mut vm = cloud.create(instance().without("zone")).await;
    *cloud.config.borrow_mut() = json!({ "zone": "europe-west4-a" }).into();
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn drift_shows_in_a_refresh_and_is_repaired_in_place() {
    let program = instance()
        .stoppable()
        .with("tags", json!(["web"]))
        .with("metadataStartupScript", "echo one");
    let mut vm = Cloud::start().await.create(program).await;
    let actual = vm.actual().await;
    let script = json!([{ "key": "startup-script", "value": "echo other" }]);
    vm.by_hand(
        "setTags",
        json!({ "fingerprint": actual["tags"]["fingerprint"] }),
    )
    .await;
    vm.by_hand(
        "setMetadata",
        json!({ "items": script, "fingerprint": actual["metadata"]["fingerprint"] }),
    )
    .await;
    vm.by_hand("stop", Json::Null).await;
    vm.by_hand(
        "setMachineType",
        json!({ "machineType": format!("zones/{ZONE}/machineTypes/e2-small") }),
    )
    .await;
    vm.by_hand("start", Json::Null).await;
    assert_eq!(
        vm.refresh().await.unwrap(),
        ["machineType", "metadataStartupScript", "tags"]
    );
    assert_eq!(vm.up().await.unwrap().op, Op::Update);
    assert_eq!(vm.output("instanceId"), actual["id"]);
    assert_eq!(vm.output("metadataStartupScript"), "echo one");
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn drift_that_only_a_replacement_could_repair_is_a_warning() {
    let cloud = Cloud::start().await;
    let program = instance().with("name", "web");
    let mut vm = cloud
        .create(program.clone().with("hostname", "one.example.com"))
        .await;
    cloud.by_hand("DELETE", vm.id(), Json::Null).await;
    // Google cannot change a host name, so another VM plays this one.
    let other = cloud
        .create(program.with("hostname", "two.example.com"))
        .await;
    vm.stored
        .state
        .insert("instanceId", other.output("instanceId"));
    vm.refresh().await.unwrap();
    let preview = vm.preview().await.unwrap();
    assert_eq!(preview.op, Op::Same);
    assert_says!(preview.log, "hostname differs from the program");
    assert_eq!(
        vm.change("description", "edited").await,
        ["instances.update"]
    );
}

#[tokio::test(start_paused = true)]
async fn ignore_changes_holds_at_nested_paths_even_when_a_neighbour_is_written() {
    let mut vm = Cloud::start()
        .await
        .create(
            instance()
                .with("metadata", json!({ "role": "a", "build": "1" }))
                .with(SIZE, 30),
        )
        .await;
    vm.ignore_changes = vec![
        "metadata.build".into(),
        r#"metadata["ssh-keys"]"#.into(),
        SIZE.into(),
    ];
    let entries = [("role", "a"), ("build", "2"), ("ssh-keys", "k")]
        .map(|(key, value)| json!({ "key": key, "value": value }));
    vm.by_hand(
        "setMetadata",
        json!({ "items": entries, "fingerprint": vm.output("metadataFingerprint") }),
    )
    .await;
    vm.set(SIZE, 10).assert_settled().await;
    assert_eq!(
        vm.change("metadata.role", "b").await,
        ["instances.setMetadata"]
    );
    assert_eq!(
        vm.output("metadata"),
        json!({ "role": "b", "build": "2", "ssh-keys": "k" })
    );
}

#[tokio::test(start_paused = true)]
async fn ignore_changes_takes_a_wildcard() {
    let mut vm = Cloud::start().await.create(instance()).await;
    vm.ignore_changes = vec!["networkInterfaces[*].accessConfigs".into()];
    vm.by_hand(
        "addAccessConfig?networkInterface=nic0",
        json!({ "type": "ONE_TO_ONE_NAT" }),
    )
    .await;
    vm.assert_settled().await;
    vm.ignore_changes.clear();
    assert_eq!(
        vm.preview().await.unwrap().paths(),
        ["networkInterfaces[0].accessConfigs[0]"]
    );
}

#[tokio::test(start_paused = true)]
async fn leftovers_that_another_provider_put_in_the_inputs_are_tolerated() {
    let mut vm = Cloud::start().await.create(instance()).await;
    vm.ignore_changes = vec!["bootDisk".into()];
    vm.assert_settled().await;
    let leftovers = json!({ "__defaults": [], "diskEncryptionKeyRaw": "", "kmsKeySelfLink": "", "diskEncryptionKeySha256": "x", "source": vm.output("bootDisk.source") });
    for (key, value) in leftovers.as_object().unwrap() {
        vm.stored
            .inputs
            .set(format!("bootDisk.{key}").as_str(), value);
    }
    vm.assert_settled().await;
}
