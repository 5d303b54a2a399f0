//! Resource Manager: projects, their IAM policies, and tag bindings.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::Assumption;
use crate::assumptions::READ_LAG;
use crate::call::{Call, Handler};
use crate::compute::projects;
use crate::error::{Error, Result, ensure, valid};
use crate::faults::Fault;
use crate::iam::policies;
use crate::json::{Fields, digest};
use crate::listing::Page;
use crate::state::{Cloud, path, time};
use crate::surface::Api;

const ORGANIZATION: &str = "100000000001";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub fn handler(collection: &str, action: &str) -> Option<Handler> {
    Some(Handler::Reply(match (collection, action) {
        ("projects", "get") => get_project,
        ("projects", "getIamPolicy") => policies::get,
        ("projects", "setIamPolicy") => policies::set,
        ("projects", "testIamPermissions") => test_permissions,
        ("tagValues", "getNamespaced") => get_tag_value,
        ("tagBindings", "create") => bind,
        ("tagBindings", "list") => list_bindings,
        ("tagBindings", "delete") => unbind,
        _ => return None,
    }))
}

fn get_project(cloud: &mut Cloud, call: &Call) -> Result<Value> {
    let project = cloud.get(&call.resource)?;
    if call.api() == Api::ResourceManagerV1 {
        return Ok(json!({
            "projectNumber": project["_number"],
            "projectId": project["name"],
            "name": project["name"],
            "lifecycleState": "ACTIVE",
            "createTime": project["creationTimestamp"],
            "parent": {"type": "organization", "id": ORGANIZATION},
        }));
    }
    Ok(json!({
        "parent": format!("organizations/{ORGANIZATION}"),
        "name": format!("projects/{}", project.text("_number")),
        "projectId": project["name"],
        "displayName": project["name"],
        "state": "ACTIVE",
        "createTime": project["creationTimestamp"],
    }))
}

fn test_permissions(cloud: &mut Cloud, call: &Call) -> Result<Value> {
    let lacking = match cloud
        .faults
        .fire(call.route.id, |it| matches!(it, Fault::Lacks { .. }))
    {
        Some(Fault::Lacks { permissions }) => permissions,
        _ => Vec::new(),
    };
    let asked = call.body["permissions"].as_array().into_iter().flatten();
    let granted: Vec<_> = asked
        .filter(|it| lacking.iter().all(|lacked| *it != lacked))
        .collect();
    Ok(json!({"permissions": granted}))
}

pub fn billing_info(_: &mut Cloud, call: &Call) -> Result<Value> {
    Ok(
        json!({"name": call.path, "projectId": call.project(), "billingAccountName": "billingAccounts/000000-000000-000001", "billingEnabled": true}),
    )
}

/// A full resource name as Google returns it, with the project's number. A Compute resource must
/// exist, and be named by its numeric id.
fn canonical_parent(cloud: &mut Cloud, parent: &str) -> Result<String> {
    let parts = parent
        .strip_prefix("//")
        .and_then(|rest| rest.split_once('/'));
    let (service, resource) =
        parts.ok_or_else(|| Error::invalid("parent", parent, "Must be a full resource name."))?;
    let known = [
        "compute.googleapis.com",
        "cloudresourcemanager.googleapis.com",
    ]
    .contains(&service);
    if !known || !resource.starts_with("projects/") {
        return Ok(parent.to_owned());
    }
    let resource = projects::canonical_path(cloud, resource)?;
    if service.starts_with("compute") {
        let by_id = cloud.store.path_with_id(path::name(&resource));
        let exists = by_id.is_some_and(|at| path::parent(at) == path::parent(&resource));
        ensure!(exists, denied(parent));
    }
    let project = projects::of(cloud, &resource);
    let numbered = format!("projects/{}", project.text("_number"));
    let resource = resource.replacen(&format!("projects/{}", project.text("name")), &numbered, 1);
    Ok(format!("//{service}/{resource}"))
}

