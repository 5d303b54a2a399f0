//! The example in each resource's description.

use serde_json::json;

use crate::{Cloud, PROJECT, Program, Resource, instance};

pub fn example(token: &str) -> Program {
    let inputs = pulumi_gce::provider::examples()[token]
        .to_string()
        .replace("my-project", PROJECT);
    Program::new(
        format!("gce:{token}").leak(),
        serde_json::from_str(&inputs).unwrap(),
    )
}

/// Makes what the examples refer to, and then one of each resource.
pub async fn create_examples(cloud: &Cloud) -> Vec<Resource> {
    let named = [
        ("compute/instanceTemplate:InstanceTemplate", "workers"),
        ("compute/network:Network", "training"),
        ("compute/disk:Disk", "uploads"),
        ("compute/disk:Disk", "golden"),
        ("compute/regionDisk:RegionDisk", "database"),
        ("compute/resourcePolicy:ResourcePolicy", "nightly"),
    ];
    for (token, name) in named {
        cloud
            .create(example(token).without("namePrefix").with("name", name))
            .await;
    }
    cloud.create(instance().with("name", "web")).await;

    let mut kinds: Vec<_> = pulumi_gce::provider::kinds()
        .map(|kind| kind.spec().token)
        .collect();
    // Each of these takes over what the next has a part of.
    kinds.sort_by_key(|token| {
        ["IAMPolicy", "IAMBinding"]
            .iter()
            .position(|it| token.ends_with(it))
            .unwrap_or(2)
    });
    let mut resources = Vec::new();
    for token in kinds {
        let mut program = example(token);
        if token.ends_with(":Instance") {
            program = program.with(
                "metadata",
                json!({ "startup-script": "#!/bin/sh\necho \"${HOME}\" `id` \\ '{}'\n" }),
            );
        }
        resources.push(cloud.create(program).await);
    }
    resources
}
