//! Resource policies. They are checked and kept, and no schedule is ever run.

use serde_json::Value;

use super::resource;
use crate::call::{Call, Handler};
use crate::error::{Error, Result, ensure, valid};
use crate::json::{Fields, merge};
use crate::state::Cloud;

const KINDS: [&str; 5] = [
    "snapshotSchedulePolicy",
    "instanceSchedulePolicy",
    "groupPlacementPolicy",
    "diskConsistencyGroupPolicy",
    "workloadPolicy",
];
const CYCLES: [&str; 3] = ["hourlySchedule", "dailySchedule", "weeklySchedule"];

pub fn handler(action: &str) -> Option<Handler> {
    Some(match action {
        "insert" => Handler::Insert(Some("CREATING"), insert),
        "patch" => Handler::Edit(patch),
        "delete" => Handler::Delete(Some("DELETING"), resource::ensure_unused),
        _ => return None,
    })
}

fn insert(cloud: &mut Cloud, call: &Call) -> Result {
    let (at, mut policy) = resource::requested(cloud, call)?;
    policy["status"] = "READY".into();
    settle(&mut policy)?;
    cloud.store.put(&at, policy);
    Ok(())
}

/// With a mask, each named field is replaced. Without one, the request is a merge patch.
fn patch(_: &mut Cloud, call: &Call, policy: &mut Value) -> Result {
    let (before, changes) = (policy.clone(), call.writable());
    match call.parameter("updateMask") {
        "" => merge(policy, &changes),
        mask => mask
            .split(',')
            .try_for_each(|field| replace(policy, &changes, field))?,
    }
    settle(policy)?;
    resource::keep_fixed(
        &before,
        policy,
        &["name", "groupPlacementPolicy", "workloadPolicy"],
    )?;
    let same_kind = KINDS
        .iter()
        .all(|kind| before[kind].is_null() == policy[kind].is_null());
    ensure!(
        same_kind,
        Error::bad_request("The kind of a resource policy cannot be changed.")
    );
    Ok(())
}

fn replace(target: &mut Value, source: &Value, field: &str) -> Result {
    let (first, rest) = field.split_once('.').unwrap_or((field, ""));
    let mut words = first.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        name.extend(
            letters
                .next()
                .map(|it| it.to_ascii_uppercase())
                .into_iter()
                .chain(letters),
        );
    }
    let known = !target[&name].is_null() || !source[&name].is_null();
    let is_message = target.is_object() || target.is_null();
    valid!(
        is_message && (known || rest.is_empty()),
        "updateMask",
        field,
        "No such field."
    );
    if rest.is_empty() {
        target.copy(source, &[&name]);
        return Ok(());
    }
    replace(&mut target[&name], &source[&name], rest)
}

fn settle(policy: &mut Value) -> Result {
    let kinds = KINDS.iter().filter(|kind| !policy[kind].is_null()).count();
    ensure!(
        kinds == 1,
        Error::bad_request("A resource policy must be of exactly one kind.")
    );
    if let Some(snapshots) = policy.get_mut("snapshotSchedulePolicy") {
        settle_snapshots(snapshots)?;
    }
    if let Some(schedule) = policy.get("instanceSchedulePolicy") {
        ensure!(
            schedule.has("timeZone"),
            Error::required("resource.instanceSchedulePolicy.timeZone")
        );
        let crons = ["vmStartSchedule", "vmStopSchedule"].map(|it| schedule[it].text("schedule"));
        let well_formed = crons
            .iter()
            .all(|it| it.is_empty() || it.split_whitespace().count() == 5);
        valid!(
            well_formed && crons != ["", ""],
            "resource.instanceSchedulePolicy",
            crons.join(", "),
            "Needs a start or stop schedule in cron format."
        );
    }
    Ok(())
}

fn settle_snapshots(snapshots: &mut Value) -> Result {
    const FIELD: &str = "resource.snapshotSchedulePolicy.schedule";
    resource::check_labels(&snapshots["snapshotProperties"])?;
    if let Some(retention) = snapshots.get_mut("retentionPolicy") {
        retention.fill("onSourceDiskDelete", "KEEP_AUTO_SNAPSHOTS");
    }
    let schedule = &mut snapshots["schedule"];
    let given: Vec<_> = CYCLES
        .into_iter()
        .filter(|cycle| schedule.has(cycle))
        .collect();
    let [cycle] = given[..] else {
        return Err(Error::invalid(
            FIELD,
            schedule,
            "Needs exactly one kind of schedule.",
        ));
    };
    let windows = match cycle {
        "weeklySchedule" => schedule[cycle].list_mut("dayOfWeeks"),
        _ => std::slice::from_mut(&mut schedule[cycle]),
    };
    for window in windows {
        let start = window.text("startTime");
        let hour = start
            .strip_suffix(":00")
            .and_then(|hour| hour.parse::<u8>().ok());
        valid!(
            start.len() == 5 && hour.is_some_and(|hour| hour < 24),
            FIELD,
            start,
            "A start time must be a whole hour, as HH:00."
        );
        window["duration"] = "PT14400S".into();
    }
    Ok(())
}
