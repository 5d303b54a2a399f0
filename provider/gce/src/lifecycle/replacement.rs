//! The order of a replacement. The old resource goes first when it holds something that the new one needs.

use google_client::links;
use pulumi_provider::Value;
use pulumi_provider::diff::{Plan, Sides};
use pulumi_provider::model::Effect;

use super::fallback;
use crate::id::given_part;
use crate::kind::Site;

/// Settles the order of a plan that replaces, and says what the replacement costs.
pub(super) fn arrange(site: &Site, sides: &Sides, plan: &mut Plan) {
    let causes = plan.paths(|change| change.effect == Effect::Replace);
    if let Some(losses) = site.kind.losses(&sides.state) {
        plan.warnings.push(format!(
            "changing {causes} replaces {site}, which destroys {losses}"
        ));
    }
    plan.delete_first = keeps_name(site, sides);
    let (config, contested) = (&site.cloud.config, site.kind.contested(sides));
    if let Some(held) = contested
        .as_ref()
        .filter(|_| !plan.delete_first && !config.releases_held_resources())
    {
        plan.warnings.push(format!(
            "{site} holds {held}, so making its replacement first will fail: set the deleteBeforeReplace option, or {}",
            config.how_to_release()
        ));
    } else if let Some(held) = contested {
        plan.delete_first = true;
        let risk = if site.kind.holds_capacity() {
            ". Its capacity may not come back"
        } else {
            ""
        };
        plan.warnings.push(format!(
            "{site} holds {held}, so it is deleted before its replacement is made{risk}"
        ));
    }
    if let Some(reason) = deletion_obstacle(&sides.state) {
        plan.warnings
            .push(format!("replacing {site} will fail while {reason}"));
    }
}

/// Whether the replacement may want the id that the old resource holds.
pub fn keeps_name(site: &Site, sides: &Sides) -> bool {
    let config = &site.cloud.config;
    let is_generated = site
        .spec()
        .naming
        .is_some_and(|rule| rule.is_generated(&sides.inputs));
    !is_generated
        && site.kind.keeps_tail(sides)
        && site.id.parts().all(|(part, old)| {
            let new = given_part(site.spec(), &sides.inputs, part).or(config.default_for(part));
            // A part that is unknown, or that no input gives, may well stay the same.
            new.is_none_or(|new| match part {
                _ if new.is_empty() => true,
                "project" => links::may_be_same_project(new, old),
                "zone" if fallback::may_land_in(&sides.inputs, old) => true,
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
pub fn contested_disk(needed: &[Value], held: &[Value], key: &str) -> Option<String> {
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
