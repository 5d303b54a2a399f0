//! Contradictions among a ComputeVm's inputs.

use std::collections::BTreeSet;

use pulumi_provider::check::Failures;
use pulumi_provider::{Path, Value, engine};

use super::disks::{is_existing, options};
use crate::resources::compute::instance::MAX_ATTACHED_DISKS;

/// What `tf-vm-` leaves of an account id's 30 characters.
const LONGEST_ACCOUNT_NAME: usize = 24;
const ONLY_FOR_A_VM: [&str; 6] = [
    "group",
    "hostname",
    "iam",
    "tagBindings",
    "bootDisk.useIndependentDisk",
    "options.deletionProtection",
];

/// Also true for a value that is not known yet, as it will hardly turn out empty.
fn is_given(value: &Value) -> bool {
    !value.is_null()
}

pub fn check(inputs: &Value, failures: &mut Failures) {
    let encryption = &inputs["encryption"];
    if !encryption.is_unknown() {
        let keys = ["diskEncryptionKeyRaw", "kmsKeySelfLink"].map(|key| is_given(&encryption[key]));
        if keys == [true, true] {
            failures.add(
                "encryption",
                "has both diskEncryptionKeyRaw and kmsKeySelfLink: keep one",
            );
        } else if keys == [false, false] && encryption["encryptBoot"].is_true() {
            failures.add(
                "encryption.encryptBoot",
                "needs a key: add diskEncryptionKeyRaw or kmsKeySelfLink",
            );
        }
    }
    if inputs["serviceAccountCreate"].is_true() && inputs["name"].str().len() > LONGEST_ACCOUNT_NAME
    {
        let reason = format!(
            "is too long to name a service account after: use up to {LONGEST_ACCOUNT_NAME} characters, or pass serviceAccount"
        );
        failures.add("name", reason);
    }
    for (index, nic) in inputs["networkInterfaces"].items().iter().enumerate() {
        if nic["nat"].is_zero() && is_given(&nic["addresses"]["external"]) {
            engine::warn(format!(
                "networkInterfaces[{index}].addresses.external is not used until nat is true"
            ));
        }
    }
    check_schedules(inputs, failures);
    check_disks(inputs, failures);
    if inputs["createTemplate"].is_true() {
        check_template(inputs, failures);
    }
}

fn check_schedules(inputs: &Value, failures: &mut Failures) {
    let schedule = &inputs["instanceSchedule"];
    let config = &schedule["createConfig"];
    match (is_given(&schedule["resourcePolicyId"]), is_given(config)) {
        _ if !is_given(schedule) || schedule.is_unknown() => {}
        (true, true) => failures.add(
            "instanceSchedule",
            "has both resourcePolicyId and createConfig: keep one",
        ),
        (false, false) => {
            failures.add("instanceSchedule", "needs resourcePolicyId or createConfig")
        }
        (false, true) if !is_given(&config["vmStart"]) && !is_given(&config["vmStop"]) => {
            failures.add(
                "instanceSchedule.createConfig",
                "needs vmStart, vmStop or both",
            );
        }
        _ => {}
    }
    for (key, snapshots) in inputs["snapshotSchedules"].entries() {
        let path = Path::from("snapshotSchedules").key(key);
        if snapshots["schedule"].is_zero() {
            failures.add(
                path.key("schedule"),
                "needs one of daily, hourly and weekly",
            );
        }
        if snapshots
            .at("snapshotProperties.storageLocations")
            .items()
            .len()
            > 1
        {
            let path = path.key("snapshotProperties").key("storageLocations");
            failures.add(path, "has several entries, but Google takes one");
        }
    }
}

fn check_disks(inputs: &Value, failures: &mut Failures) {
    let count = inputs["attachedDisks"].items().len();
    if count > MAX_ATTACHED_DISKS {
        return failures.add(
            "attachedDisks",
            format!("has {count} disks; Google allows {MAX_ATTACHED_DISKS}"),
        );
    }
    let mut names = BTreeSet::from_iter(
        inputs
            .at("bootDisk.useIndependentDisk")
            .is_true()
            .then_some("boot"),
    );
    for (index, disk) in inputs["attachedDisks"]
        .items()
        .iter()
        .enumerate()
        .filter(|(_, disk)| !disk.is_unknown())
    {
        let path = Path::from("attachedDisks").index(index);
        if disk["name"].text().is_some_and(|name| !names.insert(name)) {
            failures.add(
                path.key("name"),
                "is the name of another disk too: choose a different one",
            );
        }
        match (is_given(&disk["sourceType"]), is_given(&disk["source"])) {
            (true, false) => failures.add(path.key("source"), "is required when sourceType is set"),
            (false, true) => failures.add(
                path.key("sourceType"),
                "is required with a source: image, snapshot or attach",
            ),
            (false, false) if !is_given(&disk["size"]) => {
                failures.add(path.key("size"), "is required for an empty disk")
            }
            _ => {}
        }
        if disk.at("options.autoDelete").is_true() && disk.at("options.mode").str() == "READ_ONLY" {
            failures.add(
                path.key("options").key("autoDelete"),
                "is only for a disk that the VM writes to: remove it",
            );
        }
    }
}

fn check_template(inputs: &Value, failures: &mut Failures) {
    for (index, disk) in inputs["attachedDisks"].items().iter().enumerate() {
        let path = Path::from("attachedDisks").index(index);
        if disk["sourceType"].str() == "snapshot" {
            failures.add(
                path.key("sourceType"),
                "is snapshot, which only a VM can use: use an image, or unset createTemplate",
            );
        }
        if !is_existing(disk) && options(inputs, disk)["replicaZone"].is_set() {
            let reason = "is a new regional disk, which a template cannot make: remove replicaZone, or attach an existing disk";
            failures.add(path, reason);
        }
    }
    if is_given(inputs.at("encryption.diskEncryptionKeyRaw")) && !inputs["encryption"].is_unknown()
    {
        failures.add(
            "encryption.diskEncryptionKeyRaw",
            "cannot be stored in a template: use kmsKeySelfLink",
        );
    }
    for path in ONLY_FOR_A_VM {
        if inputs.at(path).is_set() || (path == "group" && is_given(&inputs[path])) {
            engine::warn(format!(
                "{path} has no effect, because createTemplate is set"
            ));
        }
    }
}
