//! Lagging answers, odd ones, and a note that cannot be read.

use gce_tests::*;

const GET: &str = "compute.instances.get";

#[tokio::test(start_paused = true)]
async fn a_404_just_after_an_insert_is_waited_out() {
    for method in [GET, "compute.zoneOperations.wait"] {
        let cloud = Cloud::start().await;
        cloud
            .fault(json!({ "kind": "error", "status": 404, "method": method, "count": 3 }))
            .await;
        cloud.create(instance()).await.assert_settled().await;
    }
}

#[test]
fn an_old_value_after_any_write_of_a_resize_is_waited_out() {
    assert_each_passes((1..5).map(|skip| {
        let case = async move || {
            let mut vm = Cloud::start().await.create(instance().stoppable()).await;
            vm.cloud
                .fault(json!({ "kind": "lag", "method": GET, "skip": skip, "count": 3 }))
                .await;
            vm.set("labels.team", "ml")
                .change("machineType", "e2-small")
                .await;
            assert!(vm.cloud.has_fault_fired().await);
            assert_eq!(
                [vm.output("machineType"), vm.output("currentStatus")],
                ["e2-small", "RUNNING"]
            );
            assert_eq!(vm.actual().await["status"], "RUNNING");
            assert!(!vm.cloud.take_log().contains("does not show it"));
        };
        (format!("read {skip}"), case)
    }));
}

#[tokio::test(start_paused = true)]
async fn only_a_404_that_names_the_resource_means_that_it_is_gone() {
    let mut vm = Cloud::start()
        .await
        .create(instance().with("name", "found"))
        .await;
    let messages = [
        "Method not found.",
        "Not Found",
        "Requested entity was not found.",
        "The resource 'projects/test-project' was not found",
        "The resource 'projects/test-project/zones/us-central1-a' was not found",
        "The requested URL /compute/beta/projects/test-project/zones/us-central1-a/instances/found was not found on this server.",
    ];
    for message in messages {
        vm.cloud.fault(json!({ "kind": "error", "status": 404, "method": GET, "message": message, "count": 2 })).await;
        assert_says!(vm.refresh().await.unwrap_err(), "404");
        assert_says!(vm.destroy().await.unwrap_err(), "404");
    }
    assert_eq!(vm.actual().await["status"], "RUNNING");
}

#[tokio::test(start_paused = true)]
async fn a_damaged_or_later_note_is_an_error_that_says_what_to_do() {
    let mut vm = Cloud::start().await.create(instance()).await;
    assert_eq!(vm.output("__gce.version"), 1);
    let whole = vm.stored.clone();
    let cases = [
        (
            "__gce.unfinished",
            json!({ "powerState": "RUNNING", "create": "yes" }),
            "pulumi state edit",
        ),
        (
            "__gce.unfinishd",
            json!({ "powerState": "RUNNING" }),
            "pulumi state edit",
        ),
        ("__gce.version", json!("two"), "pulumi state edit"),
        ("__gce", json!([]), "pulumi state edit"),
        (
            "__gce",
            json!({ "version": 2, "unfinished": 7 }),
            "upgrade the plugin",
        ),
    ];
    for (path, value, cure) in cases {
        vm.stored = whole.clone();
        vm.stored.state.set(path, value);
        assert_says!(vm.preview().await.unwrap_err(), "__gce", cure);
        assert_says!(vm.up_without_preview().await.unwrap_err(), cure);
        assert_says!(vm.refresh().await.unwrap_err(), cure);
        assert_says!(vm.destroy().await.unwrap_err(), cure);
    }
    assert_eq!(vm.cloud.requests().await.len(), 0);
}
