//! The latest read of a resource, which is all that a step can see, and waiting for it to change.

use anyhow::{Result, anyhow};
use google_client::error::is_404;
use google_client::{LAG, poll_until};
use pulumi_provider::diff::{Plan, Properties, satisfied};
use pulumi_provider::model::Field;
use pulumi_provider::value::NULL;
use pulumi_provider::{Value, outputs};
use serde_json::Value as Json;
use tokio::time::Instant;

use super::identity::Namesake;
use super::kind::capacity_of;
use super::{Handle, RELATED, Work, marks, notes, planning, state};
use crate::wire;

/// A read that no write of ours has followed.
pub(super) struct Reading {
    pub raw: Json,
    /// The state before it is shaped into outputs.
    pub observed: Value,
    pub props: Properties,
}

/// The resource as it is now, set against the program. It borrows the [`Work`], so it cannot outlive a write.
#[derive(Clone, Copy)]
pub struct Now<'a> {
    pub handle: &'a Handle<'a>,
    pub plan: &'a Plan,
    /// Google's answer. It has the fingerprints, and the fields that the Model lacks.
    pub raw: &'a Json,
    pub state: &'a Value,
    pub desired: &'a Value,
    pub inputs: &'a Value,
    /// The inputs of the last update. After an import there are none.
    pub declared: &'a Value,
}

impl<'a> Now<'a> {
    pub fn field(&self, path: &str) -> &'static Field {
        self.handle.spec().field(path)
    }

    /// Whether the resource still lacks what is desired at `path`.
    pub fn lacks(&self, path: &str) -> bool {
        !satisfied(self.field(path), self.desired.at(path), self.state.at(path))
    }

    /// What is desired, with what is left to Google as it is now.
    pub fn target(&self) -> Value {
        outputs::overlay(&self.handle.model().fields, self.desired, self.state)
    }

    /// What is desired at `path`, as the API spells it.
    pub fn desired_json(&self, path: &str) -> Json {
        wire::write_value(
            &self.field(path).shape,
            self.desired.at(path),
            &self.handle.id,
        )
    }

    /// The same read with another goal, such as an earlier state.
    pub fn aiming_at(&self, desired: &'a Value) -> Now<'a> {
        Now { desired, ..*self }
    }
}

/// The resource that is being worked on does not exist.
#[derive(Debug)]
pub struct Gone {
    is_expired: bool,
}

impl std::fmt::Display for Gone {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self.is_expired {
            true => "Google deleted it when its time was up: run `pulumi refresh` to record that",
            false => "it no longer exists: run `pulumi refresh`, and the next update makes it anew",
        })
    }
}

/// Whether a read may not yet show the write that ended then.
pub(super) fn may_lag(written_at: Option<Instant>) -> bool {
    written_at.is_some_and(|time| time.elapsed() < LAG)
}

