//! Plans. None of this calls Google.

use anyhow::Result;
use google_client::links;
use pulumi_provider::Value;
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::model::Effect;
use pulumi_provider::provider::Edit;
use pulumi_provider::unseen::{self, Sightings};
use pulumi_provider::value::NULL;

use super::kind::capacity_of;
use super::notes::Notes;
use super::{Handle, fallback, history, labels, peer_shapes, recreate, state, ties};

/// Sets the new inputs of `edit` against `state`: the recorded one, or a fresh one.
pub fn to_update(handle: &Handle, edit: &Edit, state: &Value) -> Properties {
    let mut props = Properties::new(
        handle.model(),
        &edit.old.inputs,
        &peer_shapes::revealed(state),
        &edit.inputs,
        &edit.ignored,
    );
    for path in Notes::unfinished(state).unwrap_or_default().outdated {
        props.old_inputs.set(path.as_str(), state.at(path.as_str()));
    }
    props.recorded = edit.old.state.clone();
    history::withdraw(handle, &mut props);
    normalize(handle, &mut props);
    peer_shapes::keep_v1_links(&mut props.desired, &props.state);
    props
}

/// For a state that is later than the one which the preview saw.
pub fn to_update_since_preview(
    handle: &Handle,
    edit: &Edit,
    state: &Value,
    is_resumed: bool,
) -> Properties {
    let mut props = to_update(handle, edit, state);
    if *state != edit.old.state {
        let sightings = Sightings {
            seen: &to_update(handle, edit, &edit.old.state).state,
            now: &props.state,
            is_by_others: !is_resumed,
        };
        unseen::keep(&handle.model().fields, &mut props.desired, sightings);
    }
    props
}

pub fn compare(handle: &Handle, edit: &Edit, state: &Value) -> (Properties, Plan) {
    let (props, mut plan) = with_plan(handle, to_update(handle, edit, state));
    ties::plan_verification(handle, &props, &mut plan);
    (props, plan)
}

pub fn with_plan(handle: &Handle, props: Properties) -> (Properties, Plan) {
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
    // pulumi-gcp leaves out of its state a place that came from the provider. The id has it.
    for (part, value) in handle.id.parts() {
        let is_place = ["project", "region", "zone"].contains(&part) && handle.model().has(part);
        if is_place && !props.is_create() && props.state[part].is_zero() {
            props.state.insert(part, value);
        }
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

/// Refuses a plan that must not be carried out.
pub fn validate(handle: &Handle, props: &Properties, plan: &Plan) -> Result<()> {
    if recreate::is_planned(plan) {
        recreate::ensure_allowed(handle, &props.desired)?;
    }
    handle.kind.validate_plan(handle, props, plan)
}
