//! `compute.Instance`.

pub(super) mod disks;
mod expiry;
mod flex_start;
pub mod from_template;
mod hardware;
pub(super) mod metadata;
pub mod model;
pub(super) mod nics;
mod placement;
mod power;
pub(super) mod scheduling;
pub mod startup;
mod update;

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use google_client::{Api, Request};
use pulumi_provider::check::Failures;
use pulumi_provider::diff::{Change, Plan, Sides};
use pulumi_provider::model::{Effect, Field};
use pulumi_provider::provider::Checking;
use pulumi_provider::value::NULL;
use pulumi_provider::{Value, outputs};
use serde_json::Value as Json;

use crate::kind::{DNS_NAME, Kind, Site, Spec, resource_model};
use crate::lifecycle::Work;
use crate::lifecycle::fallback::Anchor;
use crate::peer::{self, Role};
use crate::{labels, wire};
pub use update::Step;

pub const MAX_ATTACHED_DISKS: usize = 127;
/// Google's limits, the highest that any machine type has.
const LIST_LIMITS: [(&str, usize); 4] = [
    ("tags", 64),
    ("attachedDisks", MAX_ATTACHED_DISKS),
    ("scratchDisks", 128),
    ("disks", 256),
];

const IDS: &[&str] = &[
    "projects/{project}/zones/{zone}/instances/{name}",
    "{project}/{zone}/{name}",
    "{name}",
];

pub static SPEC: Spec = Spec {
    token: "compute/instance:Instance",
    noun: "VM",
    api: Api::Compute,
    ids: IDS,
    naming: DNS_NAME,
    model: LazyLock::new(resource_model::<model::Instance>),
};

fn field(path: &str) -> &'static Field {
    SPEC.field(path)
}

pub struct InstanceKind {
    has_template: bool,
}

pub const PLAIN: InstanceKind = InstanceKind {
    has_template: false,
};
pub const FROM_TEMPLATE: InstanceKind = InstanceKind { has_template: true };

