//! Plans. None of this calls Google.

use anyhow::Result;
use google_client::links;
use pulumi_provider::diff::{Action, Change, Plan, Properties};
use pulumi_provider::model::Effect;
use pulumi_provider::path::Segment;
use pulumi_provider::provider::Edit;
use pulumi_provider::value::NULL;
use pulumi_provider::{Value, engine};

use super::kind::capacity_of;
use super::notes::{self, Notes, Unfinished};
use super::{Handle, fallback, labels, recreate, replacement, state};

/// Sets the new inputs of `edit` against `state`: the recorded one, or a fresh one.
pub fn to_update(handle: &Handle, edit: &Edit, state: &Value) -> Properties {
    let mut props = Properties::new(
        handle.model(),
        &edit.old.inputs,
        state,
        &edit.inputs,
        &edit.ignored,
    );
    for path in Notes::of(state).unfinished.unwrap_or_default().outdated {
        props.old_inputs.set(path.as_str(), state.at(path.as_str()));
    }
    normalize(handle, &mut props);
    props
}

pub fn compare(handle: &Handle, edit: &Edit, state: &Value) -> (Properties, Plan) {
    let props = to_update(handle, edit, state);
    let mut plan = Plan::new(handle.model(), &props);
    if handle.model().has("effectiveLabels") {
        labels::modify_plan(&props, &mut plan);
    }
    // Update makes sure that a number and an id are the same project.
    if may_be_respelled_project(&props) {
        plan.set_effect("project", Effect::Local);
    }
    handle.kind.modify_plan(handle, &props, &mut plan);
    plan.never_replace_for_drift();
    (props, plan)
}

pub fn to_create(handle: &Handle, inputs: &Value) -> Properties {
    let mut props = Properties::new(handle.model(), &NULL, &NULL, inputs, &[]);
    normalize(handle, &mut props);
    props
}

/// For making a resource again under the id that `edit` records.
pub fn to_recreate(handle: &Handle, edit: &Edit) -> Properties {
    let mut props = to_create(handle, &edit.inputs);
    let old = to_update(handle, edit, &edit.old.state);
    capacity_of(handle.kind).carry_over(&old, &mut props.desired);
    props
}

fn normalize(handle: &Handle, props: &mut Properties) {
    fallback::normalize(handle, props);
    if handle.model().has("deletionPolicy") {
        if props.desired["deletionPolicy"].is_null() {
            props
                .desired
                .insert("deletionPolicy", state::default_deletion_policy(handle));
        }
        if !props.is_create() && props.state["deletionPolicy"].is_zero() {
            props.state.insert("deletionPolicy", "DELETE");
        }
    }
    if handle.model().has("effectiveLabels") {
        labels::normalize(&handle.cloud.config, props);
    }
    if linked_project(&props.state).is_some_and(|project| project == props.desired["project"].str())
    {
        props.keep("project");
    }
    // A generated name is no wish of the program's. After a kill in a delete-first replacement,
    // Check offers the deleted resource's name for the one that is taken over.
    if let Some(rule) = handle.spec().naming
        && rule.is_generated(&props.inputs)
        && !props.is_create()
    {
        props.keep(rule.property);
    }
    handle.kind.normalize(handle, props);
}

fn linked_project(state: &Value) -> Option<&str> {
    links::segment_after(state["selfLink"].str(), "projects")
}

fn may_be_respelled_project(props: &Properties) -> bool {
    let known_as = linked_project(&props.state).unwrap_or(props.state["project"].str());
    (props.desired["project"].text()).is_some_and(|project| {
        links::may_be_same_project(project, known_as)
            && links::may_be_same_project(project, props.state["project"].str())
    })
}

/// The plan that Diff reports.
pub fn for_engine(handle: &Handle, edit: &Edit, unfinished: Option<&Unfinished>) -> Plan {
    let (props, mut plan) = compare(handle, edit, &edit.old.state);
    spell_out_implied(&props, &mut plan);
    if plan.replaces() {
        replacement::arrange(handle, &props, &mut plan);
    } else if let Some(unfinished) = unfinished {
        let output = if unfinished.power_state.is_some() {
            "currentStatus"
        } else {
            notes::KEY
        };
        plan.changes.push(Change::at(output, Effect::Local));
        plan.warnings.push(match unfinished.is_disturbed {
            true => format!("a disk or an address was taken from {handle}; an update gives it what the program declares"),
            false => format!("an earlier run did not finish its work on {handle}; the next update will"),
        });
    }
    plan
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

/// Refuses a plan that must not be carried out.
pub fn validate(handle: &Handle, props: &Properties, plan: &Plan) -> Result<()> {
    if recreate::is_planned(plan) {
        recreate::ensure_allowed(handle, &props.desired)?;
    }
    handle.kind.validate_plan(handle, props, plan)
}
