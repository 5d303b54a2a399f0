use gce_tests::*;
use pulumi_provider::Value;

use super::{assert_refused, created};

const KMS_KEY: &str = "projects/p/locations/us-central1/keyRings/r/cryptoKeys/k";

fn nodes() -> Program {
    Program::new(
        SLURM_TEMPLATE,
        json!({ "namePrefix": "compute", "network": "default", "region": REGION }),
    )
}

/// For each variable: the inputs, and what the template then holds that it otherwise would not.
fn effects() -> Json {
    let debian = json!({ "sourceImageProject": "debian-cloud", "sourceImageFamily": "debian-12" });
    let on_debian = |inputs: Json| crate::plain::joined(debian.clone(), inputs);
    let (image, tags) = (
        "disks[0].initializeParams.sourceImage",
        json!({ "tagKeys/1": "tagValues/2" }),
    );
    let evicted = json!({ "scheduling.preemptible": true, "scheduling.automaticRestart": false, "scheduling.onHostMaintenance": "TERMINATE" });
    json!({
        "projectId": [{ "projectId": "other-project" }, { "networkInterfaces[0].network": "projects/other-project/" }],
        "region": [{ "region": "us-east1", "subnetwork": "default" }, { "networkInterfaces[0].subnetwork": "regions/us-east1/" }],
        "namePrefix": [{ "namePrefix": "login" }, { "name": "login-" }],
        "machineType": [{ "machineType": "g2-standard-4", "diskType": "pd-balanced" }, { "machineType": "g2-standard-4", "scheduling.onHostMaintenance": "TERMINATE" }],
        "minCpuPlatform": [{ "minCpuPlatform": "Intel Skylake" }, { "minCpuPlatform": "Intel Skylake" }],
        "canIpForward": [{ "canIpForward": "true" }, { "canIpForward": true }],
        "tags": [{ "tags": ["slurm"] }, { "tags.items[0]": "slurm" }],
        "labels": [{ "labels.role": "compute" }, { "labels.role": "compute" }],
        "preemptible": [{ "preemptible": true }, evicted],
        "spot": [{ "spot": true, "automaticRestart": true, "onHostMaintenance": "MIGRATE" }, crate::plain::joined(evicted.clone(), json!({ "scheduling.provisioningModel": "SPOT" }))],
        "instanceTerminationAction": [{ "spot": true, "instanceTerminationAction": "DELETE" }, { "scheduling.instanceTerminationAction": "DELETE" }],
        "automaticRestart": [{ "automaticRestart": false }, { "scheduling.automaticRestart": false }],
        "onHostMaintenance": [{ "onHostMaintenance": "TERMINATE" }, { "scheduling.onHostMaintenance": "TERMINATE" }],
        "advancedMachineFeatures": [{ "machineType": "n2-standard-4", "advancedMachineFeatures.threadsPerCore": 1 }, { "advancedMachineFeatures.threadsPerCore": 1 }],
        "resourceManagerTags": [{ "resourceManagerTags": tags }, { "resourceManagerTags": "tagValues/2" }],
        "sourceImage": [{ "sourceImage": "cos-89-16108-534-18", "sourceImageProject": "cos-cloud" }, { image: "cos-cloud/global/images/cos-89" }],
        "sourceImageFamily": [debian, { image: "family/debian-12" }],
        "sourceImageProject": [debian, { image: "projects/debian-cloud/" }],
        "diskSizeGb": [{ "diskSizeGb": "50" }, { "disks[0].initializeParams.diskSizeGb": "50" }],
        "diskType": [{ "diskType": "pd-ssd" }, { "disks[0].initializeParams.diskType": "pd-ssd" }],
        "diskLabels": [{ "diskLabels.kind": "boot" }, { "disks[0].initializeParams.labels.kind": "boot" }],
        "diskEncryptionKey": [
            { "diskEncryptionKey": KMS_KEY, "additionalDisks": [{ "diskSizeGb": 10 }] },
            { "disks[0].diskEncryptionKey.kmsKeyName": KMS_KEY, "disks[1].diskEncryptionKey.kmsKeyName": KMS_KEY },
        ],
        "autoDelete": [{ "autoDelete": "false" }, { "disks[0].autoDelete": false }],
        "diskResourceManagerTags": [{ "diskResourceManagerTags": tags }, { "disks[0].initializeParams.resourceManagerTags": "tagValues/2" }],
        "additionalDisks": [
            { "additionalDisks": [
                { "diskName": "work", "deviceName": "w", "autoDelete": true, "boot": false, "diskSizeGb": 20, "diskType": "pd-ssd", "diskLabels": { "a": "b" }, "diskResourceManagerTags": {} },
                { "diskType": "local-ssd", "diskSizeGb": 375, "diskLabels": { "a": "b" } },
                { "source": "shared" },
            ] },
            { "disks[1].initializeParams.diskName": "work", "disks[1].initializeParams.labels.a": "b", "disks[2].type": "SCRATCH", "disks[3].source": "shared", "disks[3].autoDelete": false },
        ],
        "network": [{ "network": "lab", "subnetwork": "lab" }, { "networkInterfaces[0].network": "networks/lab" }],
        "nicType": [on_debian(json!({ "nicType": "GVNIC" })), { "networkInterfaces[0].nicType": "GVNIC" }],
        "subnetwork": [{ "network": "", "subnetwork": "lab" }, { "networkInterfaces[0].subnetwork": "subnetworks/lab" }],
        "subnetworkProject": [{ "network": "", "subnetwork": "default", "subnetworkProject": "host-project" }, { "networkInterfaces[0].subnetwork": "projects/host-project/" }],
        "networkIp": [{ "networkIp": "10.128.0.9" }, { "networkInterfaces[0].networkIP": "10.128.0.9" }],
        "stackType": [{ "network": "", "subnetwork": "lab", "stackType": "IPV4_IPV6" }, { "networkInterfaces[0].stackType": "IPV4_IPV6" }],
        "additionalNetworks": [
            { "machineType": "n1-standard-2", "additionalNetworks": [{ "network": "", "subnetwork": "lab", "networkIp": "", "accessConfig": [{ "natIp": "", "networkTier": "STANDARD" }], "ipv6AccessConfig": [] }] },
            { "networkInterfaces[1].subnetwork": "subnetworks/lab", "networkInterfaces[1].accessConfigs[0].networkTier": "STANDARD" },
        ],
        "totalEgressBandwidthTier": [
            on_debian(json!({ "machineType": "n2-standard-32", "totalEgressBandwidthTier": "TIER_1", "nicType": "VIRTIO_NET" })),
            { "networkPerformanceConfig.totalEgressBandwidthTier": "TIER_1", "networkInterfaces[0].nicType": "GVNIC" },
        ],
        "startupScript": [{ "startupScript": "echo up" }, { "metadata.items": "echo up" }],
        "metadata": [{ "metadata.cluster": "hpc" }, { "metadata.items": "hpc" }],
        "serviceAccount": [{ "serviceAccount": { "email": "node@p.iam.gserviceaccount.com", "scopes": ["cloud-platform"] } }, { "serviceAccounts[0].email": "node@p" }],
        "enableShieldedVm": [{ "enableShieldedVm": true }, { "shieldedInstanceConfig.enableSecureBoot": true }],
        "shieldedInstanceConfig": [{ "enableShieldedVm": true, "shieldedInstanceConfig.enableIntegrityMonitoring": false }, { "shieldedInstanceConfig.enableIntegrityMonitoring": false }],
        "enableConfidentialVm": [
            on_debian(json!({ "machineType": "n2d-standard-2", "enableConfidentialVm": true })),
            { "confidentialInstanceConfig.enableConfidentialCompute": true, "scheduling.onHostMaintenance": "TERMINATE" },
        ],
        "accessConfig": [{ "accessConfig": [{ "networkTier": "STANDARD" }] }, { "networkInterfaces[0].accessConfigs[0].networkTier": "STANDARD" }],
        "ipv6AccessConfig": [{ "network": "", "subnetwork": "lab", "ipv6AccessConfig": [{}] }, { "networkInterfaces[0].ipv6AccessConfigs[0].networkTier": "PREMIUM" }],
        "gpu": [{ "gpu": { "type": "nvidia-tesla-t4", "count": "1" } }, { "guestAccelerators[0].acceleratorCount": 1, "scheduling.onHostMaintenance": "TERMINATE" }],
        "aliasIpRange": [{ "aliasIpRange.ipCidrRange": "/28" }, { "networkInterfaces[0].aliasIpRanges[0].ipCidrRange": "/28" }],
        "maxRunDuration": [{ "maxRunDuration": 3600 }, { "scheduling.maxRunDuration.seconds": "3600", "scheduling.instanceTerminationAction": "STOP" }],
        "provisioningModel": [{ "provisioningModel": "SPOT" }, evicted],
        "reservationAffinity": [
            { "reservationAffinity.name": "ours" },
            { "reservationAffinity.consumeReservationType": "SPECIFIC_RESERVATION", "reservationAffinity.values[0]": "ours" },
        ],
    })
}

