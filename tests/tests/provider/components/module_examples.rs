//! The situations that the compute-vm module's README shows, as our inputs.

use gce_tests::*;

const VM_ZONE: &str = "europe-west1-b";
const COS: &str = "projects/cos-cloud/global/images/family/cos-stable";

/// What the examples refer to, and do not make.
pub struct Surroundings {
    pub project: &'static str,
    pub other_project: &'static str,
    pub network: &'static str,
    pub subnetwork: &'static str,
    pub kms_key: &'static str,
    pub external_address: String,
}

pub struct Example {
    pub name: &'static str,
    /// Each module's label, with its inputs.
    pub modules: Vec<(&'static str, Program)>,
}

pub fn gvnic_image(project: &str) -> Program {
    let features = [
        "GVNIC",
        "SEV_CAPABLE",
        "UEFI_COMPATIBLE",
        "VIRTIO_SCSI_MULTIQUEUE",
    ]
    .map(|it| json!({ "type": it }));
    let source = "https://www.googleapis.com/compute/v1/projects/cos-cloud/global/images/cos-89-16108-534-18";
    Program::new(
        "gce:compute/image:Image",
        json!({ "project": project, "name": "my-image", "sourceImage": source, "guestOsFeatures": features }),
    )
}

pub fn examples(around: &Surroundings) -> Vec<Example> {
    let vm = |name: &str, inputs: Json| {
        let nic = json!({ "network": around.network, "subnetwork": around.subnetwork });
        let base = json!({ "name": name, "projectId": around.project, "zone": VM_ZONE, "networkInterfaces": [nic] });
        Program::new(COMPUTE_VM, base).with_all(&inputs)
    };
    let with_account =
        |name: &str, inputs: Json| vm(name, inputs).with("serviceAccountCreate", true);
    let elsewhere =
        |name: &str, inputs: Json| vm(name, inputs).with("projectId", around.other_project);
    let existing_disk = |source: String| json!([{ "name": "repd-1", "size": 10, "sourceType": "attach", "source": source, "options": { "replicaZone": "europe-west1-c" } }]);
    let regional_disk = "regions/europe-west1/disks/repd-test-1";
    let other = around.other_project;
    let examples = [
        (
            "simple",
            vec![("simple-vm-example", with_account("test", json!({})))],
        ),
        (
            "sas",
            vec![
                ("vm-managed-sa-example", with_account("test1", json!({}))),
                (
                    "vm-managed-sa-example2",
                    vm(
                        "test2",
                        json!({
                            "serviceAccount": format!("tf-vm-test1@{}.iam.gserviceaccount.com", around.project),
                            "serviceAccountScopes": ["cloud-platform"],
                        }),
                    ),
                ),
                (
                    "vm-default-sa-example2",
                    vm("test3", json!({ "serviceAccountCreate": false })),
                ),
            ],
        ),
        (
            "existing-disk",
            vec![(
                "vm-disks-example",
                with_account(
                    "test",
                    json!({ "attachedDisks": existing_disk(regional_disk.into()) }),
                ),
            )],
        ),
        (
            "existing-disk-template",
            vec![(
                "vm-disks-example",
                with_account(
                    "test",
                    json!({
                        "attachedDisks": existing_disk(format!("https://www.googleapis.com/compute/v1/projects/{}/{regional_disk}", around.project)),
                        "createTemplate": true,
                    }),
                ),
            )],
        ),
        (
            "disk-options",
            vec![(
                "vm-disk-options-example",
                with_account(
                    "test",
                    json!({ "attachedDisks": [
            { "name": "data1", "size": "10", "sourceType": "image", "source": "image-1", "options": { "autoDelete": false, "replicaZone": "europe-west1-c" } },
            { "name": "data2", "size": "20", "sourceType": "snapshot", "source": "snapshot-2", "options": { "type": "pd-ssd", "mode": "READ_ONLY" } },
        ] }),
                ),
            )],
        ),
        (
            "independent-boot-disk",
            vec![(
                "simple-vm-example",
                with_account(
                    "test",
                    json!({ "bootDisk": { "initializeParams": {}, "useIndependentDisk": true } }),
                ),
            )],
        ),
        (
            "ips",
            vec![
                (
                    "vm-internal-ip",
                    elsewhere(
                        "vm-internal-ip",
                        json!({ "networkInterfaces[0].addresses.internal": "10.0.0.2" }),
                    ),
                ),
                (
                    "vm-external-ip",
                    elsewhere(
                        "vm-external-ip",
                        json!({
                            "networkInterfaces[0].nat": true,
                            "networkInterfaces[0].addresses.external": around.external_address,
                        }),
                    ),
                ),
            ],
        ),
        (
            "alias-ips",
            vec![(
                "vm-with-alias-ips",
                elsewhere(
                    "test",
                    json!({ "networkInterfaces[0].aliasIps.alias1": "10.16.0.10/32" }),
                ),
            )],
        ),
        (
            "gvnic",
            vec![(
                "vm-with-gvnic",
                elsewhere(
                    "test",
                    json!({
                        "bootDisk.initializeParams": { "image": format!("projects/{other}/global/images/my-image"), "type": "pd-ssd" },
                        "networkInterfaces[0].nicType": "GVNIC",
                        "serviceAccountCreate": true,
                    }),
                ),
            )],
        ),
        (
            "metadata",
            vec![(
                "vm-metadata-example",
                with_account(
                    "nginx-server",
                    json!({
                        "labels": { "env": "dev", "system": "crm" },
                        "metadata.startup-script": "#! /bin/bash\napt-get update\napt-get install -y nginx\n",
                    }),
                ),
            )],
        ),
        (
            "iam",
            vec![(
                "vm-iam-example",
                vm(
                    "webserver",
                    json!({
                        "iam": { "roles/compute.instanceAdmin": ["group:webserver@example.com", "group:admin@example.com"] },
                    }),
                ),
            )],
        ),
        (
            "spot",
            vec![(
                "spot-vm-example",
                vm(
                    "test",
                    json!({ "options": { "spot": true, "terminationAction": "STOP" } }),
                ),
            )],
        ),
        (
            "confidential",
            vec![
                (
                    "vm-confidential-example",
                    vm("confidential-vm", json!({ "confidentialCompute": true })),
                ),
                (
                    "template-confidential-example",
                    vm(
                        "confidential-template",
                        json!({ "confidentialCompute": true, "createTemplate": true }),
                    ),
                ),
            ],
        ),
        (
            "cmek",
            vec![(
                "kms-vm-example",
                with_account(
                    "kms-test",
                    json!({
                        "attachedDisks": [{ "name": "attached-disk", "size": 10 }],
                        "encryption": { "encryptBoot": true, "kmsKeySelfLink": around.kms_key },
                    }),
                ),
            )],
        ),
        (
            "template",
            vec![(
                "cos-test",
                elsewhere(
                    "test",
                    json!({
                        "bootDisk.initializeParams.image": COS,
                        "attachedDisks": [{ "name": "disk-1", "size": 10 }],
                        "serviceAccount": format!("vm-default@{other}.iam.gserviceaccount.com"),
                        "createTemplate": true,
                    }),
                ),
            )],
        ),
        (
            "group",
            vec![(
                "instance-group",
                elsewhere(
                    "ilb-test",
                    json!({
                        "bootDisk": {},
                        "serviceAccount": format!("web@{other}.iam.gserviceaccount.com"),
                        "serviceAccountScopes": ["https://www.googleapis.com/auth/cloud-platform"],
                        "metadata.user-data": "my cloud config",
                        "group": { "namedPorts": {} },
                    }),
                ),
            )],
        ),
        (
            "instance-schedule-id",
            vec![(
                "instance",
                elsewhere(
                    "schedule-test",
                    json!({
                        "instanceSchedule.resourcePolicyId": format!("projects/{other}/regions/europe-west1/resourcePolicies/test"),
                    }),
                ),
            )],
        ),
        (
            "instance-schedule-create",
            vec![(
                "instance",
                elsewhere(
                    "schedule-test",
                    json!({
                        "instanceSchedule.createConfig": { "vmStart": "0 8 * * *", "vmStop": "0 17 * * *" },
                    }),
                ),
            )],
        ),
        (
            "snapshot-schedule-create",
            vec![(
                "instance",
                elsewhere(
                    "schedule-test",
                    json!({
                        "bootDisk.snapshotSchedule": "boot",
                        "attachedDisks": [{ "name": "disk-1", "size": 10, "snapshotSchedule": "generic-vm" }],
                        "snapshotSchedules.boot.schedule.daily": { "daysInCycle": 1, "startTime": "03:00" },
                    }),
                ),
            )],
        ),
    ];
    examples
        .into_iter()
        .map(|(name, modules)| Example { name, modules })
        .collect()
}

fn surroundings(external_address: String) -> Surroundings {
    Surroundings {
        project: PROJECT,
        other_project: PROJECT,
        network: "projects/test-project/global/networks/lab",
        subnetwork: "projects/test-project/regions/europe-west1/subnetworks/lab",
        kms_key: "projects/test-project/locations/europe-west1/keyRings/ring/cryptoKeys/key",
        external_address,
    }
}

async fn prepare(cloud: &Cloud) -> Surroundings {
    let zones = ["b", "c"].map(|zone| format!("zones/europe-west1-{zone}"));
    let daily =
        json!({ "schedule": { "dailySchedule": { "daysInCycle": 1, "startTime": "04:00" } } });
    let origin = format!("zones/{VM_ZONE}/disks/origin");
    let ranges = json!([{ "rangeName": "alias1", "ipCidrRange": "10.16.0.0/24" }]);
    let fixtures = json!([
        ["global/networks", { "name": "lab", "autoCreateSubnetworks": false }],
        ["regions/europe-west1/subnetworks", { "name": "lab", "network": "global/networks/lab", "ipCidrRange": "10.0.0.0/24", "secondaryIpRanges": ranges }],
        ["regions/europe-west1/addresses", { "name": "fixed" }],
        ["regions/europe-west1/disks", { "name": "repd-test-1", "sizeGb": "200", "replicaZones": zones }],
        [format!("zones/{VM_ZONE}/disks"), { "name": "origin", "sizeGb": "10" }],
        ["global/images", { "name": "image-1", "sourceDisk": origin }],
        ["global/snapshots", { "name": "snapshot-2", "sourceDisk": origin }],
        ["regions/europe-west1/resourcePolicies", { "name": "test", "instanceSchedulePolicy": { "timeZone": "UTC", "vmStopSchedule": { "schedule": "0 18 * * *" } } }],
        ["regions/europe-west1/resourcePolicies", { "name": "generic-vm", "snapshotSchedulePolicy": daily }],
    ]);
    crate::plain::add_all(cloud, &fixtures).await;
    cloud.create(gvnic_image(PROJECT)).await;
    surroundings(
        cloud.get("regions/europe-west1/addresses/fixed").await["address"]
            .as_str()
            .unwrap()
            .into(),
    )
}

async fn everything(cloud: &Cloud) -> Vec<Vec<String>> {
    let mut names = vec![cloud.names("global/instanceTemplates").await];
    for collection in ["instances", "disks", "instanceGroups"] {
        names.push(cloud.names(&format!("zones/{VM_ZONE}/{collection}")).await);
    }
    for collection in ["disks", "resourcePolicies"] {
        names.push(
            cloud
                .names(&format!("regions/europe-west1/{collection}"))
                .await,
        );
    }
    names
}

#[test]
fn each_goes_up_stays_settled_and_is_destroyed_without_a_trace() {
    let names = examples(&surroundings(String::new()))
        .into_iter()
        .map(|example| example.name);
    let count = assert_each_passes(names.enumerate().map(|(index, name)| {
        (name.into(), async move || {
            let cloud = Cloud::start().await;
            let example = examples(&prepare(&cloud).await).remove(index);
            let before = everything(&cloud).await;
            let mut components: Vec<_> = example
                .modules
                .into_iter()
                .map(|(_, program)| Component::new(&cloud, program))
                .collect();
            for component in &mut components {
                component.up().await.unwrap();
                component.assert_settled().await;
            }
            assert_ne!(everything(&cloud).await, before);
            for component in components.iter_mut().rev() {
                component.destroy().await.unwrap();
            }
            assert_eq!(everything(&cloud).await, before);
        })
    }));
    assert_eq!(count, 19);
}
