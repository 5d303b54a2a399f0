use gce_tests::*;

use super::*;

fn policy() -> Program {
    let inputs = json!({ "region": REGION, "snapshotSchedulePolicy": daily() });
    Program::new("gce:compute/resourcePolicy:ResourcePolicy", inputs)
}

fn instead(block: &str, settings: Json) -> Json {
    json!({ "snapshotSchedulePolicy": null, block: settings })
}

fn office_hours() -> Json {
    instead(
        "instanceSchedulePolicy",
        json!({ "timeZone": "UTC", "vmStartSchedule": { "schedule": "0 8 * * MON-FRI" } }),
    )
}

pub fn subject() -> Plain {
    let cycle = |cycle: Json| json!({ "snapshotSchedulePolicy.schedule": cycle });
    let hourly = cycle(json!({ "hourlySchedule": { "hoursInCycle": 4, "startTime": "00:00" } }));
    let weekly = cycle(
        json!({ "weeklySchedule": { "dayOfWeeks": [{ "day": "MONDAY", "startTime": "00:00" }] } }),
    );
    let retained = json!({ "snapshotSchedulePolicy.retentionPolicy.maxRetentionDays": 7 });
    let hours = office_hours();
    let placed = instead("groupPlacementPolicy", json!({ "vmCount": 2 }));
    let work = instead("workloadPolicy", json!({ "type": "HIGH_THROUGHPUT" }));
    Plain {
        program: policy(),
        collection: "regions/us-central1/resourcePolicies",
        needs: json!([]),
        samples_need: json!([]),
        samples: json!({
            "snapshotSchedulePolicy.schedule.hourlySchedule.hoursInCycle": [hourly, 6],
            "snapshotSchedulePolicy.schedule.hourlySchedule.startTime": [hourly, "04:00"],
            "snapshotSchedulePolicy.schedule.dailySchedule.daysInCycle":
                [hourly, 1, cycle(json!({ "dailySchedule": { "startTime": "02:00" } }))],
            "snapshotSchedulePolicy.schedule.dailySchedule.startTime": [{}, "04:00"],
            "snapshotSchedulePolicy.schedule.weeklySchedule.dayOfWeeks[0].day": [weekly, "FRIDAY"],
            "snapshotSchedulePolicy.schedule.weeklySchedule.dayOfWeeks[0].startTime": [weekly, "04:00"],
            "snapshotSchedulePolicy.retentionPolicy.maxRetentionDays": [{}, 14],
            "snapshotSchedulePolicy.retentionPolicy.onSourceDiskDelete": [retained, "APPLY_RETENTION_POLICY"],
            "snapshotSchedulePolicy.snapshotProperties.labels": [{}, { "tier": "a" }],
            "snapshotSchedulePolicy.snapshotProperties.storageLocations": [{}, "eu"],
            "snapshotSchedulePolicy.snapshotProperties.chainName": [{}, "chain"],
            "instanceSchedulePolicy.timeZone": [hours, "Europe/Paris"],
            "instanceSchedulePolicy.vmStartSchedule.schedule": [hours, "*/30 9 * * 1-5"],
            "instanceSchedulePolicy.vmStopSchedule.schedule": [hours, "0 18 1,15 * *"],
            "instanceSchedulePolicy.startTime": [hours, "2040-01-01T00:00:00Z"],
            "instanceSchedulePolicy.expirationTime": [hours, "2041-01-01T00:00:00Z"],
            "groupPlacementPolicy.collocation": [placed, "COLLOCATED"],
            "groupPlacementPolicy.vmCount": [placed, 4],
            "groupPlacementPolicy.availabilityDomainCount": [placed, 2],
            "groupPlacementPolicy.maxDistance": [placed, 2],
            "groupPlacementPolicy.gpuTopology": [placed, "1x72"],
            "groupPlacementPolicy.tpuTopology": [placed, "4x4"],
            "workloadPolicy.type": [work, "HIGH_AVAILABILITY"],
            "workloadPolicy.maxTopologyDistance": [work, "BLOCK"],
            "workloadPolicy.acceleratorTopology": [work, "1x72"],
            "workloadPolicy.acceleratorTopologyMode": [work, "PROVISION_ONLY"],
            "diskConsistencyGroupPolicy.enabled": [{}, true, { "snapshotSchedulePolicy": null }],
        }),
        unemulated: &[],
        updates: json!([[{}, { "description": "new" }]]),
        user: None,
        replacement: office_hours(),
    }
}

#[test]
fn every_input_has_its_declared_effect() {
    assert_every_input(&subject());
}

#[tokio::test(start_paused = true)]
async fn a_schedule_in_use_is_edited_in_place() {
    const LABELS: &str = "snapshotSchedulePolicy.snapshotProperties.labels";
    let cloud = Cloud::start().await;
    let mut nightly = cloud
        .create(policy().with(LABELS, json!({ "tier": "a", "old": "x" })))
        .await;
    let data = cloud
        .create(disk().with("resourcePolicies", json!([nightly.id()])))
        .await;
    assert_eq!(
        nightly.change(LABELS, json!({ "tier": "b" })).await,
        ["resourcePolicies.patch"]
    );
    let actual = nightly.actual().await;
    assert_eq!(
        actual["snapshotSchedulePolicy"]["snapshotProperties"]["labels"],
        json!({ "tier": "b" })
    );
    assert_eq!(
        data.actual().await["resourcePolicies"],
        json!([actual["selfLink"]])
    );
}

#[tokio::test(start_paused = true)]
async fn bad_schedules_fail_the_preview_by_name() {
    let cases = json!([
        [{ "snapshotSchedulePolicy.schedule.dailySchedule.startTime": "02:30" }, "dailySchedule.startTime", "whole hour"],
        [{ "snapshotSchedulePolicy.schedule": {} }, "snapshotSchedulePolicy.schedule needs exactly one"],
        [{ "snapshotSchedulePolicy": null }, "must be filled in"],
        [{ "groupPlacementPolicy.vmCount": 2 }, "only one"],
    ]);
    assert_refused(policy(), cases).await;
    const START: &str = "instanceSchedulePolicy.vmStartSchedule.schedule";
    let cases = json!([
        [{ START: "0 8 * *" }, START, "five fields"],
        [{ START: "0 25 * * *" }, START, "hour is from 0 to 23"],
        [{ START: "0 8 * * weekdays" }, START, "day of the week"],
        [{ "instanceSchedulePolicy.vmStartSchedule": null }, "instanceSchedulePolicy needs"],
    ]);
    assert_refused(policy().with_all(&office_hours()), cases).await;
}
