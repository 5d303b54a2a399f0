//! Contradictions among a SlurmInstanceTemplate's inputs, and warnings about those that are overruled.

use google_client::links::last_segment;
use pulumi_provider::check::Failures;
use pulumi_provider::{Path, Value, engine};

use super::scheduling;
use crate::wire::text::is_numbered;

pub fn check(inputs: &Value, failures: &mut Failures) {
    for path in ["resourceManagerTags", "diskResourceManagerTags"] {
        check_tags(inputs, path.into(), failures);
    }
    for (index, disk) in inputs["additionalDisks"].items().iter().enumerate() {
        let path = Path::from("additionalDisks").index(index);
        check_tags(inputs, path.key("diskResourceManagerTags"), failures);
        if disk["boot"].is_true() {
            failures.add(
                path.key("boot"),
                "is true, but the boot disk comes from sourceImage and diskSizeGb: remove it",
            );
        }
    }
    if last_segment(inputs["diskType"].str()) == "local-ssd" {
        failures.add(
            "diskType",
            "is local-ssd, which no VM can boot from: list local SSDs in additionalDisks",
        );
    }
    if inputs["network"].is_null() && inputs["subnetwork"].is_null() {
        failures.add("network", "or subnetwork is required");
    }
    if let Some(model) = inputs["provisioningModel"]
        .text()
        .filter(|model| *model != "SPOT" && inputs["spot"].is_true())
    {
        failures.add(
            "provisioningModel",
            format!("is {model}, but spot is true: remove one of them"),
        );
    }
    if inputs["provisioningModel"].str() == "FLEX_START" && inputs["maxRunDuration"].is_null() {
        failures.add("maxRunDuration", "is required for FLEX_START");
    }
    let affinity = &inputs["reservationAffinity"];
    let is_named = !affinity["name"].is_null() || !affinity["specificReservation"].is_null();
    match affinity["type"].text() {
        Some(kind) if is_named && kind != "SPECIFIC_RESERVATION" => {
            failures.add(
                "reservationAffinity.type",
                format!("is {kind}, but a reservation is named: remove one of them"),
            );
        }
        Some("SPECIFIC_RESERVATION") if !is_named => failures.add(
            "reservationAffinity.name",
            "is required for SPECIFIC_RESERVATION",
        ),
        None if !is_named && !affinity.is_null() && affinity["type"].is_null() => {
            failures.add("reservationAffinity", "needs a type or a name");
        }
        _ => {}
    }
    warn(inputs);
}

fn check_tags(inputs: &Value, path: Path, failures: &mut Failures) {
    for (key, value) in inputs.at(&path).entries() {
        if !is_numbered(key, "tagKeys") {
            failures.add(
                &path,
                format!("has the key {key:?}, but a key must be tagKeys/NUMBER"),
            );
        }
        if !value.is_unknown() && !is_numbered(value.str(), "tagValues") {
            failures.add(
                path.key(key),
                format!("is {:?}, but must be tagValues/NUMBER", value.str()),
            );
        }
    }
}

fn warn(inputs: &Value) {
    let image = [&inputs["sourceImage"], &inputs["sourceImageFamily"]]
        .into_iter()
        .find(|image| !image.is_null());
    if image.is_none_or(|image| last_segment(image.str()).starts_with("centos-7")) {
        engine::warn(
            "the boot image is CentOS 7, which is past its end of life and gets no security fixes: set \
             sourceImageFamily and sourceImageProject",
        );
    }
    let overruled = [
        (
            inputs["onHostMaintenance"].str() == "MIGRATE"
                && scheduling::cannot_migrate(inputs).is_true(),
            "onHostMaintenance becomes TERMINATE, as Google cannot move these VMs",
        ),
        (
            inputs["automaticRestart"].is_true() && scheduling::is_preemptible(inputs).is_true(),
            "automaticRestart becomes false, as Google does not restart Spot or preemptible VMs",
        ),
        (
            inputs["nicType"].str() == "VIRTIO_NET"
                && inputs["totalEgressBandwidthTier"].str() == "TIER_1",
            "nicType becomes GVNIC, which TIER_1 needs",
        ),
        (
            inputs["instanceTerminationAction"].is_set()
                && scheduling::can_be_ended(inputs).is_false(),
            "instanceTerminationAction has no effect without spot or maxRunDuration",
        ),
    ];
    overruled
        .into_iter()
        .filter(|(holds, _)| *holds)
        .for_each(|(_, warning)| engine::warn(warning));
}
