//! Carries out a VM's plan: live steps, one stop, the steps that need it, then the power state.

use anyhow::{Context, Result, anyhow};
use google_client::{Api, Request};
use pulumi_provider::Value;
use pulumi_provider::model::Field;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::power::{self, RUNNING, TERMINATED};
use super::{disks, metadata, nics, startup};
use crate::lifecycle::Work;
use crate::steps;
use crate::wire::{self, items};

/// A way to change a VM. Steps run in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Step {
    SetDeletionProtection,
    SetLabels,
    SetMetadata,
    SetTags,
    /// `instances.update`, on the running VM.
    Update,
    ResourcePolicies,

    AttachBootDisk,
    /// `instances.update`, on the stopped VM.
    Reshape,
    SetMachineType,
    SetMachineResources,
    SetMinCpuPlatform,
    SetScheduling,
    SetServiceAccount,
    UpdateDisplayDevice,
    UpdateShieldedInstanceConfig,
    MoveInterfaces,

    // These come last, because they may be valid only in the VM's new shape.
    UpdateInterfaces,
    AttachDisks,
    SetDiskAutoDelete,
    ResizeBootDisk,
    TuneBootDisk,
    LabelBootDisk,
    BootDiskPolicies,
    Power,
}

/// These constrain each other so that no order of separate calls always works. When more than one is
/// due, they are made together by `Reshape`, which applies fully or not at all.
const SHAPE: [Step; 5] = [
    Step::Reshape,
    Step::SetMachineType,
    Step::SetMachineResources,
    Step::SetMinCpuPlatform,
    Step::SetScheduling,
];

pub async fn apply(work: &mut Work<'_>) -> Result<()> {
    let mut live: Vec<Step> = work.plan.steps(|change| !change.effect.stops());
    let mut stopped: Vec<Step> = work.plan.steps(|change| change.effect.stops());
    if stopped.iter().any(|step| SHAPE.contains(step)) {
        let mut shape: Vec<Step> = live.extract_if(.., |step| SHAPE.contains(step)).collect();
        shape.extend(stopped.extract_if(.., |step| SHAPE.contains(step)));
        stopped.push(if shape.iter().all(|step| *step == shape[0]) {
            shape[0]
        } else {
            Step::Reshape
        });
        stopped.sort();
    }
    let (early, late) = live.split_at(live.partition_point(|step| *step < Step::UpdateInterfaces));
    let wanted = (work.sides.inputs["desiredStatus"].text())
        .or(work.owed_power_state())
        .unwrap_or(power::heading(&work.sides.state))
        .to_owned();

    run_all(work, early).await?;
    if late.contains(&Step::AttachDisks) {
        Box::pin(disks::update::detach_removed(work)).await?;
    }
    if stopped.is_empty() {
        run_all(work, late).await?;
        // A VM that is to end up off runs its script first.
        if wanted != RUNNING {
            Box::pin(startup::watch(work)).await?;
        }
        if late.contains(&Step::Power) || work.owed_power_state().is_some() {
            power::set(work, &wanted).await?;
        }
        work.owe_power_state(None).await;
        if wanted == RUNNING {
            Box::pin(startup::watch(work)).await?;
        }
        return Ok(());
    }

    work.owe_power_state(Some(&wanted)).await;
    let before = work.sides.state.clone();
    if let Err(error) = stop_and_run(work, &stopped).await {
        return Err(Box::pin(go_back(work, &stopped, before, &wanted, error)).await);
    }
    let finished = run_all(work, late).await;
    if let Err(error) = power::set(work, &wanted).await {
        return Err(Box::pin(go_back(work, &stopped, before, &wanted, error)).await);
    }
    work.owe_power_state(None).await;
    finished?;
    Box::pin(startup::watch(work)).await
}

async fn stop_and_run(work: &mut Work<'_>, steps: &[Step]) -> Result<()> {
    power::set(work, TERMINATED).await?;
    run_all(work, steps).await
}

/// Puts the old shape back and restores the power state. Returns `error` with the outcome.
async fn go_back(
    work: &mut Work<'_>,
    steps: &[Step],
    before: Value,
    wanted: &str,
    error: anyhow::Error,
) -> anyhow::Error {
    work.aim_at(Some(before));
    let mut undone = Ok(());
    for step in steps.iter().rev() {
        undone = undone.and(run(work, *step).await);
    }
    let powered = power::set(work, wanted).await;
    work.aim_at(None);
    let shape = match undone {
        Ok(()) => "It has its old shape".into(),
        Err(error) => format!("Its old shape could not be put back ({error:#})"),
    };
    match powered {
        Ok(()) => {
            work.owe_power_state(None).await;
            anyhow!("{error:#}. {shape}, and is {wanted}")
        }
        Err(second) => anyhow!("{error:#}. {shape}, but the VM is off: {second:#}"),
    }
}

async fn run_all(work: &mut Work<'_>, steps: &[Step]) -> Result<()> {
    for step in steps {
        let paths = work
            .plan
            .paths(|change| change.effect.step().is_some_and(|own| makes(*step, own)));
        run(work, *step)
            .await
            .with_context(|| format!("changing {paths}"))?;
    }
    Ok(())
}

/// Whether running `step` makes the changes that declare `own`.
fn makes(step: Step, own: Step) -> bool {
    step == own || (step == Step::Reshape && SHAPE.contains(&own))
}

