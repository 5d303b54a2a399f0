//! Changes that other providers make by destroying the VM, or get wrong.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_create_takes_one_insert_and_no_polling() {
    let cloud = Cloud::with_operation_time(std::time::Duration::from_secs(40)).await;
    let mut vm = cloud.declare(instance());
    vm.up().await.unwrap();
    let methods: Vec<Json> = cloud
        .requests()
        .await
        .iter()
        .map(|r| r["method"].clone())
        .collect();
    let expected = [
        "instances.aggregatedList",
        "images.get",
        "images.getFromFamily",
        "instances.insert",
        "zoneOperations.wait",
        "instances.get",
        "disks.get",
        "instances.setLabels",
    ];
    assert_eq!(methods, expected.map(|method| format!("compute.{method}")));
    assert_eq!(vm.output("currentStatus"), "RUNNING");
    assert_says!(
        vm.output("selfLink"),
        "https://www.googleapis.com/compute/v1/projects/"
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn growing_the_boot_disk_keeps_the_vm_running() {
    let mut vm = Cloud::start().await.create(instance().with(SIZE, 30)).await;
    assert_eq!(vm.change(SIZE, 60).await, ["disks.resize"]);
    assert_eq!(boot_disk(&vm).await["sizeGb"], "60");
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_smaller_boot_disk_is_refused_with_both_sizes() {
    let mut vm = Cloud::start()
        .await
        .create(instance().with(SIZE, 200))
        .await;
    assert_says!(
        vm.set(SIZE, 20).preview().await.unwrap_err(),
        SIZE,
        "20 GB",
        "200 GB"
    );
}

#[tokio::test(start_paused = true)]
async fn a_boot_disk_grown_by_hand_is_reported_with_the_value_to_write() {
    let mut vm = Cloud::start().await.create(instance().with(SIZE, 30)).await;
    let resize = format!("{}/resize", vm.output("bootDisk.source").as_str().unwrap());
    vm.cloud
        .by_hand("POST", &resize, json!({ "sizeGb": "80" }))
        .await;
    vm.refresh().await.unwrap();
    let preview = vm.preview().await.unwrap();
    assert_eq!(preview.op, Op::Same);
    assert_says!(preview.log, "cannot shrink", "size to 80");
    assert_eq!(vm.change(SIZE, 80).await, [""; 0]);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_boot_disk_label_is_set_on_the_disk_with_a_fresh_fingerprint() {
    let team = "bootDisk.initializeParams.labels.team";
    let mut vm = Cloud::start()
        .await
        .create(instance().with(team, "a"))
        .await;
    let disk = boot_disk(&vm).await;
    let body = json!({ "labels": { "team": "a", "scan": "done" }, "labelFingerprint": disk["labelFingerprint"] });
    vm.cloud
        .by_hand(
            "POST",
            &format!("{}/setLabels", disk["selfLink"].as_str().unwrap()),
            body,
        )
        .await;
    vm.refresh().await.unwrap();
    assert_eq!(vm.change(team, "b").await, ["disks.setLabels"]);
    assert_eq!(
        boot_disk(&vm).await["labels"],
        json!({ "team": "b", "scan": "done" })
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn hyperdisk_iops_and_throughput_go_down_in_one_request() {
    let disk = json!({ "image": "debian-12", "type": "hyperdisk-balanced", "size": 500, "provisionedIops": 20000, "provisionedThroughput": 1200 });
    let program = instance()
        .with("machineType", "c3-standard-4")
        .with("bootDisk.initializeParams", disk);
    let mut vm = Cloud::start().await.create(program).await;
    vm.set("bootDisk.initializeParams.provisionedIops", 3000);
    assert_eq!(
        vm.change("bootDisk.initializeParams.provisionedThroughput", 140)
            .await,
        ["disks.update"]
    );
    vm.assert_settled().await;
}

async fn vm_on_root_a() -> Resource {
    let cloud = Cloud::start().await;
    add_boot_disk(&cloud, "root-a").await;
    add_boot_disk(&cloud, "root-b").await;
    cloud
        .create(instance().stoppable().with(
            "bootDisk",
            json!({ "source": "root-a", "autoDelete": false }),
        ))
        .await
}

#[tokio::test(start_paused = true)]
async fn another_boot_disk_is_swapped_in_and_the_vm_keeps_its_identity() {
    let mut vm = vm_on_root_a().await;
    let identity = |vm: &Resource| {
        [
            vm.output("instanceId"),
            vm.output("networkInterfaces[0].networkIp"),
        ]
    };
    let before = identity(&vm);
    let writes = vm.change("bootDisk.source", "root-b").await;
    assert_eq!(
        writes,
        [
            "instances.stop",
            "instances.detachDisk",
            "instances.attachDisk",
            "instances.start"
        ]
    );
    assert_eq!(identity(&vm), before);
    assert_eq!(boot_disk(&vm).await["name"], "root-b");
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_boot_disk_that_cannot_be_attached_leaves_the_old_one_in_place() {
    let mut vm = vm_on_root_a().await;
    let rule = json!({ "method": "compute.instances.attachDisk", "kind": "error", "status": 400, "message": "Not today" });
    vm.cloud.fault(rule).await;
    let refusal = vm.set("bootDisk.source", "root-b").up().await.unwrap_err();
    assert_says!(refusal, "Not today", "old shape", "RUNNING");
    let actual = vm.actual().await;
    assert_eq!(actual["status"], "RUNNING");
    assert_says!(actual["disks"][0]["source"], "root-a");
    vm.set("bootDisk.source", "root-a").up().await.unwrap();
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_script_moved_into_metadata_changes_nothing_and_is_then_edited_in_place() {
    let mut vm = Cloud::start()
        .await
        .create(instance().with("metadataStartupScript", "echo one"))
        .await;
    assert_eq!(vm.output("metadata"), json!({}));
    let key = r#"metadata["startup-script"]"#;
    assert_eq!(
        vm.unset("metadataStartupScript")
            .change(key, "echo one")
            .await,
        [""; 0]
    );
    assert_eq!(vm.change(key, "echo two").await, ["instances.setMetadata"]);
    assert_eq!(
        vm.actual().await["metadata"]["items"][0]["value"],
        "echo two"
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_new_external_ipv6_address_keeps_the_vm() {
    let cloud = Cloud::start().await;
    add_dual_subnetwork(&cloud, "dual", "10.9.0.0/24", "EXTERNAL").await;
    let first = add_external_ipv6(&cloud, "first", "dual").await;
    let second = add_external_ipv6(&cloud, "second", "dual").await;
    let access = json!([{ "networkTier": "PREMIUM", "externalIpv6": first }]);
    let nic =
        json!({ "subnetwork": "dual", "stackType": "IPV4_IPV6", "ipv6AccessConfigs": access });
    let mut vm = cloud
        .create(instance().with("networkInterfaces[0]", nic))
        .await;
    let writes = vm
        .change(
            "networkInterfaces[0].ipv6AccessConfigs[0].externalIpv6",
            second.as_str(),
        )
        .await;
    assert_eq!(writes, ["instances.updateNetworkInterface"]);
    assert_eq!(
        vm.actual().await["networkInterfaces"][0]["ipv6AccessConfigs"][0]["externalIpv6"],
        second
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn vlan_interfaces_come_and_go_on_the_running_vm() {
    let cloud = Cloud::start().await;
    cloud.add_subnetwork("back", "10.9.0.0/24", json!({})).await;
    cloud
        .add_subnetwork("side", "10.10.0.0/24", json!({}))
        .await;
    let mut vm = cloud
        .create(instance().with("machineType", "n2-standard-4"))
        .await;
    let [front, back, side] = [
        json!({ "network": "default" }),
        json!({ "subnetwork": "back", "vlan": 20 }),
        json!({ "subnetwork": "side", "vlan": 30 }),
    ];
    assert_eq!(
        vm.change("networkInterfaces", json!([front, back, side]))
            .await,
        ["instances.addNetworkInterface"; 2]
    );
    vm.assert_settled().await;
    assert_eq!(
        vm.change("networkInterfaces", json!([front, side])).await,
        ["instances.deleteNetworkInterface"]
    );
    assert_eq!(vm.actual().await["networkInterfaces"][1]["vlan"], 30);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn gpus_are_removed_by_a_count_of_zero_or_an_empty_list() {
    for none in [
        json!([{ "type": "nvidia-tesla-t4", "count": 0 }]),
        json!([]),
    ] {
        let mut vm = Cloud::start().await.create(with_gpu().stoppable()).await;
        let writes = vm.change("guestAccelerators", none).await;
        assert_eq!(
            writes,
            [
                "instances.stop",
                "instances.setMachineResources",
                "instances.start"
            ]
        );
        assert_eq!(vm.actual().await["guestAccelerators"], Json::Null);
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn changes_that_are_valid_only_together_are_made_in_one_stop() {
    let mut vm = Cloud::start()
        .await
        .create(
            instance()
                .stoppable()
                .with("machineType", "e2-small")
                .with("bootDisk.initializeParams.type", "pd-balanced"),
        )
        .await;
    let shapes = [
        ("g2-standard-4", json!(null), 1),
        (
            "n1-standard-8",
            json!([{ "type": "nvidia-tesla-t4", "count": 2 }]),
            2,
        ),
        ("g2-standard-24", json!(null), 2),
        ("e2-small", json!(null), 0),
    ];
    for (machine_type, gpus, count) in shapes {
        let writes = vm
            .set("guestAccelerators", gpus)
            .change("machineType", machine_type)
            .await;
        assert_eq!(
            writes,
            ["instances.stop", "instances.update", "instances.start"],
            "{machine_type}"
        );
        assert_eq!(
            vm.actual().await["guestAccelerators"][0]["acceleratorCount"]
                .as_u64()
                .unwrap_or(0),
            count
        );
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_vm_becomes_spot_and_standard_again_without_a_replacement() {
    let mut vm = Cloud::start().await.create(instance().stoppable()).await;
    for (scheduling, model) in [
        (json!({ "provisioningModel": "SPOT" }), "SPOT"),
        (json!({ "automaticRestart": true }), "STANDARD"),
    ] {
        let writes = vm.change("scheduling", scheduling).await;
        assert_eq!(
            writes,
            [
                "instances.stop",
                "instances.setScheduling",
                "instances.start"
            ]
        );
        assert_eq!(vm.actual().await["scheduling"]["provisioningModel"], model);
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_service_account_with_no_scopes_is_attached_and_only_real_scope_changes_count() {
    let email = "vm@p.iam.gserviceaccount.com";
    let program = instance()
        .stoppable()
        .with("serviceAccount", json!({ "email": email, "scopes": [] }));
    let mut vm = Cloud::start().await.create(program).await;
    assert_eq!(vm.actual().await["serviceAccounts"][0]["email"], email);
    let writes = vm
        .change(
            "serviceAccount.scopes",
            json!(["cloud-platform", "storage-ro"]),
        )
        .await;
    assert_eq!(
        writes,
        [
            "instances.stop",
            "instances.setServiceAccount",
            "instances.start"
        ]
    );
    let respelled = json!([
        "https://www.googleapis.com/auth/devstorage.read_only",
        "cloud-platform"
    ]);
    vm.set("serviceAccount.scopes", respelled)
        .assert_settled()
        .await;
    vm.unset("serviceAccount").up().await.unwrap();
    assert_eq!(vm.actual().await["serviceAccounts"], Json::Null);
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn an_untouched_alias_range_is_in_every_request() {
    let cloud = Cloud::start().await;
    cloud.add_subnetwork("apps", "10.8.0.0/24", json!({})).await;
    let aliases = "networkInterfaces[0].aliasIpRanges";
    let ranges =
        |second: &str| json!([{ "ipCidrRange": "10.8.0.10/32" }, { "ipCidrRange": second }]);
    let program = instance().with("networkInterfaces[0]", json!({ "subnetwork": "apps" }));
    let mut vm = cloud
        .create(program.with(aliases, ranges("10.8.0.11/32")))
        .await;
    vm.change(aliases, ranges("10.8.0.12/32")).await;
    let requests = cloud.requests_for("instances.updateNetworkInterface").await;
    assert_eq!(requests.len(), 2);
    for request in requests {
        assert_eq!(
            request["body"]["aliasIpRanges"][0]["ipCidrRange"],
            "10.8.0.10/32"
        );
    }
    vm.change(aliases, json!([])).await;
    assert_eq!(
        cloud.requests_for("instances.updateNetworkInterface").await[0]["body"]["aliasIpRanges"],
        json!([])
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn an_external_address_is_added_and_removed_without_a_stop() {
    let mut vm = Cloud::start().await.create(instance()).await;
    let access = "networkInterfaces[0].accessConfigs";
    assert_eq!(
        vm.change(access, json!([{}])).await,
        ["instances.addAccessConfig"]
    );
    vm.assert_settled().await;
    assert_eq!(
        vm.change(access, json!([])).await,
        ["instances.deleteAccessConfig"]
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn an_address_that_cannot_be_had_leaves_the_old_one_in_place() {
    let cloud = Cloud::start().await;
    let reserved = cloud.add_address(json!({ "name": "front" })).await;
    let access = "networkInterfaces[0].accessConfigs";
    let mut vm = cloud
        .create(instance().with(access, json!([{ "natIp": reserved }])))
        .await;
    let refusal = vm
        .set(access, json!([{ "natIp": "203.0.113.9" }]))
        .up()
        .await
        .unwrap_err();
    assert_says!(refusal, "natIp", "Undone: removing the external address");
    assert_eq!(
        vm.actual().await["networkInterfaces"][0]["accessConfigs"][0]["natIP"],
        reserved
    );
}

#[tokio::test(start_paused = true)]
async fn editing_a_list_of_disks_touches_only_the_disk_concerned() {
    let cloud = Cloud::start().await;
    for name in ["a", "b", "c"] {
        cloud.add_disk(name, json!({})).await;
    }
    let disks = |names: &[&str]| {
        names
            .iter()
            .map(|name| json!({ "source": name }))
            .collect::<Json>()
    };
    let mut vm = cloud
        .create(instance().with("attachedDisks", disks(&["a", "b"])))
        .await;
    assert_eq!(
        vm.change("attachedDisks", disks(&["c", "b", "a"])).await,
        ["instances.attachDisk"]
    );
    assert_says!(vm.output("attachedDisks[0].source"), "/disks/c");
    assert_eq!(
        vm.change("attachedDisks", disks(&["b", "a"])).await,
        ["instances.detachDisk"]
    );
    assert_eq!(
        cloud.get(&format!("zones/{ZONE}/disks/c")).await["users"],
        Json::Null
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_general_update_keeps_what_it_does_not_change() {
    let partner = json!({ "test.compute.googleapis.com": r#"{"entries":{"a":"b"}}"# });
    let mut vm = Cloud::start()
        .await
        .create(instance().with("partnerMetadata", &partner))
        .await;
    assert_eq!(vm.change("description", "two").await, ["instances.update"]);
    assert_eq!(vm.output("partnerMetadata"), partner);
    vm.assert_settled().await;
}
