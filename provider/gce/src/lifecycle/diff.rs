//! The plan that Diff reports. The engine asks in three cases, which only the run's ledger can tell apart.

use pulumi_provider::diff::{Action, Change, Plan, Properties};
use pulumi_provider::engine;
use pulumi_provider::model::Effect;
use pulumi_provider::path::Segment;
use pulumi_provider::provider::{Call, Edit};

use super::notes::{self, Unfinished};
use super::{Handle, claims, fallback, planning, replacement, ties};
use crate::cloud::ledger::Verb;

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    /// The program declares the resource with these inputs.
    Declaration,
    /// Something that the resource depends on is about to be deleted, and each input that comes from there is
    /// unknown. "Replace" would delete this resource too, with no second question.
    Probe,
    Refresh,
}

pub fn plan(handle: &Handle, call: &Call, edit: &Edit) -> Plan {
    // Diff never refuses, so it plans the update that will.
    if notes::ensure_readable(handle, &edit.old.state).is_err() {
        let changes = vec![Change::at(notes::KEY, Effect::Local)];
        return Plan {
            changes,
            ..Plan::default()
        };
    }
    claims::note(handle, call, Verb::Held);
    notes::tidy_journal(handle, call, &edit.old.state);
    let occasion = match handle.cloud.ledger.says(Verb::Declared, &call.urn) {
        true => Occasion::Declaration,
        false if edit.inputs.has_unknown() => Occasion::Probe,
        false => Occasion::Refresh,
    };
    let mut unfinished = notes::unfinished(handle, call, &edit.old.state);
    let (props, mut plan) = planning::compare(handle, edit, &edit.old.state);
    if occasion == Occasion::Probe {
        claims::note_of_urn(handle, call, Verb::Probed, "");
        if handle.kind.losses(&props).is_some() || handle.kind.capacity().is_some() {
            plan.changes
                .retain(|change| !(change.effect == Effect::Replace && change.uncertain));
        }
    }
    if occasion != Occasion::Refresh
        && ties::review(handle, call, &props, occasion == Occasion::Probe, &mut plan)
    {
        unfinished.get_or_insert_default().is_disturbed = true;
    }
    spell_out_implied(&props, &mut plan);
    if let Some(unfinished) = unfinished.filter(|_| !plan.replaces()) {
        plan_rest(handle, &props, &unfinished, &mut plan);
    }
    // `replaceOnChanges` can make a replacement of any change, and keeps the order that is given here.
    let costs = match plan.changes.is_empty() {
        true => Vec::new(),
        false => replacement::arrange(handle, &props, &mut plan),
    };
    if occasion == Occasion::Declaration {
        claims::note_cloud(handle, call, &edit.old.state);
        fallback::note_landing(handle, call, &props, &plan);
    }
    if plan.replaces() {
        plan.warnings.extend(costs);
        if occasion == Occasion::Declaration && plan.delete_first {
            claims::note(handle, call, Verb::Leaving);
        }
    } else if occasion == Occasion::Declaration {
        claims::note(handle, call, Verb::Kept);
        ties::note_wanted(handle, call, &props.inputs);
        costs.iter().for_each(|cost| {
            claims::note_of_urn(handle, call, Verb::Costs, &engine::scrubbed(cost))
        });
    }
    plan
}

fn plan_rest(handle: &Handle, props: &Properties, unfinished: &Unfinished, plan: &mut Plan) {
    if unfinished.is_disturbed {
        ties::plan_repair(handle, props, plan);
    }
    if !plan.replaces() {
        let output = if unfinished.power_state.is_some() {
            "currentStatus"
        } else {
            notes::KEY
        };
        plan.changes.push(Change::at(output, Effect::Local));
    }
    plan.warnings.push(if unfinished.delete_request_id.is_some() {
        format!("an earlier run began to delete {handle}; if it is gone, the next update makes it anew")
    } else if unfinished.has_stray {
        format!("an earlier run began to replace {handle}; the next update deletes the replacement that it made, if any")
    } else if unfinished.is_disturbed {
        format!("something was taken from {handle} by another resource's replacement; it gets back what the program declares")
    } else {
        format!("an earlier run did not finish its work on {handle}; the next update will")
    });
}

/// The engine can show only values that are in the inputs, so the others are said in words.
fn spell_out_implied(props: &Properties, plan: &mut Plan) {
    for change in &mut plan.changes {
        change.implied |=
            change.action != Action::Remove && props.inputs.at(&change.path).is_null();
        let mut place = change.path.clone();
        if place.is_within("pulumiLabels") {
            place.0[0] = Segment::Key("labels".into());
        }
        match props.desired.at(&place) {
            _ if !change.implied || change.uncertain => {}
            _ if change.action == Action::Remove => {
                engine::info(format!("{} is removed", change.path))
            }
            value if value.is_set() => {
                engine::info(format!("{} becomes {}", change.path, value.to_json()))
            }
            _ => {}
        }
    }
}
