//! What the provider notes in state for itself, under the output `__gce`.

use anyhow::{Result, ensure};
use google_client::links;
use pulumi_provider::Value;
use pulumi_provider::provider::Call;
use serde::{Deserialize, Serialize};

use super::{Handle, claims};
use crate::cloud::journal::{self, Slot};

pub const KEY: &str = "__gce";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notes {
    /// The resource was made or imported on the emulator.
    #[serde(skip_serializing_if = "is_default")]
    pub emulator: bool,
    /// Kept here because a refresh clears the engine's own record of a partial failure.
    #[serde(skip_serializing_if = "is_default")]
    pub unfinished: Option<Unfinished>,
    /// What tells the resource from a namesake, as `id=123`, unless an output does.
    #[serde(skip_serializing_if = "is_default")]
    pub identity: String,
    /// The same for a VM's boot disk.
    #[serde(skip_serializing_if = "is_default")]
    pub boot_disk_id: String,
    /// The data disks that a VM's template made, and that go with the VM.
    #[serde(skip_serializing_if = "is_default")]
    pub own_disks: Option<Vec<String>>,
    /// The family of the image that the disk came from; empty if it has none.
    #[serde(skip_serializing_if = "is_default")]
    pub image_family: Option<String>,
    /// The VM has no boot disk, and `bootDisk` describes the one that it last had.
    #[serde(skip_serializing_if = "is_default")]
    pub boot_disk_detached: bool,
    /// The boot disk's resource policies, if it has more than the one that its property can show.
    #[serde(skip_serializing_if = "is_default")]
    pub boot_disk_policies: Vec<String>,
    /// The same for the VM's own resource policies.
    #[serde(skip_serializing_if = "is_default")]
    pub policies: Vec<String>,
    /// When Google is to stop or delete the VM.
    #[serde(skip_serializing_if = "is_default")]
    pub ends_at: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Unfinished {
    /// The create did not end, so the resource may not exist.
    #[serde(skip_serializing_if = "is_default")]
    pub create: bool,
    /// That create takes the place of a resource that Google ended. The id stays in the stack even while
    /// nothing has it.
    #[serde(rename = "remake", skip_serializing_if = "is_default")]
    pub recreate: bool,
    /// Inserts that Google never acknowledged. While there are any, a resource of this name is ours
    /// only if one of them made it.
    #[serde(skip_serializing_if = "is_default")]
    pub request_ids: Vec<String>,
    /// An insert that Google accepted, and whose operation may still be running.
    #[serde(skip_serializing_if = "is_default")]
    pub accepted_request_id: Option<String>,
    /// Another resource's delete took something from this one, such as a disk or a member.
    #[serde(skip_serializing_if = "is_default")]
    pub is_disturbed: bool,
    /// The power state to restore.
    #[serde(skip_serializing_if = "is_default")]
    pub power_state: Option<String>,
    /// Replace-only inputs that were edited between a killed create and its rerun.
    #[serde(skip_serializing_if = "is_default")]
    pub outdated: Vec<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Notes {
    pub fn of(state: &Value) -> Notes {
        serde_json::from_value(state[KEY].to_json()).unwrap_or_default()
    }

    pub fn edit(state: &mut Value, edit: impl FnOnce(&mut Notes)) {
        let mut notes = Notes::of(state);
        edit(&mut notes);
        let notes = Value::from(serde_json::json!(notes));
        state.insert(KEY, Some(notes).filter(Value::is_set));
    }
}

fn cloud_name(handle: &Handle) -> &'static str {
    if handle.is_emulated() {
        "emulator"
    } else {
        "google"
    }
}

pub fn slot(handle: &Handle, call: &Call, of: journal::Call) -> Slot {
    (handle.cloud.journal).slot(
        of,
        &call.urn,
        &format!("{} {}", cloud_name(handle), handle.id.project()),
    )
}

/// A resource that is only an entry in another has no link of its own.
pub fn repair_key(handle: &Handle, state: &Value) -> String {
    let link = state["selfLink"]
        .text()
        .map(|link| links::relative(link).into());
    link.unwrap_or_else(|| claims::subject(handle))
}

pub fn repair_slot(handle: &Handle, key: &str) -> Slot {
    (handle.cloud.journal).slot(journal::Call::Repair, key, cloud_name(handle))
}

/// The work that an earlier run left: what it put in state, and what it journalled before a kill.
pub fn unfinished(handle: &Handle, call: &Call, state: &Value) -> Option<Unfinished> {
    let mut noted = Notes::of(state).unfinished;
    if repair_slot(handle, &repair_key(handle, state))
        .read()
        .is_some()
    {
        noted.get_or_insert_default().is_disturbed = true;
    }
    let journalled = slot(handle, call, journal::Call::Update).read();
    let Some(entry) = journalled.filter(|entry| entry.id == handle.link()) else {
        return noted;
    };
    let mut unfinished = noted.unwrap_or_default();
    unfinished.create |= entry.request_id.is_some() || entry.recreate;
    unfinished.recreate |= entry.recreate;
    if !unfinished.request_ids.is_empty() {
        unfinished.request_ids.extend(entry.request_id);
    }
    unfinished.power_state = entry.power_state.or(unfinished.power_state);
    Some(unfinished)
}

pub fn refuse_emulated(handle: &Handle, state: &Value) -> Result<()> {
    ensure!(
        handle.is_emulated() || !Notes::of(state).emulator,
        "{handle} was made on the emulator, and this run would talk to Google Cloud: set \
         GCE_EMULATOR_HOST again, or use another stack"
    );
    Ok(())
}

/// The emulator knows nothing of a real resource, so its "not found" must not drop one from state.
pub fn trust_absence(handle: &Handle, state: &Value) -> Result<()> {
    ensure!(
        !handle.is_emulated() || Notes::of(state).emulator,
        "it was not made on the emulator, which does not have it: unset GCE_EMULATOR_HOST to work \
         on this stack"
    );
    Ok(())
}
