//! What Google would refuse minutes later fails the preview, and names the property.

use super::*;

#[tokio::test(start_paused = true)]
async fn what_google_would_refuse_fails_the_preview() {
    let cloud = Cloud::start().await;
    let many_labels: Json = (0..65).map(|n| (format!("k{n}"), "v")).collect();
    let many_tags: Json = (0..65).map(|n| format!("t{n}")).collect();
    let large = "x".repeat(200 << 10);
    let gpu = |model: &str| json!({ "type": model, "count": 1 });
    let migrate = "scheduling.onHostMaintenance";
    let cases = [
        (
            json!({ "guestAccelerators": [gpu("nvidia-tesla-t4")], migrate: "MIGRATE" }),
            "scheduling.onHostMaintenance is MIGRATE",
        ),
        (
            json!({ "machineType": "a2-highgpu-1g", migrate: "MIGRATE" }),
            "a VM with GPUs: set it to TERMINATE",
        ),
        (
            json!({ "scheduling.provisioningModel": "SPOT", migrate: "MIGRATE" }),
            "Spot or preemptible VM: set it to TERMINATE",
        ),
        (
            json!({ "scheduling": { "preemptible": true, "automaticRestart": true } }),
            "scheduling.automaticRestart is true",
        ),
        (
            json!({ "guestAccelerators": [gpu("a"), gpu("b")] }),
            "guestAccelerators lists several",
        ),
        (
            json!({ "bootDisk.diskEncryptionKeyRaw": RAW_KEY, "bootDisk.kmsKeySelfLink": "projects/p/locations/l/keyRings/r/cryptoKeys/k" }),
            "together with kmsKeySelfLink",
        ),
        (
            json!({ "bootDisk.diskEncryptionKeyRaw": "c2hvcnQ=" }),
            "bootDisk.diskEncryptionKeyRaw must be 32 bytes",
        ),
        (
            json!({ "bootDisk.source": "root" }),
            "bootDisk.source cannot be set together with initializeParams",
        ),
        (json!({ "bootDisk": {} }), "bootDisk needs initializeParams"),
        (
            json!({ "metadataStartupScript": "a", "metadata": { "startup-script": "a" } }),
            "metadataStartupScript cannot be set together",
        ),
        (
            json!({ "name": "Web_1" }),
            "name is \"Web_1\", but must be 1 to 63",
        ),
        (
            json!({ "zone": "us-central1" }),
            "zone is \"us-central1\", but must be a zone",
        ),
        (json!({ "hostname": "web" }), "hostname is \"web\""),
        (
            json!({ "labels": { "Team": "a" } }),
            "labels.Team is not a valid label key",
        ),
        (
            json!({ "labels": { "team": "A B" } }),
            "labels.team is \"A B\"",
        ),
        (json!({ "labels": many_labels }), "labels has 65 labels"),
        (json!({ "tags": many_tags }), "tags has 65 tags"),
        (json!({ "tags": ["ok", "Not ok"] }), "tags[1] is \"Not ok\""),
        (
            json!({ "metadata": { "a b": "" } }),
            "metadata[\"a b\"] is not a valid metadata key",
        ),
        (
            json!({ "metadataStartupScript": large.repeat(2) }),
            "metadataStartupScript has 409600 bytes",
        ),
        (
            json!({ "metadata": { "a": large, "b": large, "c": large } }),
            "bytes in all",
        ),
        (
            json!({ "networkInterfaces": [] }),
            "networkInterfaces is empty",
        ),
        (
            json!({ "networkInterfaces": [{}] }),
            "networkInterfaces[0] needs a network",
        ),
        (
            json!({ "networkInterfaces": [{ "subnetwork": "projects/a/regions/r/subnetworks/s", "subnetworkProject": "b" }] }),
            "subnetworkProject is b",
        ),
        (
            json!({ "networkInterfaces[0].networkIp": "10.0.0" }),
            "networkIp is \"10.0.0\"",
        ),
        (
            json!({ "networkInterfaces[0].securityPolicy": "armor" }),
            "securityPolicy protects an external address",
        ),
        (
            json!({ "networkInterfaces[0].network": "../x?y" }),
            "network is \"../x?y\"",
        ),
        (
            json!({ "reservationAffinity.type": "SPECIFIC_RESERVATION" }),
            "specificReservation is required",
        ),
        (
            json!({ "desiredStatus": "STOPPED" }),
            "must be one of RUNNING, SUSPENDED, TERMINATED",
        ),
    ];
    for (inputs, expected) in cases {
        let refusal = cloud
            .declare(instance().with_all(&inputs))
            .preview()
            .await
            .err();
        assert_says!(
            refusal.unwrap_or_else(|| panic!("accepted: {expected}")),
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn settings_that_google_requires_together_are_derived_when_left_out() {
    let cloud = Cloud::start().await;
    for program in [
        with_gpu().without("scheduling"),
        instance().with("scheduling.provisioningModel", "SPOT"),
    ] {
        let mut vm = cloud.create(program).await;
        assert_eq!(
            vm.actual().await["scheduling"]["onHostMaintenance"],
            "TERMINATE"
        );
        vm.assert_settled().await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_image_that_does_not_exist_is_named_with_the_places_tried() {
    let mut vm = Cloud::start()
        .await
        .declare(instance().with(IMAGE, "debian-99"));
    assert_says!(
        vm.up().await.unwrap_err(),
        "creating the VM web-",
        "\"debian-99\" was not found",
        "debian-cloud/global/images/family/debian-99"
    );
    assert_eq!(vm.id(), "");
}