/// The template as the emulator holds it. Tags are never reported, so they come from the request.
async fn held(app: &Component, path: &str) -> Value {
    let template = match path.ends_with("esourceManagerTags") {
        true => app
            .cloud
            .requests_for("instanceTemplates.insert")
            .await
            .pop()
            .unwrap()["body"]
            .take(),
        false => app.child("template").actual().await,
    };
    let mut properties = Value::from(&template["properties"]);
    properties.insert("name", &template["name"]);
    properties.at(path).clone()
}

fn shows(held: &Value, expected: &Json) -> bool {
    match expected.as_str() {
        Some(text) => held.to_json().to_string().contains(text),
        None => held.to_json() == *expected,
    }
}

async fn assert_has_effect(variable: &str) {
    let cloud = Cloud::start().await;
    cloud
        .add_subnetwork(
            "lab",
            "10.9.0.0/24",
            json!({ "stackType": "IPV4_IPV6", "ipv6AccessType": "EXTERNAL" }),
        )
        .await;
    cloud.add_disk("shared", json!({})).await;
    let reserved =
        json!({ "count": "1", "instanceProperties": { "machineType": "n1-standard-1" } });
    cloud
        .add(
            &format!("zones/{ZONE}/reservations"),
            json!({ "name": "ours", "specificReservation": reserved }),
        )
        .await;
    let case = &effects()[variable];
    let expected = case[1]
        .as_object()
        .unwrap_or_else(|| panic!("{variable} needs a case"));

    let mut app = Component::new(&cloud, nodes());
    app.up().await.unwrap();
    for (path, value) in expected {
        assert!(
            !shows(&held(&app, path).await, value),
            "{path} is {value} by default"
        );
    }
    cloud.forget_requests().await;
    app.program = nodes().with_all(&case[0]);
    app.up().await.unwrap();
    assert_eq!(
        cloud.writes().await,
        ["instanceTemplates.insert", "instanceTemplates.delete"]
    );
    for (path, value) in expected {
        let held = held(&app, path).await;
        assert!(
            shows(&held, value),
            "{path} is {}, not {value}",
            held.to_json()
        );
    }
    app.assert_settled().await;

    let zone = if variable == "region" {
        "us-east1-b"
    } else {
        ZONE
    };
    let inputs = json!({ "zone": zone, "project": case[0]["projectId"], "sourceInstanceTemplate": app.outputs["selfLinkUnique"].str() });
    let vm = cloud
        .create(Program::new(
            "gce:compute/instanceFromTemplate:InstanceFromTemplate",
            inputs,
        ))
        .await;
    assert_eq!(vm.output("currentStatus"), "RUNNING");
}

