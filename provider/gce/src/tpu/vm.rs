//! `tpu.V2Vm`.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;

use google_client::{Api, Operation, Request};
use pulumi_provider::diff::{Change, Plan, Sides};
use pulumi_provider::model::Effect;
use pulumi_provider::provider::Checking;
use pulumi_provider::{Path, Value, engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::model::V2Vm;
use super::node::{self, SCOPES};
use super::shape::Slice;
use crate::config::Config;
use crate::kind::{DNS_NAME, Kind, Site, Spec, resource_model};
use crate::lifecycle::Work;
use crate::lifecycle::fallback::Anchor;
use crate::steps::{attain, unsettle};
use crate::wire;

const POWER: &str = "desiredStatus";

static SPEC: Spec = Spec {
    token: "tpu/v2Vm:V2Vm",
    noun: "TPU",
    api: Api::Tpu,
    ids: &[
        "projects/{project}/locations/{zone}/nodes/{name}",
        "{project}/{zone}/{name}",
        "{zone}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    model: LazyLock::new(|| {
        let mut model = resource_model::<V2Vm>();
        // The patch mask reaches into `networkConfig` only.
        model.adjust(|path, field| {
            if path.starts_with("networkConfigs.") {
                field.effect = Effect::Replace;
            }
            true
        });
        model
    }),
};

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Remake,
    Patch,
    Power,
}

/// Each property that a patch can change, with its path in the mask.
const MASK_PATHS: [(&str, &str); 6] = [
    ("description", "description"),
    ("tags", "tags"),
    ("labels", "labels"),
    ("metadata", "metadata"),
    ("dataDisks", "data_disks"),
    ("networkConfig", "network_config.enable_external_ips"),
];

pub struct V2VmKind;

