use gce_tests::*;

use super::*;

fn samples(kms: &str, hyperdisk: &str) -> Json {
    let hyperdisk = json!({ "type": hyperdisk });
    let own_key = format!("diskEncryptionKey.{kms}");
    let other_rsa_key = rsa_key().replacen('Q', "R", 1);
    let own = json!({
        "type": [{}, "pd-ssd"],
        "size": [{}, 300],
        "provisionedIops": [hyperdisk, 4000],
        "provisionedThroughput": [hyperdisk, 600],
        "accessMode": [hyperdisk, "READ_WRITE_MANY"],
        "physicalBlockSizeBytes": [{}, 16384],
        "interface": [{}, "NVME"],
        "image": [{}, "debian-12-bookworm-v20250311"],
        "snapshot": [{}, "origin"],
        "sourceDisk": [{}, "zones/us-central1-a/disks/origin"],
        "asyncPrimaryDisk.disk": [{}, "zones/us-east1-b/disks/primary"],
        "guestOsFeatures[0].type": [{ "guestOsFeatures": [{ "type": "GVNIC" }] }, "WINDOWS"],
        "licenses": [{}, [LICENSE]],
        "createSnapshotBeforeDestroyPrefix": [{}, "last"],
        "diskEncryptionKey.rawKeyWo": [{ "diskEncryptionKey.rawKeyWo": RAW_KEY }, OTHER_RAW_KEY],
        "diskEncryptionKey.rsaEncryptedKeyWo": [{ "diskEncryptionKey.rsaEncryptedKeyWo": rsa_key() }, other_rsa_key],
        "diskEncryptionKey.rawKeyWoVersion": [{}, "2", { "diskEncryptionKey.rawKeyWo": RAW_KEY }],
        "diskEncryptionKey.rsaEncryptedKeyWoVersion": [{}, "2", { "diskEncryptionKey.rsaEncryptedKeyWo": rsa_key() }],
    });
    [
        key_samples("diskEncryptionKey", kms, json!({})),
        key_samples(
            "sourceImageEncryptionKey",
            kms,
            json!({ "image": "origin" }),
        ),
        key_samples(
            "sourceSnapshotEncryptionKey",
            kms,
            json!({ "snapshot": "origin" }),
        ),
    ]
    .into_iter()
    .chain([json!({ &own_key: [{ &own_key: KMS_KEY }, format!("{KMS_KEY}2")] })])
    .fold(own, joined)
}

fn rekeying(kms: &str) -> Json {
    let path = format!("diskEncryptionKey.{kms}");
    json!([{ &path: KMS_KEY }, { &path: format!("{KMS_KEY}2"), "licenses": [LICENSE] }])
}

fn attached_to_vm(disk: &Resource) -> Program {
    instance().with(
        "attachedDisks",
        json!([{ "source": disk.id(), "deviceName": "logs" }]),
    )
}

pub mod zonal {
    use super::*;

    pub fn subject() -> Plain {
        let hyperdisk = json!({ "type": "hyperdisk-balanced" });
        let own = json!({
            "architecture": [{}, "ARM64"],
            "enableConfidentialCompute": [{ "type": "hyperdisk-balanced", "diskEncryptionKey.kmsKeySelfLink": KMS_KEY }, true],
            "resourcePolicies": [{}, ["nightly"]],
            "storagePool": [hyperdisk, "pool"],
            "sourceInstantSnapshot": [{}, "instant"],
            "sourceStorageObject": [{}, "gs://bucket/disk.vmdk"],
        });
        let mut samples_need = origins();
        samples_need
            .as_array_mut()
            .unwrap()
            .extend([schedule("hourly"), schedule("nightly")]);
        Plain {
            program: disk(),
            collection: DISKS,
            needs: json!([]),
            samples_need,
            samples: joined(samples("kmsKeySelfLink", "hyperdisk-balanced"), own),
            unemulated: &[
                "asyncPrimaryDisk.disk",
                "sourceInstantSnapshot",
                "sourceStorageObject",
            ],
            updates: json!([
                [{}, { "size": 30, "labels.v": "2" }],
                [hyperdisk, { "provisionedIops": 4000, "accessMode": "READ_WRITE_MANY", "architecture": "ARM64" }],
                [{ "resourcePolicies": ["hourly"] }, { "resourcePolicies": ["nightly"] }],
                rekeying("kmsKeySelfLink"),
            ]),
            user: Some(attached_to_vm),
            replacement: json!({ "type": "pd-ssd" }),
        }
    }

    #[test]
    fn every_input_has_its_declared_effect() {
        assert_every_input(&subject());
    }
}

pub mod regional {
    use super::*;

    fn regional_disk() -> Program {
        let inputs =
            json!({ "region": REGION, "size": 200, "replicaZones": [ZONE, "us-central1-b"] });
        Program::new("gce:compute/regionDisk:RegionDisk", inputs)
    }

    pub fn subject() -> Plain {
        let own = json!({
            "region": [{}, "europe-west4", { "replicaZones": ["europe-west4-a", "europe-west4-b"] }],
            "replicaZones": [{}, [ZONE, "us-central1-c"]],
        });
        Plain {
            program: regional_disk(),
            collection: "regions/us-central1/disks",
            needs: json!([]),
            samples_need: origins(),
            samples: joined(
                samples("kmsKeyName", "hyperdisk-balanced-high-availability"),
                own,
            ),
            unemulated: &["asyncPrimaryDisk.disk"],
            updates: json!([
                [{}, { "size": 300, "labels.v": "2" }],
                [{ "type": "hyperdisk-balanced-high-availability" }, { "provisionedIops": 4000, "accessMode": "READ_WRITE_MANY" }],
                rekeying("kmsKeyName"),
            ]),
            user: Some(attached_to_vm),
            replacement: json!({ "type": "pd-ssd" }),
        }
    }

    #[test]
    fn every_input_has_its_declared_effect() {
        assert_every_input(&subject());
    }

    #[tokio::test(start_paused = true)]
    async fn it_never_shrinks_and_its_zones_are_a_set() {
        let mut data = Cloud::start().await.create(regional_disk()).await;
        assert_eq!(
            data.change("replicaZones", json!(["us-central1-b", ZONE]))
                .await,
            [""; 0]
        );
        assert_says!(
            data.set("size", 20).preview().await.unwrap_err(),
            "20 GB",
            "200 GB"
        );
    }

    #[tokio::test(start_paused = true)]
    async fn it_needs_two_zones_of_its_region() {
        let cases = json!([
            [{ "replicaZones": [ZONE] }, "replicaZones must name exactly two"],
            [{ "replicaZones": [ZONE, "us-east1-b"] }, "replicaZones must name exactly two"],
        ]);
        assert_refused(regional_disk(), cases).await;
    }
}
