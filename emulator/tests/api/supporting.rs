//! Templates, groups, resource policies and reservations.

use serde_json::{Value, json};

use crate::cloud::{Cloud, boot_disk, last_segment, vm};

#[tokio::test(start_paused = true)]
async fn a_field_of_the_request_replaces_that_of_the_template() {
    let cloud = Cloud::start().await;
    let properties = json!({
        "machineType": "e2-small", "disks": [boot_disk()], "networkInterfaces": [{}],
        "labels": {"cost": "lab"}, "tags": {"items": ["web"]},
    });
    cloud
        .does(
            "POST global/instanceTemplates",
            json!({"name": "base", "properties": properties}),
        )
        .await;
    let insert = "POST instances?sourceInstanceTemplate=global/instanceTemplates/base";
    cloud
        .does(insert, json!({"name": "vm", "labels": {"own": "yes"}}))
        .await;
    let vm = cloud.vm().await;
    assert_eq!(last_segment(&vm["machineType"]), "e2-small");
    assert_eq!(
        [&vm["labels"], &vm["tags"]["items"]],
        [&json!({"own": "yes"}), &json!(["web"])]
    );
}

#[tokio::test(start_paused = true)]
async fn a_vm_that_is_made_again_is_no_longer_in_its_group() {
    let cloud = Cloud::with_vm(json!({})).await;
    cloud
        .does("POST instanceGroups", json!({"name": "web"}))
        .await;
    let members = json!({"instances": [{"instance": "zones/us-central1-a/instances/vm"}]});
    cloud
        .does("POST instanceGroups/web/addInstances", members.clone())
        .await;
    cloud
        .refuses(
            "POST instanceGroups/web/addInstances",
            members.clone(),
            400,
            "already a member",
        )
        .await;
    let listed = cloud
        .call("POST instanceGroups/web/listInstances", json!({}))
        .await;
    assert_eq!(listed["items"][0]["instance"], cloud.vm().await["selfLink"]);
    cloud.does("DELETE instances/vm", json!(null)).await;
    cloud.does("POST instances", vm(json!({}))).await;
    assert_eq!(cloud.get("instanceGroups/web").await["size"], 0);
    cloud
        .refuses(
            "POST instanceGroups/web/removeInstances",
            members,
            400,
            "not a member",
        )
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_schedule_in_use_can_be_patched_but_not_deleted() {
    let cloud = Cloud::with_vm(json!({})).await;
    let schedule = json!({"dailySchedule": {"daysInCycle": 1, "startTime": "02:00"}});
    let policy = json!({"name": "daily", "snapshotSchedulePolicy": {"schedule": schedule}});
    cloud.does("POST region/resourcePolicies", policy).await;
    let named = json!({"resourcePolicies": ["regions/us-central1/resourcePolicies/daily"]});
    cloud
        .refuses(
            "POST instances/vm/addResourcePolicies",
            named.clone(),
            400,
            "not for instances",
        )
        .await;
    cloud
        .does("POST disks/vm/addResourcePolicies", named.clone())
        .await;

    let path = "region/resourcePolicies/daily";
    let labelled =
        json!({"snapshotSchedulePolicy": {"snapshotProperties": {"labels": {"tier": "b"}}}});
    cloud
        .does(
            &format!("PATCH {path}?updateMask=snapshotSchedulePolicy.snapshot_properties"),
            labelled,
        )
        .await;
    let patched = &cloud.get(path).await["snapshotSchedulePolicy"];
    assert_eq!(patched["snapshotProperties"]["labels"]["tier"], "b");
    assert_eq!(patched["schedule"]["dailySchedule"]["startTime"], "02:00");
    cloud
        .fails(
            &format!("DELETE {path}"),
            Value::Null,
            "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
        )
        .await;
    cloud
        .does("POST disks/vm/removeResourcePolicies", named)
        .await;
    cloud.does(&format!("DELETE {path}"), Value::Null).await;
}

#[tokio::test(start_paused = true)]
async fn a_reservation_holds_as_many_running_vms_as_it_counts() {
    let cloud = Cloud::start().await;
    let reserved = |name| {
        vm(json!({"name": name, "reservationAffinity": {
            "consumeReservationType": "SPECIFIC_RESERVATION",
            "key": "compute.googleapis.com/reservation-name",
            "values": ["one"],
        }}))
    };
    cloud
        .refuses("POST instances", reserved("vm"), 400, "do not exist")
        .await;
    let machines = json!({"count": 1, "instanceProperties": {"machineType": "n2-standard-2"}});
    cloud
        .does(
            "POST reservations",
            json!({"name": "one", "specificReservation": machines}),
        )
        .await;
    cloud.does("POST instances", reserved("vm")).await;
    assert_eq!(
        cloud.get("reservations/one").await["specificReservation"]["inUseCount"],
        "1"
    );
    cloud
        .fails("POST instances", reserved("other"), "RESOURCE_EXHAUSTED")
        .await;
    cloud.tell_vm("stop").await;
    cloud.does("POST instances", reserved("other")).await;
}
