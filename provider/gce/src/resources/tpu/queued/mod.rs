//! `tpu.V2QueuedResource`. The API cannot patch a request, so an edit goes to its nodes or replaces it.

mod check;
pub mod model;
mod nodes;
mod queue;

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use google_client::links::{last_segment, may_be_same_project, segment_after};
use google_client::{Api, Request};
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::model::Effect;
use pulumi_provider::outputs::mark_unknown;
use pulumi_provider::provider::Checking;
use pulumi_provider::value::NULL;
use pulumi_provider::{Path, Value, engine, outputs};
use serde_json::{Value as Json, json};

use super::patch::MASK_PATHS;
use super::shape::Slice;
use super::{node, startup};
use crate::cloud::config::Config;
use crate::lifecycle::fallback::Constraint;
use crate::lifecycle::{
    Capacity, DNS_NAME, Handle, Kind, Now, Proof, Spec, Work, labels, resource_model,
};
use crate::wire::{self, text};
use queue::EndReason;

const SPECS: &str = "tpu.nodeSpecs";
/// Where the nodes' own JSON is put in the request's.
const NODES: &str = "(nodes)";

static SPEC: Spec = Spec {
    token: "tpu/v2QueuedResource:V2QueuedResource",
    noun: "queued resource",
    api: Api::Tpu,
    ids: &[
        "projects/{project}/locations/{zone}/queuedResources/{name}",
        "{project}/{zone}/{name}",
        "{zone}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    example: r#"{
        "name": "pretrain",
        "zone": "us-east5-a",
        "waitFor": "ACTIVE",
        "tpu": {
            "nodeSpecs": [
                {
                    "multisliceParams": { "nodeCount": 2 },
                    "node": { "acceleratorType": "v5p-32", "runtimeVersion": "v2-alpha-tpuv5" }
                }
            ]
        }
    }"#,
    model: LazyLock::new(|| {
        let mut model = resource_model::<model::V2QueuedResource>();
        model.adjust(|path, field| {
            let in_node = path.strip_prefix("tpu.nodeSpecs.node.").unwrap_or_default();
            if MASK_PATHS
                .iter()
                .any(|(patched, _)| Path::from(in_node).is_within(patched))
            {
                field.effect = Effect::live(queue::Step::Patch);
            } else if path.starts_with("tpu.") {
                field.effect = Effect::Replace;
            }
            true
        });
        model
    }),
};

pub struct QueuedResourceKind;

fn specs_mut(request: &mut Value) -> &mut [Value] {
    request.at_mut(SPECS).map_or(&mut [], Value::items_mut)
}

fn node_paths(request: &Value) -> Vec<Path> {
    (0..request.at(SPECS).items().len())
        .map(|index| Path::from(SPECS).index(index).key("node"))
        .collect()
}

#[async_trait]
impl Kind for QueuedResourceKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn capacity(&self) -> Option<&dyn Capacity> {
        Some(self)
    }

    fn check(&self, checking: &mut Checking) {
        check::check(checking);
    }

    fn normalize(&self, handle: &Handle, props: &mut Properties) {
        if !props.desired["reservationName"].is_zero() {
            props.desired.set("guaranteed.reserved", true);
        }
        let is_create = props.is_create();
        normalize_spot(props);
        for path in node_paths(&props.desired) {
            node::withdraw_external_ips(props, &path);
        }
        let added = labels::from_provider(&handle.cloud.config, &NULL, true);
        for (index, spec) in specs_mut(&mut props.desired).iter_mut().enumerate() {
            match specs_mut(&mut props.state).get_mut(index) {
                Some(current) => normalize_spec(spec, current, &added),
                None if is_create => spec.get_mut("node").into_iter().for_each(node::settle_new),
                None => {}
            }
        }
    }

    fn modify_plan(&self, handle: &Handle, props: &Properties, plan: &mut Plan) {
        queue::modify_plan(handle, props, plan);
    }

    fn losses(&self, props: &Properties) -> Option<String> {
        let state = &props.state;
        let loss = if state["nodes"].is_set() {
            "its TPUs and their boot disks. The chips may not be free again"
        } else {
            "its place in the queue"
        };
        state["endReason"]
            .is_zero()
            .then(|| format!("{loss}. The TPU API cannot patch that"))
    }

    fn conflict(&self, props: &Properties) -> Option<String> {
        let held = props.state.at(SPECS).items();
        let mut pairs = (props.inputs.at(SPECS).items().iter())
            .flat_map(|new| held.iter().map(move |old| (new, old)));
        pairs
            .find_map(|(new, old)| {
                let shared = ["nodeId", "multisliceParams.nodeIdPrefix"]
                    .into_iter()
                    .find_map(|path| {
                        new.at(path)
                            .text()
                            .filter(|name| *name == old.at(path).str())
                    });
                (shared.map(|name| format!("the TPU name {name}")))
                    .or_else(|| node::conflict(&new["node"], &old["node"]))
            })
            .or_else(|| {
                let uses = |request: &Value| request.at("guaranteed.reserved").is_true();
                (uses(&props.desired) && uses(&props.state) && props.state["nodes"].is_set())
                    .then(|| "reserved chips".into())
            })
    }

    fn predict(&self, props: &Properties, plan: &Plan, outputs: &mut Value) {
        if plan.touches("state") {
            *outputs = outputs::predict(&SPEC.model.fields, &props.desired, &NULL);
        }
        if plan
            .changes
            .iter()
            .any(|change| change.effect != Effect::Local)
        {
            mark_unknown(
                outputs,
                &[
                    "state",
                    "stateInitiator",
                    "endReason",
                    "failureMessage",
                    "nodes",
                ],
            );
        }
        nodes::predict(props, outputs);
        if props.is_create() || plan.touches("state") {
            // Google adds a scope, and may spell the project as its number.
            outputs.set("tpu.nodeSpecs[*].node.serviceAccount", Value::unknown());
            outputs.set("tpu.nodeSpecs[*].parent", Value::unknown());
        }
    }

    fn proof(&self, _desired: &Value) -> Proof {
        Proof::LabelAndOperation
    }

    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        let mut desired = desired.clone();
        let added = labels::from_provider(&handle.cloud.config, &NULL, true);
        for spec in specs_mut(&mut desired) {
            spec.set(
                "node.labels",
                labels::merge(&added, &[], spec.at("node.labels")),
            );
            if spec["parent"].is_zero() {
                spec.insert("parent", location(handle));
            }
        }
        let mut body = wire::write(&SPEC.model.fields, &desired, &handle.id);
        if desired["spot"].is_true() {
            body["spot"] = json!({});
        }
        for spec in body["tpu"]["nodeSpec"].as_array_mut().into_iter().flatten() {
            startup::add_reporter(&desired, &mut spec["node"]);
        }
        Ok(Request::post(Api::Tpu, &handle.id.collection())
            .query("queuedResourceId", handle.id.name())
            .body(body))
    }

    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let Some(mut raw) = handle.find(Request::get(Api::Tpu, &handle.link())).await? else {
            return Ok(None);
        };
        if raw["state"]["state"] == "ACTIVE" {
            let all = Request::get(Api::Tpu, &format!("{}/nodes", location(handle)));
            let mut nodes = handle.client().list(all, "nodes").await?;
            nodes.retain(|node| last_segment(text(&node["queuedResource"])) == handle.id.name());
            nodes.sort_by_cached_key(|node| (nodes::place(&raw, node), node["name"].to_string()));
            raw[NODES] = nodes.into();
        }
        Ok(Some(raw))
    }

    fn is_busy(&self, raw: &Json) -> bool {
        ["CREATING", "SUSPENDING", "DELETING"].contains(&text(&raw["state"]["state"]))
    }

    async fn read_state(&self, _handle: &Handle<'_>, raw: &Json, prior: &Value) -> Result<Value> {
        let mut state = wire::read(&SPEC.model.fields, raw);
        let mut nodes = wire::read_value(&SPEC.field("nodes").shape, &raw[NODES]);
        for node in nodes.items_mut() {
            node.insert("name", last_segment(node["name"].str()).to_owned());
        }
        state.insert(
            "spot",
            raw["spot"].is_object() || raw["provisioningModel"] == "SPOT",
        );
        state.insert("endReason", json!(EndReason::of(raw, &nodes, prior)));
        state.insert("nodes", nodes);
        nodes::attach(raw, &mut state, prior);
        Ok(state)
    }

    fn shape_outputs(&self, state: &mut Value, inputs: &Value) {
        nodes::show(state, inputs);
    }

    fn trim_import(&self, _state: &Value, inputs: &mut Value) {
        inputs.set(
            "tpu.nodeSpecs[*].node.labels.goog-pulumi-provisioned",
            &NULL,
        );
        for node in specs_mut(inputs)
            .iter_mut()
            .filter_map(|spec| spec.get_mut("node"))
        {
            if node["acceleratorConfig"].is_set() {
                node.remove("acceleratorType");
            }
        }
        if inputs.at("runDuration.maxRunDuration").is_set() {
            inputs.set("runDuration.terminationTime", &NULL);
        }
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        queue::apply(work).await
    }

    async fn delete(&self, work: &mut Work<'_>) -> Result<()> {
        let config = &work.handle.cloud.config;
        let is_forced = config.releases_held_resources();
        let request = Request::delete(Api::Tpu, &work.handle.link()).query("force", is_forced);
        let passing_state = |now: &Now| {
            let state = text(&now.raw["state"]["state"]);
            (self.is_busy(now.raw) || state == "PROVISIONING").then(|| state.to_owned())
        };
        loop {
            let Err(error) = work.send_as_is(request.clone()).await else {
                return Ok(());
            };
            let Ok(now) = work.now().await else {
                return Err(error);
            };
            if now.raw[NODES].is_array() && !is_forced {
                return Err(error.context(format!(
                    "it has TPUs: delete them first, or {}",
                    config.how_to_release()
                )));
            }
            // Google may refuse while it is making or removing the nodes.
            let Some(state) = passing_state(&now) else {
                return Err(error);
            };
            engine::enter_phase(format!("waiting to delete it while it is {state}"));
            work.wait_until(|now| passing_state(now).is_none().then_some(()))
                .await?;
        }
    }
}

