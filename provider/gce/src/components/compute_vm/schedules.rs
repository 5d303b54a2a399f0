//! A ComputeVm's resource policies.

use std::collections::BTreeMap;

use pulumi_provider::component::{Child, Children, derive, either, join, or, when};
use pulumi_provider::{Value, object};

use super::{named, region};

const POLICY: &str = "compute/resourcePolicy:ResourcePolicy";

/// The policy that starts and stops the VM, if it follows one.
pub fn opening_hours(vm: &Value, children: &mut Children) -> Value {
    let config = vm.at("instanceSchedule.createConfig");
    if config.is_null() {
        return vm.at("instanceSchedule.resourcePolicyId").clone();
    }
    let cron = |line: &Value| when(line, object! { "schedule": line });
    let inputs = object! {
        "project": &vm["projectId"],
        "region": region(vm),
        "name": &vm["name"],
        "description": or(&config["description"], join("Schedule policy for ", &vm["name"], ".")),
        "instanceSchedulePolicy": object! {
            "timeZone": &config["timezone"],
            "startTime": &config["startTime"],
            "expirationTime": &config["expirationTime"],
            "vmStartSchedule": cron(&config["vmStart"]),
            "vmStopSchedule": cron(&config["vmStop"]),
        },
    };
    when(
        &config["active"],
        children.add("schedule", POLICY, inputs).output("selfLink"),
    )
}

pub struct SnapshotPolicies<'a>(BTreeMap<&'a str, Child>);

impl<'a> SnapshotPolicies<'a> {
    pub fn add(vm: &'a Value, children: &mut Children) -> SnapshotPolicies<'a> {
        let policies = vm["snapshotSchedules"].entries().map(|(key, snapshots)| {
            (
                key,
                children.add(
                    format!("snapshots-{key}"),
                    POLICY,
                    snapshot_policy(vm, key, snapshots),
                ),
            )
        });
        SnapshotPolicies(policies.collect())
    }

    /// The name of the policy that a disk asks for: one of ours, or else an existing one.
    pub fn of(&self, disk: &Value) -> Value {
        let asked = &disk["snapshotSchedule"];
        self.0
            .get(asked.str())
            .map_or(asked.clone(), |policy| policy.output("name"))
    }
}

fn snapshot_policy(vm: &Value, key: &str, snapshots: &Value) -> Value {
    let (cycle, retention, properties) = (
        &snapshots["schedule"],
        &snapshots["retentionPolicy"],
        &snapshots["snapshotProperties"],
    );
    let usual_description = join(&format!("Schedule policy {key} for "), &vm["name"], ".");
    object! {
        "project": &vm["projectId"],
        "region": region(vm),
        "name": named(vm, key),
        "description": or(&snapshots["description"], usual_description),
        "snapshotSchedulePolicy": object! {
            "schedule": object! {
                "dailySchedule": known_block(&cycle["daily"]),
                "hourlySchedule": known_block(&cycle["hourly"]),
                "weeklySchedule": when(&cycle["weekly"], object! { "dayOfWeeks": &cycle["weekly"] }),
            },
            "retentionPolicy": when(retention, object! {
                "maxRetentionDays": &retention["maxRetentionDays"],
                "onSourceDiskDelete": either(&retention["onSourceDiskDeleteKeep"], "KEEP_AUTO_SNAPSHOTS", "APPLY_RETENTION_POLICY"),
            }),
            "snapshotProperties": when(properties, object! {
                "chainName": &properties["chainName"],
                "guestFlush": &properties["guestFlush"],
                "labels": &properties["labels"],
                "storageLocations": derive([&properties["storageLocations"]], |[locations]| &locations[0]),
            }),
        },
    }
}

/// A block of nothing but unknowns may turn out to be absent, and so must not count as one of the choices.
fn known_block(block: &Value) -> Value {
    match block
        .entries()
        .map(|(_, field)| field)
        .find(|field| !field.is_unknown())
    {
        Some(_) => block.clone(),
        None => when(&block["startTime"], block),
    }
}
