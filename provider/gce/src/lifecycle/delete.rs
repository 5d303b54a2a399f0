//! The gate that every delete passes, and deleting a resource that others may take a while to let go of.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use google_client::Api;
use google_client::error::{Cause, cause_of};
use pulumi_provider::provider::{Call, Interrupted, Recorded};
use pulumi_provider::{Value, engine};
use serde_json::json;
use tokio::time::Instant;

use super::identity::{self, Namesake};
use super::now::Gone;
use super::{
    Chores, Handle, Held, Lifecycle, Work, claims, notes, ownership, replacement, strays, ties,
    watched,
};
use crate::cloud::journal;
use crate::cloud::ledger::Verb;

const LONGEST_DELETE: Duration = Duration::from_secs(20 * 60);
/// How long a resource may still count as in use after its last user was deleted.
const RELEASE_TIME: Duration = Duration::from_secs(60);

/// The resource goes only if it is on this cloud, nothing in the run wants it, its policy allows that, it is the
/// one that we made, and its successor can be made. The client refuses every write under `readOnly`.
pub async fn through_gate(
    lifecycle: &Lifecycle,
    handle: Handle<'_>,
    call: &Call,
    recorded: &Recorded,
) -> Result<()> {
    notes::admit(&handle, &recorded.state)?;
    if claims::is_claimed(&handle, call)
        || ties::is_declared_elsewhere(&handle, call, &recorded.inputs)
    {
        engine::warn(format!(
            "{handle} is not deleted, because the program still has it"
        ));
        return Ok(());
    }
    claims::refuse_mixed_stack(&handle)?;
    let state = with_present_policy(&handle, recorded);
    if let Some(reason) = replacement::deletion_obstacle(&state) {
        bail!("{handle} cannot be deleted while {reason}");
    }
    if state["deletionPolicy"].str() == "ABANDON" {
        engine::warn(format!(
            "deletionPolicy is ABANDON: {handle} leaves the stack, and goes on existing"
        ));
        notes::slot(&handle, call, journal::Call::Update).clear();
    } else {
        let mut work = Box::new(Work::to_delete(handle.clone(), call, recorded));
        claims::note(&handle, call, Verb::Held);
        claims::note(&handle, call, Verb::Deleting);
        let deleting = Box::pin(work.delete(lifecycle, call));
        let deleted = watched(handle.cloud, call, "deleting", Duration::ZERO, deleting).await;
        let deleted = Box::pin(work.conclude_delete(deleted, &lifecycle.chores)).await;
        claims::note(&handle, call, Verb::DoneDeleting);
        deleted.with_context(|| format!("deleting {handle}"))?;
    }
    notes::repair_slot(&handle, &notes::repair_key(&handle, &state)).clear();
    Ok(())
}

/// Waits for the end of a delete, if Google got it. Returns whether the resource is gone.
pub(super) async fn await_delete(handle: &Handle<'_>, request_id: &str) -> Result<bool> {
    let client = handle.client();
    if handle.spec().api == Api::Compute {
        // The resource shows how it ended, and often that it is under way.
        let listed = client
            .operation_of_request(&handle.id.scope(), handle.own_name(), request_id)
            .await;
        if let Ok(Some(operation)) = listed {
            let _ = client.finish(operation).await;
        }
    }
    Ok(ownership::at_rest(handle).await?.is_none())
}

/// A resource that names no policy has the provider's, which may have become stricter since the last update.
fn with_present_policy(handle: &Handle, recorded: &Recorded) -> Value {
    let mut state = recorded.state.clone();
    if handle.model().has("deletionPolicy")
        && recorded.inputs["deletionPolicy"].is_zero()
        && state["deletionPolicy"]
            .text()
            .is_none_or(|policy| policy == "DELETE")
    {
        state.insert("deletionPolicy", json!(handle.cloud.config.deletion_policy));
    }
    state
}

