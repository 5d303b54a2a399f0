//! What `discover` tells a person.

use std::collections::BTreeMap;

use crate::discovery::{Found, Gap, Inventory, Outcome, short_name};

/// `2 compute:Disk, 1 compute:Instance`
fn tally(names: impl Iterator<Item = String>) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    let counted: Vec<String> = counts
        .iter()
        .map(|(name, count)| format!("{count} {name}"))
        .collect();
    counted.join(", ")
}

fn by_kind(resources: &[&Found]) -> String {
    tally(resources.iter().map(|it| short_name(it.kind)))
}

pub fn of(outcome: &Outcome, inventory: &Inventory) -> String {
    let mut lines = vec![match outcome.chosen.len() {
        0 => "There is nothing to import.".into(),
        count => format!("{count} to import: {}.", by_kind(&outcome.chosen)),
    }];
    if outcome.brought > 0 {
        lines.push(format!(
            "{} of them came along, because a chosen resource stands on them.",
            outcome.brought
        ));
    }
    for (owner, resources) in &outcome.owned {
        lines.push(format!("Left out because {owner}: {}.", by_kind(resources)));
    }
    if !outcome.held.is_empty() {
        lines.push(format!(
            "Left out because the stack holds them: {}.",
            by_kind(&outcome.held)
        ));
    }
    if !inventory.not_served.is_empty() {
        lines.push(format!(
            "Not served by this provider: {}.",
            tally(inventory.not_served.iter().cloned())
        ));
    }
    lines.extend(inventory.notes.iter().cloned());
    lines.extend(gaps(&outcome.gaps));
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// One line for each list that failed, and one for each reason that several share, such as a zone that is down.
fn gaps(gaps: &[&Gap]) -> Vec<String> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut is_named = std::collections::HashSet::new();
    for gap in gaps
        .iter()
        .filter(|gap| is_named.insert((&gap.what, &gap.place)))
    {
        by_reason.entry(&gap.reason).or_default().push(&gap.what);
    }
    let line = |(reason, what): (&str, Vec<&str>)| {
        format!("INCOMPLETE: could not read {}: {reason}.", what.join(", "))
    };
    by_reason.into_iter().map(line).collect()
}
