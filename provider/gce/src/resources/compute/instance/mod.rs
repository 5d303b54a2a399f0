//! `compute.Instance`.

mod compact_placement;
mod console;
pub(super) mod disks;
mod dry_run;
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
mod settings;
pub mod startup;
mod ties;
mod update;

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use google_client::{Api, Request};
use pulumi_provider::check::Failures;
use pulumi_provider::diff::{Change, Plan, Properties};
use pulumi_provider::model::{Effect, Field};
use pulumi_provider::provider::Checking;
use pulumi_provider::value::NULL;
use pulumi_provider::{Value, outputs};
use serde_json::Value as Json;

use super::disk_steps::Part;
use super::policies::{POLICIES, Policies};
use crate::cloud::Role;
use crate::cloud::config::Config;
use crate::lifecycle::fallback::Constraint;
use crate::lifecycle::history::names_a_reservation;
use crate::lifecycle::{
    Capacity, DNS_NAME, Handle, Kind, RELATED, Spec, Tie, Work, labels, not_about_the_resource,
    peer_state, resource_model,
};
use crate::wire;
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
    example: r#"{
        "zone": "us-central1-a",
        "machineType": "e2-small",
        "bootDisk": { "initializeParams": { "image": "debian-cloud/debian-12", "size": 20 } },
        "networkInterfaces": [{ "network": "default", "accessConfigs": [{}] }],
        "allowStoppingForUpdate": true
    }"#,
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

    fn capacity(&self) -> Option<&dyn Capacity> {
        Some(self)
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
        disks::made::check(inputs, failures);
        power::check(inputs, failures);
        check_machine(inputs, failures);
        scheduling::warn_of_discard(inputs, recorded);
        if recorded.is_zero() {
            flex_start::check(inputs, self.has_template, failures);
        }
    }

    fn normalize(&self, handle: &Handle, props: &mut Properties) {
        if self.has_template {
            from_template::normalize(props);
        }
        if !self.has_template {
            drop_empty_account(props);
        }
        normalize_account(props);
        normalize_confidential(props);
        disks::plan::normalize(props);
        hardware::normalize(props);
        metadata::normalize(handle, props);
        nics::normalize(handle, props);
        Policies(Part::Itself).normalize(handle, props);
        Policies(Part::BootDisk).normalize(handle, props);
        power::normalize(props);
        if !self.has_template {
            scheduling::derive_maintenance(props);
        }
        scheduling::normalize(props);
        let affinity = &props.desired["reservationAffinity"];
        if affinity.is_zero() && !affinity.is_null() {
            let is_default = props.state.at("reservationAffinity.type").is_zero();
            props.desired.set(
                "reservationAffinity.type",
                (!is_default).then_some("ANY_RESERVATION"),
            );
        }
    }

    fn modify_plan(&self, handle: &Handle, props: &Properties, plan: &mut Plan) {
        // Google's guide allows no update to or from a specific reservation.
        if names_a_reservation(&props.desired) != names_a_reservation(&props.state) {
            plan.set_effect("reservationAffinity", Effect::Replace);
        }
        metadata::modify_plan(props, plan);
        nics::modify_plan(handle, props, plan);
        disks::plan::modify_plan(handle, props, plan);
        scheduling::modify_plan(props, plan);
        expiry::modify_plan(handle, props, plan);
        if handle.cloud.config.role == Role::Gcp {
            peer_state::spare_vm(props, plan);
        }
    }

    fn ties(&self, handle: &Handle, inputs: &Value) -> Vec<Tie> {
        ties::of(handle, inputs)
    }

    fn losses(&self, props: &Properties) -> Option<String> {
        let mut lost = disks::deletion::losses(props);
        lost.extend(ties::gpus(&props.state));
        (!lost.is_empty() && !expiry::is_deleted(&props.state)).then(|| lost.join(", and "))
    }

    fn conflict(&self, props: &Properties) -> Option<String> {
        disks::plan::conflict(props)
            .or_else(|| nics::conflict(props))
            .or_else(|| ties::shared_reservation(props))
    }

    fn validate_plan(&self, handle: &Handle, props: &Properties, plan: &Plan) -> Result<()> {
        disks::plan::validate_plan(handle, props, plan)?;
        compact_placement::warn(handle, props, plan);
        startup::warn_of_reset(handle, props);
        power::validate_plan(handle, props, plan)
    }

    fn predict(&self, props: &Properties, plan: &Plan, outputs: &mut Value) {
        let power_cycles = plan.touches("desiredStatus")
            || compact_placement::may_stop(props, plan)
            || plan.changes.iter().any(|change| change.effect.stops());
        let disturbed = [
            ("cpuPlatform", power_cycles),
            // Another tool's policy may show in its place.
            (POLICIES, plan.touches(POLICIES)),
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
        if !props.is_create()
            && (power_cycles
                || plan
                    .changes
                    .iter()
                    .any(|change| change.effect != Effect::Local))
        {
            outputs.insert("currentStatus", &props.desired["desiredStatus"]);
        }
        // Google fills in further settings to suit the ones that are given.
        for block in ["scheduling", "confidentialInstanceConfig"] {
            if props.is_create() || plan.touches(block) {
                let as_new = outputs::predict(&self.spec().model.fields, &props.desired, &NULL);
                outputs.insert(block, &as_new[block]);
            }
        }
        scheduling::predict(props, outputs);
        disks::plan::predict(props, plan, outputs);
        hardware::predict(props, plan, outputs);
        nics::predict(props, plan, power_cycles, outputs);
        if self.has_template {
            from_template::predict(props, plan, outputs);
        }
    }

    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        if self.has_template {
            return from_template::insert_request(handle, desired).await;
        }
        flex_start::announce_wait(handle, desired);
        Ok(Request::post(Api::Compute, &handle.id.collection()).body(body(handle, desired).await?))
    }

    fn completes_create(&self, change: &Change) -> bool {
        // Nothing says that Google takes an empty value in an insert over the template's.
        let overrides = self.has_template
            && ["tags", "metadata", "canIpForward"].contains(&change.path.property());
        overrides
            || change.path.is("desiredStatus")
            || change.path.is("networkInterfaces[*].securityPolicy")
    }

    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        // The basic view leaves out partner metadata, which `instances.update` would then delete.
        let request = Request::get(Api::Compute, &handle.link()).query("view", "FULL");
        let usual_disk = format!("{}/disks/{}", handle.id.scope(), handle.id.name());
        let (found, guess) = tokio::join!(handle.find(request), handle.guess_related(&usual_disk));
        let Some(mut raw) = found? else {
            return Ok(None);
        };
        disks::fetch_boot_disk(&handle.knowing(guess.as_ref()), &mut raw).await?;
        Ok(Some(raw))
    }

    fn is_busy(&self, raw: &Json) -> bool {
        power::is_changing(wire::text(&raw["status"]))
    }

    async fn read_state(&self, handle: &Handle<'_>, raw: &Json, prior: &Value) -> Result<Value> {
        let mut state = wire::read(&SPEC.model.fields, raw);
        state.insert("metadata", metadata::read(raw));
        nics::read_state(&mut state);
        expiry::read_state(raw, prior, &mut state);
        disks::read_state(handle, raw, prior, &mut state).await?;
        disks::deletion::note(raw, self.has_template, prior, &mut state);
        Policies(Part::Itself).note(raw, &mut state);
        Policies(Part::BootDisk).note(&raw[RELATED], &mut state);
        Ok(state)
    }

    fn shape_outputs(&self, state: &mut Value, inputs: &Value) {
        metadata::shape_outputs(state, inputs);
        from_template::seal_inherited_metadata(state, inputs);
        Policies(Part::Itself).shape_outputs(state, inputs);
        Policies(Part::BootDisk).shape_outputs(state, inputs);
        let desired_status = match &inputs["desiredStatus"] {
            given if given.is_null() || state["currentStatus"].is_unknown() => given.clone(),
            _ => power::settled_state(state).into(),
        };
        state.insert("desiredStatus", desired_status);
    }

    fn trim_import(&self, state: &Value, inputs: &mut Value) {
        disks::plan::trim_import(state, inputs);
        hardware::trim_import(state, inputs);
        nics::trim_import(inputs);
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        flex_start::confirm_model(work).await?;
        update::apply(work).await
    }

    async fn delete(&self, work: &mut Work<'_>) -> Result<()> {
        disks::deletion::spare(work)
            .await
            .map_err(not_about_the_resource)?;
        work.send_as_is(Request::delete(Api::Compute, &work.handle.link()))
            .await?;
        if !work.is_creating() {
            disks::made::tell_of_kept(&work.handle, work.recorded_state());
        }
        Ok(())
    }
}

