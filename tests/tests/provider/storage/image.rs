use gce_tests::*;

use super::*;

const ORIGIN: &str = "projects/test-project/zones/us-central1-a/disks/origin";

fn image() -> Program {
    Program::new("gce:compute/image:Image", json!({ "sourceDisk": ORIGIN }))
}

pub fn subject() -> Plain {
    let archive =
        json!({ "sourceDisk": null, "rawDisk.source": "https://storage.example/a.tar.gz" });
    let from = |source: &str| json!({ "sourceDisk": null, source: "origin" });
    let mut samples = json!({
        "family": [{}, "golden"],
        "diskSizeGb": [{}, 30, { "sourceDisk": format!("{DISKS}/large") }],
        "storageLocations": [{}, ["eu"]],
        "guestOsFeatures[0].type": [{ "guestOsFeatures": [{ "type": "GVNIC" }] }, "WINDOWS"],
        "licenses": [{}, [LICENSE]],
        "sourceDisk": [{}, format!("{DISKS}/large")],
        "sourceImage": [{}, "origin", { "sourceDisk": null }],
        "sourceSnapshot": [{}, "origin", { "sourceDisk": null }],
        "rawDisk.source": [archive, "https://storage.example/b.tar.gz"],
        "rawDisk.containerType": [{}, "TAR", archive],
        "rawDisk.sha1": [archive, "c2hhMQ=="],
    });
    for file in ["pk", "keks[0]", "dbs[0]", "dbxs[0]"] {
        let path = format!("shieldedInstanceInitialState.{file}");
        let content = json!({ "content": "b2xk" });
        let base = match path.strip_suffix("[0]") {
            Some(list) => json!({ list: [content] }),
            None => json!({ &path: content }),
        };
        samples[format!("{path}.content")] = json!([base, "bmV3"]);
        samples[format!("{path}.fileType")] = json!([base, "X509"]);
    }
    let keys = [
        ("imageEncryptionKey", json!({})),
        ("sourceDiskEncryptionKey", json!({})),
        ("sourceImageEncryptionKey", from("sourceImage")),
        ("sourceSnapshotEncryptionKey", from("sourceSnapshot")),
    ];
    let keys = keys.map(|(block, base)| key_samples(block, "kmsKeySelfLink", base));
    let mut samples_need = origins();
    let origin = std::mem::replace(
        &mut samples_need[0],
        json!([DISKS, { "name": "large", "sizeGb": "30" }]),
    );
    Plain {
        program: image(),
        collection: "global/images",
        needs: json!([origin]),
        samples_need,
        samples: keys.into_iter().fold(samples, joined),
        unemulated: &[],
        updates: json!([[{}, { "family": "golden", "labels.v": "2" }]]),
        user: None,
        replacement: json!({ "storageLocations": ["eu"] }),
    }
}

#[test]
fn every_input_has_its_declared_effect() {
    assert_every_input(&subject());
}

#[tokio::test(start_paused = true)]
async fn an_image_leaves_its_family_in_place() {
    let cloud = Cloud::start().await;
    cloud.add_disk("origin", json!({})).await;
    let mut built = cloud.create(image().with("family", "golden")).await;
    assert_eq!(built.change("family", Json::Null).await, ["images.patch"]);
    assert_eq!(cloud.get("global/images/family/golden").await, Json::Null);
}

#[tokio::test(start_paused = true)]
async fn a_bare_disk_name_is_looked_for_in_the_providers_zone() {
    let cloud = Cloud::start().await;
    cloud.add_disk("origin", json!({})).await;
    let mut built = cloud.declare(image().with("sourceDisk", "origin"));
    assert_says!(built.up().await.unwrap_err(), "sourceDisk", "no zone");
    cloud.configure("zone", ZONE);
    built.up().await.unwrap();
    assert_says!(built.output("sourceDisk"), ORIGIN);
    built.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn an_image_needs_exactly_one_source() {
    let cases = json!([
        [{ "sourceDisk": null }, "sourceDisk or sourceImage"],
        [{ "sourceImage": "debian-12" }, "sourceDisk cannot be set together with sourceImage"],
    ]);
    assert_refused(image(), cases).await;
}
