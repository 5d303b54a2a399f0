//! The one way to change a resource that exists.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use google_client::error::{Cause, LostOperation, OutcomeUnknown, cause_of};
use google_client::{Api, Request, Retries, links, new_request_id, poll_until};
use pulumi_provider::engine;
use serde_json::Value as Json;
use tokio::time::Instant;

use super::now::may_lag;
use super::undo::{Reverse, Undo};
use super::{Handle, Now, Work, marks};

/// How long to watch a resource for the effect of an operation that cannot be followed.
const LOST_OPERATION_TIME: Duration = Duration::from_secs(30);

/// A request, and how to undo it if a later one fails.
pub struct Write {
    request: Request,
    pub(super) undo: Option<Undo>,
}

impl From<Request> for Write {
    fn from(request: Request) -> Write {
        let undo = None;
        Write { request, undo }
    }
}

impl Write {
    /// `doing` goes into messages: "detaching the disk logs". `reverse` sees a fresh read, and gives `None` if
    /// there is nothing to undo.
    pub fn undoable(
        request: Request,
        doing: String,
        reverse: impl Fn(&Now) -> Option<Request> + Send + Sync + 'static,
    ) -> Write {
        Write::with_reverse(request, doing, Reverse::Own(Box::new(reverse)))
    }

    pub(super) fn with_reverse(request: Request, doing: String, reverse: Reverse) -> Write {
        let undo = Some(Undo::new(doing, reverse));
        Write { request, undo }
    }
}

/// What a write is built from.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Own(&'a (dyn Fn(&Now) -> Option<Write> + Sync)),
    /// The VM or disk at this link, which is not the resource itself.
    Holder(&'a str, &'a (dyn Fn(&Json) -> Option<Write> + Sync)),
    Nothing(&'a Request),
}

