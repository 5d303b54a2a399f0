use gce_tests::*;

use crate::stack::{Stack, emulator};

/// The VM and the TPU of the stack, as the emulator holds them.
async fn held(cloud: &Cloud, outputs: &Json) -> [Json; 2] {
    [
        cloud.get(outputs["vmId"].as_str().unwrap()).await,
        cloud.get(outputs["tpuId"].as_str().unwrap()).await,
    ]
}

async fn counts(cloud: &Cloud) -> [usize; 2] {
    let vms = cloud.names(&format!("zones/{ZONE}/instances")).await;
    [
        vms.len(),
        cloud.names("locations/us-central1-c/nodes").await.len(),
    ]
}

#[tokio::test]
async fn a_vm_and_a_tpu_go_through_their_whole_life() {
    let cloud = emulator().await;
    let stack = Stack::on(&cloud, "tests/programs/journey").await;

    assert_eq!(
        stack.planned().await,
        ["create Journey_VM", "create journey-tpu"]
    );
    assert_eq!(cloud.requests().await.len(), 0);

    let outputs = stack.up().await;
    let [vm, node] = held(&cloud, &outputs).await;
    assert_eq!([&vm["status"], &node["state"]], ["RUNNING", "READY"]);
    assert_eq!(
        outputs["internalIp"],
        vm["networkInterfaces"][0]["networkIP"]
    );
    assert_eq!(outputs["isInstance"], true);
    assert!(
        !stack
            .run(&["stack", "export"])
            .await
            .text
            .contains("correct-horse")
    );

    stack
        .configure(&["revision=2", "machineType=e2-small"])
        .await;
    assert_eq!(
        stack.planned().await,
        ["update Journey_VM", "update journey-tpu"]
    );
    let [updated_vm, updated_node] = held(&cloud, &stack.up().await).await;
    assert_eq!(
        [&updated_vm["id"], &updated_node["id"]],
        [&vm["id"], &node["id"]]
    );
    assert_eq!(
        [
            &updated_vm["labels"]["revision"],
            &updated_node["labels"]["revision"]
        ],
        ["2", "2"]
    );
    assert_says!(
        updated_vm,
        "machineTypes/e2-small",
        "\"status\":\"RUNNING\""
    );

    stack
        .configure(&["image=debian-13", "secureBoot=true"])
        .await;
    assert_eq!(
        stack.planned().await,
        ["replace Journey_VM", "replace journey-tpu"]
    );
    let [new_vm, new_node] = held(&cloud, &stack.up().await).await;
    assert!(new_vm["id"] != vm["id"] && new_node["id"] != node["id"]);
    assert_eq!(new_node["shieldedInstanceConfig"]["enableSecureBoot"], true);
    assert_eq!(counts(&cloud).await, [1, 1]);

    cloud.forget_requests().await;
    stack.assert_settled().await;
    assert_eq!(cloud.writes().await, [""; 0]);

    let old_vm = json!({
        "name": "old",
        "machineType": format!("zones/{ZONE}/machineTypes/e2-small"),
        "disks": [{ "boot": true, "autoDelete": true, "initializeParams": { "sourceImage": "projects/debian-cloud/global/images/family/debian-13" } }],
        "networkInterfaces": [{ "network": "global/networks/default", "accessConfigs": [{}] }],
    });
    cloud.add(&format!("zones/{ZONE}/instances"), old_vm).await;
    let old_node = json!({ "acceleratorType": "v3-8", "runtimeVersion": "tpu-ubuntu2204-base" });
    cloud
        .add("locations/us-central1-c/nodes?nodeId=old", old_node)
        .await;
    for (token, name, id) in [
        (INSTANCE, "old-vm", format!("{PROJECT}/{ZONE}/old")),
        (TPU, "old-tpu", "us-central1-c/old".into()),
    ] {
        stack
            .run(&[
                "import",
                token,
                name,
                &id,
                "--yes",
                "--skip-preview",
                "--generate-code=false",
                "--protect=false",
            ])
            .await;
    }
    stack.configure(&["withForeign=true"]).await;
    assert_eq!(stack.planned().await, [""; 0]);
    assert_eq!(stack.up().await["lookedUp"], json!(["e2-small", "v3-8"]));
    assert_eq!(cloud.writes().await, [""; 0]);

    assert!(stack.destroy().await.succeeded);
    assert_eq!(counts(&cloud).await, [0, 0]);
    assert_eq!(cloud.names(&format!("zones/{ZONE}/disks")).await, [""; 0]);
}

#[tokio::test]
async fn the_schema_passes_pulumis_own_check() {
    let cloud = emulator().await;
    let stack = Stack::on(&cloud, "tests/programs/minimal").await;
    let schema = root().join("schema.json");
    assert_eq!(
        stack
            .run(&["schema", "check", schema.to_str().unwrap()])
            .await
            .text,
        ""
    );
}

#[tokio::test]
async fn the_debug_log_shows_requests_without_their_values() {
    let cloud = emulator().await;
    let mut stack = Stack::on(&cloud, "tests/programs/minimal").await;
    stack.environment.insert("GCE_LOG".into(), "debug".into());
    let text = stack.run(&["up", "--yes", "--skip-preview"]).await.text;
    assert_says!(
        text,
        "talks to the emulator",
        format!("POST projects/{PROJECT}/zones/{ZONE}/instances?requestId="),
        "metadata, name"
    );
    assert!(!text.contains("correct-horse"), "{text}");
}

#[tokio::test]
async fn a_refusal_shows_no_secret_and_a_default_label_shows_as_no_removal() {
    let cloud = emulator().await;
    let stack = Stack::on(&cloud, "tests/programs/minimal").await;
    stack.up().await;
    stack
        .configure(&[r#"gce:defaultLabels={"env":"dev"}"#])
        .await;
    let text = stack.run(&["preview", "--diff"]).await.text;
    assert_says!(text, "pulumiLabels.env becomes \"dev\"");
    assert!(!text.contains("goog-pulumi-provisioned"), "{text}");

    stack
        .run(&["config", "set", "--secret", "machineType", "hunter 2"])
        .await;
    let text = stack.attempt(&["preview"]).await.text;
    assert_says!(text, "machineType is [secret], but");
    assert!(!text.contains("hunter"), "{text}");
}
