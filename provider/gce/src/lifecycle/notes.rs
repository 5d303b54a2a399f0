//! What the provider notes in state for itself, under the output `__gce`.

use anyhow::{Result, anyhow, ensure};
use google_client::links;
use pulumi_provider::Value;
use pulumi_provider::provider::Call;
use serde::{Deserialize, Serialize};

use super::{Handle, claims, marks};
use crate::cloud::journal::{self, Entry, Slot};

pub const KEY: &str = "__gce";
/// A note that gives none has version 1. A new field needs a new version, as an older provider would drop it.
const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Notes {
    #[serde(skip_serializing)]
    version: u64,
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
    /// `labelFingerprint` was read while the resource had a mark.
    #[serde(skip_serializing_if = "is_default")]
    pub stale_fingerprint: bool,
    /// What Google reports and the outputs leave out, by path.
    #[serde(skip_serializing_if = "is_default")]
    pub unshown: serde_json::Map<String, serde_json::Value>,
    /// When Google is to stop or delete the VM.
    #[serde(skip_serializing_if = "is_default")]
    pub ends_at: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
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
    /// A delete that may have been sent, so the resource may be gone.
    #[serde(skip_serializing_if = "is_default")]
    pub delete_request_id: Option<String>,
    /// An interrupted replacement may have made a successor, which the stack does not hold.
    #[serde(skip_serializing_if = "is_default")]
    pub has_stray: bool,
    /// A digest of the startup scripts with which a new VM last booted.
    #[serde(skip_serializing_if = "is_default")]
    pub booted_scripts: Option<String>,
    /// Replace-only inputs that were edited between a killed create and its rerun.
    #[serde(skip_serializing_if = "is_default")]
    pub outdated: Vec<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Notes {
    /// For state that has passed [`ensure_readable`].
    pub fn of(state: &Value) -> Notes {
        serde_json::from_value(state[KEY].to_json()).unwrap_or_default()
    }

    /// Every plan asks for this, so it is read by itself.
    pub fn unfinished(state: &Value) -> Option<Unfinished> {
        serde_json::from_value(state[KEY]["unfinished"].to_json()).ok()?
    }

    pub fn edit(state: &mut Value, edit: impl FnOnce(&mut Notes)) {
        let mut notes = Notes::of(state);
        edit(&mut notes);
        let mut notes = Value::from(serde_json::json!(notes));
        if notes.is_set() {
            notes.insert("version", serde_json::json!(VERSION));
        }
        state.insert(KEY, Some(notes).filter(Value::is_set));
    }
}

/// Taken as empty, a note that cannot be read would lose the work that it holds.
pub(super) fn ensure_readable(handle: &Handle, state: &Value) -> Result<()> {
    let note = state[KEY].to_json();
    let version = note["version"].as_u64().unwrap_or(VERSION);
    ensure!(
        version <= VERSION,
        "the output {KEY} of {handle} has version {version}, and this provider reads version {VERSION}: upgrade the plugin to the release that last updated the stack"
    );
    ensure!(
        note.is_null() || note.is_object(),
        "the output {KEY} of {handle} is damaged (it is not an object). {REPAIR}"
    );
    serde_json::from_value::<Option<Notes>>(note)
        .map(drop)
        .map_err(|why| anyhow!("the output {KEY} of {handle} is damaged ({why}). {REPAIR}"))
}

const REPAIR: &str = "Correct it with `pulumi state edit`, or import an earlier copy of the stack. If you remove it instead, check that the resource exists and, if it is a VM, that it runs";

fn cloud_name(handle: &Handle) -> &'static str {
    if handle.is_emulated() {
        "emulator"
    } else {
        "google"
    }
}

pub fn slot(handle: &Handle, call: &Call, of: journal::Call) -> Slot {
    let (journal, cloud) = (&handle.cloud.journal, cloud_name(handle));
    // The first release stored its entries by project too.
    let by_project = journal.slot(of, &call.urn, &format!("{cloud} {}", handle.id.project()));
    match by_project.exists() {
        true => by_project,
        false => journal.slot(of, &call.urn, cloud),
    }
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

/// What a run that died had begun to do to the resource, whose recorded state this is.
pub(super) fn journalled_update(handle: &Handle, call: &Call, state: &Value) -> Option<Entry> {
    let entry = slot(handle, call, journal::Call::Update).read()?;
    let is_unrecorded =
        (entry.answered.as_ref()).is_none_or(|mark| *mark == marks::of_update(&call.urn, state));
    (is_unrecorded && entry.id == handle.link()).then_some(entry)
}

/// The same for a create that the engine had no answer to.
pub(super) fn journalled_create(handle: &Handle, call: &Call) -> Option<Entry> {
    let entry = slot(handle, call, journal::Call::Create).read();
    entry.filter(|entry| entry.answered.is_none())
}

/// The work that an earlier run left: what it put in state, and what it journalled before a kill.
pub fn unfinished(handle: &Handle, call: &Call, state: &Value) -> Option<Unfinished> {
    let mut noted = Notes::unfinished(state);
    if repair_slot(handle, &repair_key(handle, state))
        .read()
        .is_some()
    {
        noted.get_or_insert_default().is_disturbed = true;
    }
    let successor = slot(handle, call, journal::Call::Create).read();
    if successor.is_some_and(|entry| entry.id != handle.link()) {
        noted.get_or_insert_default().has_stray = true;
    }
    let Some(entry) = journalled_update(handle, call, state) else {
        return noted;
    };
    let mut unfinished = noted.unwrap_or_default();
    unfinished.create |= entry.request_id.is_some() || entry.recreate;
    unfinished.recreate |= entry.recreate;
    if !unfinished.request_ids.is_empty() {
        unfinished.request_ids.extend(entry.request_id);
    }
    unfinished.power_state = entry.power_state.or(unfinished.power_state);
    unfinished.delete_request_id = entry.delete_request_id.or(unfinished.delete_request_id);
    Some(unfinished)
}

/// The stack holds the resource in this state. Removes the entries which that makes void.
pub(super) fn tidy_journal(handle: &Handle, call: &Call, state: &Value) {
    let mut create = slot(handle, call, journal::Call::Create);
    if create.read().is_some_and(|entry| entry.id == handle.link()) {
        create.clear();
    }
    let mut update = slot(handle, call, journal::Call::Update);
    if update.read().is_some_and(|entry| entry.answered.is_some())
        && journalled_update(handle, call, state).is_none()
    {
        update.clear();
    }
}

/// A successor has been made, so what a delete began on its predecessor no longer needs putting right.
pub(super) fn forget_delete(handle: &Handle, call: &Call) {
    let mut update = slot(handle, call, journal::Call::Update);
    if update
        .read()
        .is_some_and(|entry| entry.delete_request_id.is_some())
    {
        update.clear();
    }
}

/// Fails unless this run can work on the resource: its note can be read, and it is on this cloud.
pub fn admit(handle: &Handle, state: &Value) -> Result<()> {
    ensure_readable(handle, state)?;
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
