//! `compute.InstanceTemplate` and `compute.RegionInstanceTemplate`.

pub mod model;

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use google_client::links::{last_segment, segment_after};
use google_client::{Api, Request};
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::model::Meaning;
use pulumi_provider::provider::Checking;
use pulumi_provider::value::NULL;
use pulumi_provider::{Path, Value};
use serde_json::{Value as Json, json};

use super::images;
use super::instance::{self, metadata, nics, scheduling};
use crate::lifecycle::replacement::keeps_name;
use crate::lifecycle::{DNS_NAME, Handle, Kind, Spec, labels};
use crate::wire::{self, Id, text};

const MAX_PREFIX: usize = 54;

pub static SPEC: Spec = Spec {
    token: "compute/instanceTemplate:InstanceTemplate",
    noun: "template",
    api: Api::Compute,
    ids: &[
        "projects/{project}/global/instanceTemplates/{name}",
        "{project}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    example: r#"{
        "namePrefix": "workers-",
        "machineType": "n2-standard-4",
        "disks": [{ "sourceImage": "debian-cloud/debian-12" }],
        "networkInterfaces": [{ "network": "default" }]
    }"#,
    model: LazyLock::new(model::model),
};

static REGIONAL_SPEC: Spec = Spec {
    token: "compute/regionInstanceTemplate:RegionInstanceTemplate",
    noun: "template",
    api: Api::Compute,
    ids: &[
        "projects/{project}/regions/{region}/instanceTemplates/{name}",
        "{project}/{region}/{name}",
        "{region}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    example: r#"{
        "region": "us-central1",
        "namePrefix": "web-",
        "machineType": "e2-small",
        "disks": [{ "sourceImage": "debian-cloud/debian-12" }],
        "networkInterfaces": [{ "network": "default" }]
    }"#,
    model: LazyLock::new(model::regional),
};

pub struct TemplateKind(&'static Spec);

pub const GLOBAL: TemplateKind = TemplateKind(&SPEC);
pub const REGIONAL: TemplateKind = TemplateKind(&REGIONAL_SPEC);

#[async_trait]
impl Kind for TemplateKind {
    fn spec(&self) -> &'static Spec {
        self.0
    }

    fn check(&self, checking: &mut Checking) {
        let Checking {
            inputs, failures, ..
        } = checking;
        let is_valid = |prefix: &str| {
            prefix.len() <= MAX_PREFIX && text::NAME.clean(&format!("{prefix}0")).is_ok()
        };
        if let Some(prefix) = inputs["namePrefix"]
            .text()
            .filter(|prefix| !is_valid(prefix))
        {
            let wanted = format!(
                "up to {MAX_PREFIX} lower-case letters, digits and dashes, starting with a letter"
            );
            failures.add("namePrefix", format!("is {prefix:?}, but must be {wanted}"));
        }
        for (index, disk) in inputs["disks"].items().iter().enumerate() {
            let path = Path::from("disks").index(index);
            labels::check(inputs, &path.key("labels").to_string(), failures);
            if (index == 0 && disk["boot"].is_false()) || (index > 0 && disk["boot"].is_true()) {
                failures.add(
                    path.key("boot"),
                    "must be true for the first disk, and for no other: put the boot disk first",
                );
            }
            if let Some((kind, disk_type)) = disk["type"].text().zip(disk["diskType"].text())
                && (kind == "SCRATCH") != (last_segment(disk_type) == "local-ssd")
            {
                failures.add(
                    path.key("type"),
                    "contradicts diskType: SCRATCH goes with local-ssd, and only with it",
                );
            }
        }
        if inputs
            .at("scheduling.localSsdRecoveryTimeouts")
            .items()
            .len()
            > 1
        {
            failures.add(
                "scheduling.localSsdRecoveryTimeouts",
                "has several entries, but Google takes one",
            );
        }
        instance::check_machine(inputs, failures);
    }

    fn normalize(&self, handle: &Handle, props: &mut Properties) {
        let gpus = props.desired["guestAccelerators"].items();
        if !gpus.is_empty() {
            let wanted: Value = gpus
                .iter()
                .filter(|gpu| !gpu["count"].is_zero())
                .cloned()
                .collect();
            props.desired.insert("guestAccelerators", wanted);
        }
        if props.desired["region"].is_null() && !props.is_create() {
            props.keep("region");
        }
        scheduling::derive_maintenance(props);
        instance::normalize_account(props);
        instance::normalize_confidential(props);
        metadata::normalize(handle, props);
        nics::normalize(&in_region(handle, &props.desired), props);
        if props.is_create() {
            scheduling::normalize(props);
            complete_disks(&mut props.desired);
        }
    }

    fn modify_plan(&self, handle: &Handle, props: &Properties, plan: &mut Plan) {
        metadata::modify_plan(props, plan);
        // The provider's labels reach a template only when it is made: they are no reason for a rollout.
        plan.changes
            .retain(|change| !change.path.is_within("pulumiLabels"));
        if plan.replaces() && keeps_name(handle, props) {
            plan.warnings.push(format!(
                "{handle} keeps its name, so it is deleted first, which fails while a group uses it: use namePrefix in place of name"
            ));
        }
    }

    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        // A regional template's disks are zonal too, so its region is only a default.
        let mut id = Id::new(SPEC.ids[0], |part| Ok(handle.id.part(part).into()))?;
        id.default_region = in_region(handle, desired).id.region().into();
        let mut properties = wire::write(&self.0.model.fields, desired, &id);
        properties["metadata"] = metadata::write(desired);
        properties["networkInterfaces"] = nics::write(desired, &id);
        if let Some(timeouts) = properties.pointer_mut("/scheduling/localSsdRecoveryTimeout") {
            *timeouts = timeouts[0].clone();
        }
        for disk in properties["disks"].as_array_mut().into_iter().flatten() {
            if let Some(image) = disk.pointer_mut("/initializeParams/sourceImage") {
                *image = images::resolve(handle.cloud, id.project(), wire::text(image))
                    .await?
                    .into();
            }
        }
        for (key, value) in properties.as_object_mut().into_iter().flatten() {
            if !["metadata", "partnerMetadata", "description", "template"].contains(&key.as_str()) {
                use_bare_names(key, value)?;
            }
        }
        let mut take = |key: &str| properties.as_object_mut().and_then(|all| all.remove(key));
        let mut body = take("template").unwrap_or(json!({}));
        body["name"] = take("name").into();
        body["properties"] = properties;
        Ok(Request::post(Api::Compute, &handle.id.collection()).body(body))
    }

    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        handle
            .find(Request::get(Api::Compute, &handle.link()).query("view", "FULL"))
            .await
    }

    async fn read_state(&self, _handle: &Handle<'_>, raw: &Json, _prior: &Value) -> Result<Value> {
        let mut flat = raw["properties"].as_object().cloned().unwrap_or_default();
        flat.insert("template".into(), raw.clone());
        let mut state = wire::read(&self.0.model.fields, &flat.into());
        // That is where pulumi-gcp puts it.
        for (index, disk) in wire::items(&raw["properties"]["disks"]).iter().enumerate() {
            if let Some(architecture) = disk["architecture"].as_str() {
                state.set(
                    Path::from("disks").index(index).key("architecture"),
                    architecture,
                );
            }
        }
        state.insert("metadata", metadata::read(&raw["properties"]));
        if self.0.model.has("selfLinkUnique") {
            state.insert(
                "selfLinkUnique",
                format!(
                    "{}?uniqueId={}",
                    state["selfLink"].str(),
                    state["numericId"].str()
                ),
            );
        }
        nics::read_state(&mut state);
        Ok(state)
    }

    fn shape_outputs(&self, state: &mut Value, inputs: &Value) {
        metadata::shape_outputs(state, inputs);
        let subnetwork = state.at("networkInterfaces[0].subnetwork");
        if state["region"].is_zero() && subnetwork.is_unknown() {
            state.insert("region", Value::unknown());
        } else if state["region"].is_zero() {
            let region = segment_after(subnetwork.str(), "regions").map(String::from);
            state.insert("region", region);
        }
    }

    fn trim_import(&self, _state: &Value, inputs: &mut Value) {
        inputs.set("networkInterfaces[*].subnetworkProject", &NULL);
    }
}

