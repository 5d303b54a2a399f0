//! A create or update in progress. It lives outside the future that does the work, so that what was
//! done can still be recorded after a timeout or a cancel.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use google_client::error::{Cause, cause_of};
use google_client::{Poll, Request};
use pulumi_provider::diff::{Change, Plan, Sides, satisfied};
use pulumi_provider::model::{Effect, Field};
use pulumi_provider::provider::{Call, Edit, Failure, Interrupted, Live, Recorded};
use pulumi_provider::value::NULL;
use pulumi_provider::{Value, engine, outputs};
use serde_json::Value as Json;

use super::notes::{self, Notes, Unfinished};
use super::{planning, state};
use crate::journal::{self, Entry, Slot};
use crate::kind::Site;
use crate::peer;

const FINGERPRINT_ATTEMPTS: usize = 6;
/// How long a last look at the resource may delay the answer to a failure, and to an interruption.
const LAST_LOOK: Duration = Duration::from_secs(30);
const HURRIED_LOOK: Duration = Duration::from_secs(2);

pub struct Work<'a> {
    pub site: Site<'a>,
    /// Google's latest answer. It has the fingerprints, and the fields that the Model lacks.
    pub raw: Json,
    /// The inputs against that answer.
    pub sides: Sides,
    /// The changes to make.
    pub plan: Plan,
    pub(super) edit: Edit,
    pub(super) slot: Slot,
    /// What the journal is told.
    pub(super) entry: Entry,
    observed: Value,
    pub(super) unfinished: Option<Unfinished>,
    /// The outputs to record; null until the resource has been seen.
    pub(super) state: Value,
    /// Whether the stack has to hear of this call even if it fails.
    pub(super) must_record: bool,
    /// Whether a write has been sent since `raw` was read.
    is_outdated: bool,
    /// Whether such a write may have been to something else, such as a VM's disk.
    are_parts_outdated: bool,
    /// While changes are being undone, the state to return to.
    way_back: Option<Value>,
}

