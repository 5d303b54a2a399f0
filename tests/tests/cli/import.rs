//! The code that `pulumi import` prints runs unchanged, and plans nothing.

use gce_tests::*;
use tokio::process::Command;

use crate::stack::{Stack, emulator};

/// One of each resource, made from its example.
async fn existing_resources(cloud: &Cloud) -> Json {
    let mut resources = Vec::new();
    for (index, resource) in create_examples(cloud).await.iter().enumerate() {
        resources.push(json!({ "type": resource.program.token, "name": format!("r{index}"), "id": import_id(resource) }));
    }
    json!({ "resources": resources })
}

fn import_id(resource: &Resource) -> String {
    let (id, inputs) = (resource.id(), &resource.stored.inputs);
    match id.split_once("/roles/") {
        Some((vm, _)) => format!("{vm} {} {}", inputs["role"].str(), inputs["member"].str())
            .trim()
            .into(),
        None => id.into(),
    }
}

#[tokio::test]
async fn in_yaml_typescript_and_python() {
    let cloud = emulator().await;
    let listed = existing_resources(&cloud).await;
    let mut stack = Stack::on(&cloud, "tests/programs/empty").await;
    let (folder, header) = (stack.program(), "name: empty\nruntime:");
    std::fs::write(folder.join("import.json"), listed.to_string()).unwrap();
    stack
        .run(&[
            "import",
            "--file",
            "import.json",
            "--out",
            "printed.yaml",
            "--yes",
            "--skip-preview",
        ])
        .await;
    std::fs::rename(folder.join("printed.yaml"), folder.join("Main.yaml")).unwrap();
    cloud.forget_requests().await;
    assert_eq!(stack.planned().await, [""; 0]);

    stack
        .run(&["stack", "export", "--show-secrets", "--file", "state.json"])
        .await;
    stack.put_on_path(&root().join(".tools/python/bin"));
    stack.environment.insert(
        "PYTHONPATH".into(),
        root().join("target/python-path").display().to_string(),
    );
    for (runtime, file) in [("nodejs", "index.ts"), ("python", "__main__.py")] {
        let mut print = Command::new(root().join(".tools/bin/importcode"));
        let printed = print
            .arg(runtime)
            .arg(root().join("schema.json"))
            .arg(folder.join("state.json"))
            .output()
            .await
            .unwrap();
        assert!(
            printed.status.success(),
            "{}",
            String::from_utf8_lossy(&printed.stderr)
        );
        std::fs::write(folder.join(file), printed.stdout).unwrap();
        std::fs::write(folder.join("Pulumi.yaml"), format!("{header} {runtime}\n")).unwrap();
        // With the types checked.
        stack.environment.remove("PULUMI_NODEJS_TRANSPILE_ONLY");
        assert_eq!(stack.planned().await, [""; 0], "{runtime}");
    }
    stack.up().await;
    assert_eq!(cloud.writes().await, [""; 0]);
}
