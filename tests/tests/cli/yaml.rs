//! Stacks whose program is YAML that a test writes, which starts far quicker than TypeScript.

use gce_tests::*;

use crate::stack::{Outcome, Stack, provider_binary};

pub const VMS: &str = "zones/us-central1-a/instances";
pub const DISKS: &str = "zones/us-central1-a/disks";
pub const ADA: &str = "user:ada@example.com";

/// `kind` is such as `Instance`.
pub fn resource(kind: &str, properties: Json) -> Json {
    json!({ "type": format!("gce:compute:{kind}"), "properties": properties, "options": {} })
}

pub fn vm(changes: Json) -> Json {
    let program = instance().with("name", "vm").with_all(&changes);
    resource("Instance", program.inputs.to_json())
}

pub fn grant(vm: &str) -> Json {
    let properties = json!({ "instanceName": vm, "role": "roles/compute.osLogin", "member": ADA });
    resource("InstanceIAMMember", properties)
}

pub async fn policy(cloud: &Cloud) -> String {
    cloud
        .get(&format!("{VMS}/vm/getIamPolicy"))
        .await
        .to_string()
}

impl Stack {
    pub async fn in_yaml(cloud: &Cloud) -> Stack {
        let mut stack = Stack::empty(Stack::environment(cloud));
        stack.environment.insert("GOOGLE_ZONE".into(), ZONE.into());
        stack.write(&json!({}));
        stack.run(&["stack", "init", "dev"]).await;
        stack
    }

    pub fn write(&self, resources: &Json) {
        let plugin = json!({ "name": "gce", "path": provider_binary().parent() });
        let project = json!({ "name": "laws", "runtime": "yaml", "plugins": { "providers": [plugin] }, "resources": resources });
        std::fs::write(self.program().join("Pulumi.yaml"), project.to_string()).unwrap();
    }

    pub async fn deploy(&self, resources: &Json) -> Outcome {
        self.write(resources);
        self.run(&["up", "--yes", "--skip-preview"]).await
    }

    pub async fn preview_of(&self, resources: &Json) -> String {
        self.write(resources);
        self.run(&["preview"]).await.text
    }
}
