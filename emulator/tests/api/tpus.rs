//! TPU nodes and queued resources.

use serde_json::{Value, json};

use crate::cloud::{Cloud, OPERATION_SECONDS, pass, with};

const LOCATION: &str = "projects/p/locations/us-central1-a";
const CREATE: &str = "POST tpu/nodes?nodeId=t";
const QUEUE: &str = "POST tpu/queuedResources?queuedResourceId=q";

fn node(changes: Value) -> Value {
    with(
        json!({"acceleratorType": "v2-8", "runtimeVersion": "tpu-ubuntu2204-base"}),
        changes,
    )
}

fn request(changes: Value) -> Value {
    let spec = json!({"parent": LOCATION, "nodeId": "t", "node": node(json!({}))});
    with(json!({"tpu": {"nodeSpec": [spec]}}), changes)
}

async fn queue_state(cloud: &Cloud) -> Value {
    cloud.get("tpu/queuedResources/q").await["state"].take()
}

#[tokio::test(start_paused = true)]
async fn a_node_is_made_patched_stopped_and_deleted() {
    let cloud = Cloud::start().await;
    cloud
        .call(CREATE, node(json!({"description": "kept"})))
        .await;
    assert_eq!(cloud.get("tpu/nodes/t").await["state"], "CREATING");
    cloud
        .refuses("DELETE tpu/nodes/t", Value::Null, 409, "operation running")
        .await;
    pass(OPERATION_SECONDS).await;

    let changes = json!({"labels": {"a": ""}, "networkConfig": {"enableExternalIps": true}});
    cloud
        .refuses(
            "PATCH tpu/nodes/t?updateMask=runtimeVersion",
            changes.clone(),
            400,
            "cannot be updated",
        )
        .await;
    cloud
        .does(
            "PATCH tpu/nodes/t?updateMask=labels,network_config.enable_external_ips",
            changes,
        )
        .await;
    let patched = cloud.get("tpu/nodes/t").await;
    assert_eq!(
        [&patched["description"], &patched["labels"]["a"]],
        ["kept", ""]
    );
    assert!(patched["networkEndpoints"][0]["accessConfig"]["externalIp"].is_string());
    for (verb, state) in [("stop", "STOPPED"), ("start", "READY")] {
        cloud
            .does(&format!("POST tpu/nodes/t:{verb}"), json!({}))
            .await;
        assert_eq!(cloud.get("tpu/nodes").await["nodes"][0]["state"], state);
    }
    cloud.does("DELETE tpu/nodes/t", Value::Null).await;
    assert_eq!(cloud.get("tpu/nodes").await, json!({}));
}