#[async_trait]
impl Kind for V2VmKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn check(&self, checking: &mut Checking) {
        let Checking {
            inputs,
            recorded,
            failures,
            ..
        } = checking;
        // Google reports blocks and types that it would not take, so a TPU that exists is not judged.
        if recorded.is_zero() {
            node::check(inputs, &Path::default(), 1, failures);
        }
        let hosts = Slice::of(inputs).map_or(1, |slice| slice.hosts());
        if wants_stopped(inputs) && hosts > 1 {
            let reason = format!(
                "stops the TPU, but it has {hosts} hosts and only a TPU of one can stop: remove it"
            );
            failures.add(POWER, reason);
        }
    }

    fn align(&self, _site: &Site, sides: &mut Sides) {
        if sides.desired[POWER].is_set() {
            sides
                .desired
                .insert(POWER, power_name(wants_stopped(&sides.desired)));
        }
        if sides.is_create() {
            return node::settle_new(&mut sides.desired);
        }
        sides
            .state
            .insert(POWER, power_name(is_stopped(&sides.state)));
        if sides.desired[POWER].is_null() || node::is_dead(&sides.state) {
            sides.keep(POWER);
        }
        node::imply_reserved(&mut sides.desired);
        align_networks(sides);
        if node::has_scopes(&sides.desired, &sides.state) {
            sides.keep(SCOPES);
        }
    }

    fn refine(&self, site: &Site, sides: &Sides, plan: &mut Plan) {
        if !node::is_dead(&sides.state) || plan.replaces() {
            return;
        }
        let state = sides.state["state"].str();
        if let Some(reason) = reason_to_leave(site, sides) {
            return plan.warnings.push(format!(
                "{site} is {state} and still holds quota. It is left so, because {reason}"
            ));
        }
        plan.changes
            .push(Change::at("state", Effect::live(Step::Remake)));
        plan.warnings.push(format!(
            "{site} is {state}, so an update deletes it and makes it again under the same id. Its data disks are kept"
        ));
    }

    fn losses(&self, _state: &Value) -> Option<String> {
        Some("the boot disks of its hosts. The TPU API cannot patch that".into())
    }

    fn contested(&self, sides: &Sides) -> Option<String> {
        node::contested(&sides.inputs, &sides.state)
    }

    fn review(&self, site: &Site, sides: &Sides, plan: &Plan) -> Result<()> {
        if plan.touches("state") {
            return Ok(());
        }
        let paths = plan.paths(|change| change.effect != Effect::Local);
        if node::is_dead(&sides.state) && !paths.is_empty() {
            let cure = match reason_to_leave(site, sides) {
                Some(reason) => format!("It is not made again, because {reason}"),
                None => "`pulumi up --refresh` makes it again".into(),
            };
            bail!(
                "{paths} cannot be changed while {site} is {}. {cure}",
                sides.state["state"].str()
            );
        }
        if plan.touches(POWER) && wants_stopped(&sides.desired) && !is_stopped(&sides.state) {
            engine::warn(format!(
                "{POWER} stops {site}. It gives up its chips, which may not be free again"
            ));
        }
        if plan.touches("dataDisks") {
            engine::warn(format!(
                "Google does not list dataDisks among the fields that it can patch. If it refuses, {site} stays as \
                 it is, and `pulumi up --replace` makes the change"
            ));
        }
        Ok(())
    }

    fn foresee(&self, sides: &Sides, plan: &Plan, outputs: &mut Value) {
        let is_remade = plan.touches("state");
        if sides.is_create() || is_remade {
            outputs.set(SCOPES, Value::unknown());
        }
        if is_remade {
            unsettle(
                outputs,
                &[
                    "apiVersion",
                    "cidrBlock",
                    "networkConfig",
                    "networkConfigs",
                    "serviceAccount",
                ],
            );
            outputs.insert(POWER, &sides.inputs[POWER]);
        }
        if is_remade || plan.touches(POWER) {
            unsettle(
                outputs,
                &[
                    "state",
                    "health",
                    "healthDescription",
                    "symptoms",
                    "networkEndpoints",
                ],
            );
        }
        if plan.touches("networkConfig") {
            unsettle(outputs, &["networkEndpoints"]);
        }
    }

    fn present(&self, state: &mut Value, inputs: &Value) {
        let is_as_asked = state["state"].is_unknown()
            || node::is_dead(state)
            || is_stopped(state) == wants_stopped(inputs);
        let status = match &inputs[POWER] {
            given if is_as_asked || !given.is_set() => given.clone(),
            _ => power_name(is_stopped(state)).into(),
        };
        state.insert(POWER, status);
    }

    fn trim_import(&self, state: &Value, inputs: &mut Value) {
        inputs.remove("cidrBlock");
        if state["acceleratorType"].is_set() {
            inputs.remove("acceleratorConfig");
        }
        if state["networkConfigs"].is_set() {
            inputs.remove("networkConfig");
        }
    }

    fn is_busy(&self, raw: &Json) -> bool {
        let passing = [
            "CREATING",
            "STARTING",
            "STOPPING",
            "RESTARTING",
            "REIMAGING",
            "REPAIRING",
            "HIDING",
            "UNHIDING",
            "DELETING",
        ];
        passing.contains(&wire::text(&raw["state"]))
    }

    fn completes_create(&self, change: &Change) -> bool {
        change.path.is(POWER)
    }

    fn is_perishable(&self, config: &Config, state: &Value) -> bool {
        let scheduling = &state["schedulingConfig"];
        (scheduling["spot"].is_true() || scheduling["preemptible"].is_true())
            && config.recreates_preempted(state)
    }

    fn holds_capacity(&self) -> bool {
        true
    }

    fn anchors(&self, inputs: &Value) -> Vec<Anchor> {
        let networks = inputs
            .item_paths("networkConfigs")
            .chain([Path::from("networkConfig")]);
        let reserved = [
            "schedulingConfig.reserved",
            "schedulingConfig.reservationName",
        ];
        (inputs
            .item_paths("dataDisks")
            .filter_map(|disk| Anchor::of_storage(inputs, disk.key("sourceDisk"))))
        .chain(
            networks
                .filter_map(|network| Anchor::of_regional_link(inputs, network.key("subnetwork"))),
        )
        .chain(
            reserved
                .into_iter()
                .filter(|path| inputs.at(*path).is_set())
                .map(Anchor::in_zone),
        )
        .collect()
    }

    fn inherit(&self, old: &Sides, desired: &mut Value) {
        let is_open = |names: [&str; 2]| names.iter().all(|name| old.inputs[*name].is_null());
        if is_open(["acceleratorType", "acceleratorConfig"]) {
            desired.remove("acceleratorType");
            desired.insert("acceleratorConfig", &old.state["acceleratorConfig"]);
        }
        if is_open(["networkConfig", "networkConfigs"]) {
            let name = if old.state["networkConfigs"].is_set() {
                "networkConfigs"
            } else {
                "networkConfig"
            };
            desired.insert(name, &old.state[name]);
        }
        for name in ["serviceAccount.email", SCOPES] {
            if desired.at(name).is_null() {
                desired.set(name, old.state.at(name));
            }
        }
        desired.insert("labels", &old.desired["labels"]);
    }

    async fn insert_request(&self, site: &Site<'_>, desired: &Value) -> Result<Request> {
        let body = wire::write(&SPEC.model.fields, desired, &site.id);
        Ok(Request::post(Api::Tpu, &site.id.collection())
            .query("nodeId", site.id.name())
            .body(body))
    }

    async fn find_insert(
        &self,
        site: &Site<'_>,
        desired: &Value,
        request_id: &str,
    ) -> Result<Option<Operation>> {
        node::replay_insert(site, desired, request_id).await
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        let steps: Vec<Step> = work.plan.steps(|_| true);
        // The new TPU has all that the program asks for.
        if steps.contains(&Step::Remake) {
            return work.remake().await;
        }
        patch(work).await?;
        if steps.contains(&Step::Power) {
            set_power(work).await?;
        }
        Ok(())
    }
}

