//! Creating a resource exactly once, however often the attempt is interrupted.

use anyhow::{Result, bail};
use pulumi_provider::model::Effect;
use pulumi_provider::{Value, engine};

use super::notes::Unfinished;
use super::now::Gone;
use super::ownership::{NameTaken, Ownership, await_accepted, name_taken, ownership};
use super::{Work, planning};
use crate::cloud::journal::Entry;

impl Work<'_> {
    pub(super) async fn create(&mut self) -> Result<()> {
        let _alone = self.lock().await;
        self.handle.id = self
            .handle
            .kind
            .locate(&self.handle, &self.to_insert)
            .await?;
        self.entry.id = self.handle.link();
        let earlier = self.slot.read();
        if let Some(entry) = &earlier
            && Box::pin(self.take_over(entry)).await?
        {
            return Box::pin(self.finish_taken_over()).await;
        }
        let result = self.insert_in_some_zone().await;
        // After a kill the entry stays while its name is taken, so that no second name is chosen.
        let is_clash = result.as_ref().is_err_and(|error| error.is::<NameTaken>());
        if !(self.must_record || is_clash && earlier.is_some()) {
            self.slot.clear();
        }
        result
    }

    /// Whether the insert that a killed run journalled made a resource, which is then this one.
    async fn take_over(&mut self, entry: &Entry) -> Result<bool> {
        let Ok(id) = self
            .handle
            .kind
            .parse_id(&self.handle.cloud.config, &entry.id)
        else {
            return Ok(false);
        };
        let handle = self.handle.with_id(id);
        let request_ids = Vec::from_iter(entry.request_id.clone());
        match ownership(&handle, &self.to_insert, &request_ids).await? {
            Ownership::Ours => {}
            Ownership::Unproven if handle.id != self.handle.id => {
                engine::warn(format!(
                    "an interrupted run may have made {}, which the stack does not hold",
                    handle.id
                ));
                return Ok(false);
            }
            Ownership::Unproven | Ownership::Absent => return Ok(false),
        }
        engine::info(format!(
            "taking over {handle}, which an interrupted run made"
        ));
        self.handle = handle;
        self.entry = entry.clone();
        self.note_insert_accepted();
        self.set_power_state_to_restore(entry.power_state.as_deref())
            .await;
        Ok(true)
    }

    async fn finish_taken_over(&mut self) -> Result<()> {
        // The killed run's inputs are not known, so every difference counts as an edit.
        self.edit.old.inputs = Value::default();
        self.settled().await?;
        let (_, plan) = planning::compare(&self.handle, &self.edit, &self.state);
        if plan.replaces() {
            let replaced = plan
                .changes
                .iter()
                .filter(|change| change.effect == Effect::Replace);
            let outdated: Vec<String> = replaced.map(|change| change.path.to_string()).collect();
            let paths = outdated.join(", ");
            self.unfinished.get_or_insert_default().outdated = outdated;
            bail!(
                "an interrupted run made it with another {paths}, so the next update replaces it"
            );
        }
        self.converge(|_| true).await
    }

    /// Whether the plan finishes a create: this call's, or one that an earlier run left undone.
    pub fn is_creating(&self) -> bool {
        self.unfinished.as_ref().is_some_and(|work| work.create)
    }

    /// Fails a create that has made its resource, and that another run could not take any further.
    pub fn end_create_with(&mut self, error: anyhow::Error) -> anyhow::Error {
        self.must_record = true;
        self.unfinished = None;
        error
    }

    /// Goes on with a create that ended in partial state.
    pub(super) async fn resume_create(&mut self) -> Result<()> {
        let unfinished = self.unfinished.clone().unwrap_or_default();
        await_accepted(&self.handle, &self.to_insert, &unfinished).await?;
        if !unfinished.request_ids.is_empty() {
            match ownership(&self.handle, &self.to_insert, &unfinished.request_ids).await? {
                Ownership::Ours => self.note_insert_accepted(),
                Ownership::Absent => return self.insert_under_recorded_id().await,
                Ownership::Unproven => {
                    bail!("{}. Run `pulumi refresh` first", name_taken(&self.handle))
                }
            }
        }
        match self.settled().await.map(drop) {
            Ok(()) => self.converge(|_| true).await,
            // It vanishes again if its operation fails.
            Err(error) if error.is::<Gone>() => self.insert_under_recorded_id().await,
            Err(error) => Err(error),
        }
    }

    /// Google accepted the insert, so whatever has this name is ours.
    pub(super) fn note_insert_accepted(&mut self) {
        self.track_create(Vec::new(), true);
        self.unfinished.get_or_insert_default().accepted_request_id = self.entry.request_id.clone();
    }

    /// The insert made nothing. A stack that holds the id already must not trust the name later.
    pub(super) fn note_insert_failed(&mut self) {
        let request_id = self.entry.request_id.clone().unwrap_or_default();
        self.track_create(vec![request_id], !self.is_new_to_stack());
    }

    /// `unproven` are the inserts whose outcome is not known.
    pub(super) fn track_create(&mut self, unproven: Vec<String>, must_record: bool) {
        self.must_record = must_record;
        self.unfinished = Some(Unfinished {
            create: true,
            recreate: self.is_recreating(),
            request_ids: unproven,
            ..Unfinished::default()
        });
    }
}