impl Work<'_> {
    async fn delete(&mut self, lifecycle: &Lifecycle, call: &Call) -> Result<()> {
        let _alone = self.lock().await;
        let ledger = &self.handle.cloud.ledger;
        if !ledger.says(Verb::Declared, &call.urn) {
            Box::pin(self.delete_strays(call)).await?;
        }
        if ledger.first(Verb::Declared, |_| true).is_none() && !self.handle.id.project().is_empty()
        {
            Box::pin(strays::name_all(
                &self.handle,
                &self.mark,
                &(lifecycle.kinds)(),
            ))
            .await;
        }
        if !ownership::is_ours(&self.handle, call, &self.edit.old).await? {
            return Ok(());
        }
        match Box::pin(self.read()).await {
            Ok(true) => {}
            Ok(false) => return notes::trust_absence(&self.handle, &self.state),
            Err(error) if error.is::<Namesake>() => {
                // An interrupted repair may have made it.
                let deleting = self.delete_stray(self.handle.clone(), call, None);
                if Box::pin(deleting).await.is_err() {
                    engine::warn(identity::left_alone(&self.handle));
                }
                return Ok(());
            }
            Err(error) => return Err(error),
        }
        Box::pin(self.look_at_successors(call, &lifecycle.successors)).await?;
        match self.delete_until_gone().await {
            Ok(()) => Ok(()),
            Err(error) => Err(Box::pin(self.undo(error)).await.error),
        }
    }

    /// The engine keeps a resource whose delete fails, and takes no note about it. So after Ctrl-C the answer waits
    /// for what Google has begun, and after any other doubt the journal remembers.
    async fn conclude_delete(mut self, mut result: Result<()>, chores: &Chores) -> Result<()> {
        let interruption =
            (result.as_ref().err()).and_then(|error| error.downcast_ref::<Interrupted>());
        let mut is_in_doubt = interruption.is_some() || self.has_write_in_doubt;
        let sent = self.entry.delete_request_id.clone();
        if let Some(request_id) =
            sent.filter(|_| matches!(interruption, Some(Interrupted::Cancelled)))
        {
            engine::status(
                "Google cannot call off a delete: waiting for its end, so that the stack records it",
            );
            let ended =
                tokio::time::timeout(LONGEST_DELETE, await_delete(&self.handle, &request_id));
            if matches!(ended.await, Ok(Ok(true)))
                && notes::trust_absence(&self.handle, &self.state).is_ok()
            {
                (result, is_in_doubt) = (Ok(()), false);
            }
        }
        match result {
            Ok(()) => self.close_journal(chores),
            Err(error) if is_in_doubt && self.entry.delete_request_id.is_some() => {
                bail!("{error:#}. Google may still delete it: run this again, or `pulumi refresh`")
            }
            Err(error) => {
                if self.slot.is_held() && !self.is_resumed && !is_in_doubt {
                    self.slot.clear();
                }
                return Err(error);
            }
        }
        Ok(())
    }

    pub(super) async fn delete_until_gone(&mut self) -> Result<()> {
        let (kind, mut started) = (self.handle.kind, Instant::now());
        loop {
            let Err(error) = kind.delete(self).await else {
                return Ok(());
            };
            let held = error.downcast_ref::<Held>();
            if held.is_some_and(|held| held.is_about_to_end(&self.handle)) {
                started = Instant::now();
            }
            match held.map(|_| Cause::InUse).or(cause_of(&error)) {
                Some(Cause::NotFound) => break,
                None if error.is::<Gone>() => break,
                Some(Cause::InUse) if started.elapsed() < RELEASE_TIME => {
                    engine::status("waiting until it is no longer in use");
                    tokio::time::sleep(started.elapsed().max(Duration::from_secs(1))).await;
                    self.expect_change();
                    self.now().await.map(drop).or_else(ignore_gone)?;
                }
                Some(Cause::InUse) => {
                    return Err(
                        error.context("it is still in use; remove or change its user first")
                    );
                }
                // An interrupted run's delete may have got there first.
                Some(Cause::Other) if matches!(self.handle.fetch().await, Ok(None)) => break,
                _ => return Err(error),
            }
        }
        notes::trust_absence(&self.handle, &self.state)
    }
}

fn ignore_gone(error: anyhow::Error) -> Result<()> {
    if error.is::<Gone>() {
        Ok(())
    } else {
        Err(error)
    }
}
