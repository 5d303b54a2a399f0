use gce_tests::*;

use super::{assert_refused, compute_vm, created};

const KMS_KEY: &str = "projects/p/locations/us-central1/keyRings/r/cryptoKeys/k";

#[tokio::test(start_paused = true)]
async fn the_inputs_that_no_module_example_uses_reach_the_vm() {
    let inputs = json!({
        "instanceType": "n2-standard-2",
        "minCpuPlatform": "Intel Ice Lake",
        "description": "front end",
        "hostname": "web.example.com",
        "canIpForward": true,
        "enableDisplay": "true",
        "tags": ["http"],
        "options.deletionProtection": true,
        "shieldedConfig": { "enableSecureBoot": true, "enableVtpm": true, "enableIntegrityMonitoring": false },
        "scratchDisks.count": 2,
        "attachedDisks": [{ "name": "data", "size": 10, "deviceName": "logs" }],
        "attachedDiskDefaults.type": "pd-ssd",
        "encryption": { "encryptBoot": true, "diskEncryptionKeyRaw": RAW_KEY },
        "tagBindings.env": "tagValues/42",
        "group.namedPorts.http": 80,
        "serviceAccountCreate": true,
        "networkInterfaces[0].nat": true,
    });
    let mut app = created(compute_vm().with_all(&inputs)).await;
    let vm = app.child("vm").actual().await;
    assert_says!(
        vm,
        "machineTypes/n2-standard-2",
        "Intel Ice Lake",
        "front end",
        "web.example.com",
        "\"canIpForward\":true",
        "\"enableDisplay\":true",
        "[\"http\"]",
        "\"deletionProtection\":true",
        "\"enableSecureBoot\":true",
        "\"deviceName\":\"logs\"",
    );
    let disks = vm["disks"].as_array().unwrap();
    assert_eq!(
        disks
            .iter()
            .filter(|disk| disk["type"] == "SCRATCH")
            .count(),
        2
    );
    assert_eq!(
        disks
            .iter()
            .filter(|disk| disk["diskEncryptionKey"]["sha256"].is_string())
            .count(),
        2
    );
    assert_says!(app.child("disk-data").actual().await["type"], "pd-ssd");
    assert_eq!(
        app.child("group").actual().await["namedPorts"],
        json!([{ "name": "http", "port": 80 }])
    );
    assert_says!(
        app.child("tag-env").id(),
        vm["id"].as_str().unwrap(),
        "tagValues/42"
    );

    let (nic, email) = (
        &vm["networkInterfaces"][0],
        "tf-vm-web@test-project.iam.gserviceaccount.com",
    );
    let id = app.child("vm").id();
    // The stand-in engine reads a resource as its id.
    let outputs = json!({
        "id": id,
        "vmId": id,
        "instance": id,
        "selfLink": app.child("vm").output("selfLink"),
        "externalIp": nic["accessConfigs"][0]["natIP"],
        "internalIp": nic["networkIP"],
        "internalIps": [nic["networkIP"]],
        "group": app.child("group").id(),
        "serviceAccount": app.child("account").id(),
        "serviceAccountEmail": email,
        "serviceAccountIamEmail": format!("serviceAccount:{email}"),
    });
    assert_eq!(app.outputs.to_json(), outputs);
    app.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_vm_boots_from_the_template_with_its_disks() {
    let inputs = json!({
        "createTemplate": true,
        "instanceType": "n2-standard-2",
        "hostname": "web.example.com",
        "scratchDisks.count": 1,
        "attachedDisks": [{ "name": "tools", "sourceType": "image", "source": "debian-cloud/debian-12", "snapshotSchedule": "often" }],
        "snapshotSchedules.often.schedule.hourly": { "hoursInCycle": 4, "startTime": "00:00" },
        "encryption.kmsKeySelfLink": KMS_KEY,
    });
    let mut app = created(compute_vm().with_all(&inputs)).await;
    assert_says!(app.log, "hostname has no effect");
    let inputs =
        json!({ "zone": ZONE, "sourceInstanceTemplate": app.outputs["templateName"].str() });
    let vm = app
        .cloud
        .create(Program::new(
            "gce:compute/instanceFromTemplate:InstanceFromTemplate",
            inputs,
        ))
        .await;
    assert_eq!(vm.actual().await["disks"].as_array().unwrap().len(), 3);
    assert_says!(
        app.cloud.get(&format!("zones/{ZONE}/disks/tools")).await,
        "debian-12",
        "resourcePolicies/web-often",
        KMS_KEY
    );
    app.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn no_default_lets_a_templates_vm_delete_an_existing_disk() {
    let disks = json!([{ "name": "shared", "sourceType": "attach", "source": "shared" }]);
    let mut app = Component::new(
        &Cloud::start().await,
        compute_vm()
            .with("createTemplate", true)
            .with("attachedDisks", disks),
    );
    app.preview().await.unwrap();
    assert!(
        app.inputs_of("template")
            .at("disks[1].autoDelete")
            .is_false()
    );
}

#[tokio::test(start_paused = true)]
async fn schedules_go_in_one_up() {
    let weekly = json!({
        "schedule.weekly": [{ "day": "MONDAY", "startTime": "02:00" }],
        "retentionPolicy": { "maxRetentionDays": 7, "onSourceDiskDeleteKeep": false },
        "snapshotProperties": { "storageLocations": ["us"], "labels": { "kind": "weekly" } },
    });
    let inputs = json!({
        "instanceSchedule.createConfig": { "vmStop": "0 18 * * *", "timezone": "Europe/Paris" },
        "snapshotSchedules.weekly": Program::new("", json!({})).with_all(&weekly).inputs.to_json(),
        "bootDisk.snapshotSchedule": "weekly",
        "attachedDisks": [{ "name": "data", "size": 200, "snapshotSchedule": "weekly", "options": { "replicaZone": "us-central1-b" } }],
    });
    let mut app = created(compute_vm().with_all(&inputs)).await;
    assert_says!(
        app.child("snapshots-weekly").actual().await,
        "MONDAY",
        "APPLY_RETENTION_POLICY",
        "[\"us\"]",
        "\"kind\":\"weekly\""
    );
    assert_says!(
        app.child("disk-data").actual().await,
        "resourcePolicies/web-weekly"
    );
    assert_says!(
        app.child("vm").actual().await["resourcePolicies"],
        "resourcePolicies/web"
    );
    app.assert_settled().await;
    for path in [
        "instanceSchedule",
        "snapshotSchedules",
        "bootDisk",
        "attachedDisks[0].snapshotSchedule",
    ] {
        app.set(path, Json::Null);
    }
    app.up().await.unwrap();
    assert_eq!(app.steps(), ["Update app-vm"]);
    assert_eq!(
        app.cloud
            .names(&format!("regions/{REGION}/resourcePolicies"))
            .await,
        [""; 0]
    );
    app.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_replaced_vm_keeps_its_independent_boot_disk_and_joins_its_group_again() {
    let mut app = created(
        compute_vm()
            .with("bootDisk.useIndependentDisk", true)
            .with("group", json!({})),
    )
    .await;
    let disk = app.child("boot").actual().await["id"].clone();
    app.set("hostname", "web.example.com").up().await.unwrap();
    assert_eq!(app.steps(), ["Replace app-vm", "Update app-group"]);
    assert_eq!(app.child("boot").actual().await["id"], disk);
    assert_eq!(app.child("group").actual().await["size"], 1);
    app.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn contradictions_fail_before_any_child_is_registered() {
    let disk = |more: Json| {
        json!([crate::plain::joined(
            json!({ "name": "data", "size": 10 }),
            more
        )])
    };
    assert_refused(compute_vm(), json!([
        [{ "encryption": { "diskEncryptionKeyRaw": RAW_KEY, "kmsKeySelfLink": KMS_KEY } }, "encryption has both diskEncryptionKeyRaw and kmsKeySelfLink"],
        [{ "encryption.encryptBoot": true }, "encryption.encryptBoot needs a key"],
        [{ "createTemplate": true, "attachedDisks": disk(json!({ "sourceType": "snapshot", "source": "s" })) }, "attachedDisks[0].sourceType is snapshot"],
        [{ "createTemplate": true, "attachedDisks": disk(json!({ "options": { "replicaZone": "us-central1-b" } })) }, "attachedDisks[0] is a new regional disk"],
        [{ "createTemplate": true, "encryption.diskEncryptionKeyRaw": RAW_KEY }, "diskEncryptionKeyRaw cannot be stored in a template"],
        [{ "instanceSchedule": { "resourcePolicyId": "p", "createConfig": { "vmStop": "0 18 * * *" } } }, "instanceSchedule has both"],
        [{ "instanceSchedule": {} }, "instanceSchedule needs resourcePolicyId or createConfig"],
        [{ "instanceSchedule.createConfig": {} }, "needs vmStart, vmStop or both"],
        [{ "snapshotSchedules.a.schedule": {} }, "snapshotSchedules.a.schedule needs one of"],
        [{ "tagBindings.env": "production" }, "tagBindings.env is \"production\", but must be tagValues/NUMBER"],
        [{ "tags": ["Web Server"] }, "tags[0] is \"Web Server\""],
        [{ "attachedDisks": disk(json!({ "sourceType": "image" })) }, "attachedDisks[0].source is required"],
        [{ "attachedDisks": disk(json!({ "source": "old" })) }, "attachedDisks[0].sourceType is required"],
        [{ "attachedDisks": [{ "name": "a" }] }, "attachedDisks[0].size is required"],
        [{ "attachedDisks": [{ "name": "a", "size": 10 }, { "name": "a", "size": 10 }] }, "attachedDisks[1].name is the name of another disk"],
        [{ "attachedDisks": disk(json!({ "options": { "autoDelete": true, "mode": "READ_ONLY" } })) }, "autoDelete is only for a disk that the VM writes to"],
        [{ "bootDisk": { "source": "old", "useIndependentDisk": true } }, "bootDisk.source cannot be set together with useIndependentDisk"],
        [{ "options.terminationAction": "PAUSE" }, "must be one of STOP, DELETE"],
        [{ "name": "a-name-of-twenty-five-chr", "serviceAccountCreate": true }, "name is too long"],
    ])).await;
}