impl Work<'_> {
    /// Builds a request from the latest read, sends it, and waits for its end. `build` gives `None` if the
    /// resource needs nothing.
    ///
    /// After a refusal that may pass, such as a stale fingerprint or a rate limit, the resource is read and the
    /// request is built again. After any other failure, `build` is asked once more: if nothing is needed by
    /// then, an interrupted run's request has done the work, and that is no error.
    ///
    /// ```
    /// use pulumi_gce::lifecycle::Work;
    /// use serde_json::json;
    ///
    /// async fn set_tags(work: &mut Work<'_>) -> anyhow::Result<()> {
    ///     work.send(|now| {
    ///         let fingerprint = &now.raw["tags"]["fingerprint"];
    ///         let body = json!({ "items": now.desired_json("tags"), "fingerprint": fingerprint });
    ///         now.lacks("tags").then(|| now.handle.post("setTags").body(body))
    ///     })
    ///     .await
    /// }
    /// ```
    pub async fn send<W: Into<Write>>(
        &mut self,
        build: impl Fn(&Now) -> Option<W> + Send + Sync,
    ) -> Result<()> {
        let build = |now: &Now| build(now).map(Into::into);
        Box::pin(self.write(Source::Own(&build))).await.map(drop)
    }

    /// [`Work::send`], for a change that is undone by the same kind of request, aimed at the state before it.
    pub async fn send_reversible(
        &mut self,
        doing: String,
        build: impl Fn(&Now) -> Option<Request> + Clone + Send + Sync + 'static,
    ) -> Result<()> {
        self.send(|now| {
            let (before, reverse) = (now.state.clone(), build.clone());
            Some(Write::undoable(build(now)?, doing.clone(), move |now| {
                reverse(&now.aiming_at(&before))
            }))
        })
        .await
    }

    /// Sends a request that no read goes into, such as a DELETE.
    pub async fn send_as_is(&mut self, request: Request) -> Result<()> {
        Box::pin(self.write(Source::Nothing(&request)))
            .await
            .map(drop)
    }

    /// Sends a dry run, which changes nothing and so takes no new read.
    pub async fn rehearse(&mut self, build: impl Fn(&Now) -> Request + Send) -> Result<()> {
        let (client, mut retries) = (self.handle.client(), Retries::default());
        loop {
            let request = build(&self.settled().await?);
            let shelved = self.shelve();
            let answer = async {
                client
                    .finish(client.begin(request, &new_request_id()).await?)
                    .await
            };
            let answer = answer.await;
            self.unshelve(shelved);
            match answer {
                Err(error) if client.pause_before_rebuild(&mut retries, &error).await => {
                    self.expect_own_change()
                }
                answer => return answer.map(drop),
            }
        }
    }

    /// Returns whether there was anything to send.
    pub(super) async fn write(&mut self, source: Source<'_>) -> Result<bool> {
        let (client, mut retries) = (self.handle.client(), Retries::default());
        let (earlier_undos, mut was_needed) = (self.undos.len(), false);
        while let Some(Write { request, undo }) = self.build(source).await? {
            was_needed = true;
            let doing = undo.as_ref().map(|undo| undo.doing.clone());
            // The reverse is listed first, as even a failed request may have had its effect.
            self.undos.truncate(earlier_undos);
            self.undos.extend(undo);
            let before = self.digest();
            let Err(error) = self.attempt(request, source).await else {
                if matches!(source, Source::Own(_)) && !self.is_delete {
                    self.written_at = Some(Instant::now());
                    // The next step fails on its own read, if this one does.
                    let _ = self.outwait_lag(source, before).await;
                }
                break;
            };
            if client.pause_before_rebuild(&mut retries, &error).await {
                continue;
            }
            if self.has_happened_anyway(source, &error).await {
                break;
            }
            self.has_write_in_doubt |= error.is::<OutcomeUnknown>() || error.is::<LostOperation>();
            let error = match source {
                Source::Holder(..) => not_about_the_resource(error),
                _ => error,
            };
            return Err(match doing {
                Some(doing) => error.context(doing),
                None => error,
            });
        }
        Ok(was_needed)
    }

    async fn build(&mut self, source: Source<'_>) -> Result<Option<Write>> {
        Ok(match source {
            Source::Own(build) => build(&self.settled().await?),
            Source::Holder(link, build) => {
                let found = self
                    .handle
                    .client()
                    .find(&Request::get(Api::Compute, link))
                    .await;
                found
                    .with_context(|| format!("reading {link}"))?
                    .and_then(|holder| build(&holder))
            }
            Source::Nothing(request) => Some(request.clone().into()),
        })
    }

    fn digest(&self) -> Option<u64> {
        let raw = &self.latest.as_ref()?.raw;
        Some(BuildHasherDefault::<DefaultHasher>::default().hash_one(raw))
    }

    /// Reads until Google no longer gives the answer from before the write.
    async fn outwait_lag(&mut self, source: Source<'_>, before: Option<u64>) -> Result<()> {
        poll_until((self, source), |(work, source)| {
            Box::pin(async move {
                let is_old = work.build(*source).await?.is_some() && work.digest() == before;
                if !(is_old && may_lag(work.written_at)) {
                    return Ok(Some(()));
                }
                work.expect_change();
                Ok(None)
            })
        })
        .await
    }

    async fn attempt(&mut self, request: Request, source: Source<'_>) -> Result<()> {
        let request_id = marks::request_id(&self.update_mark);
        let may_write = !self.handle.cloud.config.read_only;
        let may_remove = self.is_delete && !matches!(source, Source::Holder(..));
        if may_remove {
            self.entry.delete_request_id = Some(request_id.clone());
        }
        if matches!(source, Source::Nothing(_)) {
            self.written_at = None;
        }
        match request.is_about(&self.handle.link()) {
            true => self.expect_own_change(),
            false => self.expect_change(),
        }
        if may_write && self.slot.is_kept() && (may_remove || !self.slot.is_held()) {
            self.slot.write(self.entry.clone()).await;
        }
        self.must_record = may_write;
        let client = self.handle.client();
        let operation = client.begin(request, &request_id).await?;
        client
            .finish(operation)
            .await?
            .warnings()
            .for_each(engine::warn);
        Ok(())
    }

    async fn has_happened_anyway(&mut self, source: Source<'_>, error: &anyhow::Error) -> bool {
        if matches!(source, Source::Nothing(_)) || self.handle.cloud.config.read_only {
            return false;
        }
        if !error.is::<LostOperation>() {
            return matches!(self.build(source).await, Ok(None));
        }
        let effect = poll_until((self, source), |(work, source)| {
            Box::pin(async move {
                work.expect_change();
                Ok(work.build(*source).await?.is_none().then_some(()))
            })
        });
        matches!(
            tokio::time::timeout(LOST_OPERATION_TIME, effect).await,
            Ok(Ok(()))
        )
    }
}

/// For the work before a delete, whose "not found" must not pass for the resource being gone.
pub fn not_about_the_resource(error: anyhow::Error) -> anyhow::Error {
    match cause_of(&error) {
        Some(Cause::NotFound) => anyhow!("{error:#}"),
        _ => error,
    }
}

impl Handle<'_> {
    /// Like [`Work::send`], for one of the VMs that the resource is made of, so that many can be changed at once.
    /// A VM that is gone needs nothing.
    pub async fn change_member(
        &self,
        link: &str,
        build: impl Fn(&Json) -> Option<Request>,
    ) -> Result<()> {
        let (client, mut retries) = (self.client(), Retries::default());
        let read = Request::get(Api::Compute, links::relative(link));
        while let Some(request) = client.find(&read).await?.as_ref().and_then(&build) {
            let sent = async {
                client
                    .finish(client.begin(request, &new_request_id()).await?)
                    .await
            };
            match sent.await {
                Err(error) if client.pause_before_rebuild(&mut retries, &error).await => {}
                result => return result.map(drop),
            }
        }
        Ok(())
    }
}
