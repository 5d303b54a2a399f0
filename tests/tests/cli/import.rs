//! A project is discovered and imported. The code that `pulumi import` prints runs unchanged, and plans nothing.

use gce_tests::*;
use tokio::process::Command;

use crate::stack::{Stack, emulator, provider_binary, stdout_of};

/// One of each kind that describes the same thing as another, and so is never discovered.
async fn add_alternative_kinds(cloud: &Cloud, listed: &mut Json) {
    cloud.create(instance().with("name", "web")).await;
    cloud.add_disk("uploads", json!({})).await;
    let template = example("compute/instanceTemplate:InstanceTemplate").without("namePrefix");
    cloud.create(template.with("name", "workers")).await;
    // Each of these takes over what the next has a part of.
    for token in [
        "compute/instanceIAMPolicy:InstanceIAMPolicy",
        "compute/instanceIAMBinding:InstanceIAMBinding",
        "compute/attachedDisk:AttachedDisk",
        "compute/instanceFromTemplate:InstanceFromTemplate",
        "compute/acceleratorGroup:AcceleratorGroup",
    ] {
        let resource = cloud.create(example(token)).await;
        let id = resource.id().replace("/roles/", " roles/");
        let entry = json!({ "type": resource.program.token, "name": title_of(token), "id": id });
        listed["resources"].as_array_mut().unwrap().push(entry);
    }
}

impl Stack {
    /// What the provider's `discover` prints.
    pub async fn discover(&self, flags: &[&str]) -> Json {
        let mut command = Command::new(provider_binary());
        command
            .arg("discover")
            .args(flags)
            .current_dir(self.program())
            .env_clear()
            .envs(&self.environment);
        serde_json::from_str(&stdout_of(&mut command).await).unwrap()
    }

    /// Imports the file, and makes the printed YAML the program.
    pub async fn import(&self, listed: &Json) {
        let folder = self.program();
        std::fs::write(folder.join("import.json"), listed.to_string()).unwrap();
        self.run(&[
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
    }
}

#[tokio::test]
async fn a_project_made_by_hand_in_yaml_typescript_and_python() {
    let cloud = emulator().await;
    cloud.make_everything_by_hand().await;
    let mut stack = Stack::on(&cloud, "tests/programs/empty").await;
    let mut listed = stack.discover(&["--project", PROJECT]).await;
    assert_eq!(cloud.write_requests().await, [Json::Null; 0]);
    add_alternative_kinds(&cloud, &mut listed).await;
    for kind in pulumi_gce::resources::kinds() {
        assert_says!(listed, format!("\"gce:{}\"", kind.spec().token));
    }
    let (folder, header) = (stack.program(), "name: empty\nruntime:");
    stack.import(&listed).await;
    assert_eq!(stack.planned().await, [""; 0]);

    let listing = stack.run(&["do", "gce:compute:Instance", "list"]).await;
    assert_says!(listing.stdout, "zones/us-central1-a/instances/web-1");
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
        print
            .arg(runtime)
            .arg(root().join("schema.json"))
            .arg(folder.join("state.json"));
        std::fs::write(folder.join(file), stdout_of(&mut print).await).unwrap();
        std::fs::write(folder.join("Pulumi.yaml"), format!("{header} {runtime}\n")).unwrap();
        // With the types checked.
        stack.environment.remove("PULUMI_NODEJS_TRANSPILE_ONLY");
        assert_eq!(stack.planned().await, [""; 0], "{runtime}");
    }
    stack.up().await;
    assert_eq!(cloud.write_requests().await, [Json::Null; 0]);
    let rest = stack.discover(&["--except-stack", "state.json"]).await;
    assert!(
        !rest.to_string().contains("web-1") && !rest.to_string().contains("office"),
        "{rest}"
    );
}
