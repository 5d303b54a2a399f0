//! `compute.AcceleratorGroup`, which pulumi-gcp lacks. To Google it is a zonal managed group.

mod condition;
pub mod model;
mod settings;
mod steps;

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use google_client::{Api, Request};
use pulumi_provider::diff::{Change, Plan, Properties};
use pulumi_provider::model::Effect;
use pulumi_provider::naming::NameRule;
use pulumi_provider::outputs::mark_unknown;
use pulumi_provider::provider::Checking;
use pulumi_provider::{Value, engine};
use serde_json::{Value as Json, json};

use super::{count, vms};
use crate::cloud::config::Config;
use crate::lifecycle::{Capacity, Handle, Kind, Spec, Tie, Work, recreate, resource_model};
use crate::resources::common::pins;
use crate::wire::text::Reach;
use crate::wire::{self, machine_types};
use condition::{ACTIVE, EXPIRED, WAITING};
use steps::Step;

const SIZE: &str = "size";
const STATE: &str = "state";
const TEMPLATE: &str = "instanceTemplate";
/// Google numbers the VMs in place of these.
const NUMBERING: &str = "-####";
/// Google allows a base name of 58 characters.
const LONGEST_NAME: usize = 58 - NUMBERING.len();
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

pub static SPEC: Spec = Spec {
    token: "compute/acceleratorGroup:AcceleratorGroup",
    noun: "group",
    api: Api::Compute,
    ids: &[
        "projects/{project}/zones/{zone}/instanceGroupManagers/{name}",
        "{project}/{zone}/{name}",
        "{zone}/{name}",
        "{name}",
    ],
    naming: Some(NameRule {
        property: "name",
        max_length: LONGEST_NAME,
    }),
    example: r#"{ "zone": "us-central1-a", "instanceTemplate": "workers", "size": 2 }"#,
    model: LazyLock::new(resource_model::<model::AcceleratorGroup>),
};

/// Whether its VMs come and go only all together. A VM with TPUs cannot start again.
fn is_indivisible(group: &Value) -> bool {
    group["mode"].str() != "INDIVIDUAL"
        || machine_types::has_tpus(group.at("hardware.machineType").str())
}

fn reason_to_leave(config: &Config, props: &Properties) -> Option<&'static str> {
    match props.state[STATE].str() {
        EXPIRED => (!config.recreates_expired(&props.inputs)).then_some("onExpiry is not recreate"),
        _ if !config.recreates_preempted(&props.inputs) => Some("onPreemption is leave"),
        _ => (props.state["mode"].str() == "REQUEST" && props.state["hosts"].is_set())
            .then_some("the others would have to queue again too. `pulumi up --replace` does that"),
    }
}

pub struct AcceleratorGroupKind;