fn wants_stopped(inputs: &Value) -> bool {
    ["STOPPED", "TERMINATED"].contains(&inputs[POWER].str())
}

fn is_stopped(state: &Value) -> bool {
    ["STOPPED", "STOPPING"].contains(&state["state"].str())
}

fn power_name(is_stopped: bool) -> &'static str {
    if is_stopped { "STOPPED" } else { "RUNNING" }
}

fn reason_to_leave(site: &Site, sides: &Sides) -> Option<&'static str> {
    let reasons = [
        (
            !site.cloud.config.recreates_preempted(&sides.inputs),
            "onPreemption is leave",
        ),
        (
            wants_stopped(&sides.inputs),
            "desiredStatus does not ask for it to run",
        ),
        (
            sides.state["queuedResource"].is_set(),
            "it belongs to a queued resource",
        ),
    ];
    reasons
        .into_iter()
        .find(|(holds, _)| *holds)
        .map(|(_, reason)| reason)
}

async fn set_power(work: &mut Work<'_>) -> Result<()> {
    work.settle().await?;
    let method = if wants_stopped(&work.sides.desired) {
        "stop"
    } else {
        "start"
    };
    let request = Request::post(Api::Tpu, &format!("{}:{method}", work.site.id)).body(json!({}));
    let moved = attain(work, request, |work| !work.lacks(POWER)).await;
    moved.with_context(|| format!("it did not {method}"))
}

async fn patch(work: &mut Work<'_>) -> Result<()> {
    let is_planned = |property: &str| {
        work.plan.touches(property) || (property == "labels" && work.plan.touches("pulumiLabels"))
    };
    let due: Vec<_> = MASK_PATHS
        .iter()
        .filter(|(property, _)| is_planned(property))
        .collect();
    if due.is_empty() {
        return Ok(());
    }
    let (mut body, target) = (json!({}), work.target());
    for (property, _) in &due {
        wire::rewrite(&mut body, SPEC.field(property), &target, &work.site.id);
    }
    let mask: Vec<&str> = due.iter().map(|(_, path)| *path).collect();
    work.mutate(
        Request::patch(Api::Tpu, &work.site.link(), body).query("updateMask", mask.join(",")),
    )
    .await
}

/// One network means the same in `networkConfig` and in `networkConfigs`.
fn align_networks(sides: &mut Sides) {
    let (wanted, current) = (
        sides.desired["networkConfigs"].items(),
        sides.state["networkConfigs"].items(),
    );
    match (wanted, current) {
        ([only], []) => {
            sides.desired.insert("networkConfig", only.clone());
            sides.desired.remove("networkConfigs");
        }
        ([], [_]) if !sides.desired["networkConfigs"].is_unknown() => {
            let single = sides.desired.remove("networkConfig");
            let only = if single.is_null() {
                sides.state["networkConfigs"][0].clone()
            } else {
                single
            };
            sides
                .desired
                .insert("networkConfigs", Value::from_iter([only]));
        }
        _ => {}
    }
}