#[async_trait]
impl Kind for InstanceKind {
    fn spec(&self) -> &'static Spec {
        if self.has_template {
            &from_template::SPEC
        } else {
            &SPEC
        }
    }

    fn check(&self, checking: &mut Checking) {
        let Checking {
            inputs,
            recorded,
            failures,
            ..
        } = checking;
        if self.has_template {
            from_template::excuse_imported(recorded, failures);
        }
        let boot_disk = &inputs["bootDisk"];
        let is_unspecified =
            boot_disk["source"].is_null() && boot_disk["initializeParams"].is_zero();
        if !boot_disk.is_null() && is_unspecified && recorded.is_zero() {
            failures.add(
                "bootDisk",
                "needs initializeParams with an image or a snapshot, or an existing disk as source",
            );
        }
        labels::check(inputs, "bootDisk.initializeParams.labels", failures);
        check_machine(inputs, failures);
        if recorded.is_zero() {
            flex_start::check(inputs, self.has_template, failures);
        }
    }

    fn align(&self, site: &Site, sides: &mut Sides) {
        if self.has_template {
            from_template::align(sides);
        }
        align_account(sides);
        align_confidential(sides);
        disks::plan::align(sides);
        hardware::align(sides);
        metadata::align(site, sides);
        nics::align(site, sides);
        power::align(sides);
        scheduling::align(sides);
    }

    fn refine(&self, site: &Site, sides: &Sides, plan: &mut Plan) {
        // Google's guide allows no update to or from a specific reservation.
        let is_specific =
            |vm: &Value| vm.at("reservationAffinity.type").str() == "SPECIFIC_RESERVATION";
        if is_specific(&sides.desired) != is_specific(&sides.state) {
            plan.within("reservationAffinity")
                .for_each(|change| change.effect = Effect::Replace);
        }
        metadata::refine(sides, plan);
        nics::refine(site, sides, plan);
        disks::plan::refine(site, sides, plan);
        startup::refine(sides, plan);
        expiry::refine(site, sides, plan);
        if site.cloud.config.role == Role::Gcp {
            peer::state::spare_vm(sides, plan);
        }
    }

    fn losses(&self, state: &Value) -> Option<String> {
        disks::plan::losses(state).filter(|_| !expiry::is_deleted(state))
    }

    fn contested(&self, sides: &Sides) -> Option<String> {
        disks::plan::contested(sides).or_else(|| nics::contested(sides))
    }

    fn review(&self, site: &Site, sides: &Sides, plan: &Plan) -> Result<()> {
        disks::plan::review(site, sides, plan)?;
        power::review(site, sides, plan)
    }

    fn foresee(&self, sides: &Sides, plan: &Plan, outputs: &mut Value) {
        let power_cycles = plan.touches("desiredStatus")
            || plan.changes.iter().any(|change| change.effect.stops());
        let disturbed = [
            ("cpuPlatform", power_cycles),
            ("tagsFingerprint", plan.touches("tags")),
            (
                "metadataFingerprint",
                plan.touches("metadata") || plan.touches("metadataStartupScript"),
            ),
        ];
        for (output, _) in disturbed
            .into_iter()
            .filter(|(_, is_disturbed)| *is_disturbed)
        {
            outputs.insert(output, Value::unknown());
        }
        if !sides.is_create()
            && (power_cycles
                || plan
                    .changes
                    .iter()
                    .any(|change| change.effect != Effect::Local))
        {
            outputs.insert("currentStatus", &sides.desired["desiredStatus"]);
        }
        // Google fills in further settings to suit the ones that are given.
        for block in ["scheduling", "confidentialInstanceConfig"] {
            if sides.is_create() || plan.touches(block) {
                let as_new = outputs::foresee(&SPEC.model.fields, &sides.desired, &NULL);
                outputs.insert(block, &as_new[block]);
            }
        }
        disks::plan::foresee(sides, plan, outputs);
        hardware::foresee(sides, plan, outputs);
        nics::foresee(sides, plan, power_cycles, outputs);
        if self.has_template {
            from_template::foresee(sides, outputs);
        }
    }

    fn present(&self, state: &mut Value, inputs: &Value) {
        metadata::present(state, inputs);
        let desired_status = match &inputs["desiredStatus"] {
            given if given.is_null() || state["currentStatus"].is_unknown() => given.clone(),
            _ => power::heading(state).into(),
        };
        state.insert("desiredStatus", desired_status);
    }

    fn trim_import(&self, state: &Value, inputs: &mut Value) {
        disks::plan::trim_import(state, inputs);
        hardware::trim_import(state, inputs);
        nics::trim_import(inputs);
    }

    fn is_busy(&self, raw: &Json) -> bool {
        power::is_changing(wire::text(&raw["status"]))
    }

    fn holds_capacity(&self) -> bool {
        true
    }

    fn anchors(&self, inputs: &Value) -> Vec<Anchor> {
        placement::anchors(inputs)
    }

    async fn is_awaited(&self, site: &Site<'_>, desired: &Value) -> Result<bool> {
        placement::has_kept_boot_disk(site, desired).await
    }

    fn patience(&self, inputs: &Value) -> Duration {
        flex_start::patience(inputs).saturating_add(startup::patience(inputs))
    }

    fn remains(&self, site: &Site, state: &Value) -> Option<Value> {
        expiry::remains(site, state)
    }

    fn completes_create(&self, change: &Change) -> bool {
        change.path.is("desiredStatus") || change.path.is("networkInterfaces[*].securityPolicy")
    }

    async fn fetch(&self, site: &Site<'_>) -> Result<Option<Json>> {
        self.fetch_again(site, &Json::Null).await
    }

    async fn fetch_again(&self, site: &Site<'_>, earlier: &Json) -> Result<Option<Json>> {
        // The basic view leaves out partner metadata, which `instances.update` would then delete.
        let request = Request::get(Api::Compute, &site.link()).query("view", "FULL");
        let Some(mut raw) = site.find(&site.link(), request).await? else {
            return Ok(None);
        };
        disks::fetch_boot_disk(site, earlier, &mut raw).await?;
        Ok(Some(raw))
    }

    async fn observe(&self, site: &Site<'_>, raw: &Json, prior: &Value) -> Result<Value> {
        let mut state = wire::read(&SPEC.model.fields, raw);
        state.insert("metadata", metadata::read(raw));
        nics::observe(&mut state);
        expiry::observe(raw, prior, &mut state);
        disks::observe(site, raw, prior, &mut state).await?;
        Ok(state)
    }

    async fn insert_request(&self, site: &Site<'_>, desired: &Value) -> Result<Request> {
        if self.has_template {
            return from_template::insert_request(site, desired).await;
        }
        flex_start::announce_wait(site, desired);
        Ok(Request::post(Api::Compute, &site.id.collection()).body(body(site, desired).await?))
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        flex_start::confirm_model(work)?;
        update::apply(work).await
    }

    async fn delete(&self, site: &Site<'_>, state: &Value) -> Result<()> {
        if expiry::has_successor(site, state).await? {
            return Ok(());
        }
        site.client()
            .mutate(Request::delete(Api::Compute, &site.link()))
            .await
            .map(drop)
    }
}

