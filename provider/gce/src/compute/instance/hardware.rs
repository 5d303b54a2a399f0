//! GPUs, which a program either chooses or gets with the machine type.

use pulumi_provider::Value;
use pulumi_provider::check::Failures;
use pulumi_provider::diff::{Plan, Sides, satisfied};
use pulumi_provider::value::NULL;

use super::field;
use crate::compute::machine_types::{bundles_gpus, may_bundle_gpus, takes_gpus};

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

pub fn align(sides: &mut Sides) {
    let (given, machine_type) = (&sides.inputs[GPUS], &sides.desired["machineType"]);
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
        &sides.state["machineType"],
    );
    let can_choose = takes_gpus(machine_type.str());
    let stays_choosable = can_choose && takes_gpus(sides.state["machineType"].str());
    let is_left_alone = match given.is_null() {
        true => !is_resized || stays_choosable,
        false => !is_resized && !can_choose && wanted.is_zero(),
    };
    // Otherwise the list is explicit, even if empty, so that the old type's GPUs are taken off.
    sides
        .desired
        .insert(GPUS, if is_left_alone { NULL.clone() } else { wanted });
}

pub fn foresee(sides: &Sides, plan: &Plan, outputs: &mut Value) {
    let machine_type = &sides.desired["machineType"];
    let is_resized = sides.is_create() || plan.touches("machineType");
    if is_resized && (machine_type.is_unknown() || may_bundle_gpus(machine_type.str())) {
        outputs.insert(GPUS, Value::unknown());
    }
}

pub fn trim_import(state: &Value, inputs: &mut Value) {
    if bundles_gpus(state["machineType"].str()) {
        inputs.remove(GPUS);
    }
}
