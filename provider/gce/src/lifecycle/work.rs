//! A create, update or delete in progress. It lives outside the future that does the work, so that what was
//! done can still be recorded after a timeout or a cancel.

use std::time::Duration;

use anyhow::{Context, Result};
use pulumi_provider::Value;
use pulumi_provider::diff::Plan;
use pulumi_provider::provider::{Call, Edit, Failure, Interrupted, Live, Recorded};
use pulumi_provider::value::NULL;
use tokio::sync::OwnedMutexGuard;

use super::handle::Reuse;
use super::identity::Identity;
use super::notes::{self, Notes, Unfinished};
use super::now::Reading;
use super::undo::Undo;
use super::{Handle, peer_state, planning, state};
use crate::cloud::journal::{self, Entry, Slot};

/// How long a last read may delay the answer to a failure, and to an interruption.
const LAST_READ: Duration = Duration::from_secs(30);
const HURRIED_READ: Duration = Duration::from_secs(2);

/// A kind reads with [`Work::now`], writes with [`Work::send`] and waits with [`Work::wait_until`].
pub struct Work<'a> {
    pub handle: Handle<'a>,
    /// The changes to make.
    pub plan: Plan,
    pub(super) edit: Edit,
    /// What an insert asks for. Null if this call makes nothing.
    pub(super) to_insert: Value,
    /// `None` before the first read and after every write.
    pub(super) latest: Option<Reading>,
    /// The related resource of the last read, while no write can have changed it. Text takes a tenth of the
    /// memory of a tree.
    pub(super) related: Option<Box<str>>,
    pub(super) undos: Vec<Undo>,
    /// Whether a write may still take effect, though it ended in an error.
    pub(super) has_write_in_doubt: bool,
    pub(super) slot: Slot,
    /// What tells the resource from a namesake. `None` once this call has asked for a new one.
    pub(super) identity: Option<Identity>,
    /// Whether an earlier run left work.
    pub(super) is_resumed: bool,
    /// Whether a create must stay in the zone where its predecessor landed.
    pub(super) is_pinned: bool,
    /// What the journal is told.
    pub(super) entry: Entry,
    pub(super) unfinished: Option<Unfinished>,
    /// The outputs to record; null until the resource has been seen.
    pub(super) state: Value,
    /// Whether the stack has to hear of this call even if it fails.
    pub(super) must_record: bool,
}