/// The top-level properties that `step` is to change, and that still differ.
fn due(work: &Work, step: Step) -> Vec<&'static Field> {
    let is_planned = |field: &Field| {
        let changes = work
            .plan
            .changes
            .iter()
            .filter(|change| change.path.property() == field.name);
        changes
            .filter_map(|change| change.effect.step())
            .any(|own| makes(step, own))
    };
    (work.site.model().fields.iter())
        .filter(|field| is_planned(field) && work.lacks(&field.name))
        .collect()
}

/// `body`, which is all or part of the VM's JSON, with the wanted values of what `step` changes.
fn rewritten(work: &Work, step: Step, mut body: Json) -> Json {
    let target = work.target();
    for field in due(work, step) {
        wire::rewrite(&mut body, field, &target, &work.site.id);
    }
    body
}

fn wanted_part(work: &Work, step: Step, key: &str) -> Json {
    rewritten(work, step, json!({ key: work.raw[key] }))[key].take()
}

fn or_empty(object: &Json) -> Json {
    if object.is_null() {
        json!({})
    } else {
        object.clone()
    }
}

async fn run(work: &mut Work<'_>, step: Step) -> Result<()> {
    // These steps also serve to go back, so they look first at what is still to do.
    if (Step::Update..=Step::MoveInterfaces).contains(&step) && step != Step::AttachBootDisk {
        work.refresh().await?;
        if due(work, step).is_empty() {
            return Ok(());
        }
    }
    let site = work.site.clone();
    let post = |method: &str, body: Json| site.post(method).body(body);
    let patch = |method: &str, body: Json| {
        Request::patch(Api::Compute, &format!("{}/{method}", site.id), body)
    };
    let wanted = |key: &str| wanted_part(work, step, key);
    let request = match step {
        Step::SetLabels => {
            return steps::set_labels(work, |work| work.sides.desired["labels"].clone()).await;
        }
        Step::SetMetadata => {
            let body = |work: &Work| {
                let mut body = metadata::write(&work.sides.desired);
                body["fingerprint"] = work.raw["metadata"]["fingerprint"].clone();
                body
            };
            return work.merge(|work| post("setMetadata", body(work))).await;
        }
        Step::SetTags => {
            return work
                .merge(|work| post("setTags", or_empty(&wanted_part(work, step, "tags"))))
                .await;
        }
        Step::Update | Step::Reshape => return work.merge(|work| update_request(work, step)).await,
        Step::ResourcePolicies => return Box::pin(set_resource_policies(work)).await,
        Step::AttachBootDisk => return Box::pin(disks::update::attach_boot_disk(work)).await,
        Step::AttachDisks => return Box::pin(disks::update::attach_wanted(work)).await,
        Step::SetDiskAutoDelete => return Box::pin(disks::update::set_auto_delete(work)).await,
        Step::ResizeBootDisk => return Box::pin(disks::update::resize_boot_disk(work)).await,
        Step::TuneBootDisk => return Box::pin(disks::update::tune_boot_disk(work)).await,
        Step::LabelBootDisk => return Box::pin(disks::update::label_boot_disk(work)).await,
        Step::BootDiskPolicies => return Box::pin(disks::update::set_boot_disk_policy(work)).await,
        Step::MoveInterfaces => return Box::pin(nics::update::move_all(work)).await,
        Step::UpdateInterfaces => return Box::pin(nics::update::update_all(work)).await,
        // `apply` sets the power state, after everything else.
        Step::Power => return Ok(()),

        Step::SetDeletionProtection => site
            .post("setDeletionProtection")
            .query("deletionProtection", wanted("deletionProtection") == true),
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
        Step::SetScheduling => post("setScheduling", or_empty(&wanted("scheduling"))),
        Step::SetServiceAccount => {
            post("setServiceAccount", or_empty(&wanted("serviceAccounts")[0]))
        }
        Step::UpdateDisplayDevice => patch(
            "updateDisplayDevice",
            json!({ "enableDisplay": wanted("displayDevice")["enableDisplay"] == true }),
        ),
        Step::UpdateShieldedInstanceConfig => patch(
            "updateShieldedInstanceConfig",
            or_empty(&wanted("shieldedInstanceConfig")),
        ),
    };
    work.mutate(request).await
}

/// `instances.update` deletes whatever the body leaves out, so the body is the whole VM as last read.
fn update_request(work: &Work, step: Step) -> Request {
    let mut body = rewritten(work, step, work.raw.clone());
    body.as_object_mut().map(|vm| vm.remove(disks::BOOT_DISK));
    if let Some(params) = body.get_mut("params").and_then(Json::as_object_mut) {
        params.remove("requestValidForDuration");
    }
    // Google must never restart the VM by itself. One that is stopped stays so.
    let action = if step == Step::Reshape {
        "RESTART"
    } else {
        "REFRESH"
    };
    Request::put(Api::Compute, &work.site.link(), body).query("mostDisruptiveAllowedAction", action)
}

/// The property holds the first policy. Any others were attached by someone else, and stay.
async fn set_resource_policies(work: &mut Work<'_>) -> Result<()> {
    let new = wanted_part(work, Step::ResourcePolicies, "resourcePolicies")[0].clone();
    let old = work.raw["resourcePolicies"][0].clone();
    let steps = [
        ("removeResourcePolicies", &old),
        ("addResourcePolicies", &new),
    ];
    for (method, policy) in steps.into_iter().filter(|(_, policy)| policy.is_string()) {
        work.mutate(
            work.site
                .post(method)
                .body(json!({ "resourcePolicies": [policy] })),
        )
        .await?;
    }
    Ok(())
}