#[tokio::test(start_paused = true)]
async fn a_topology_gives_the_type_and_the_workers() {
    let cloud = Cloud::start().await;
    let config = json!({"acceleratorConfig": {"type": "V5P", "topology": "2x2x2"}});
    for (changes, mention) in [
        (config.clone(), "exactly one"),
        (json!({"acceleratorType": "v2-7"}), "acceleratorType"),
        (json!({"runtimeVersion": "none"}), "runtimeVersion"),
        (json!({"cidrBlock": "10.0.0.0/24"}), "/29"),
        (
            json!({"networkConfig": {}, "networkConfigs": [{}]}),
            "only one",
        ),
    ] {
        cloud.refuses(CREATE, node(changes), 400, mention).await;
    }
    cloud
        .does(CREATE, with(node(config), json!({"acceleratorType": null})))
        .await;
    let made = cloud.get("tpu/nodes/t").await;
    assert_eq!(made["acceleratorType"], "v5p-16");
    assert_eq!(made["networkEndpoints"].as_array().unwrap().len(), 2);
    cloud
        .refuses("POST tpu/nodes/t:stop", json!({}), 400, "one worker")
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_preempted_node_cannot_start_and_keeps_its_disk_until_deleted() {
    let cloud = Cloud::start().await;
    cloud.does("POST disks", json!({"name": "data"})).await;
    let disks = json!([{"sourceDisk": "projects/p/zones/us-central1-a/disks/data"}]);
    let spot = node(json!({"schedulingConfig": {"spot": true}, "dataDisks": disks}));
    cloud.fault(json!({"kind": "stockout"})).await;
    assert_eq!(cloud.finish(CREATE, spot.clone()).await["error"]["code"], 8);
    cloud.does(CREATE, spot).await;
    cloud
        .call(
            "POST /emulator/preempt",
            json!({"name": format!("{LOCATION}/nodes/t")}),
        )
        .await;
    cloud
        .refuses("POST tpu/nodes/t:start", json!({}), 400, "PREEMPTED")
        .await;
    cloud
        .fails(
            "DELETE disks/data",
            Value::Null,
            "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
        )
        .await;
    cloud.does("DELETE tpu/nodes/t", Value::Null).await;
    cloud.does("DELETE disks/data", Value::Null).await;
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_its_turn_and_then_makes_its_slices() {
    let cloud = Cloud::start().await;
    cloud.fault(json!({"kind": "queue", "seconds": 3600})).await;
    let spec =
        json!({"parent": LOCATION, "multiNodeParams": {"nodeCount": 2}, "node": node(json!({}))});
    cloud
        .does(QUEUE, json!({"tpu": {"nodeSpec": [spec]}}))
        .await;
    for (seconds, state) in [
        (3599, "WAITING_FOR_RESOURCES"),
        (1, "PROVISIONING"),
        (OPERATION_SECONDS, "ACTIVE"),
    ] {
        pass(seconds).await;
        assert_eq!(queue_state(&cloud).await["state"], state);
    }
    assert_eq!(cloud.get("tpu/nodes/q-1").await["multisliceNode"], true);
    let in_v2 = cloud.get(&format!("/v2/{LOCATION}/queuedResources")).await;
    assert_eq!(
        in_v2["queuedResources"][0]["tpu"]["nodeSpec"][0]["multisliceParams"]["nodeCount"],
        2
    );
    cloud
        .refuses("DELETE tpu/queuedResources/q", Value::Null, 400, "force")
        .await;
    cloud
        .does("DELETE tpu/queuedResources/q?force=true", Value::Null)
        .await;
    assert_eq!(cloud.get("tpu/nodes").await, json!({}));
}

#[tokio::test(start_paused = true)]
async fn a_request_that_waits_past_its_validity_fails() {
    let cloud = Cloud::start().await;
    cloud.fault(json!({"kind": "queue"})).await;
    cloud
        .does(
            QUEUE,
            request(json!({"queueingPolicy": {"validUntilDuration": "600s"}})),
        )
        .await;
    pass(600).await;
    cloud.call("DELETE /emulator/faults", Value::Null).await;
    assert_eq!(queue_state(&cloud).await["failedData"]["error"]["code"], 4);
    assert_eq!(cloud.status("tpu/nodes/t").await, 404);
}

#[tokio::test(start_paused = true)]
async fn a_suspended_request_says_who_ended_it() {
    let preempt = json!({"name": format!("{LOCATION}/queuedResources/q")});
    for (ending, body, initiator) in [
        ("POST /emulator/preempt", preempt, "SERVICE"),
        ("DELETE tpu/nodes/t", Value::Null, "USER"),
    ] {
        let cloud = Cloud::start().await;
        cloud.does(QUEUE, request(json!({"spot": {}}))).await;
        pass(2 * OPERATION_SECONDS).await;
        cloud.call(ending, body).await;
        pass(OPERATION_SECONDS).await;
        let state = queue_state(&cloud).await;
        assert_eq!(
            [&state["state"], &state["stateInitiator"]],
            ["SUSPENDED", initiator]
        );
        assert_eq!(cloud.status("tpu/nodes/t").await, 404);
    }
}