impl<'a> Work<'a> {
    fn new(handle: Handle<'a>, slot: Slot, edit: Edit, unfinished: Option<Unfinished>) -> Work<'a> {
        let creates =
            edit.old.state.is_null() || unfinished.as_ref().is_some_and(|work| work.create);
        Work {
            plan: Plan::default(),
            to_insert: match creates {
                true => planning::to_create(&handle, &edit.inputs).desired,
                false => Value::default(),
            },
            latest: None,
            related: None,
            undos: Vec::new(),
            identity: None,
            is_resumed: unfinished.is_some(),
            is_pinned: false,
            has_write_in_doubt: false,
            entry: Entry {
                id: handle.link(),
                ..Entry::default()
            },
            state: edit.old.state.clone(),
            must_record: false,
            handle,
            edit,
            slot,
            unfinished,
        }
    }

    pub(super) fn to_create(handle: Handle<'a>, call: &Call, inputs: &Value) -> Work<'a> {
        let nothing_yet = Recorded {
            id: handle.link(),
            inputs: inputs.clone(),
            state: Value::default(),
        };
        let slot = notes::slot(&handle, call, journal::Call::Create);
        Work::new(handle, slot, unedited(nothing_yet), None)
    }

    pub(super) fn to_update(handle: Handle<'a>, call: &Call, edit: &Edit) -> Work<'a> {
        let unfinished = notes::unfinished(&handle, call, &edit.old.state);
        let slot = notes::slot(&handle, call, journal::Call::Update);
        let identity = Identity::recorded(&handle, call, &edit.old.state);
        Work {
            identity,
            ..Work::new(handle, slot, edit.clone(), unfinished)
        }
    }

    pub(super) fn to_delete(mut handle: Handle<'a>, call: &Call, recorded: &Recorded) -> Work<'a> {
        let slot = notes::slot(&handle, call, journal::Call::Update);
        let identity = Identity::recorded(&handle, call, &recorded.state);
        handle.reuse = Reuse::NothingRelated;
        Work {
            identity,
            ..Work::new(handle, slot, unedited(recorded.clone()), None)
        }
    }

    pub(super) async fn lock(&self) -> OwnedMutexGuard<()> {
        let key = self.handle.kind.lock_key(&self.handle);
        self.handle.cloud.lock(&key).await
    }

    /// The outputs that the stack held when this call began.
    pub fn recorded_state(&self) -> &Value {
        &self.edit.old.state
    }

    /// The power state that a VM is to have again, after this run or an interrupted one stopped it.
    pub fn power_state_to_restore(&self) -> Option<&str> {
        self.unfinished.as_ref()?.power_state.as_deref()
    }

    /// Records, before a stop, the power state to come back to; or with `None` that it was reached.
    pub async fn set_power_state_to_restore(&mut self, power_state: Option<&str>) {
        self.unfinished.get_or_insert_default().power_state = power_state.map(String::from);
        if power_state.is_some() && !self.handle.cloud.config.read_only {
            self.entry.power_state = power_state.map(String::from);
            self.slot.write(self.entry.clone()).await;
        }
    }

    /// The resource has just been made, so nothing that was seen of it before still holds.
    pub(super) fn forget_state(&mut self) {
        self.state = Value::default();
        self.expect_change();
    }

    pub(super) fn is_new_to_stack(&self) -> bool {
        self.edit.old.state.is_null()
    }

    fn is_marked_emulated(&self) -> bool {
        Notes::of(&self.edit.old.state).emulator
            || (self.is_new_to_stack() && self.handle.is_emulated())
    }

    /// The answer to the engine.
    pub(super) async fn conclude(
        mut self,
        result: Result<()>,
        doing: &str,
    ) -> Result<Live, Failure> {
        let error = match result.with_context(|| format!("{doing} {}", self.handle)) {
            Ok(()) => {
                self.unfinished = None;
                return Ok(self.into_live());
            }
            Err(error) if !self.must_record => return Err(error.into()),
            Err(error) => error,
        };
        let is_interrupted = error.is::<Interrupted>();
        let is_unproven = self
            .unfinished
            .as_ref()
            .is_some_and(|work| !work.request_ids.is_empty());
        if self.latest.is_none() && !is_unproven {
            let limit = if is_interrupted {
                HURRIED_READ
            } else {
                LAST_READ
            };
            // If this fails too, the last state that was seen is recorded.
            let _ = tokio::time::timeout(limit, self.read()).await;
        }
        // A write that is still under way may yet change the resource.
        if is_interrupted || self.has_write_in_doubt || self.latest.is_none() {
            self.unfinished.get_or_insert_default();
        } else if self.unfinished == Some(Unfinished::default()) {
            self.unfinished = None;
        }
        let hint = match self.power_state_to_restore() {
            Some("RUNNING") => ". It may be off now; run `pulumi up` again to finish and start it",
            _ if self.unfinished.is_some() => {
                ". The stack keeps it; run `pulumi up` again to finish"
            }
            _ => "",
        };
        Err(Failure {
            error: anyhow::anyhow!("{error:#}{hint}"),
            partial: Some(self.into_live()),
        })
    }

    fn into_live(mut self) -> Live {
        if self.state.is_null() {
            self.state = self.to_insert.clone();
            let applied = state::as_applied(&self.handle, &self.to_insert, &NULL);
            state::shape_outputs(&self.handle, &mut self.state, &self.edit.inputs, &applied);
        }
        let is_marked = self.is_marked_emulated();
        Notes::edit(&mut self.state, |notes| {
            notes.emulator = is_marked;
            notes.unfinished = self.unfinished;
        });
        peer_state::keep_readable(&mut self.state, &self.edit.old.state);
        self.slot.clear();
        notes::repair_slot(&self.handle, &notes::repair_key(&self.handle, &self.state)).clear();
        Live {
            id: self.handle.link(),
            state: self.state,
        }
    }
}

fn unedited(old: Recorded) -> Edit {
    Edit {
        inputs: old.inputs.clone(),
        old,
        ignored: Vec::new(),
    }
}