impl Capacity for QueuedResourceKind {
    fn constraints(&self, inputs: &Value) -> Vec<Constraint> {
        let parents = (0..inputs.at(SPECS).items().len())
            .map(|index| Path::from(SPECS).index(index).key("parent"));
        let zonal = parents.chain(["reservationName", "guaranteed.reserved"].map(Path::from));
        let of_nodes = node_paths(inputs)
            .into_iter()
            .flat_map(|path| node::constraints(inputs, &path));
        zonal
            .filter(|path| !inputs.at(path).is_zero())
            .map(Constraint::in_zone)
            .chain(of_nodes)
            .collect()
    }

    fn extra_timeout(&self, inputs: &Value) -> Duration {
        queue::extra_timeout(inputs) + startup::extra_timeout(inputs)
    }

    fn needs_refresh(&self, config: &Config, state: &Value) -> bool {
        // What an edit costs depends on whether the TPUs have come.
        let is_waiting = state["nodes"].is_zero() && state["endReason"].is_zero();
        is_waiting || config.recreates_preempted(state) || config.recreates_expired(state)
    }

    fn carry_over(&self, old: &Properties, desired: &mut Value) {
        let fields = &SPEC.model.fields;
        let mut whole =
            outputs::as_inputs(fields, &outputs::overlay(fields, &old.desired, &old.state));
        self.trim_import(&old.state, &mut whole);
        desired.insert("tpu", whole.remove("tpu"));
    }
}

