//! The order of a replacement. The old resource goes first when it holds something that the new one needs.

use google_client::links;
use pulumi_provider::Value;
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::model::Effect;

use super::ids::given_part;
use super::{Handle, fallback};

/// Settles the order that a replacement would have, and returns warnings of what it would cost.
pub(super) fn arrange(handle: &Handle, props: &Properties, plan: &mut Plan) -> Vec<String> {
    let mut costs = Vec::new();
    let causes = plan.paths(|change| change.effect == Effect::Replace || !plan.replaces());
    if let Some(losses) = handle.kind.losses(props) {
        costs.push(format!(
            "changing {causes} replaces {handle}, which destroys {losses}"
        ));
    }
    plan.delete_first = keeps_name(handle, props);
    let config = &handle.cloud.config;
    match handle.kind.conflict(props) {
        Some(held) if !plan.delete_first && !config.releases_held_resources() => costs.push(format!(
            "{handle} holds {held}, so making its replacement first will fail: set the deleteBeforeReplace option, or {}",
            config.how_to_release()
        )),
        Some(held) => {
            plan.delete_first = true;
            let risk = handle.kind.capacity().map_or("", |_| ". Its capacity may not come back");
            costs.push(format!("{handle} holds {held}, so it is deleted before its replacement is made{risk}"));
        }
        None => {}
    }
    if let Some(reason) = deletion_obstacle(&props.state) {
        costs.push(format!("replacing {handle} will fail while {reason}"));
    }
    costs
}

/// Whether the replacement may want the id that the old resource holds.
pub fn keeps_name(handle: &Handle, props: &Properties) -> bool {
    let config = &handle.cloud.config;
    let is_generated = handle
        .spec()
        .naming
        .is_some_and(|rule| rule.is_generated(&props.inputs));
    !is_generated
        && handle.kind.keeps_id_suffix(props)
        && handle.id.parts().all(|(part, old)| {
            let new = given_part(handle.spec(), &props.inputs, part).or(config.default_for(part));
            // A part that is unknown, or that no input gives, may well stay the same.
            new.is_none_or(|new| match part {
                _ if new.is_empty() => true,
                "project" => links::may_be_same_project(new, old),
                "zone" if fallback::may_land_in(&props.inputs, old) => true,
                _ => links::last_segment(new) == old,
            })
        })
}

/// Completes "cannot be deleted while".
pub(super) fn deletion_obstacle(state: &Value) -> Option<&'static str> {
    match state["deletionPolicy"].str() {
        "PREVENT" => Some("deletionPolicy is PREVENT: first set it to DELETE and run `pulumi up`"),
        "ABANDON" => None,
        _ => (state["deletionProtection"].is_true())
            .then_some("deletionProtection is on: first set it to false and run `pulumi up`"),
    }
}

/// A disk that is in both lists, unless both only read it. `key` is where an item names its disk.
pub fn conflicting_disk(needed: &[Value], held: &[Value], key: &str) -> Option<String> {
    let is_shared = |new: &Value, old: &Value| {
        let is_read_only = [new, old]
            .iter()
            .all(|disk| disk["mode"].str() == "READ_ONLY");
        !is_read_only
            && new[key]
                .text()
                .is_some_and(|link| links::same(link, old[key].str()))
    };
    let disk = needed
        .iter()
        .find(|new| held.iter().any(|old| is_shared(new, old)))?;
    Some(format!("the disk {}", links::last_segment(disk[key].str())))
}