fn in_region<'a>(handle: &Handle<'a>, desired: &Value) -> Handle<'a> {
    let region = desired["region"]
        .text()
        .or(handle.cloud.config.region.as_deref());
    let mut handle = handle.clone();
    handle.id.default_region = region.unwrap_or("").into();
    handle
}

fn complete_disks(desired: &mut Value) {
    desired.set("disks[0].boot", true);
    for disk in desired
        .get_mut("disks")
        .into_iter()
        .flat_map(Value::items_mut)
    {
        if disk["type"].str() == "SCRATCH" || last_segment(disk["diskType"].str()) == "local-ssd" {
            disk.insert("type", "SCRATCH");
            disk.insert("diskType", "local-ssd");
        }
    }
}

/// A template belongs to no zone, so it names zonal things, and policies, without a place.
fn use_bare_names(key: &str, value: &mut Json) -> Result<()> {
    match value {
        Json::String(link) if link.contains("/zones//") || key == "resourcePolicies" => {
            *link = last_segment(link).into()
        }
        Json::String(link) => ensure!(
            !link.contains("/regions//"),
            "{key} is given by name, and no region is known: set region on the template, or give its link"
        ),
        Json::Array(items) => items
            .iter_mut()
            .try_for_each(|item| use_bare_names(key, item))?,
        Json::Object(entries) => entries
            .iter_mut()
            .try_for_each(|(key, entry)| use_bare_names(key, entry))?,
        _ => {}
    }
    Ok(())
}
