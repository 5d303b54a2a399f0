//! The steps that change a VM's own settings, each in one request.

use google_client::{Api, Request};
use pulumi_provider::model::Field;
use serde_json::{Value as Json, json};

use super::{Step, metadata};
use crate::lifecycle::{Now, RELATED, steps};
use crate::wire::{self, items};

/// The request that makes `step`, unless the VM has what it would set.
pub fn request(now: &Now, step: Step) -> Option<Request> {
    let post = |method: &str, body: Json| now.handle.post(method).body(body);
    let patch = |method: &str, body: Json| {
        Request::patch(Api::Compute, &format!("{}/{method}", now.handle.id), body)
    };
    let due = due(now, step);
    let wanted = |key: &str| rewritten(now, &due, json!({ key: now.raw[key] }))[key].take();
    Some(match step {
        Step::SetLabels => steps::set_labels(&now.handle.link(), now.raw, &now.desired["labels"])?,
        Step::SetMetadata if now.lacks("metadata") => {
            let mut body = metadata::write(now.desired);
            body["fingerprint"] = now.raw["metadata"]["fingerprint"].clone();
            post("setMetadata", body)
        }
        _ if due.is_empty() => return None,
        Step::SetTags => post("setTags", or_empty(wanted("tags"))),
        Step::Update | Step::Reshape => update_request(now, step, &due),
        Step::SetDeletionProtection => {
            let request = now.handle.post("setDeletionProtection");
            request.query("deletionProtection", wanted("deletionProtection") == true)
        }
        Step::SetMachineType => post(
            "setMachineType",
            json!({ "machineType": wanted("machineType") }),
        ),
        Step::SetMachineResources => post(
            "setMachineResources",
            json!({ "guestAccelerators": items(&wanted("guestAccelerators")) }),
        ),
        Step::SetMinCpuPlatform => {
            let platform = wanted("minCpuPlatform");
            post(
                "setMinCpuPlatform",
                json!({ "minCpuPlatform": platform.as_str().unwrap_or("Automatic") }),
            )
        }
        Step::SetScheduling => post("setScheduling", or_empty(wanted("scheduling"))),
        Step::SetServiceAccount => post(
            "setServiceAccount",
            or_empty(wanted("serviceAccounts")[0].clone()),
        ),
        Step::UpdateDisplayDevice => patch(
            "updateDisplayDevice",
            json!({ "enableDisplay": wanted("displayDevice")["enableDisplay"] == true }),
        ),
        Step::UpdateShieldedInstanceConfig => patch(
            "updateShieldedInstanceConfig",
            or_empty(wanted("shieldedInstanceConfig")),
        ),
        _ => return None,
    })
}

/// The top-level properties that `step` is to change, and that still differ.
fn due(now: &Now, step: Step) -> Vec<&'static Field> {
    let is_planned = |field: &Field| {
        let mut changes = now.plan.changes.iter();
        changes.any(|change| change.path.property() == field.name && step.makes(change))
    };
    let fields = now.handle.model().fields.iter();
    fields
        .filter(|field| is_planned(field) && now.lacks(&field.name))
        .collect()
}

/// `body`, which is all or part of the VM's JSON, with the desired values of `fields`.
fn rewritten(now: &Now, fields: &[&Field], mut body: Json) -> Json {
    let target = now.target();
    for field in fields {
        wire::rewrite(&mut body, field, &target, &now.handle.id);
    }
    body
}

fn or_empty(object: Json) -> Json {
    if object.is_null() { json!({}) } else { object }
}

/// `instances.update` deletes whatever the body leaves out, so the body is the whole VM as last read.
fn update_request(now: &Now, step: Step, fields: &[&Field]) -> Request {
    let mut body = rewritten(now, fields, now.raw.clone());
    body.as_object_mut().map(|vm| vm.remove(RELATED));
    if let Some(params) = body.get_mut("params").and_then(Json::as_object_mut) {
        params.remove("requestValidForDuration");
    }
    // Google must never restart the VM by itself. One that is stopped stays so.
    let action = if step == Step::Reshape {
        "RESTART"
    } else {
        "REFRESH"
    };
    Request::put(Api::Compute, &now.handle.link(), body)
        .query("mostDisruptiveAllowedAction", action)
}
