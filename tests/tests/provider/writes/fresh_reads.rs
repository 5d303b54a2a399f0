//! A request is built from the latest read, at every attempt.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_step_sees_what_the_step_before_it_did() {
    let mut vm = Cloud::start().await.create(instance().stoppable()).await;
    vm.set("bootDisk.deviceName", "root")
        .set("bootDisk.autoDelete", false);
    vm.up().await.unwrap();
    let boot = &vm.actual().await["disks"][0];
    assert_eq!(
        [&boot["deviceName"], &boot["autoDelete"]],
        [&json!("root"), &json!(false)]
    );
    vm.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn a_tpu_patch_that_is_tried_again_keeps_what_another_tool_wrote_meanwhile() {
    let faults = [
        json!({ "kind": "error", "status": 409, "reason": "aborted" }),
        json!({ "kind": "rateLimit" }),
        json!({ "kind": "error", "status": 503 }),
    ];
    for mut fault in faults {
        let cloud = Cloud::start().await;
        let mut node = cloud.create(tpu()).await;
        fault["method"] = "tpu.projects.locations.nodes.patch".into();
        fault["retryAfter"] = 5.into();
        cloud.fault(fault).await;
        let (link, mut labels) = (
            format!("{}?updateMask=labels", node.id()),
            node.actual().await["labels"].take(),
        );
        labels["scan"] = "done".into();
        let other_patch = cloud.by_hand("PATCH", &link, json!({ "labels": labels }));
        up_with_other_writer(node.set("labels.team", "ml"), other_patch)
            .await
            .unwrap();
        let labels = &node.actual().await["labels"];
        assert_eq!([&labels["scan"], &labels["team"]], ["done", "ml"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_insert_that_is_tried_again_is_built_again() {
    let cloud = Cloud::start().await;
    let template = |revision: &str| {
        let program = example("compute/instanceTemplate:InstanceTemplate").without("namePrefix");
        program
            .with("name", "workers")
            .with("labels.revision", revision)
    };
    let mut first = cloud.create(template("1")).await;
    cloud
        .fault(
            json!({ "method": "compute.instances.insert", "kind": "rateLimit", "retryAfter": 30 }),
        )
        .await;
    let mut vm = cloud.declare(example("compute/instanceFromTemplate:InstanceFromTemplate"));
    let new_template = async {
        first.destroy().await.unwrap();
        cloud
            .declare(template("2"))
            .up_without_preview()
            .await
            .unwrap();
    };
    up_with_other_writer(&mut vm, new_template).await.unwrap();
    assert_eq!(vm.actual().await["labels"]["revision"], "2");
}

#[tokio::test(start_paused = true)]
async fn a_resize_that_an_interrupted_run_has_already_made_is_no_error() {
    let cases = [
        (disk(), "size", "data"),
        (
            instance().with("name", "web"),
            "bootDisk.initializeParams.size",
            "web",
        ),
    ];
    for (program, size, name) in cases {
        let cloud = Cloud::start().await;
        let mut resource = cloud.create(program).await;
        cloud.fault(json!({ "method": "compute.disks.resize", "kind": "latency", "seconds": 5, "count": 1 })).await;
        let link = format!("zones/{ZONE}/disks/{name}/resize");
        let earlier_request = cloud.by_hand("POST", &link, json!({ "sizeGb": "600" }));
        up_with_other_writer(resource.set(size, 600), earlier_request)
            .await
            .unwrap();
        assert_eq!(resource.output(size), 600);
    }
}

#[tokio::test(start_paused = true)]
async fn a_vm_changes_its_own_policy_and_leaves_that_of_another_tool() {
    let cloud = Cloud::start().await;
    for name in ["theirs", "mornings", "evenings"] {
        add_opening_hours(&cloud, name).await;
    }
    let mut vm = cloud.create(instance()).await;
    let theirs =
        json!({ "resourcePolicies": [format!("regions/{REGION}/resourcePolicies/theirs")] });
    vm.by_hand("addResourcePolicies", theirs).await;
    for ours in [Some("mornings"), Some("evenings"), None] {
        vm.change("resourcePolicies", ours).await;
        assert_eq!(
            policy_names(&vm.actual().await),
            Vec::from_iter(["theirs"].into_iter().chain(ours))
        );
        assert_says!(vm.output("resourcePolicies"), ours.unwrap_or("theirs"));
        vm.assert_settled().await;
    }
}