/// Google does not tell a resource that is gone from one that is forbidden.
fn denied(parent: &str) -> Error {
    Error::new(403, "forbidden", "The caller does not have permission").with_detail(json!({
        "@type": "type.googleapis.com/google.rpc.ResourceInfo",
        "resourceName": parent,
        "description": "permission required (or the resource may not exist in this location)",
    }))
}

fn bindings_of(parent: &str) -> String {
    format!("tagBindings/{}", utf8_percent_encode(parent, ESCAPED))
}

/// Recorded: these operations come back already done.
fn done(message: &str, mut response: Value) -> Value {
    response["@type"] = format!("type.googleapis.com/{message}").into();
    json!({"done": true, "response": response})
}

/// Tag values are not stored, so any well-formed one exists, with an id made from its name.
fn tag_value_named(field: &str, namespaced: &str) -> Result<String> {
    valid!(
        namespaced.split('/').count() == 3,
        field,
        namespaced,
        "Must be PARENT/KEY/VALUE."
    );
    Ok(format!("tagValues/{}", digest(&namespaced) >> 16))
}

fn get_tag_value(_: &mut Cloud, call: &Call) -> Result<Value> {
    let namespaced = call.parameter("name");
    Ok(json!({
        "name": tag_value_named("name", namespaced)?,
        "namespacedName": namespaced,
        "shortName": path::name(namespaced),
    }))
}

fn bind(cloud: &mut Cloud, call: &Call) -> Result<Value> {
    let mut binding = call.writable();
    let parent = canonical_parent(cloud, binding.text("parent"))?;
    let namespaced = binding.text("tagValueNamespacedName").to_owned();
    ensure!(
        namespaced.is_empty() == binding.has("tagValue"),
        Error::bad_request("Give exactly one of tagValue and tagValueNamespacedName.")
    );
    if !namespaced.is_empty() {
        binding["tagValue"] = tag_value_named("tagValueNamespacedName", &namespaced)?.into();
    }
    let value = binding.text("tagValue");
    let id = value
        .strip_prefix("tagValues/")
        .and_then(|id| id.parse::<u64>().ok());
    valid!(id.is_some(), "tagValue", value, "Must be tagValues/ID.");
    let at = format!("{}/{value}", bindings_of(&parent));
    ensure!(!cloud.store.contains(&at), Error::already_exists(&at));
    binding["name"] = at.clone().into();
    binding["parent"] = parent.into();
    if call.switch("validateOnly") != Some(true) {
        let mut listed = binding.clone();
        listed.unset("tagValueNamespacedName");
        if !cloud.holds(Assumption::ReadsAfterWrite) {
            listed["_appears"] = time::after(cloud.now, READ_LAG).timestamp_millis().into();
        }
        cloud.store.put(&at, listed);
    }
    Ok(done("google.cloud.resourcemanager.v3.TagBinding", binding))
}

fn list_bindings(cloud: &mut Cloud, call: &Call) -> Result<Value> {
    let bindings = bindings_of(&canonical_parent(cloud, call.parameter("parent"))?);
    let shown = cloud.store.below(&bindings).filter_map(|(_, mut binding)| {
        (binding.unset("_appears").as_i64() <= Some(cloud.now.timestamp_millis()))
            .then_some(binding)
    });
    Ok(Page::fixed(call, shown)?.into_response("tagBindings"))
}

/// The name holds an encoded parent, which clients may or may not encode again.
fn unbind(cloud: &mut Cloud, call: &Call) -> Result<Value> {
    let name = percent_encoding::percent_decode_str(&call.path).decode_utf8_lossy();
    let parts = name
        .strip_prefix("tagBindings/")
        .and_then(|rest| rest.rsplit_once("/tagValues/"));
    let (parent, id) =
        parts.ok_or_else(|| Error::invalid("name", &name, "Not the name of a tag binding."))?;
    let at = format!(
        "{}/tagValues/{id}",
        bindings_of(&canonical_parent(cloud, parent)?)
    );
    cloud.get(&at)?;
    cloud.store.remove(&at);
    Ok(done("google.protobuf.Empty", json!({})))
}
