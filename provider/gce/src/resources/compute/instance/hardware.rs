//! GPUs, which a program either chooses or gets with the machine type.

use pulumi_provider::Value;
use pulumi_provider::check::Failures;
use pulumi_provider::diff::{Plan, Properties, satisfied};
use pulumi_provider::value::NULL;

use super::field;
use crate::wire::machine_types::{bundles_gpus, may_bundle_gpus, takes_gpus};

const GPUS: &str = "guestAccelerators";

pub fn check(inputs: &Value, failures: &mut Failures) {
    let wanted = inputs[GPUS]
        .items()
        .iter()
        .filter(|gpu| gpu["count"].is_set());
    if wanted.count() > 1 {
        failures.add(
            GPUS,
            "lists several GPU models, but a VM can have only one: remove the others",
        );
    }
}

pub fn normalize(props: &mut Properties) {
    let given = if props.inputs[GPUS].is_null() {
        &props.desired[GPUS]
    } else {
        &props.inputs[GPUS]
    };
    let machine_type = &props.desired["machineType"];
    if given.is_unknown() || machine_type.is_unknown() {
        return;
    }
    let wanted: Value = given
        .items()
        .iter()
        .filter(|gpu| !gpu["count"].is_zero())
        .cloned()
        .collect();
    let is_resized = !satisfied(
        field("machineType"),
        machine_type,
        &props.state["machineType"],
    );
    let can_choose = takes_gpus(machine_type.str());
    let stays_choosable = can_choose && takes_gpus(props.state["machineType"].str());
    let is_left_alone = match given.is_null() {
        true => !is_resized || stays_choosable,
        false => !is_resized && !can_choose && wanted.is_zero(),
    };
    // Otherwise the list is explicit, even if empty, so that the old type's GPUs are taken off.
    props
        .desired
        .insert(GPUS, if is_left_alone { NULL.clone() } else { wanted });
}

pub fn predict(props: &Properties, plan: &Plan, outputs: &mut Value) {
    let machine_type = &props.desired["machineType"];
    let is_resized = props.is_create() || plan.touches("machineType");
    if is_resized && (machine_type.is_unknown() || may_bundle_gpus(machine_type.str())) {
        outputs.insert(GPUS, Value::unknown());
    }
}

pub fn trim_import(state: &Value, inputs: &mut Value) {
    if bundles_gpus(state["machineType"].str()) {
        inputs.remove(GPUS);
    }
}
