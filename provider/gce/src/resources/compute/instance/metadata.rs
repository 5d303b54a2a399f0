//! A VM's metadata, and the startup script that may be declared beside it.

use pulumi_provider::check::Failures;
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::model::Effect;
use pulumi_provider::{Path, Value};
use serde_json::{Value as Json, json};

use crate::lifecycle::{Handle, labels};
use crate::wire::{items, text};

const PARTNERS: &str = "partnerMetadata";
const SCRIPT: &str = "metadataStartupScript";
const SCRIPT_KEY: &str = "startup-script";
const MAX_VALUE_BYTES: usize = 256 << 10;
const MAX_TOTAL_BYTES: usize = 512 << 10;

pub fn check(inputs: &Value, failures: &mut Failures) {
    if inputs[SCRIPT].is_set() && inputs["metadata"][SCRIPT_KEY].is_set() {
        failures.add(
            SCRIPT,
            format!("cannot be set together with metadata[{SCRIPT_KEY:?}]: remove one of them"),
        );
    }
    let entries = inputs["metadata"]
        .entries()
        .map(|(key, value)| (Path::from("metadata").key(key), key, value));
    let mut total = 0;
    for (path, key, value) in entries.chain([(SCRIPT.into(), SCRIPT_KEY, &inputs[SCRIPT])]) {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if !(1..=128).contains(&key.len()) || !key.chars().all(is_allowed) {
            failures.add(&path, "is not a valid metadata key: use up to 128 letters, digits, dashes and underscores");
        }
        let size = value.str().len();
        if size > MAX_VALUE_BYTES {
            failures.add(
                &path,
                format!(
                    "has {size} bytes, and Google allows {MAX_VALUE_BYTES}: have the VM download it"
                ),
            );
        }
        total += key.len() + size;
    }
    if total > MAX_TOTAL_BYTES {
        failures.add("metadata", format!("has {total} bytes in all, and Google allows {MAX_TOTAL_BYTES}: have the VM download some"));
    }
}

pub fn write(desired: &Value) -> Json {
    let entries = desired["metadata"].entries();
    json!({ "items": entries.map(|(key, value)| json!({ "key": key, "value": value.str() })).collect::<Json>() })
}

pub fn read(raw: &Json) -> Value {
    let entries = items(&raw["metadata"]["items"]).iter();
    entries
        .map(|item| (text(&item["key"]), text(&item["value"]).into()))
        .collect()
}

/// Makes `metadata` on both sides the whole map. The script's own property is compared as well,
/// because an edit there replaces the VM.
pub fn normalize(handle: &Handle, props: &mut Properties) {
    for side in [&mut props.state, &mut props.desired] {
        if !side[SCRIPT].is_zero() {
            side.set(Path::from("metadata").key(SCRIPT_KEY), side[SCRIPT].clone());
        }
    }
    if props.is_create() {
        return;
    }
    // Google's services write their own namespaces.
    let once_ours = [&props.declared()[PARTNERS]];
    let namespaces = labels::merge(&props.state[PARTNERS], &once_ours, &props.desired[PARTNERS]);
    if !namespaces.is_zero() {
        props.desired.insert(PARTNERS, namespaces);
    }
    props
        .state
        .insert(SCRIPT, props.state["metadata"][SCRIPT_KEY].clone());
    let is_dropped =
        props.old_inputs[SCRIPT].is_set() && props.desired["metadata"][SCRIPT_KEY].is_null();
    if props.desired[SCRIPT].is_null() && !is_dropped {
        props.keep(SCRIPT);
    }
    let of_provider = handle
        .cloud
        .config
        .unmanaged_metadata_keys
        .iter()
        .map(String::as_str);
    let unmanaged: Vec<String> = of_provider
        .chain(props.inputs["unmanagedMetadataKeys"].texts())
        .map(String::from)
        .collect();
    for key in unmanaged
        .iter()
        .filter(|key| !props.state["metadata"][key.as_str()].is_null())
        .collect::<Vec<_>>()
    {
        props.keep(Path::from("metadata").key(key));
    }
}

/// A script that drifted is put back in place, and a changed one is shown under its own property.
pub fn modify_plan(props: &Properties, plan: &mut Plan) {
    plan.changes
        .retain(|change| !change.path.is(SCRIPT) || change.edited);
    if props.inputs[SCRIPT].is_null() && props.old_inputs[SCRIPT].is_null() {
        return;
    }
    let is_replaced = plan
        .changes
        .iter()
        .any(|change| change.path.is(SCRIPT) && change.effect == Effect::Replace);
    let is_script = |path: &Path| *path == Path::from("metadata").key(SCRIPT_KEY);
    plan.changes
        .retain(|change| !(is_replaced && is_script(&change.path)));
    for change in plan
        .changes
        .iter_mut()
        .filter(|change| is_script(&change.path) && props.inputs[SCRIPT].is_set())
    {
        change.path = SCRIPT.into();
    }
}

pub fn shape_outputs(state: &mut Value, inputs: &Value) {
    let script = match state.get_mut("metadata") {
        _ if inputs[SCRIPT].is_null() => Value::default(),
        Some(metadata) if !metadata.is_unknown() => metadata.remove(SCRIPT_KEY),
        _ => inputs[SCRIPT].clone(),
    };
    state.insert(SCRIPT, script);
}
