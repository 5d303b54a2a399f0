//! Which disks go with a VM. Google deletes each one that has auto-delete on, so that is first turned off for every
//! disk which the VM did not come with, or which the program still wants.

use anyhow::Result;
use google_client::error::{Cause, cause_of};
use google_client::links::{self, last_segment, relative};
use google_client::{Api, Request};
use pulumi_provider::diff::Properties;
use pulumi_provider::{Value, engine};
use serde_json::Value as Json;

use super::{LABELS, is_boot, is_scratch};
use crate::lifecycle::notes::Notes;
use crate::lifecycle::{Now, RELATED, Work, Write, labels, ties};
use crate::wire::{items, text};

fn auto_deleted(raw: &Json) -> impl Iterator<Item = &Json> {
    items(&raw["disks"])
        .iter()
        .filter(|disk| disk["autoDelete"] == true && !is_scratch(disk))
}

/// Notes what the VM came with. Only a template gives it data disks of its own.
pub fn note(raw: &Json, has_template: bool, prior: &Value, state: &mut Value) {
    let earlier = Notes::of(prior);
    let first_seen = || {
        auto_deleted(raw)
            .filter(|disk| !is_boot(disk))
            .map(|disk| relative(text(&disk["source"])).into())
            .collect()
    };
    let is_same_link = links::same(
        state.at("bootDisk.source").str(),
        prior.at("bootDisk.source").str(),
    );
    Notes::edit(state, |notes| {
        notes.own_disks = has_template.then(|| earlier.own_disks.unwrap_or_else(first_seen));
        notes.boot_disk_id = match earlier.boot_disk_id {
            id if is_same_link && !id.is_empty() => id,
            _ => text(&raw[RELATED]["id"]).into(),
        };
    });
}

fn names(inputs: &Value, link: &str) -> bool {
    let mut disks = inputs["attachedDisks"]
        .items()
        .iter()
        .chain([&inputs["bootDisk"]]);
    disks.any(|disk| {
        disk["source"]
            .text()
            .is_some_and(|source| links::same(source, link))
    })
}

/// The links of the disks that go with a VM of this state and these inputs.
fn own_disks(state: &Value, inputs: &Value) -> Vec<String> {
    let attached = || {
        state["attachedDisks"]
            .items()
            .iter()
            .map(|disk| disk["source"].str().to_owned())
            .collect()
    };
    let unnoted = || {
        if state["sourceInstanceTemplate"].is_set() {
            attached()
        } else {
            Vec::new()
        }
    };
    let mut own: Vec<String> = Notes::of(state).own_disks.unwrap_or_else(unnoted);
    own.retain(|disk| !names(inputs, disk));
    // A disk that is a resource has its own delete, with its own policy and last snapshot.
    let is_resource = state.at(LABELS)[labels::ATTRIBUTION].is_set();
    let is_given_up = inputs.at("bootDisk.autoDelete").is_true() && !is_resource;
    if state.at("bootDisk.autoDelete").is_true()
        && (inputs.at("bootDisk.source").is_null() || is_given_up)
    {
        own.insert(0, state.at("bootDisk.source").str().into());
    }
    own
}

pub fn losses(props: &Properties) -> Vec<String> {
    let boot = props.state.at("bootDisk.source").str();
    let lost = own_disks(&props.state, &props.old_inputs)
        .into_iter()
        .filter(|disk| !names(&props.inputs, disk));
    let described = lost.map(|disk| {
        format!(
            "its {}disk {} and all that is on it",
            if disk == boot { "boot " } else { "" },
            last_segment(&disk)
        )
    });
    let ssds = props.state["scratchDisks"]
        .is_set()
        .then(|| "the data on its local SSDs".into());
    described.chain(ssds).collect()
}

/// Turns auto-delete off for the disks that must outlive the VM.
pub async fn spare(work: &mut Work<'_>) -> Result<()> {
    let (handle, recorded) = (work.handle.clone(), work.recorded_state().clone());
    let now = work.now().await?;
    // The record of a create that did not end may not show its disks yet.
    let known = if recorded["instanceId"].is_set() {
        &recorded
    } else {
        now.state
    };
    let mut own = own_disks(known, now.inputs);
    // Then the inputs may not be those that made it, and only its name shows that the VM made its boot disk.
    if !recorded["instanceId"].is_set() {
        let boot = known.at("bootDisk.source").str();
        own.retain(|disk| disk != boot || last_segment(disk) == handle.id.name());
    }
    let mut spared = Vec::new();
    for disk in auto_deleted(now.raw) {
        let link = relative(text(&disk["source"]));
        let is_own = own.iter().any(|own| links::same(own, link));
        if !is_own
            || ties::is_wanted(&handle, link)
            || (is_boot(disk) && is_namesake(&now, link, &recorded).await?)
        {
            spared.push(link.to_owned());
        }
    }
    for link in spared {
        let name = last_segment(&link).to_owned();
        work.send(|now| {
            let disk =
                auto_deleted(now.raw).find(|disk| relative(text(&disk["source"])) == link)?;
            let request = now
                .handle
                .post("setDiskAutoDelete")
                .query("deviceName", text(&disk["deviceName"]));
            let reverse = request.clone().query("autoDelete", true);
            let doing = format!("turning auto-delete off for the disk {name}");
            Some(Write::undoable(
                request.query("autoDelete", false),
                doing,
                move |_| Some(reverse.clone()),
            ))
        })
        .await?;
        engine::warn(format!(
            "the disk {name} is kept, though it was set to go with {handle}: the VM did not make it, or the program still has it"
        ));
    }
    Ok(())
}

/// A boot disk can be exchanged only while its VM is stopped, so most need no look.
async fn is_namesake(now: &Now<'_>, link: &str, recorded: &Value) -> Result<bool> {
    let id = Notes::of(recorded).boot_disk_id;
    if id.is_empty() || now.raw["lastStopTimestamp"].is_null() {
        return Ok(false);
    }
    match now.handle.find(Request::get(Api::Compute, link)).await {
        // What cannot be shown to be ours stays.
        Err(error) if cause_of(&error) == Some(Cause::Permission) => Ok(true),
        found => Ok(found?.is_some_and(|disk| disk["id"] != id)),
    }
}