impl<'a> Work<'a> {
    fn new(site: Site<'a>, slot: Slot, edit: Edit, unfinished: Option<Unfinished>) -> Work<'a> {
        let creates =
            edit.old.state.is_null() || unfinished.as_ref().is_some_and(|work| work.create);
        Work {
            raw: Json::Null,
            entry: Entry {
                id: site.link(),
                ..Entry::default()
            },
            observed: Value::default(),
            sides: match creates {
                true => planning::to_create(&site, &edit.inputs),
                false => Sides::default(),
            },
            plan: Plan::default(),
            state: edit.old.state.clone(),
            must_record: false,
            is_outdated: true,
            are_parts_outdated: true,
            way_back: None,
            site,
            edit,
            slot,
            unfinished,
        }
    }

    pub(super) fn to_create(site: Site<'a>, call: &Call, inputs: &Value) -> Work<'a> {
        let edit = Edit {
            old: Recorded {
                id: site.link(),
                inputs: inputs.clone(),
                state: Value::default(),
            },
            inputs: inputs.clone(),
            ignored: Vec::new(),
        };
        let slot = notes::slot(&site, call, journal::Call::Create);
        Work::new(site, slot, edit, None)
    }

    pub(super) fn to_update(site: Site<'a>, call: &Call, edit: &Edit) -> Work<'a> {
        let unfinished = notes::unfinished(&site, call, &edit.old.state);
        let slot = notes::slot(&site, call, journal::Call::Update);
        Work::new(site, slot, edit.clone(), unfinished)
    }

    pub(super) async fn update(&mut self) -> Result<()> {
        let _alone = self
            .site
            .cloud
            .lock(&self.site.kind.lock_key(&self.site))
            .await;
        let (sides, previewed) = planning::compare(&self.site, &self.edit, &self.edit.old.state);
        if previewed.touches("project") {
            Box::pin(self.confirm_project(sides.desired["project"].str())).await?;
        }
        let may_stop = previewed.changes.iter().any(|change| change.effect.stops());
        match &self.unfinished {
            Some(unfinished) if unfinished.create => Box::pin(self.resume_create()).await,
            Some(unfinished) => {
                let may_stop = may_stop || unfinished.power_state.is_some();
                self.converge(|change| may_stop || !change.effect.stops())
                    .await
            }
            None if previewed
                .changes
                .iter()
                .all(|change| change.effect == Effect::Local) =>
            {
                let applied = state::as_applied(&self.site, &sides.desired, &sides.state);
                self.state = state::complete(&self.site, &sides.state, &sides.inputs, &applied);
                Ok(())
            }
            // Drift that the preview did not show is left for the next one, and never stops a VM.
            None => {
                let is_previewed = |change: &Change| {
                    previewed.touches(change.path.property())
                        && (may_stop || !change.effect.stops())
                };
                drop(sides);
                self.converge(is_previewed).await
            }
        }
    }

    async fn confirm_project(&self, project: &str) -> Result<()> {
        let respelled = Site {
            id: self.site.id.clone().with("project", project),
            ..self.site.clone()
        };
        let here = self.site.kind.fetch(&self.site).await?.unwrap_or_default();
        let there = self.site.kind.fetch(&respelled).await?.unwrap_or_default();
        ensure!(
            !here.is_null() && here["id"] == there["id"],
            "project {project} is not the project {} that holds it. To move it, write both projects \
             in the same way, as ids or as numbers",
            self.site.id.project()
        );
        Ok(())
    }

    /// Makes the changes that pass `is_due`, judged against the resource as it is now.
    pub(super) async fn converge(&mut self, is_due: impl Fn(&Change) -> bool) -> Result<()> {
        self.settle().await?;
        self.plan = planning::compare(&self.site, &self.edit, &self.state).1;
        self.plan
            .changes
            .retain(|change| change.effect != Effect::Replace && is_due(change));
        self.site.kind.review(&self.site, &self.sides, &self.plan)?;
        self.site.kind.apply(self).await?;
        self.refresh().await?;
        let applied = state::as_applied(&self.site, &self.sides.desired, &self.state);
        self.state = state::complete(&self.site, &self.observed, &self.sides.inputs, &applied);
        self.warn_of_ignored_changes();
        Ok(())
    }

    fn warn_of_ignored_changes(&self) {
        let left = planning::compare(&self.site, &self.edit, &self.state).1;
        let paths = left.paths(|change| {
            self.plan
                .changes
                .iter()
                .any(|made| made.path == change.path)
        });
        if !paths.is_empty() {
            engine::warn(format!(
                "Google accepted the change of {paths}, but {} does not show it",
                self.site
            ));
        }
    }

    /// Reads the resource again if it has been written since the last read.
    pub async fn refresh(&mut self) -> Result<()> {
        if self.is_outdated && !self.look().await? {
            if !self.is_new_to_stack() {
                notes::trust_absence(&self.site, &self.edit.old.state)?;
            }
            if self
                .site
                .kind
                .remains(&self.site, &self.edit.old.state)
                .is_some()
            {
                bail!(
                    "Google deleted it when its time was up: run `pulumi refresh` to record that"
                );
            }
            bail!("it no longer exists: run `pulumi refresh`, and the next update makes it anew");
        }
        Ok(())
    }

    /// Reads the resource again, for a wait on something that Google does by itself.
    pub async fn reread(&mut self) -> Result<()> {
        self.is_outdated = true;
        self.refresh().await
    }

    /// Like [`Work::refresh`], and waits while the resource is between two states.
    pub async fn settle(&mut self) -> Result<()> {
        let poll = Poll::start();
        loop {
            self.refresh().await?;
            if !self.site.kind.is_busy(&self.raw) {
                return Ok(());
            }
            poll.pause().await;
            self.is_outdated = true;
        }
    }

    /// Reads the resource, and returns whether it exists.
    pub(super) async fn look(&mut self) -> Result<bool> {
        let found = match self.are_parts_outdated {
            true => self.site.kind.fetch(&self.site).await?,
            false => self.site.kind.fetch_again(&self.site, &self.raw).await?,
        };
        let Some(raw) = found else {
            return Ok(false);
        };
        let prior = match self.state.is_null() {
            true => state::as_applied(&self.site, &self.sides.desired, &NULL),
            false => self.state.clone(),
        };
        self.observed = state::observe(&self.site, &raw, &prior).await?;
        self.state = state::complete(&self.site, &self.observed, &self.edit.inputs, &prior);
        self.state.share_with(&self.edit.old.state);
        self.raw = raw;
        self.sides = planning::to_update(&self.site, &self.edit, &self.state);
        if let Some(earlier) = &self.way_back {
            self.sides.desired = earlier.clone();
        }
        (self.is_outdated, self.are_parts_outdated) = (false, false);
        Ok(true)
    }

    /// Sends a change and waits for its end.
    pub async fn mutate(&mut self, request: Request) -> Result<()> {
        let client = &self.site.cloud.client;
        let spares_parts = !self.are_parts_outdated && request.is_about(&self.site.link());
        let operation = self.writing(Box::pin(client.mutate(request))).await?;
        self.are_parts_outdated = !spares_parts;
        operation.warnings().for_each(engine::warn);
        Ok(())
    }

    /// Runs something that changes the resource.
    pub async fn writing<T>(&mut self, write: impl Future<Output = T>) -> T {
        self.must_record = !self.site.cloud.config.read_only;
        (self.is_outdated, self.are_parts_outdated) = (true, true);
        // Neither is needed until the write has ended, which a thousand resources may be waiting for.
        self.observed = Value::default();
        let parked = std::mem::take(&mut self.raw).to_string().into_boxed_str();
        let result = write.await;
        self.raw = serde_json::from_str(&parked).unwrap_or_default();
        result
    }

    /// Sends a change that carries a fingerprint. If someone else wrote in the meantime, the change
    /// is built again from a fresh read.
    pub async fn merge(&mut self, build: impl Fn(&Work) -> Request) -> Result<()> {
        for _ in 1..FINGERPRINT_ATTEMPTS {
            match self.mutate(build(self)).await {
                Err(error) if cause_of(&error) == Some(Cause::Stale) => self.refresh().await?,
                result => return result,
            }
        }
        self.mutate(build(self)).await
    }

    pub fn field(&self, path: &str) -> &'static Field {
        self.site.spec().field(path)
    }

    /// Whether the resource, as last read, still lacks what is wanted at `path`.
    pub fn lacks(&self, path: &str) -> bool {
        !satisfied(
            self.field(path),
            self.sides.desired.at(path),
            self.sides.state.at(path),
        )
    }

    /// What is wanted, with what is left to Google as it is now.
    pub fn target(&self) -> Value {
        outputs::overlay(
            &self.site.model().fields,
            &self.sides.desired,
            &self.sides.state,
        )
    }

    /// From now on steps lead back to `earlier`, or with `None` to the program again.
    pub fn aim_at(&mut self, earlier: Option<Value>) {
        self.way_back = earlier;
        self.is_outdated = true;
    }

    /// The power state that an interrupted run was going to restore.
    pub fn owed_power_state(&self) -> Option<&str> {
        self.unfinished.as_ref()?.power_state.as_deref()
    }

    /// Records, before a stop, the power state to come back to; or with `None` that it was reached.
    pub async fn owe_power_state(&mut self, power_state: Option<&str>) {
        self.unfinished.get_or_insert_default().power_state = power_state.map(String::from);
        if power_state.is_some() && !self.site.cloud.config.read_only {
            self.entry.power_state = power_state.map(String::from);
            self.slot.write(self.entry.clone()).await;
        }
    }

    /// The resource has just been made, so nothing that was seen of it before still holds.
    pub(super) fn forget_state(&mut self) {
        self.state = Value::default();
        (self.is_outdated, self.are_parts_outdated) = (true, true);
    }

    pub(super) fn is_new_to_stack(&self) -> bool {
        self.edit.old.state.is_null()
    }

    fn is_marked_emulated(&self) -> bool {
        Notes::of(&self.edit.old.state).emulator
            || (self.is_new_to_stack() && self.site.is_emulated())
    }

    /// The answer to the engine.
    pub(super) async fn conclude(
        mut self,
        result: Result<()>,
        doing: &str,
    ) -> Result<Live, Failure> {
        let error = match result.with_context(|| format!("{doing} {}", self.site)) {
            Ok(()) => {
                self.unfinished = None;
                return Ok(self.into_live());
            }
            Err(error) if !self.must_record => return Err(error.into()),
            Err(error) => error,
        };
        let is_interrupted = error.downcast_ref::<Interrupted>().is_some();
        let is_unproven =
            (self.unfinished.as_ref()).is_some_and(|work| !work.request_ids.is_empty());
        if self.is_outdated && !is_unproven {
            let patience = if is_interrupted {
                HURRIED_LOOK
            } else {
                LAST_LOOK
            };
            // If this fails too, the last state that was seen is recorded.
            let _ = tokio::time::timeout(patience, self.look()).await;
        }
        // A write that is still under way may yet change the resource.
        if is_interrupted || self.is_outdated {
            self.unfinished.get_or_insert_default();
        } else if self.unfinished == Some(Unfinished::default()) {
            self.unfinished = None;
        }
        let hint = match self.owed_power_state() {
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
            self.state = self.sides.desired.clone();
            let applied = state::as_applied(&self.site, &self.sides.desired, &NULL);
            state::present(&self.site, &mut self.state, &self.edit.inputs, &applied);
        }
        let is_marked = self.is_marked_emulated();
        Notes::edit(&mut self.state, |notes| {
            notes.emulator = is_marked;
            notes.unfinished = self.unfinished;
        });
        peer::state::keep_readable(&mut self.state, &self.edit.old.state);
        self.slot.clear();
        notes::repair_slot(&self.site, self.state["selfLink"].str()).clear();
        Live {
            id: self.site.link(),
            state: self.state,
        }
    }
}