#[test]
fn each_variable_shows_in_a_new_template_that_a_vm_boots_from() {
    let fields = &pulumi_gce::components::slurm::COMPONENT.inputs.fields;
    assert_each_passes(
        fields
            .iter()
            .map(|field| (field.name.clone(), || assert_has_effect(&field.name))),
    );
}

#[tokio::test(start_paused = true)]
async fn the_defaults_are_the_modules_and_centos_7_gets_a_warning() {
    let mut app = created(nodes()).await;
    assert_says!(
        app.child("template").actual().await,
        "n1-standard-1",
        "centos-cloud/global/images/family/centos-7",
        "\"diskSizeGb\":\"100\"",
        "pd-standard",
        "\"autoDelete\":true",
        "\"automaticRestart\":true",
        "MIGRATE",
    );
    assert_says!(app.log, "CentOS 7, which is past its end of life");
    app.set(
        "sourceImageFamily",
        "projects/debian-cloud/global/images/family/debian-12",
    )
    .set("spot", true)
    .set("onHostMaintenance", "MIGRATE");
    app.preview().await.unwrap();
    assert_says!(app.log, "onHostMaintenance becomes TERMINATE");
    assert!(!app.log.contains("CentOS"));
}

#[tokio::test(start_paused = true)]
async fn contradictions_fail_before_the_template_is_registered() {
    assert_refused(nodes(), json!([
        [{ "resourceManagerTags": { "env": "tagValues/1" } }, "resourceManagerTags has the key \"env\", but a key must be tagKeys/NUMBER"],
        [{ "diskResourceManagerTags": { "tagKeys/1": "prod" } }, "diskResourceManagerTags[\"tagKeys/1\"] is \"prod\", but must be tagValues/NUMBER"],
        [{ "additionalDisks": [{ "diskResourceManagerTags": { "tagKeys/x": "tagValues/1" } }] }, "additionalDisks[0].diskResourceManagerTags has the key"],
        [{ "additionalDisks": [{ "boot": true }] }, "additionalDisks[0].boot is true"],
        [{ "network": "" }, "network or subnetwork is required"],
        [{ "diskType": "local-ssd" }, "diskType is local-ssd"],
        [{ "spot": true, "provisioningModel": "STANDARD" }, "provisioningModel is STANDARD, but spot is true"],
        [{ "provisioningModel": "FLEX_START" }, "maxRunDuration is required"],
        [{ "reservationAffinity.type": "SPECIFIC_RESERVATION" }, "reservationAffinity.name is required"],
        [{ "reservationAffinity": { "type": "NO_RESERVATION", "name": "ours" } }, "but a reservation is named"],
        [{ "namePrefix": "Compute" }, "namePrefix: the InstanceTemplate's namePrefix is \"Compute-\""],
        [{ "canIpForward": "maybe" }, "canIpForward must be true or false"],
    ])).await;
}
