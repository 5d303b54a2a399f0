//! What holds for every write: it is built from the latest read, and a change of several is undone if it fails.

mod fresh_reads;
mod power;
mod undo;

use std::time::Duration;

use gce_tests::*;

use crate::instance::add_snapshot_schedule;

const BOOT_POLICY: &str = "bootDisk.initializeParams.resourcePolicies";

fn disk() -> Program {
    example("compute/disk:Disk").with("name", "data")
}

async fn refuse(cloud: &Cloud, method: &str, message: &str) {
    let method = format!("compute.{method}");
    cloud
        .fault(json!({ "method": method, "kind": "error", "status": 400, "message": message }))
        .await;
}

async fn add_opening_hours(cloud: &Cloud, name: &str) {
    let hours = json!({ "vmStartSchedule": { "schedule": "0 8 * * *" }, "timeZone": "UTC" });
    let body = json!({ "name": name, "instanceSchedulePolicy": hours });
    cloud
        .add(&format!("regions/{REGION}/resourcePolicies"), body)
        .await;
}

fn policy_names(holder: &Json) -> Vec<&str> {
    let links = holder["resourcePolicies"].as_array().into_iter().flatten();
    links
        .map(|link| link.as_str().unwrap().rsplit('/').next().unwrap())
        .collect()
}

/// Runs `up`. As soon as the last fault rule has fired, another tool does `meanwhile`.
async fn up_with_other_writer(
    resource: &mut Resource,
    meanwhile: impl Future<Output = ()>,
) -> Result<(), Refusal> {
    let cloud = resource.cloud.clone();
    let other_tool = async {
        while !cloud.has_fault_fired().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        meanwhile.await;
    };
    tokio::join!(resource.up_without_preview(), other_tool).0
}