impl Work<'_> {
    /// The resource as it is. It is read again if anything was written since the last read.
    pub async fn now(&mut self) -> Result<Now<'_>> {
        if self.latest.is_none() {
            Box::pin(self.read()).await?;
        }
        let Some(latest) = &self.latest else {
            let old = &self.edit.old.state;
            if !self.is_new_to_stack() {
                notes::trust_absence(&self.handle, old)?;
            }
            let expired = capacity_of(self.handle.kind).expired_state(&self.handle, old);
            return Err(anyhow!(Gone {
                is_expired: expired.is_some()
            }));
        };
        Ok(Now {
            handle: &self.handle,
            plan: &self.plan,
            raw: &latest.raw,
            state: &latest.props.state,
            desired: &latest.props.desired,
            inputs: &latest.props.inputs,
            declared: latest.props.declared(),
        })
    }

    /// Reads the resource again and again, until `test` gives something.
    pub async fn wait_until<T>(&mut self, test: impl Fn(&Now) -> Option<T> + Send) -> Result<T> {
        poll_until((self, test), |(work, test)| {
            Box::pin(async move {
                let now = work.now().await?;
                let found = test(&now);
                if found.is_none() {
                    work.expect_own_change();
                }
                Ok(found)
            })
        })
        .await
    }

    /// Like [`Work::now`], once the resource is not between two states.
    pub async fn settled(&mut self) -> Result<Now<'_>> {
        let kind = self.handle.kind;
        self.wait_until(|now| (!kind.is_busy(now.raw)).then_some(()))
            .await?;
        self.now().await
    }

    /// Makes the next [`Work::now`] read, as the resource may have changed. Nothing of the last read is kept,
    /// since a thousand resources may be waiting at once.
    pub fn expect_change(&mut self) {
        self.latest = None;
        self.related = None;
    }

    /// Like [`Work::expect_change`], for a change that cannot reach the related resource.
    pub(super) fn expect_own_change(&mut self) {
        if let Some(Reading { raw, .. }) = self.latest.take() {
            self.related = Some(&raw[RELATED])
                .filter(|json| !json.is_null())
                .map(|json| json.to_string().into());
        }
    }

    /// Takes the latest read away in a form that is a fraction of the size, for a wait in which nothing changes.
    pub(super) fn shelve(&mut self) -> Option<(Box<str>, Value)> {
        let Reading { raw, observed, .. } = self.latest.take()?;
        Some((raw.to_string().into(), observed))
    }

    pub(super) fn unshelve(&mut self, shelved: Option<(Box<str>, Value)>) {
        self.latest = shelved.and_then(|(text, observed)| {
            Some(Reading {
                raw: serde_json::from_str(&text).ok()?,
                observed,
                props: self.props(),
            })
        });
    }

    /// [`Work::props`], just after a read.
    pub(super) fn props_as_read(&self) -> Properties {
        self.latest
            .as_ref()
            .map_or_else(|| self.props(), |it| it.props.clone())
    }

    /// The program against the state that was last seen.
    pub(super) fn props(&self) -> Properties {
        match self.is_creating() || self.is_new_to_stack() {
            true => planning::to_update(&self.handle, &self.edit, &self.state),
            false => planning::to_update_since_preview(
                &self.handle,
                &self.edit,
                &self.state,
                self.is_resumed,
            ),
        }
    }

    /// Reads the resource, and returns whether it exists. Fails if a namesake has taken its place.
    pub(super) async fn read(&mut self) -> Result<bool> {
        self.latest = None;
        let related = self.related.take();
        let related: Option<Json> = related.and_then(|text| serde_json::from_str(&text).ok());
        let handle = self.handle.knowing(related.as_ref());
        let found = poll_until((&handle, self.written_at), |(handle, written_at)| {
            Box::pin(async move {
                let found = handle.fetch().await;
                let is_missing = found.as_ref().map_or_else(is_404, Option::is_none);
                (!(is_missing && may_lag(*written_at)))
                    .then_some(found)
                    .transpose()
            })
        });
        let Some(raw) = found.await? else {
            return Ok(false);
        };
        if self
            .identity
            .take_if(|ours| ours.excludes(&raw) && marks::on(&raw) == Some(&self.mark))
            .is_some()
        {
            // An interrupted run made it again.
            self.is_resumed = true;
        }
        if self
            .identity
            .as_ref()
            .is_some_and(|ours| ours.excludes(&raw))
        {
            notes::trust_absence(&handle, &self.edit.old.state)?;
            return Err(anyhow!(Namesake));
        }
        if let Some(owed) =
            marks::owed_power_state(&raw).filter(|_| self.written_at.is_none() && !self.is_delete)
        {
            let unfinished = self.unfinished.get_or_insert_default();
            unfinished.power_state.get_or_insert(owed.into());
            (self.is_resumed, self.must_record) = (true, true);
        }
        let prior = match self.state.is_null() {
            true => state::as_applied(&handle, &self.to_insert, &NULL),
            false => self.state.clone(),
        };
        let observed = state::read(&handle, &raw, &prior).await?;
        self.state = state::complete(&handle, &observed, &self.edit.inputs, &prior);
        self.state.share_with(&self.edit.old.state);
        let props = self.props();
        self.latest = Some(Reading {
            raw,
            observed,
            props,
        });
        Ok(true)
    }
}
