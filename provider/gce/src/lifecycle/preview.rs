//! The outputs that a preview shows. None of this calls Google.

use anyhow::Result;
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::model::{Effect, Field, Shape, Source};
use pulumi_provider::provider::Edit;
use pulumi_provider::{Value, outputs};

use super::notes::{self, Notes, Unfinished};
use super::{Handle, planning, state};
use crate::wire;

pub fn create(handle: &Handle, inputs: &Value) -> Value {
    predict(
        handle,
        &planning::to_create(handle, inputs),
        &Plan::default(),
    )
}

pub fn update(handle: &Handle, edit: &Edit, unfinished: Option<&Unfinished>) -> Result<Value> {
    let mut state = edit.old.state.clone();
    outputs::arrange(&handle.model().fields, &mut state, &edit.inputs);
    let (props, plan) = planning::compare(handle, edit, &state);
    planning::validate(handle, &props, &plan)?;
    let predicted = predict(handle, &props, &plan);
    let Some(unfinished) = unfinished else {
        return Ok(predicted);
    };
    // An interrupted run may have changed more than the recorded state shows. So only what the program says is
    // known, and what no update can change.
    let may_be_new = unfinished.create || unfinished.delete_request_id.is_some();
    let mut outputs = match unfinished.recreate {
        true => predict(
            handle,
            &planning::to_recreate(handle, edit),
            &Plan::default(),
        ),
        false => create(handle, &edit.inputs),
    };
    for field in &handle.model().fields {
        let name = field.name.as_str();
        let is_stable = follows_from_id(field) || (!may_be_new && is_fixed_for_life(field));
        if ["effectiveLabels", "pulumiLabels"].contains(&name) {
            outputs.insert(name, Value::unknown());
        } else if is_stable && outputs[name].is_unknown() && predicted[name].is_set() {
            outputs.insert(name, &predicted[name]);
        }
    }
    Ok(outputs)
}

fn follows_from_id(field: &Field) -> bool {
    ["name", "selfLink"].contains(&field.name.as_str())
}

fn is_fixed_for_life(field: &Field) -> bool {
    let identities = ["id", "uniqueId", "creationTimestamp"];
    match field.source {
        Source::Output => {
            wire::location(field).is_some_and(|path| identities.iter().any(|name| path.is(name)))
        }
        _ => field.effect == Effect::Replace && field.shape.fields().is_empty(),
    }
}

/// The outputs once `plan` has been carried out.
fn predict(handle: &Handle, props: &Properties, plan: &Plan) -> Value {
    let mut outputs = outputs::predict(&handle.model().fields, &props.desired, &props.state);
    outputs.insert(notes::KEY, &props.state[notes::KEY]);
    let is_outdated = plan.touches("labels")
        || plan.touches("pulumiLabels")
        || Notes::of(&props.state).stale_fingerprint;
    if handle.model().has(state::FINGERPRINT) && is_outdated {
        outputs.insert(state::FINGERPRINT, Value::unknown());
    }
    // Google may leave out a block that the program has withdrawn.
    for field in handle
        .model()
        .fields
        .iter()
        .filter(|it| matches!(it.shape, Shape::Object(_)))
    {
        let name = field.name.as_str();
        if field.source == Source::Computed && props.inputs[name].is_null() && plan.touches(name) {
            outputs.insert(name, Value::unknown());
        }
    }
    handle.kind.predict(props, plan, &mut outputs);
    outputs::restore_blocks(&handle.model().fields, &mut outputs, &props.inputs);
    let applied = state::as_applied(handle, &props.desired, &props.state);
    state::shape_outputs(handle, &mut outputs, &props.inputs, &applied);
    outputs
}
