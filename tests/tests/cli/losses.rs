//! The ways to lose something that depend on the order in which the engine calls.

use gce_tests::*;

use crate::stack::{Stack, emulator};
use crate::yaml::*;

async fn id_of(cloud: &Cloud, link: &str) -> Json {
    cloud.get(link).await["id"].clone()
}

#[tokio::test]
async fn what_is_imported_or_granted_again_is_not_deleted() {
    let cloud = emulator().await;
    let stack = Stack::in_yaml(&cloud).await;
    let mut program = json!({ "vm": vm(json!({})), "login": grant("vm") });
    program["login"]["options"]["dependsOn"] = json!(["${vm}"]);
    stack.deploy(&program).await;
    cloud.forget_requests().await;
    program["vm"]["options"]["import"] = "vm".into();
    stack.deploy(&program).await;
    let mut renamed = json!({ "host": program["vm"], "login2": grant("vm") });
    renamed["login2"]["options"]["dependsOn"] = json!(["${host}"]);
    stack.deploy(&renamed).await;
    stack
        .run(&["up", "--yes", "--skip-preview", "--replace", "**login2"])
        .await;
    assert!(!cloud.writes().await.contains(&"instances.delete".into()));
    assert_says!(policy(&cloud).await, ADA);
    stack
        .run(&["destroy", "--yes", "--skip-preview", "--run-program"])
        .await;
    assert_eq!(cloud.names(VMS).await, [""; 0]);
}

#[tokio::test]
async fn the_present_configuration_decides_whether_anything_is_written() {
    let cloud = emulator().await;
    let stack = Stack::in_yaml(&cloud).await;
    let mut program = json!({ "vm": vm(json!({})), "own": { "type": "pulumi:providers:gce" }, "data": resource("Disk", json!({ "size": 20 })) });
    program["data"]["options"]["provider"] = "${own}".into();
    stack.deploy(&program).await;
    cloud.forget_requests().await;
    stack.configure(&["gce:readOnly=true"]).await;
    let refused = stack
        .attempt(&["destroy", "--yes", "--skip-preview", "--continue-on-error"])
        .await;
    assert_says!(refused.text, "readOnly");
    assert_eq!(cloud.writes().await, [""; 0]);
    stack.deploy(&program).await;
    stack
        .configure(&["gce:readOnly=false", "gce:deletionPolicy=PREVENT"])
        .await;
    assert_says!(stack.destroy().await.text, "PREVENT");
    stack.configure(&["gce:deletionPolicy=DELETE"]).await;
    assert!(stack.destroy().await.succeeded);
}

#[tokio::test]
async fn a_refresh_uses_the_present_endpoint() {
    let cloud = emulator().await;
    let mut stack = Stack::in_yaml(&cloud).await;
    stack.environment.remove("GCE_EMULATOR_HOST");
    stack
        .environment
        .insert("GOOGLE_OAUTH_ACCESS_TOKEN".into(), "dummy".into());
    let endpoint = |host: &str| format!("gce:computeCustomEndpoint=http://{host}/compute/beta/");
    stack.configure(&[&endpoint(&cloud.host)]).await;
    stack.deploy(&json!({ "vm": vm(json!({})) })).await;
    let other = emulator().await;
    stack.configure(&[&endpoint(&other.host)]).await;
    stack.run(&["refresh", "--preview-only"]).await;
    assert_eq!(other.requests_for("instances.get").await.len(), 1);
}

#[tokio::test]
async fn a_disk_beside_a_vm_that_fell_back_outlives_the_vms_replacement() {
    let cloud = emulator().await;
    let stack = Stack::in_yaml(&cloud).await;
    let mut program = json!({
        "vm": vm(json!({ "fallbackZones": ["us-central1-b"] })),
        "data": resource("Disk", json!({ "name": "data", "zone": "${vm.zone}", "size": 20 })),
    });
    cloud.exhaust(ZONE).await;
    stack.deploy(&program).await;
    cloud.clear_faults().await;
    cloud.forget_requests().await;
    program["vm"]["properties"]["bootDisk"]["initializeParams"]["image"] =
        "debian-cloud/debian-11".into();
    stack.write(&program);
    assert_eq!(stack.planned().await, ["replace vm"]);
    stack.deploy(&program).await;
    assert_eq!(
        cloud.writes().await,
        ["instances.delete", "instances.insert"]
    );
}

#[tokio::test]
async fn a_vm_outlives_the_replacement_of_its_snapshot_schedule() {
    let cloud = emulator().await;
    let stack = Stack::in_yaml(&cloud).await;
    let schedule = example("compute/resourcePolicy:ResourcePolicy").with("name", "daily");
    let mut program = json!({
        "schedule": resource("ResourcePolicy", schedule.inputs.to_json()),
        "vm": vm(json!({ "bootDisk.initializeParams.resourcePolicies": "${schedule.selfLink}" })),
    });
    program["schedule"]["options"]["deleteBeforeReplace"] = true.into();
    stack.deploy(&program).await;
    let id = id_of(&cloud, &format!("{VMS}/vm")).await;
    program["schedule"]["properties"]["name"] = "nightly".into();
    stack.deploy(&program).await;
    stack
        .run(&["up", "--yes", "--skip-preview", "--replace", "**schedule"])
        .await;
    assert_eq!(id_of(&cloud, &format!("{VMS}/vm")).await, id);
    assert_says!(
        cloud.get(&format!("{DISKS}/vm")).await["resourcePolicies"],
        "nightly"
    );
}

