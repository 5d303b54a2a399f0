//! The scheduling that Google accepts for the nodes, given what else they are.

use pulumi_provider::component::{derive, either, or, when};
use pulumi_provider::{Value, object};

use crate::wire::machine_types::bundles_gpus;

fn is_spot(node: &Value) -> Value {
    derive(
        [&node["spot"], &node["provisioningModel"]],
        |[spot, model]| spot.is_true() || model.str() == "SPOT",
    )
}

pub fn is_preemptible(node: &Value) -> Value {
    derive([&is_spot(node), &node["preemptible"]], |flags| {
        flags.iter().any(|flag| flag.is_true())
    })
}

pub fn can_be_ended(node: &Value) -> Value {
    derive(
        [
            &is_spot(node),
            &node["maxRunDuration"],
            &node["provisioningModel"],
        ],
        |[spot, limit, model]| {
            spot.is_true() || limit.is_set() || model.str() == "RESERVATION_BOUND"
        },
    )
}

pub fn cannot_migrate(node: &Value) -> Value {
    let has_gpus = derive(
        [node.at("gpu.count"), &node["machineType"]],
        |[count, machine_type]| count.is_set() || bundles_gpus(machine_type.str()),
    );
    let is_bound = derive([&node["provisioningModel"]], |[model]| {
        ["FLEX_START", "RESERVATION_BOUND"].contains(&model.str())
    });
    derive(
        [
            &has_gpus,
            &is_bound,
            &is_preemptible(node),
            &node["enableConfidentialVm"],
        ],
        |flags| flags.iter().any(|flag| flag.is_true()),
    )
}

pub fn scheduling(node: &Value) -> Value {
    let (is_preemptible, action) = (is_preemptible(node), &node["instanceTerminationAction"]);
    object! {
        "provisioningModel": either(&is_spot(node), "SPOT", &node["provisioningModel"]),
        "preemptible": &is_preemptible,
        "automaticRestart": either(&is_preemptible, false, &node["automaticRestart"]),
        "onHostMaintenance": either(&cannot_migrate(node), "TERMINATE", &node["onHostMaintenance"]),
        "instanceTerminationAction": when(&can_be_ended(node), or(action, "STOP")),
        "maxRunDuration": when(&node["maxRunDuration"], object! { "seconds": &node["maxRunDuration"] }),
    }
}