#[async_trait]
impl Kind for AcceleratorGroupKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn capacity(&self) -> Option<&dyn Capacity> {
        Some(self)
    }

    fn is_in_peer(&self) -> bool {
        false
    }

    fn modify_plan(&self, handle: &Handle, props: &Properties, plan: &mut Plan) {
        let state = &props.state;
        if is_indivisible(state) {
            plan.set_effect(SIZE, Effect::Replace);
        }
        let condition = state[STATE].str();
        if plan.replaces() || ["", ACTIVE].contains(&condition) {
            return;
        }
        if condition == WAITING {
            return plan
                .changes
                .push(Change::at(STATE, Effect::live(Step::Wait)));
        }
        let running = state["hosts"].items().len();
        let sequel = match reason_to_leave(&handle.cloud.config, props) {
            Some(reason) => format!("It is left so, because {reason}"),
            None if is_indivisible(state) => {
                recreate::plan(plan);
                "An update deletes it and makes it again, with new boot disks and addresses".into()
            }
            None => {
                plan.changes
                    .push(Change::at(STATE, Effect::live(Step::Repair)));
                "An update starts the VMs that are stopped and makes those that are gone".into()
            }
        };
        let size = vms(count(&state[SIZE]));
        plan.warnings.push(format!(
            "{handle} is {condition}, with {running} of {size} running. {sequel}"
        ));
    }

    fn ties(&self, handle: &Handle, inputs: &Value) -> Vec<Tie> {
        let links = [
            (TEMPLATE, Reach::Global, "instanceTemplates"),
            ("workloadPolicy", Reach::Region, "resourcePolicies"),
        ];
        pins(handle, inputs, &links)
    }

    fn losses(&self, props: &Properties) -> Option<String> {
        match (props.state["hosts"].items().len(), props.state[STATE].str()) {
            (0, WAITING) => Some("its place in the queue".into()),
            (0, _) => None,
            (held, _) => Some(format!(
                "its {} and their disks. It gives up their hardware, which may not be free again",
                vms(held as u64)
            )),
        }
    }

    fn conflict(&self, props: &Properties) -> Option<String> {
        let [old, new] = [&props.state, &props.inputs].map(|side| side.at("hardware.reservation"));
        let is_in_place = props.inputs["zone"]
            .text()
            .is_none_or(|zone| zone == props.state["zone"].str());
        (old.is_set() && is_in_place && (old == new || new.is_unknown()))
            .then(|| format!("the reservation {}", old.str()))
    }

    fn validate_plan(&self, handle: &Handle, props: &Properties, plan: &Plan) -> Result<()> {
        if plan.touches(TEMPLATE) && props.state["hosts"].is_set() && !recreate::is_planned(plan) {
            engine::info(format!(
                "the VMs of {handle} keep running, and get the new labels, metadata and tags. A new startup script runs at their next boot"
            ));
        }
        let size = &props.desired[SIZE];
        let surplus = count(&props.state[SIZE]).saturating_sub(count(size));
        if plan.touches(SIZE) && surplus > 0 {
            let some = if size.is_unknown() {
                "may delete VMs".into()
            } else {
                format!("deletes the last {}", vms(surplus))
            };
            engine::warn(format!(
                "changing {SIZE} {some} of {handle}. That hardware may not be free again"
            ));
        }
        Ok(())
    }

    fn predict(&self, _props: &Properties, plan: &Plan, outputs: &mut Value) {
        if plan.touches(STATE) || plan.touches(SIZE) {
            mark_unknown(outputs, &[STATE, "hosts", "endsAt"]);
        }
    }

    fn check(&self, checking: &mut Checking) {
        if checking.inputs["name"].str().len() > LONGEST_NAME && checking.recorded.is_zero() {
            checking.failures.add("name", format!("is longer than the {LONGEST_NAME} characters that leave room for the VMs' numbers: shorten it"));
        }
    }

    fn to_api(&self, desired: &Value, body: &mut Json) {
        let mode = desired["mode"].str();
        body["baseInstanceName"] = format!("{}{NUMBERING}", desired["name"].str()).into();
        body["targetSize"] = if mode == "REQUEST" {
            0
        } else {
            count(&desired[SIZE])
        }
        .into();
        body["instanceLifecyclePolicy"] = json!({ "defaultActionOnFailure": "DO_NOTHING" });
        if mode == "BULK" {
            body["targetSizePolicy"] = json!({ "mode": mode });
        }
    }

    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let mut found = handle
            .find(Request::get(Api::Compute, &handle.link()))
            .await?;
        if let Some(group) = found.as_mut().filter(|_| !handle.is_for_delete()) {
            condition::fetch_parts(handle, group).await?;
        }
        Ok(found)
    }

    async fn read_state(&self, _handle: &Handle<'_>, raw: &Json, prior: &Value) -> Result<Value> {
        let mut state = wire::read(&SPEC.model.fields, raw);
        state.insert("mode", condition::mode(raw, prior));
        // Google lowers its own size when a VM is lost, so the state keeps the one that was asked for.
        let size = prior[SIZE].number().or(raw["targetSize"].as_f64());
        state.insert(SIZE, size.map(|size| size.max(1.0)));
        condition::read(raw, prior, &mut state);
        Ok(state)
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        steps::apply(work).await
    }
}

impl Capacity for AcceleratorGroupKind {
    fn extra_timeout(&self, _inputs: &Value) -> Duration {
        LONGEST_WAIT
    }

    /// A fault in any one VM ends a slice, whatever its provisioning model.
    fn needs_refresh(&self, _config: &Config, _state: &Value) -> bool {
        true
    }
}
