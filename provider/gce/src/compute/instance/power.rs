//! A VM's power state, and the permission to stop it.

use anyhow::{Result, bail, ensure};
use pulumi_provider::diff::{Change, Plan, Sides};
use pulumi_provider::{Value, engine};
use serde_json::json;

use super::disks;
use crate::kind::Site;
use crate::lifecycle::Work;

pub const RUNNING: &str = "RUNNING";
pub const SUSPENDED: &str = "SUSPENDED";
pub const TERMINATED: &str = "TERMINATED";

/// The state that the VM is in, or is on its way to.
pub fn heading(state: &Value) -> &'static str {
    match state["currentStatus"].str() {
        "TERMINATED" | "STOPPED" | "STOPPING" | "PENDING_STOP" | "DELETED" | "" => TERMINATED,
        "SUSPENDED" | "SUSPENDING" => SUSPENDED,
        _ => RUNNING,
    }
}

pub fn is_changing(status: &str) -> bool {
    [
        "PENDING",
        "PROVISIONING",
        "STAGING",
        "PENDING_STOP",
        "STOPPING",
        "SUSPENDING",
        "DEPROVISIONING",
    ]
    .contains(&status)
}

pub fn align(sides: &mut Sides) {
    if !sides.is_create() {
        sides.state.insert("desiredStatus", heading(&sides.state));
        if sides.desired["desiredStatus"].is_null() {
            sides.keep("desiredStatus");
        }
    }
}

pub fn review(site: &Site, sides: &Sides, plan: &Plan) -> Result<()> {
    let (now, wanted) = (heading(&sides.state), &sides.desired["desiredStatus"]);
    let stops = |change: &Change| change.effect.stops();
    let interrupts =
        plan.changes.iter().any(stops) && now != TERMINATED && wanted.str() != TERMINATED;
    let needs_start =
        interrupts || (now == TERMINATED && wanted.text().is_some_and(|state| state != TERMINATED));
    if let Some(disk) = disks::plan::without_key(sides).filter(|_| needs_start) {
        bail!(
            "{site} could not be started, because the key of its disk {disk} is not known: give it as \
             diskEncryptionKeyRaw or diskEncryptionKeyRsa"
        );
    }
    if interrupts {
        let certain = plan.paths(|change| stops(change) && !change.uncertain);
        let is_allowed = !sides.desired["allowStoppingForUpdate"].is_zero();
        ensure!(
            is_allowed || certain.is_empty() || wanted.is_unknown(),
            "changing {certain} stops {site}: set allowStoppingForUpdate to true, or stop it first"
        );
        let verb = if certain.is_empty() {
            "may stop"
        } else {
            "stops"
        };
        let then = if is_allowed {
            "and starts it again"
        } else {
            "which needs allowStoppingForUpdate"
        };
        engine::warn(format!(
            "changing {} {verb} {site}, {then}{}",
            plan.paths(stops),
            costs_of_stop(sides)
        ));
    } else if now == RUNNING && wanted.text().is_some_and(|state| state != RUNNING) {
        engine::warn(format!(
            "desiredStatus takes {site} out of service{}",
            costs_of_stop(sides)
        ));
    }
    Ok(())
}

fn costs_of_stop(sides: &Sides) -> String {
    let state = &sides.state;
    let discards =
        state["scratchDisks"].is_set() && sides.desired["discardLocalSsdOnStop"].is_true();
    let costs = [
        (
            state["guestAccelerators"].is_set(),
            ". It gives up its GPUs, which may not be free again",
        ),
        (discards, ". The data on its local SSDs is discarded"),
        (
            heading(state) == SUSPENDED,
            ". Its suspended memory is lost",
        ),
    ];
    costs
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, cost)| cost)
        .collect()
}

/// Brings the VM to `wanted`, from whatever state it is in.
pub async fn set(work: &mut Work<'_>, wanted: &str) -> Result<()> {
    work.settle().await?;
    match (heading(&work.sides.state), wanted) {
        (now, _) if now == wanted => Ok(()),
        (_, TERMINATED) => halt(work, "stop").await,
        (SUSPENDED, _) => wake(work, "resume").await,
        (RUNNING, _) => halt(work, "suspend").await,
        (_, RUNNING) => wake(work, "start").await,
        _ => {
            wake(work, "start").await?;
            halt(work, "suspend").await
        }
    }
}

async fn halt(work: &mut Work<'_>, method: &str) -> Result<()> {
    engine::status(if method == "stop" {
        "stopping"
    } else {
        "suspending"
    });
    let discards = work.sides.desired["discardLocalSsdOnStop"].is_true();
    let has_local_ssds = work.sides.state["scratchDisks"].is_set();
    let halted = work
        .mutate(work.site.post(method).query("discardLocalSsd", discards))
        .await;
    halted.map_err(|error| {
        let is_about_ssds = format!("{error:#}").to_lowercase().replace([' ', '-'], "").contains("localssd");
        error.context(match has_local_ssds && !discards && is_about_ssds {
            true => format!("it cannot {method} and keep its local SSD data; set discardLocalSsdOnStop to give that up"),
            false => format!("it did not {method}"),
        })
    })
}

async fn wake(work: &mut Work<'_>, method: &str) -> Result<()> {
    engine::status(if method == "start" {
        "starting"
    } else {
        "resuming"
    });
    let keys = disks::keys(&work.target(), &work.site.id);
    let request = match method {
        _ if keys.is_empty() => work.site.post(method),
        "start" => work
            .site
            .post("startWithEncryptionKey")
            .body(json!({ "disks": keys })),
        _ => work.site.post(method).body(json!({ "disks": keys })),
    };
    work.mutate(request)
        .await
        .map_err(|error| error.context(format!("it did not {method}")))
}
