//! Creating a resource exactly once, however often the attempt is interrupted.

use std::time::Duration;

use anyhow::{Result, bail};
use google_client::error::{ApiError, Cause, OutcomeUnknown, cause_of};
use google_client::{Operation, Poll, new_request_id};
use pulumi_provider::model::Effect;
use pulumi_provider::{Value, engine};

use super::notes::{self, Unfinished};
use super::ownership::{NameTaken, Ownership, await_accepted, name_taken, ownership};
use super::{Work, delete, planning};
use crate::journal::Entry;
use crate::kind::{Proof, Site};

impl Work<'_> {
    pub(super) async fn create(&mut self) -> Result<()> {
        let _alone = self
            .site
            .cloud
            .lock(&self.site.kind.lock_key(&self.site))
            .await;
        self.site.id = self
            .site
            .kind
            .locate(&self.site, &self.sides.desired)
            .await?;
        self.entry.id = self.site.link();
        let earlier = self.slot.read();
        if let Some(entry) = &earlier
            && self.take_over(entry).await?
        {
            return self.finish_taken_over().await;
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
        let Ok(id) = self.site.kind.parse_id(&self.site.cloud.config, &entry.id) else {
            return Ok(false);
        };
        let site = Site {
            id,
            ..self.site.clone()
        };
        let request_ids = Vec::from_iter(entry.request_id.clone());
        match ownership(&site, &self.sides.desired, &request_ids).await? {
            Ownership::Ours => {}
            Ownership::Unproven if site.id != self.site.id => {
                engine::warn(format!(
                    "an interrupted run may have made {}, which the stack does not hold",
                    site.id
                ));
                return Ok(false);
            }
            Ownership::Unproven | Ownership::Absent => return Ok(false),
        }
        engine::info(format!("taking over {site}, which an interrupted run made"));
        self.site = site;
        self.entry = entry.clone();
        self.acknowledge();
        self.owe_power_state(entry.power_state.as_deref()).await;
        Ok(true)
    }

    async fn finish_taken_over(&mut self) -> Result<()> {
        self.settle().await?;
        // The killed run's inputs are not known, so the resource itself is the only witness.
        self.edit.old.inputs = Value::default();
        let plan = planning::compare(&self.site, &self.edit, &self.state).1;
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

    pub(super) fn is_remaking(&self) -> bool {
        self.unfinished.as_ref().is_some_and(|work| work.remake)
    }

    /// Deletes the resource and makes it again under its id, which the engine sees as one update.
    pub async fn remake(&mut self) -> Result<()> {
        if !self.site.cloud.config.read_only {
            self.entry.remake = true;
            self.slot.write(self.entry.clone()).await;
            self.unfinished.get_or_insert_default().remake = true;
            self.track(Vec::new(), true);
        }
        self.discard().await?;
        self.insert().await
    }

    pub(super) async fn discard(&mut self) -> Result<()> {
        let (site, state) = (self.site.clone(), self.state.clone());
        self.writing(delete::until_gone(&site, &state)).await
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
        await_accepted(&self.site, &self.sides.desired, &unfinished).await?;
        let request_ids = unfinished.request_ids;
        if !request_ids.is_empty() {
            match ownership(&self.site, &self.sides.desired, &request_ids).await? {
                Ownership::Ours => self.acknowledge(),
                Ownership::Absent => return self.insert_under_recorded_id().await,
                Ownership::Unproven => {
                    bail!("{}. Run `pulumi refresh` first", name_taken(&self.site))
                }
            }
        }
        // It vanishes again if its operation fails.
        let poll = Poll::start();
        while self.look().await? {
            if !self.site.kind.is_busy(&self.raw) {
                return self.converge(|_| true).await;
            }
            poll.pause().await;
        }
        notes::trust_absence(&self.site, &self.state)?;
        self.insert_under_recorded_id().await
    }

    /// Makes the resource, which must not exist.
    pub async fn insert(&mut self) -> Result<()> {
        let kind = self.site.kind;
        self.sides = match self.is_remaking() {
            true => planning::to_remake(&self.site, &self.edit),
            false => planning::to_create(&self.site, &self.edit.inputs),
        };
        let desired = self.sides.desired.clone();
        match kind.proof(&desired) {
            Proof::RequestId => self.insert_with_request_id(&desired).await?,
            Proof::Absence if kind.fetch(&self.site).await?.is_some() => {
                return Err(name_taken(&self.site));
            }
            Proof::Absence | Proof::Needless => self.put(&desired).await?,
        }
        self.forget_state();
        self.converge(|change| kind.completes_create(change)).await
    }

    async fn put(&mut self, desired: &Value) -> Result<()> {
        let request_id = self.announce().await;
        self.acknowledge();
        let Err(error) = self.site.kind.put(&self.site, desired).await else {
            return Ok(());
        };
        match (
            error.is::<OutcomeUnknown>(),
            cause_of(&error) == Some(Cause::AlreadyExists),
        ) {
            // A retry met what the first attempt had made.
            (true, true) => Ok(()),
            (true, false) => Err(error),
            (false, is_clash) => {
                self.disown(&request_id);
                Err(if is_clash {
                    name_taken(&self.site)
                } else {
                    error
                })
            }
        }
    }

    async fn insert_with_request_id(&mut self, desired: &Value) -> Result<()> {
        let request = self.site.kind.insert_request(&self.site, desired).await?;
        let poll = Poll::start();
        loop {
            let request_id = self.announce().await;
            let operation = match self.site.client().begin(request.clone(), &request_id).await {
                Ok(operation) => operation,
                Err(error) => self.recover(error, desired, &request_id).await?,
            };
            self.acknowledge();
            let error = match self.site.client().finish(operation).await {
                Ok(operation) => {
                    operation.warnings().for_each(engine::warn);
                    return Ok(());
                }
                Err(error) => error,
            };
            let Some(cause) = error
                .downcast_ref::<ApiError>()
                .map(|failure| failure.cause)
            else {
                return Err(error);
            };
            // A failed operation can leave a resource behind, which then has to be tracked.
            let exists = cause != Cause::AlreadyExists && self.look().await?;
            if exists && cause != Cause::InUse {
                return Err(error);
            }
            self.disown(&request_id);
            match cause {
                // What it found in use is the work of another request, such as an attachment.
                _ if exists => return Err(name_taken(&self.site)),
                Cause::AlreadyExists => return Err(self.clash(error)),
                Cause::NotReady | Cause::RateLimit => {
                    tokio::time::sleep(
                        poll.elapsed()
                            .clamp(Duration::from_secs(1), Duration::from_secs(10)),
                    )
                    .await
                }
                _ => return Err(error),
            }
        }
    }

    /// After an insert was refused: its operation, if a retry met the work of an earlier attempt.
    async fn recover(
        &mut self,
        error: anyhow::Error,
        desired: &Value,
        request_id: &str,
    ) -> Result<Operation> {
        let is_clash = cause_of(&error) == Some(Cause::AlreadyExists);
        if error.is::<OutcomeUnknown>() {
            if !is_clash {
                return Err(error);
            }
            if let Some(operation) = self
                .site
                .kind
                .find_insert(&self.site, desired, request_id)
                .await?
            {
                return Ok(operation);
            }
        }
        self.disown(request_id);
        Err(if is_clash { self.clash(error) } else { error })
    }

    /// Google also says "already exists" about things that the insert would make beside the resource.
    fn clash(&self, error: anyhow::Error) -> anyhow::Error {
        let collection = self.site.id.collection();
        let ours = format!(
            "{}/{}",
            google_client::links::last_segment(&collection),
            self.site.id.name()
        );
        let message = format!("{error:#}");
        match message.contains("projects/") && !message.contains(&ours) {
            true => error,
            false => name_taken(&self.site),
        }
    }

    /// Journals an insert before it is sent, and returns its request id.
    async fn announce(&mut self) -> String {
        let request_id = new_request_id();
        self.entry.request_id = Some(request_id.clone());
        self.slot.write(self.entry.clone()).await;
        self.track(vec![request_id.clone()], true);
        request_id
    }

    /// Google accepted the insert, so whatever has this name is ours.
    fn acknowledge(&mut self) {
        self.track(Vec::new(), true);
        self.unfinished.get_or_insert_default().accepted_request_id = self.entry.request_id.clone();
    }

    /// The insert made nothing. A stack that holds the id already must not trust the name later.
    pub(super) fn disown(&mut self, request_id: &str) {
        self.track(vec![request_id.into()], !self.is_new_to_stack());
    }

    fn track(&mut self, request_ids: Vec<String>, must_record: bool) {
        self.must_record = must_record;
        self.unfinished = Some(Unfinished {
            create: true,
            remake: self.is_remaking(),
            request_ids,
            ..Unfinished::default()
        });
    }
}