#[async_trait]
impl Capacity for InstanceKind {
    fn constraints(&self, inputs: &Value) -> Vec<Constraint> {
        placement::constraints(inputs)
    }

    fn extra_timeout(&self, inputs: &Value) -> Duration {
        flex_start::extra_timeout(inputs).saturating_add(startup::extra_timeout(inputs))
    }

    async fn has_kept_disk(&self, handle: &Handle<'_>, desired: &Value) -> Result<bool> {
        Ok(placement::has_kept_boot_disk(handle, desired).await?
            || disks::made::any_exists(handle, desired).await?)
    }

    async fn clear_zone(&self, work: &mut Work<'_>, desired: &Value) -> Result<()> {
        disks::made::remove_unused(work, desired).await
    }

    fn waits_for_quota(&self, desired: &Value) -> bool {
        flex_start::is_asked(desired)
    }

    fn needs_refresh(&self, config: &Config, state: &Value) -> bool {
        scheduling::is_preemptible(&state["scheduling"])
            && state["desiredStatus"].str() == power::RUNNING
            && config.recreates_preempted(state)
    }

    fn expired_state(&self, handle: &Handle, state: &Value) -> Option<Value> {
        expiry::expired_state(handle, state)
    }
}

async fn body(handle: &Handle<'_>, desired: &Value) -> Result<Json> {
    let mut body = wire::write(&SPEC.model.fields, desired, &handle.id);
    body["metadata"] = metadata::write(desired);
    body["networkInterfaces"] = nics::write(desired, &handle.id);
    body["disks"] = disks::write(handle, desired).await?;
    Ok(body)
}