#[tokio::test]
async fn the_preview_says_that_a_subnetwork_under_a_vm_cannot_go_first() {
    let cloud = emulator().await;
    let stack = Stack::in_yaml(&cloud).await;
    let mut program = json!({
        "net": resource("Subnetwork", json!({ "name": "inner", "network": "default", "ipCidrRange": "10.20.0.0/24" })),
        "vm": vm(json!({ "networkInterfaces": [{ "subnetwork": "${net.selfLink}" }], "allowStoppingForUpdate": true })),
    });
    stack.deploy(&program).await;
    program["net"]["properties"]["description"] = "new".into();
    assert_says!(
        stack.preview_of(&program).await,
        "inner cannot be deleted while the VM vm"
    );
}

#[tokio::test]
async fn replace_on_changes_deletes_first_and_names_the_losses() {
    let cloud = emulator().await;
    let stack = Stack::in_yaml(&cloud).await;
    let mut program = json!({ "vm": vm(json!({ "metadata.version": "first" })) });
    program["vm"]["options"]["replaceOnChanges"] = json!(["metadata"]);
    stack.deploy(&program).await;
    cloud.forget_requests().await;
    program["vm"]["properties"]["metadata"]["version"] = json!({ "fn::secret": "first" });
    stack.deploy(&program).await;
    assert_eq!(cloud.writes().await, [""; 0]);
    assert!(
        !stack
            .run(&["stack", "export"])
            .await
            .stdout
            .contains("\"first\"")
    );
    program["vm"]["properties"]["metadata"]["version"] = "second".into();
    assert_says!(stack.preview_of(&program).await, "boot disk vm");
    stack.deploy(&program).await;
    assert_eq!(
        cloud.writes().await,
        ["instances.delete", "instances.insert"]
    );
}

#[tokio::test]
async fn what_was_attached_to_a_rebuilt_vm_is_there_again() {
    let cloud = emulator().await;
    let stack = Stack::in_yaml(&cloud).await;
    cloud.add_disk("data", json!({})).await;
    let mut program = json!({
        "vm": vm(json!({})),
        "group": resource("InstanceGroup", json!({ "name": "group", "instances": ["${vm.selfLink}"] })),
        "login": grant("vm"),
        "data": resource("AttachedDisk", json!({ "instance": "${vm.name}", "disk": "data" })),
    });
    program["login"]["options"]["dependsOn"] = json!(["${vm}"]);
    stack.deploy(&program).await;
    let assert_attached = async || {
        assert_eq!(
            cloud
                .members(&format!("zones/{ZONE}/instanceGroups/group"))
                .await
                .len(),
            1
        );
        assert_says!(policy(&cloud).await, ADA);
        assert_says!(cloud.get(&format!("{DISKS}/data")).await["users"], "vm");
    };
    program["vm"]["properties"]["bootDisk"]["initializeParams"]["image"] =
        "debian-cloud/debain-12".into();
    stack.write(&program);
    assert!(
        !stack
            .attempt(&["up", "--yes", "--skip-preview"])
            .await
            .succeeded
    );
    assert_attached().await;

    program["vm"] = vm(json!({ "metadataStartupScript": "true" }));
    stack.deploy(&program).await;
    assert_attached().await;

    // With no dependency the preview says what will be missing, and the next run puts it back.
    program["login"] = grant("vm");
    program["vm"] = vm(json!({ "metadataStartupScript": "false" }));
    assert_says!(stack.preview_of(&program).await, "grant on vm", "dependsOn");
    stack.deploy(&program).await;
    stack.deploy(&program).await;
    assert_attached().await;
    assert_eq!(stack.planned().await, [""; 0]);
}

#[tokio::test]
async fn a_failed_child_does_not_end_a_run_that_is_to_continue() {
    let cloud = emulator().await;
    let stack = Stack::in_yaml(&cloud).await;
    let component = example(COMPUTE_VM.trim_start_matches("gce:"))
        .inputs
        .to_json();
    let mut program = json!({ "app": { "type": COMPUTE_VM, "properties": component } });
    let mut earlier = String::new();
    for index in 0..12 {
        let mut disk = resource("Disk", json!({ "name": format!("d{index}"), "size": 20 }));
        disk["options"]["dependsOn"] = json!(Vec::from_iter((index > 0).then_some(&earlier)));
        program[format!("d{index}")] = disk;
        earlier = format!("${{d{index}}}");
    }
    stack.write(&program);
    cloud.fault(json!({ "method": "compute.instances.insert", "kind": "error", "status": 400, "message": "Not today" })).await;
    let outcome = stack
        .attempt(&["up", "--yes", "--skip-preview", "--continue-on-error"])
        .await;
    assert_says!(outcome.text, "Not today");
    assert_eq!(cloud.names(DISKS).await.len(), 13, "{}", outcome.text);
}
