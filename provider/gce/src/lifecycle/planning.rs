//! Plans and previews. None of this calls Google.

use anyhow::Result;
use google_client::links;
use pulumi_provider::diff::{Action, Change, Plan, Sides};
use pulumi_provider::model::Effect;
use pulumi_provider::path::Segment;
use pulumi_provider::provider::Edit;
use pulumi_provider::value::NULL;
use pulumi_provider::{Value, engine, outputs};

use super::notes::{self, Notes, Unfinished};
use super::{fallback, replacement, state};
use crate::kind::Site;
use crate::labels;

/// Sets the new inputs of `edit` against `state`: the recorded one, or a fresh one.
pub fn to_update(site: &Site, edit: &Edit, state: &Value) -> Sides {
    let mut sides = Sides::new(
        site.model(),
        &edit.old.inputs,
        state,
        &edit.inputs,
        &edit.ignored,
    );
    for path in Notes::of(state).unfinished.unwrap_or_default().outdated {
        sides.old_inputs.set(path.as_str(), state.at(path.as_str()));
    }
    align(site, &mut sides);
    sides
}

pub fn compare(site: &Site, edit: &Edit, state: &Value) -> (Sides, Plan) {
    let sides = to_update(site, edit, state);
    let mut plan = Plan::new(site.model(), &sides);
    if site.model().has("effectiveLabels") {
        labels::refine(&sides, &mut plan);
    }
    // Update makes sure that a number and an id are the same project.
    if may_be_respelled_project(&sides) {
        plan.within("project")
            .for_each(|change| change.effect = Effect::Local);
    }
    site.kind.refine(site, &sides, &mut plan);
    plan.never_replace_for_drift();
    (sides, plan)
}

pub fn to_create(site: &Site, inputs: &Value) -> Sides {
    let mut sides = Sides::new(site.model(), &NULL, &NULL, inputs, &[]);
    align(site, &mut sides);
    sides
}

/// For making a resource again under the id that `edit` records.
pub fn to_remake(site: &Site, edit: &Edit) -> Sides {
    let mut sides = to_create(site, &edit.inputs);
    let old = to_update(site, edit, &edit.old.state);
    site.kind.inherit(&old, &mut sides.desired);
    sides
}

fn align(site: &Site, sides: &mut Sides) {
    fallback::align(site, sides);
    if site.model().has("deletionPolicy") {
        if sides.desired["deletionPolicy"].is_null() {
            sides
                .desired
                .insert("deletionPolicy", state::default_deletion_policy(site));
        }
        if !sides.is_create() && sides.state["deletionPolicy"].is_zero() {
            sides.state.insert("deletionPolicy", "DELETE");
        }
    }
    if site.model().has("effectiveLabels") {
        labels::align(&site.cloud.config, sides);
    }
    if linked_project(&sides.state).is_some_and(|project| project == sides.desired["project"].str())
    {
        sides.keep("project");
    }
    // A generated name is no wish of the program's. After a kill in a delete-first replacement,
    // Check offers the deleted resource's name for the one that is taken over.
    if let Some(rule) = site.spec().naming
        && rule.is_generated(&sides.inputs)
        && !sides.is_create()
    {
        sides.keep(rule.property);
    }
    site.kind.align(site, sides);
}

fn linked_project(state: &Value) -> Option<&str> {
    links::segment_after(state["selfLink"].str(), "projects")
}

fn may_be_respelled_project(sides: &Sides) -> bool {
    let known_as = linked_project(&sides.state).unwrap_or(sides.state["project"].str());
    (sides.desired["project"].text()).is_some_and(|project| {
        links::may_be_same_project(project, known_as)
            && links::may_be_same_project(project, sides.state["project"].str())
    })
}

/// The plan that Diff reports.
pub fn for_engine(site: &Site, edit: &Edit, unfinished: Option<&Unfinished>) -> Plan {
    let (sides, mut plan) = compare(site, edit, &edit.old.state);
    spell_out_implied(&sides, &mut plan);
    if plan.replaces() {
        replacement::arrange(site, &sides, &mut plan);
    } else if let Some(unfinished) = unfinished {
        let output = if unfinished.power_state.is_some() {
            "currentStatus"
        } else {
            notes::KEY
        };
        plan.changes.push(Change::at(output, Effect::Local));
        plan.warnings.push(match unfinished.is_disturbed {
            true => format!("a disk or an address was taken from {site}; an update gives it what the program declares"),
            false => format!("an earlier run did not finish its work on {site}; the next update will"),
        });
    }
    plan
}

/// The engine can show only values that are in the inputs, so the others are said in words.
fn spell_out_implied(sides: &Sides, plan: &mut Plan) {
    for change in &mut plan.changes {
        change.implied |=
            change.action != Action::Remove && sides.inputs.at(&change.path).is_null();
        let mut place = change.path.clone();
        if place.is_within("pulumiLabels") {
            place.0[0] = Segment::Key("labels".into());
        }
        match sides.desired.at(&place) {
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

pub fn preview_create(site: &Site, inputs: &Value) -> Value {
    foresee(site, &to_create(site, inputs), &Plan::default())
}

pub fn preview_update(site: &Site, edit: &Edit, unfinished: Option<&Unfinished>) -> Result<Value> {
    let mut state = edit.old.state.clone();
    outputs::arrange(&site.model().fields, &mut state, &edit.inputs);
    let (sides, plan) = compare(site, edit, &state);
    site.kind.review(site, &sides, &plan)?;
    Ok(match unfinished {
        // The recorded state is not to be trusted, so as little is known as for a new resource.
        Some(unfinished) => {
            let mut outputs = match unfinished.remake {
                true => foresee(site, &to_remake(site, edit), &Plan::default()),
                false => preview_create(site, &edit.inputs),
            };
            for shared in ["effectiveLabels", "pulumiLabels"]
                .into_iter()
                .filter(|name| site.model().has(name))
            {
                outputs.insert(shared, Value::unknown());
            }
            outputs
        }
        None => foresee(site, &sides, &plan),
    })
}

/// The outputs once `plan` has been carried out.
fn foresee(site: &Site, sides: &Sides, plan: &Plan) -> Value {
    let mut outputs = outputs::foresee(&site.model().fields, &sides.desired, &sides.state);
    outputs.insert(notes::KEY, &sides.state[notes::KEY]);
    if site.model().has("labelFingerprint")
        && (plan.touches("labels") || plan.touches("pulumiLabels"))
    {
        outputs.insert("labelFingerprint", Value::unknown());
    }
    site.kind.foresee(sides, plan, &mut outputs);
    let applied = state::as_applied(site, &sides.desired, &sides.state);
    state::present(site, &mut outputs, &sides.inputs, &applied);
    outputs
}
