use gce_tests::*;

use crate::plain::*;

fn group() -> Program {
    Program::new(
        "gce:compute/instanceGroup:InstanceGroup",
        json!({ "zone": ZONE }),
    )
}

fn vm(name: &str) -> Json {
    let boot = json!({ "sourceImage": "projects/debian-cloud/global/images/family/debian-12" });
    json!(["zones/us-central1-a/instances", {
        "name": name,
        "machineType": "zones/us-central1-a/machineTypes/e2-small",
        "disks": [{ "boot": true, "autoDelete": true, "initializeParams": boot }],
        "networkInterfaces": [{ "network": "global/networks/default" }],
    }])
}

const FIRST_MEMBER: &str = "projects/test-project/zones/us-central1-a/instances/one";

pub fn subject() -> Plain {
    let http = json!({ "namedPorts": [{ "name": "http", "port": 80 }] });
    Plain {
        program: group(),
        collection: "zones/us-central1-a/instanceGroups",
        needs: json!([vm("one")]),
        samples_need: json!([vm("two")]),
        samples: json!({
            "instances": [{}, [FIRST_MEMBER]],
            "memberIds": [{}, ["1"]],
            "namedPorts[0].name": [http, "web"],
            "namedPorts[0].port": [http, 8080],
            "network": [{}, "projects/test-project/global/networks/default"],
        }),
        unemulated: &[],
        updates: json!([[{}, { "instances": ["two"], "namedPorts": [{ "name": "http", "port": 80 }] }]]),
        user: None,
        replacement: json!({ "description": "new" }),
    }
}

#[test]
fn every_input_has_its_declared_effect() {
    assert_every_input(&subject());
}

pub fn with_a_member() -> Plain {
    let program = group().with("instances", json!([FIRST_MEMBER]));
    Plain {
        program,
        ..subject()
    }
}

#[tokio::test(start_paused = true)]
async fn members_are_a_set_and_join_before_others_leave() {
    let cloud = Cloud::start().await;
    add_all(&cloud, &json!([vm("one"), vm("two"), vm("three")])).await;
    let mut pool = cloud
        .create(group().with("instances", json!(["one", "two"])))
        .await;
    let respelled = json!([
        "projects/test-project/zones/us-central1-a/instances/two",
        "one"
    ]);
    assert_eq!(pool.change("instances", respelled).await, [""; 0]);
    assert_eq!(
        pool.change("instances", json!(["two", "three"])).await,
        [
            "instanceGroups.addInstances",
            "instanceGroups.removeInstances"
        ]
    );
    assert_eq!(
        pool.change("instances", Json::Null).await,
        ["instanceGroups.removeInstances"]
    );
    assert_eq!(pool.actual().await["size"], 0);
}

#[tokio::test(start_paused = true)]
async fn a_member_that_was_made_anew_is_seen_missing_and_added_again() {
    let cloud = Cloud::start().await;
    add_all(&cloud, &json!([vm("one")])).await;
    let mut pool = cloud
        .create(group().with("instances", json!(["one"])))
        .await;
    cloud
        .by_hand("DELETE", "zones/us-central1-a/instances/one", Json::Null)
        .await;
    add_all(&cloud, &json!([vm("one")])).await;
    assert_eq!(pool.refresh().await.unwrap(), ["instances"]);
    pool.up().await.unwrap();
    assert_eq!(pool.actual().await["size"], 1);
}

#[tokio::test(start_paused = true)]
async fn bad_input_fails_the_preview_by_name() {
    let cases = json!([
        [{ "namedPorts": [{ "name": "http", "port": 70000 }] }, "namedPorts[0].port", "65535"],
        [{ "instances": ["zones/us-east1-b/instances/far"] }, "instances[0] is in us-east1-b"],
    ]);
    assert_refused(group(), cases).await;
}