/// The flag and the type `SEV` say the same thing, and Google may report either or both.
pub(super) fn normalize_confidential(props: &mut Properties) {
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
    let given = &props.desired["confidentialInstanceConfig"];
    if given.is_set()
        && !given.has_unknown()
        && !props.is_create()
        && technology(&props.desired) == technology(&props.state)
    {
        props.keep("confidentialInstanceConfig");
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
    if names_a_reservation(inputs) && affinity["specificReservation"].is_null() {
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

pub(super) fn normalize_account(props: &mut Properties) {
    let account = &props.desired["serviceAccount"];
    let is_withdrawn = account["email"] == "".into();
    let is_open = is_withdrawn
        || (account["email"].is_null() && props.state.at("serviceAccount.email").is_zero());
    if is_open && account["scopes"].is_set() {
        props.desired.set("serviceAccount.email", "default");
    }
}

/// No email and no scopes means no account, though a program that has always said so plans nothing.
fn drop_empty_account(props: &mut Properties) {
    let is_empty = |vm: &Value| {
        !vm["serviceAccount"].is_null()
            && vm["serviceAccount"].entries().all(|(_, it)| it.is_zero())
    };
    if is_empty(&props.inputs)
        && props.inputs["serviceAccount"].is_set()
        && !props.inputs["serviceAccount"].is_unknown()
    {
        match is_empty(&props.old_inputs) && props.state.at("serviceAccount.email").is_set() {
            true => props.keep("serviceAccount"),
            false => drop(props.desired.remove("serviceAccount")),
        }
    }
}
