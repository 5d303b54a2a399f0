//! Labels are shared with other writers: we add and remove only the keys that are ours.

use pulumi_provider::Value;
use pulumi_provider::check::Failures;
use pulumi_provider::diff::{IMPORTED, Plan, Properties};
use pulumi_provider::path::{Path, Segment};
use pulumi_provider::rules::*;
use pulumi_provider::value::NULL;
use schemars::JsonSchema;

use super::marks;
use super::notes::Notes;
use crate::cloud::config::{AttributionStrategy, Config};

pub const ATTRIBUTION: &str = "goog-pulumi-provisioned";
pub(super) const MAX_LABELS: usize = 64;

pub type TextMap = std::collections::BTreeMap<String, String>;

/// The outputs of every resource that takes `labels`.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct LabelOutputs {
    /// The labels that Pulumi manages: the provider's defaults, the attribution label and `labels`.
    #[schemars(transform = Output, transform = Mapped("labels"))]
    pub pulumi_labels: TextMap,
    /// Every label on the resource, whoever set it.
    #[schemars(transform = Output, transform = Mapped("labels"))]
    pub effective_labels: TextMap,
}

pub fn check(inputs: &Value, path: &str, failures: &mut Failures) {
    let labels = inputs.at(path);
    let count = labels.entries().count();
    if count > MAX_LABELS {
        return failures.add(
            path,
            format!("has {count} labels; Google allows {MAX_LABELS}"),
        );
    }
    let is_valid = |text: &str| {
        let is_allowed = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || "-_".contains(c);
        text.chars().count() <= 63 && text.chars().all(is_allowed)
    };
    let rule = "up to 63 lower-case letters, digits, dashes and underscores";
    for (key, value) in labels.entries() {
        let path = Path::from(path).key(key);
        if marks::LABELS.contains(&key) {
            failures.add(
                path,
                "is a label with which the provider marks its own work: choose another key",
            );
        } else if !is_valid(key) || !key.starts_with(char::is_alphabetic) {
            failures.add(
                path,
                format!("is not a valid label key: use {rule}, starting with a letter"),
            );
        } else if !is_valid(value.str()) {
            failures.add(
                path,
                format!(
                    "is {:?}, which is not a valid label value: use {rule}",
                    value.str()
                ),
            );
        }
    }
}

/// `current` with `wanted` laid over it, less the keys that were ours and no longer are.
pub fn merge(current: &Value, once_ours: &[&Value], wanted: &Value) -> Value {
    if wanted.is_unknown() {
        return Value::unknown();
    }
    let is_foreign = |key: &str| once_ours.iter().all(|ours| ours[key].is_null());
    (current.entries().filter(|(key, _)| is_foreign(key)))
        .chain(wanted.entries())
        .map(|(key, value)| (key, value.clone()))
        .collect()
}

/// The labels that the provider's settings add to a resource that has `current`.
pub fn from_provider(config: &Config, current: &Value, is_new: bool) -> Value {
    let mut labels: Value = (config.default_labels.iter())
        .map(|(key, value)| (key.as_str(), value.as_str().into()))
        .collect();
    let is_proactive =
        config.pulumi_attribution_label_addition_strategy == Some(AttributionStrategy::Proactive);
    if config.add_pulumi_attribution_label != Some(false)
        && (is_new || is_proactive || current[ATTRIBUTION].is_set())
    {
        labels.insert(ATTRIBUTION, "true");
    }
    labels
}

/// Makes `labels` on both sides the whole map that the cloud holds.
pub fn normalize(config: &Config, props: &mut Properties) {
    let state = &props.state;
    // State from before pulumi-gcp 7 has only `labels`.
    let current = merge(&state["labels"], &[], &state["effectiveLabels"]);
    let is_new = props.recorded.is_zero()
        || Notes::unfinished(&props.recorded).is_some_and(|work| work.create);
    let added = from_provider(config, &current, is_new);
    let wanted = merge(&added, &[], &props.desired["labels"]);
    let once_ours = match props.is_after_import() {
        true => vec![],
        false => vec![&state["pulumiLabels"], &props.old_inputs["labels"]],
    };
    let desired = merge(&current, &once_ours, &wanted);
    props.desired.insert("labels", desired);
    if !props.is_create() {
        props.state.insert("labels", current);
    }
}

/// Shows a change that comes from the provider's settings under `pulumiLabels`.
pub fn modify_plan(props: &Properties, plan: &mut Plan) {
    for change in plan.within("labels[*]") {
        if props.inputs.at(&change.path).is_null() && props.old_inputs.at(&change.path).is_null() {
            change.path.0[0] = Segment::Key("pulumiLabels".into());
            change.implied = true;
        }
    }
}

/// Splits the whole map in `state.labels` into the three outputs. `also_ours` has the keys that
/// Pulumi manages beyond the program's.
pub fn shape_outputs(state: &mut Value, inputs: &Value, also_ours: &Value) {
    let all = state.remove("labels");
    let among = |owners: &[&Value]| -> Value {
        if all.is_unknown() {
            return Value::unknown();
        }
        (all.entries()
            .filter(|(key, _)| owners.iter().any(|owner| !owner[*key].is_null())))
        .map(|(key, value)| (key, value.clone()))
        .collect()
    };
    state.insert("labels", among(&[&inputs["labels"]]));
    // What an import found is not ours until a program declares it.
    let declared = if inputs[IMPORTED].is_true() {
        &NULL
    } else {
        &inputs["labels"]
    };
    state.insert("pulumiLabels", among(&[declared, also_ours]));
    state.insert("effectiveLabels", all);
}

/// The labels that a program for an imported resource should declare.
pub fn to_import(config: &Config, state: &Value) -> Value {
    let is_default = |key: &str, value: &Value| {
        config
            .default_labels
            .get(key)
            .is_some_and(|v| v == value.str())
    };
    (state["effectiveLabels"].entries())
        .filter(|(key, value)| !key.starts_with("goog-") && !is_default(key, value))
        .map(|(key, value)| (key, value.clone()))
        .collect()
}
