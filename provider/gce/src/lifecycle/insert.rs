//! Sending the request that makes a resource, and finding out what became of it.

use anyhow::{Result, anyhow};
use google_client::error::{ApiError, Cause, LostOperation, OutcomeUnknown, cause_of};
use google_client::{Operation, Request, Retries, links, new_request_id};
use pulumi_provider::engine;

use super::ownership::{find_insert, name_taken};
use super::{Proof, Work, planning};

impl Work<'_> {
    /// Makes the resource, which must not exist.
    pub(super) async fn insert(&mut self) -> Result<()> {
        let kind = self.handle.kind;
        self.to_insert = match self.is_recreating() {
            true => planning::to_recreate(&self.handle, &self.edit).desired,
            false => planning::to_create(&self.handle, &self.edit.inputs).desired,
        };
        let proof = kind.proof(&self.to_insert);
        if proof == Proof::Absence && self.handle.fetch().await?.is_some() {
            return Err(name_taken(&self.handle));
        }
        let (client, mut retries, mut may_exist) =
            (self.handle.client(), Retries::default(), false);
        loop {
            let request = kind.insert_request(&self.handle, &self.to_insert).await?;
            let result = match proof {
                Proof::RequestId | Proof::Replay => {
                    Box::pin(self.insert_with_request_id(request)).await
                }
                Proof::Absence | Proof::Needless => {
                    Box::pin(self.insert_plainly(request, proof, &mut may_exist)).await
                }
            };
            match result {
                Ok(()) => break,
                Err(error) if client.pause_before_rebuild(&mut retries, &error).await => {}
                Err(error) => return Err(error),
            }
        }
        self.forget_state();
        Box::pin(self.converge(|change| kind.completes_create(change))).await
    }

    /// Journals an insert before it is sent, and returns its request id.
    async fn journal_insert(&mut self) -> String {
        let request_id = new_request_id();
        self.identity = None;
        self.entry.request_id = Some(request_id.clone());
        self.slot.write(self.entry.clone()).await;
        self.track_create(vec![request_id.clone()], true);
        request_id
    }

    /// For an API that takes no request id. `may_exist` says whether an earlier attempt may have had its effect.
    async fn insert_plainly(
        &mut self,
        request: Request,
        proof: Proof,
        may_exist: &mut bool,
    ) -> Result<()> {
        let (client, request_id) = (self.handle.client(), self.journal_insert().await);
        self.note_insert_accepted();
        let sent = async {
            client
                .finish(client.begin(request, &request_id).await?)
                .await
        };
        let Err(error) = sent.await else {
            return Ok(());
        };
        *may_exist |= error.is::<OutcomeUnknown>() || error.is::<LostOperation>();
        let is_clash = cause_of(&error) == Some(Cause::AlreadyExists);
        if is_clash && (*may_exist || proof == Proof::Needless) {
            return Ok(());
        }
        if !*may_exist {
            self.note_insert_failed();
        }
        Err(if is_clash {
            name_taken(&self.handle)
        } else {
            error
        })
    }

    async fn insert_with_request_id(&mut self, request: Request) -> Result<()> {
        let (client, request_id) = (self.handle.client(), self.journal_insert().await);
        let operation = match client.begin(request, &request_id).await {
            Ok(operation) => operation,
            Err(error) => self.earlier_attempt(error, &request_id).await?,
        };
        self.note_insert_accepted();
        let error = match client.finish(operation).await {
            Ok(operation) => {
                operation.warnings().for_each(engine::warn);
                return Ok(());
            }
            Err(error) if error.is::<ApiError>() => error,
            Err(error) => return Err(error),
        };
        // A failed operation can leave a resource behind, which then has to be tracked.
        let cause = cause_of(&error);
        let exists = cause != Some(Cause::AlreadyExists) && self.read().await?;
        match cause {
            // What it found in use is the work of another request, such as an attachment.
            Some(Cause::InUse) if exists => {
                self.note_insert_failed();
                Err(name_taken(&self.handle))
            }
            // Sending it again would only meet what was left behind.
            Some(Cause::NotReady | Cause::RateLimit | Cause::Stale) if exists => {
                Err(anyhow!("{error:#}"))
            }
            _ if exists => Err(error),
            _ => {
                self.note_insert_failed();
                Err(self.explain_clash(error))
            }
        }
    }

    /// After an insert was refused: its operation, if a retry met the work of an earlier attempt.
    async fn earlier_attempt(
        &mut self,
        error: anyhow::Error,
        request_id: &str,
    ) -> Result<Operation> {
        if error.is::<OutcomeUnknown>() {
            if cause_of(&error) != Some(Cause::AlreadyExists) {
                return Err(error);
            }
            if let Some(operation) = find_insert(&self.handle, &self.to_insert, request_id).await? {
                return Ok(operation);
            }
        }
        self.note_insert_failed();
        Err(self.explain_clash(error))
    }

    /// Google also says "already exists" about things that the insert would make beside the resource.
    fn explain_clash(&self, error: anyhow::Error) -> anyhow::Error {
        let (collection, name) = (self.handle.id.collection(), self.handle.id.name());
        let ours = format!("{}/{name}", links::last_segment(&collection));
        let message = format!("{error:#}");
        let is_about_another = message.contains("projects/") && !message.contains(&ours);
        match cause_of(&error) == Some(Cause::AlreadyExists) && !is_about_another {
            true => name_taken(&self.handle),
            false => error,
        }
    }
}