fn location(handle: &Handle) -> String {
    format!(
        "projects/{}/locations/{}",
        handle.id.project(),
        handle.id.zone()
    )
}

/// Spot has two spellings. Both are sent, as gcloud does, and either may come back (assumption `spot-model-alone`).
fn normalize_spot(props: &mut Properties) {
    for request in [&mut props.desired, &mut props.state] {
        if request["provisioningModel"].str() == "SPOT" {
            request.insert("spot", true);
        }
        if request["spot"].is_true() && request["provisioningModel"].is_zero() {
            request.insert("provisioningModel", "SPOT");
        }
    }
}

/// A request may report its nodes as they were asked for (assumption `queued-reports-as-sent`), so what a node would fill in is compared here.
fn normalize_spec(wanted: &mut Value, current: &mut Value, provider_labels: &Value) {
    let place = |spec: &Value| {
        let parent = spec["parent"].str();
        (segment_after(parent, "projects").zip(segment_after(parent, "locations")))
            .map(|(a, b)| (a.to_owned(), b.to_owned()))
    };
    if place(wanted)
        .zip(place(current))
        .is_some_and(|(new, old)| may_be_same_project(&new.0, &old.0) && new.1 == old.1)
    {
        wanted.remove("parent");
    }
    let (Some(wanted), Some(current)) = (wanted.get_mut("node"), current.get_mut("node")) else {
        return;
    };
    node::imply_reserved(wanted);
    let is_same_slice = Slice::of(wanted)
        .zip(Slice::of(current))
        .is_some_and(|(new, old)| new.name() == old.name());
    for name in ["acceleratorType", "acceleratorConfig"] {
        let is_unreported = current[name].is_zero() || current[name]["topology"] == "".into();
        if is_same_slice && is_unreported {
            wanted.remove(name);
        }
    }
    let is_on_default = ["network", "subnetwork"]
        .iter()
        .all(|name| current["networkConfig"][*name].is_zero());
    for path in ["networkConfig.network", "networkConfig.subnetwork"] {
        if is_on_default && last_segment(wanted.at(path).str()) == "default" {
            wanted.set(path, &NULL);
        }
    }
    if node::has_scopes(wanted, current) {
        wanted.set(node::SCOPES, current.at(node::SCOPES));
    }
    for (key, value) in provider_labels.entries() {
        if wanted["labels"][key].is_null() && current["labels"][key] == *value {
            current.get_mut("labels").map(|labels| labels.remove(key));
        }
    }
}
