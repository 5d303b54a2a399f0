//! Programs on pulumi-gcp's published SDKs.

use std::os::unix::fs::symlink;
use std::path::Path;

use gce_tests::*;
use tokio::process::Command;

use crate::stack::{Stack, emulator, provider_binary, stdout_of};

async fn drop_in(stack: &Stack, verb: &str) {
    let mut command = Command::new(provider_binary());
    command.args(["drop-in", verb]).current_dir(stack.program());
    stdout_of(&mut command).await;
}

/// With pulumi-gcp's SDKs, and no plugin but ours.
pub async fn in_place_of_the_peer(cloud: &Cloud, program: &str) -> Stack {
    cloud.drop_in();
    let mut stack = Stack::bare(program, Stack::environment(cloud)).await;
    let modules = stack.program().join("node_modules");
    std::fs::create_dir_all(modules.join("@pulumi")).unwrap();
    for name in ["@pulumi/pulumi", "pulumi-gce", "typescript"] {
        symlink(root().join("node_modules").join(name), modules.join(name)).unwrap();
    }
    symlink(
        root().join(".tools/peer/package"),
        modules.join("@pulumi/gcp"),
    )
    .unwrap();
    stack.put_on_path(&root().join(".tools/python/bin"));
    stack.environment.insert(
        "PYTHONPATH".into(),
        root().join(".tools/peer/python").display().to_string(),
    );
    drop_in(&stack, "enable").await;
    stack
}

async fn peer_stack(cloud: &Cloud, language: &str) -> Stack {
    let stack = in_place_of_the_peer(cloud, &format!("tests/programs/peer-{language}")).await;
    let official = format!("gcp:officialPlugin={}", stand_in().display());
    stack
        .configure(&[
            "gcp:zone=us-central1-a",
            "gcp:skipRegionValidation=true",
            r#"gcp:defaultLabels={"team":"ml"}"#,
            &official,
        ])
        .await;
    stack
}

#[tokio::test]
async fn unmodified_programs_run_and_never_start_the_official_plugin() {
    for language in ["ts", "py"] {
        let cloud = emulator().await;
        let stack = peer_stack(&cloud, language).await;
        let outputs = stack.up().await;
        stack.configure(&["machineType=e2-medium"]).await;
        assert_eq!(stack.up().await, outputs);
        assert_says!(
            cloud.get(outputs["vmId"].as_str().unwrap()).await,
            "e2-medium",
            "\"team\":\"ml\"",
            "runner@"
        );
        assert_eq!(
            cloud.get(outputs["tpuId"].as_str().unwrap()).await["description"],
            "e2-medium"
        );
        assert!(stack.destroy().await.succeeded);
        assert_eq!(cloud.names("global/networks").await, ["default"]);
        assert_eq!(cloud.stand_in_calls("start").len(), 0);
    }
}

#[tokio::test]
async fn a_mixed_stack_moves_to_gce_and_back_without_a_write() {
    let cloud = emulator().await;
    let stack = peer_stack(&cloud, "ts").await;
    stack
        .install_plugin("gce", env!("CARGO_PKG_VERSION"), &provider_binary())
        .await;
    stack.configure(&["mixed=true"]).await;
    let outputs = stack.up().await;
    assert_says!(
        cloud.get(outputs["vmId"].as_str().unwrap()).await,
        "gs://made"
    );
    cloud.forget_requests().await;

    let file = stack.program().join("index.ts");
    let original = std::fs::read_to_string(&file).unwrap();
    std::fs::write(
        &file,
        original.replace("from \"@pulumi/gcp\";", "from \"pulumi-gce\";"),
    )
    .unwrap();
    assert_says!(
        stack.attempt(&["preview"]).await.text,
        "Copy gcp:defaultLabels to gce:defaultLabels"
    );
    stack
        .configure(&[r#"gce:defaultLabels={"team":"ml"}"#])
        .await;
    assert_says!(
        stack.run(&["up", "--yes", "--skip-preview"]).await.text,
        "gcp:zone to gce:zone",
        "8 unchanged"
    );
    assert_says!(
        stack.run(&["stack", "export"]).await.stdout,
        "\"type\": \"gce:tpu/v2Vm:V2Vm\""
    );

    let way_back = std::fs::read_to_string(root().join("docs/migrating.md")).unwrap();
    let way_back = way_back
        .split("```ts\n")
        .find(|block| block.starts_with("pulumi.runtime"))
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    std::fs::write(
        &file,
        original.replace("const config", &format!("{way_back}const config")),
    )
    .unwrap();
    assert_says!(
        stack.run(&["up", "--yes", "--skip-preview"]).await.text,
        "8 unchanged"
    );
    assert_eq!(cloud.writes().await, [""; 0]);

    for started in cloud.stand_in_calls("start") {
        let status = std::fs::read_to_string(
            Path::new("/proc")
                .join(started["pid"].to_string())
                .join("status"),
        );
        assert!(
            status.is_err() || status.unwrap().contains("zombie"),
            "the stand-in outlived its run"
        );
    }
    drop_in(&stack, "disable").await;
    assert_says!(
        stack.attempt(&["preview"]).await.text,
        "pulumi-resource-gcp"
    );
}

#[tokio::test]
async fn import_works_for_served_and_passed_types() {
    let cloud = emulator().await;
    let stack = peer_stack(&cloud, "ts").await;
    for (token, id) in [
        ("gcp:compute/network:Network", "default"),
        ("gcp:storage/bucket:Bucket", "old-logs"),
    ] {
        stack
            .run(&[
                "import",
                token,
                id,
                id,
                "--yes",
                "--skip-preview",
                "--generate-code=false",
            ])
            .await;
    }
    assert_says!(
        stack.run(&["stack", "export"]).await.stdout,
        "projects/test-project/global/networks/default",
        "\"id\": \"old-logs\""
    );
    assert_eq!(cloud.stand_in_calls("read").len(), 1);
}
