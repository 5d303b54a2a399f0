use std::time::Duration;

use gce_tests::*;
use pulumi_provider::protobuf::{decode, encode};
use pulumi_provider::rpc;

/// The result, or why there is none. `function` is such as `compute/getImage`.
pub async fn invoke(cloud: &Cloud, function: &str, arguments: Json) -> Result<Json, String> {
    let request = rpc::InvokeRequest {
        tok: format!("gce:{function}:{}", function.split_once('/').unwrap().1),
        args: Some(encode(&arguments.into())),
        ..Default::default()
    };
    let run = Run::start(cloud).await.unwrap();
    let reply = run.client.clone().invoke(request).await;
    let reply = reply
        .map_err(|status| status.message().to_owned())?
        .into_inner();
    match reply.failures.first() {
        Some(failure) => Err(failure.reason.clone()),
        None => Ok(decode(reply.r#return).to_json()),
    }
}

#[tokio::test(start_paused = true)]
async fn the_tpu_lists_are_those_of_the_zone() {
    let cloud = Cloud::start().await;
    let refusal = invoke(&cloud, "tpu/getV2RuntimeVersions", json!({})).await;
    assert_says!(refusal.unwrap_err(), "zone is required");
    cloud.configure("zone", "us-central1-c");
    for (function, list, member) in [
        (
            "tpu/getV2RuntimeVersions",
            "versions",
            "tpu-ubuntu2204-base",
        ),
        ("tpu/getV2AcceleratorTypes", "types", "v2-8"),
    ] {
        let found = invoke(&cloud, function, json!({})).await.unwrap();
        assert!(
            found[list].as_array().unwrap().contains(&member.into()),
            "{found}"
        );
        assert_eq!(
            [&found["project"], &found["zone"]],
            [PROJECT, "us-central1-c"]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn zones_are_filtered_by_region_and_status() {
    let cloud = Cloud::start().await;
    let zones = async |status| {
        let arguments = json!({ "region": "europe-west4", "status": status });
        invoke(&cloud, "compute/getZones", arguments).await.unwrap()["names"].clone()
    };
    assert_eq!(
        zones("UP").await,
        json!(["europe-west4-a", "europe-west4-b", "europe-west4-c"])
    );
    assert_eq!(zones("DOWN").await, json!([]));
}

#[tokio::test(start_paused = true)]
async fn machine_types_are_filtered_and_described() {
    let arguments = json!({ "zone": ZONE, "filter": "name = \"g2-standard-4\"" });
    let found = invoke(&Cloud::start().await, "compute/getMachineTypes", arguments)
        .await
        .unwrap();
    let [only] = &found["machineTypes"].as_array().unwrap()[..] else {
        panic!("{found}");
    };
    assert_eq!(
        [&only["guestCpus"], &only["maximumPersistentDisksSizeGb"]],
        [4, 263168]
    );
    assert_eq!(
        only["accelerators"],
        json!([{ "guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": 1 }])
    );
    assert_eq!(only["deprecateds"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn an_image_is_found_by_name_or_family() {
    let cloud = Cloud::start().await;
    let find = async |arguments| invoke(&cloud, "compute/getImage", arguments).await;
    let newest = find(json!({ "project": "debian-cloud", "family": "debian-12" }))
        .await
        .unwrap();
    assert_eq!(
        newest["id"],
        "projects/debian-cloud/global/images/debian-12-bookworm-v20250311"
    );
    assert_eq!(newest["diskSizeGb"], 10);
    assert_says!(newest["selfLink"], "/compute/v1/");
    assert_eq!(
        find(json!({ "project": "debian-cloud", "name": newest["name"] }))
            .await
            .unwrap(),
        newest
    );
    for (arguments, words) in [
        (
            json!({ "family": "debian-12" }),
            "set project to its publisher",
        ),
        (json!({}), "name, family or filter is required"),
        (
            json!({ "name": "a", "family": "b" }),
            "name cannot be set together with family",
        ),
        (json!({ "name": "../zones" }), "name is \"../zones\""),
        (json!({ "filter": "name = none" }), "filter matches nothing"),
    ] {
        assert_says!(find(arguments).await.unwrap_err(), words);
    }
}

#[tokio::test(start_paused = true)]
async fn a_filter_is_followed_through_every_page() {
    let cloud = Cloud::with_operation_time(Duration::ZERO).await;
    for number in 0..=500 {
        tokio::time::advance(Duration::from_secs(1)).await;
        let image = json!({ "name": format!("build-{number:03}"), "rawDisk": { "source": "https://storage.example/a.tar.gz" } });
        cloud.add("global/images", image).await;
    }
    let find = async |most_recent| {
        let arguments = json!({ "filter": "name eq build-.*", "mostRecent": most_recent });
        invoke(&cloud, "compute/getImage", arguments).await
    };
    assert_says!(
        find(false).await.unwrap_err(),
        "matches 501 images",
        "mostRecent"
    );
    assert_eq!(cloud.requests_for("images.list").await.len(), 2);
    assert_eq!(find(true).await.unwrap()["name"], "build-500");
}

#[tokio::test(start_paused = true)]
async fn a_vm_is_read_with_its_blocks_as_lists() {
    let cloud = Cloud::start().await;
    let settings =
        json!({ "name": "db", "labels.team": "ml", "metadataStartupScript": "echo one" });
    let near = json!({ "name": "near", "groupPlacementPolicy": { "availabilityDomainCount": 2 } });
    cloud
        .add("regions/us-central1/resourcePolicies", near)
        .await;
    let vm = cloud
        .create(
            instance()
                .with_all(&settings)
                .with("resourcePolicies", "near"),
        )
        .await;
    let find = async |arguments| invoke(&cloud, "compute/getInstance", arguments).await;
    let found = find(json!({ "name": "db", "zone": ZONE })).await.unwrap();
    assert_eq!(found["id"], vm.id());
    for same in [
        "instanceId",
        "machineType",
        "selfLink",
        "currentStatus",
        "metadataStartupScript",
        "effectiveLabels",
    ] {
        assert_eq!(found[same], vm.output(same), "{same}");
    }
    assert_eq!(
        found["networkInterfaces"][0]["networkIp"],
        vm.output("networkInterfaces[0].networkIp")
    );
    assert_eq!(found["bootDisks"][0]["initializeParams"][0]["size"], 10);
    assert_eq!(found["schedulings"][0]["onHostMaintenance"], "MIGRATE");
    assert_eq!(found["instanceEncryptionKeys"], json!([]));
    assert_says!(found["resourcePolicies"][0], "/resourcePolicies/near");
    assert_eq!(
        find(json!({ "selfLink": vm.output("selfLink") }))
            .await
            .unwrap(),
        found
    );
    assert_says!(
        find(json!({ "name": "other", "zone": ZONE }))
            .await
            .unwrap_err(),
        "the VM other was not found"
    );
    assert_says!(
        find(json!({})).await.unwrap_err(),
        "name or selfLink is required"
    );
}

#[tokio::test(start_paused = true)]
async fn a_network_leads_to_its_subnetworks() {
    let cloud = Cloud::start().await;
    let ranges = json!([{ "rangeName": "pods", "ipCidrRange": "10.9.0.0/24" }]);
    cloud
        .add_subnetwork("lab", "10.8.0.0/24", json!({ "secondaryIpRanges": ranges }))
        .await;
    let network = invoke(&cloud, "compute/getNetwork", json!({ "name": "lab" }))
        .await
        .unwrap();
    assert_eq!(network["id"], "projects/test-project/global/networks/lab");
    assert_eq!(
        network["numericId"],
        cloud.get("global/networks/lab").await["id"]
    );
    let by_link = json!({ "selfLink": network["subnetworksSelfLinks"][0] });
    let subnetwork = invoke(&cloud, "compute/getSubnetwork", by_link)
        .await
        .unwrap();
    assert_eq!(subnetwork["network"], network["selfLink"]);
    assert_eq!(
        [&subnetwork["region"], &subnetwork["gatewayAddress"]],
        [REGION, "10.8.0.1"]
    );
    assert_eq!(subnetwork["secondaryIpRanges"], ranges);
    let other_profile = json!({ "name": "lab", "networkProfile": "roce" });
    assert_says!(
        invoke(&cloud, "compute/getNetwork", other_profile)
            .await
            .unwrap_err(),
        "networkProfile is \"roce\""
    );
}

#[tokio::test(start_paused = true)]
async fn the_default_account_is_the_projects() {
    let cloud = Cloud::start().await;
    let found = invoke(&cloud, "compute/getDefaultServiceAccount", json!({}))
        .await
        .unwrap();
    let project = cloud.get("projects/test-project").await;
    let email = project["defaultServiceAccount"].as_str().unwrap();
    assert_eq!(found["email"], email);
    assert_eq!(found["member"], format!("serviceAccount:{email}"));
    assert_eq!(
        found["displayName"],
        "Compute Engine default service account"
    );
}

#[tokio::test(start_paused = true)]
async fn what_vms_stand_on_is_read_by_name() {
    let cloud = Cloud::start().await;
    cloud.configure("zone", ZONE);
    let disk = format!("zones/{ZONE}/disks/data");
    let reserved = json!({ "count": 2, "instanceProperties": { "machineType": "n2-standard-2" } });
    crate::plain::add_all(&cloud, &json!([
        ["regions/us-central1/addresses", { "name": "front" }],
        ["regions/us-central1/routers", { "name": "egress", "network": "global/networks/default", "bgp": { "asn": 64512 } }],
        ["zones/us-central1-a/disks", { "name": "data", "sizeGb": "30", "labels": { "team": "ml" } }],
        ["zones/us-central1-a/reservations", { "name": "pair", "specificReservation": reserved }],
        ["global/snapshots", { "name": "monday", "sourceDisk": disk, "labels": { "use": "backup" } }],
        ["global/snapshots", { "name": "tuesday", "sourceDisk": disk, "labels": { "use": "backup" } }],
        ["serviceAccounts", { "accountId": "deployer", "serviceAccount": { "displayName": "Deploys" } }],
    ])).await;
    let vm = cloud.create(instance().with("name", "web")).await;
    let address = cloud.get("regions/us-central1/addresses/front").await["address"].take();
    let email = format!("deployer@{PROJECT}.iam.gserviceaccount.com");
    let backups = "labels.use = backup";
    let cases = json!([
        ["compute/getAddress", { "name": "front" }, { "/address": address, "/status": "RESERVED", "/region": REGION }],
        ["compute/getDisk", { "name": "data" }, { "/size": 30, "/labels/team": "ml" }],
        ["compute/getRouter", { "name": "egress", "network": "default" }, { "/bgps/0/asn": 64512 }],
        ["compute/getReservation", { "name": "pair", "zone": ZONE }, { "/specificReservations/0/count": 2 }],
        ["compute/getSnapshot", { "name": "monday" }, { "/diskSizeGb": 30 }],
        ["compute/getSnapshot", { "filter": backups, "mostRecent": true }, { "/name": "tuesday" }],
        ["compute/getRegions", { "status": "DOWN" }, { "/names": [] }],
        ["compute/getInstanceSerialPort", { "instance": vm.output("selfLink"), "port": 1 }, { "/zone": ZONE }],
        ["serviceaccount/getAccount", { "accountId": "deployer" }, { "/email": email, "/displayName": "Deploys" }],
        ["serviceaccount/getAccount", { "accountId": email }, { "/accountId": "deployer", "/disabled": false }],
        ["organizations/getProject", {}, { "/projectId": PROJECT, "/id": format!("projects/{PROJECT}") }],
        ["organizations/getClientConfig", {}, { "/project": PROJECT, "/region": REGION, "/zone": ZONE }],
    ]);
    for case in cases.as_array().unwrap() {
        let found = invoke(&cloud, case[0].as_str().unwrap(), case[1].clone())
            .await
            .unwrap();
        for (path, value) in case[2].as_object().unwrap() {
            assert_eq!(found.pointer(path), Some(value), "{case}: {found}");
        }
    }
    assert_says!(
        invoke(&cloud, "compute/getRegions", json!({}))
            .await
            .unwrap()["names"],
        REGION
    );
    for (function, arguments, words) in [
        (
            "compute/getSnapshot",
            json!({ "filter": backups }),
            "mostRecent",
        ),
        ("compute/getSnapshot", json!({}), "exactly one"),
        (
            "compute/getRouter",
            json!({ "name": "egress", "network": "other" }),
            "not on the network",
        ),
        ("compute/getDisk", json!({ "name": "absent" }), "absent"),
    ] {
        assert_says!(
            invoke(&cloud, function, arguments).await.unwrap_err(),
            words
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_token_of_the_client_config_is_secret() {
    let cloud = Cloud::start().await;
    cloud.environment.borrow_mut().remove("GCE_EMULATOR_HOST");
    cloud.configure("accessToken", "open-sesame");
    let request = rpc::InvokeRequest {
        tok: "gce:organizations/getClientConfig:getClientConfig".into(),
        ..Default::default()
    };
    let reply = Run::start(&cloud)
        .await
        .unwrap()
        .client
        .clone()
        .invoke(request)
        .await;
    let token = &decode(reply.unwrap().into_inner().r#return)["accessToken"];
    assert_eq!((token.str(), token.secret), ("open-sesame", true));
}