async fn body(site: &Site<'_>, desired: &Value) -> Result<Json> {
    let mut body = wire::write(&SPEC.model.fields, desired, &site.id);
    body["metadata"] = metadata::write(desired);
    body["networkInterfaces"] = nics::write(desired, &site.id);
    body["disks"] = disks::write(site, desired).await?;
    Ok(body)
}

/// The flag and the type `SEV` say the same thing, and Google may report either or both.
pub(super) fn align_confidential(sides: &mut Sides) {
    let technology = |vm: &Value| {
        let config = &vm["confidentialInstanceConfig"];
        let implied = config["enableConfidentialCompute"]
            .is_true()
            .then_some("SEV");
        config["confidentialInstanceType"]
            .text()
            .or(implied)
            .map(String::from)
    };
    let given = &sides.desired["confidentialInstanceConfig"];
    if given.is_set()
        && !given.has_unknown()
        && !sides.is_create()
        && technology(&sides.desired) == technology(&sides.state)
    {
        sides.keep("confidentialInstanceConfig");
    }
}

/// The checks that a VM shares with a template.
pub(super) fn check_machine(inputs: &mut Value, failures: &mut Failures) {
    for (list, limit) in LIST_LIMITS {
        let count = inputs[list].items().len();
        if count > limit {
            let noun = if list == "tags" { "tags" } else { "disks" };
            failures.add(list, format!("has {count} {noun}; Google allows {limit}"));
        }
    }
    let affinity = &inputs["reservationAffinity"];
    if affinity["type"].str() == "SPECIFIC_RESERVATION" && affinity["specificReservation"].is_null()
    {
        failures.add(
            "reservationAffinity.specificReservation",
            "is required when type is SPECIFIC_RESERVATION",
        );
    }
    let shielded = &inputs["shieldedInstanceConfig"];
    if shielded["enableVtpm"].is_false() && shielded["enableIntegrityMonitoring"].is_true() {
        failures.add(
            "shieldedInstanceConfig.enableIntegrityMonitoring",
            "needs enableVtpm: turn both on, or both off",
        );
    }
    metadata::check(inputs, failures);
    hardware::check(inputs, failures);
    nics::check(inputs, failures);
    scheduling::check(inputs, failures);
}

pub(super) fn align_account(sides: &mut Sides) {
    let account = &sides.desired["serviceAccount"];
    if account["email"].is_null()
        && account["scopes"].is_set()
        && sides.state.at("serviceAccount.email").is_zero()
    {
        sides.desired.set("serviceAccount.email", "default");
    }
}
