//! Whether a resource that has our name is ours.
//!
//! It is taken over only with proof that one of our own requests made it. Going by its name or labels would let
//! `pulumi up --replace` adopt the old resource, which the engine then deletes.

use std::time::Duration;

use anyhow::{Result, anyhow};
use google_client::error::{ApiError, Cause, cause_of};
use google_client::{Operation, Retries};
use pulumi_provider::provider::{Call, Recorded};
use pulumi_provider::{Value, engine};

use super::notes::{self, Unfinished};
use super::{Handle, Proof, fallback, planning};

/// A flex-start insert may wait for hours, which a refresh should not.
const ZONE_ANSWER_TIME: Duration = Duration::from_secs(180);

#[derive(Debug)]
pub(super) struct NameTaken(String);

impl std::fmt::Display for NameTaken {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn name_taken(handle: &Handle) -> anyhow::Error {
    anyhow!(NameTaken(format!(
        "{id} already exists, and nothing shows that this stack made it. To manage it, run `pulumi \
         import {package}:{token} NAME {id}` with this resource's name in the program. To replace one that \
         the stack holds under this name, set the deleteBeforeReplace option. Otherwise choose \
         another name",
        id = handle.id,
        package = handle.cloud.config.role.name(),
        token = handle.spec().token,
    )))
}

pub(super) enum Ownership {
    Ours,
    Unproven,
    Absent,
}

/// The operation that an insert with `request_id` began, if that can still be shown.
pub(super) async fn find_insert(
    handle: &Handle<'_>,
    desired: &Value,
    request_id: &str,
) -> Result<Option<Operation>> {
    let client = handle.client();
    if handle.kind.proof(desired) != Proof::Replay {
        return client
            .operation_of_request(&handle.id.scope(), request_id)
            .await;
    }
    // While the resource exists, a repeat makes nothing: Google answers with the first operation, or says that the
    // name is taken.
    let mut retries = Retries::default();
    while handle.fetch().await?.is_some() {
        let request = handle.kind.insert_request(handle, desired).await?;
        match client.begin(request, request_id).await {
            Err(error) if cause_of(&error) == Some(Cause::AlreadyExists) => break,
            Err(error) if client.pause_before_rebuild(&mut retries, &error).await => {}
            result => return result.map(Some),
        }
    }
    Ok(None)
}

/// Whether one of these inserts made the resource that now has the id. Waits for it to end.
pub(super) async fn ownership(
    handle: &Handle<'_>,
    desired: &Value,
    request_ids: &[String],
) -> Result<Ownership> {
    if matches!(handle.kind.proof(desired), Proof::Absence | Proof::Needless) {
        let exists = handle.fetch().await?.is_some();
        return Ok(if exists {
            Ownership::Ours
        } else {
            Ownership::Absent
        });
    }
    let mut made = Vec::new();
    for request_id in request_ids {
        if let Some(operation) = find_insert(handle, desired, request_id).await? {
            let begun = operation.target_id().map(String::from);
            match handle.client().finish(operation).await {
                Ok(done) => made.push(done.target_id().map(String::from)),
                // A failed operation proves something only if it names what it left behind.
                Err(error) if error.is::<ApiError>() => made.extend(begun.map(Some)),
                Err(error) => return Err(error),
            }
        }
    }
    let Some(raw) = handle.fetch().await? else {
        return Ok(Ownership::Absent);
    };
    Ok(
        match made
            .iter()
            .any(|id| id.as_ref().is_none_or(|id| raw["id"] == *id))
        {
            true => Ownership::Ours,
            false => Ownership::Unproven,
        },
    )
}

/// Some resources, such as an attachment, do not show until their operation ends.
pub(super) async fn await_accepted(
    handle: &Handle<'_>,
    desired: &Value,
    unfinished: &Unfinished,
) -> Result<()> {
    if let Some(request_id) = &unfinished.accepted_request_id
        && handle.fetch().await?.is_none()
    {
        ownership(handle, desired, std::slice::from_ref(request_id)).await?;
    }
    Ok(())
}

/// False for an id in state whose insert was never acknowledged, and made nothing.
pub async fn is_ours(handle: &Handle<'_>, call: &Call, recorded: &Recorded) -> Result<bool> {
    let Some(unfinished) =
        notes::unfinished(handle, call, &recorded.state).filter(|work| work.create)
    else {
        return Ok(true);
    };
    let desired = planning::to_create(handle, &recorded.inputs).desired;
    await_accepted(handle, &desired, &unfinished).await?;
    // If the zone turns the insert down, this read frees the next create to try the others.
    if fallback::is_undecided(&recorded.state)
        && let Some(request_id) = unfinished.accepted_request_id
    {
        let request_ids = [request_id];
        let ended =
            tokio::time::timeout(ZONE_ANSWER_TIME, ownership(handle, &desired, &request_ids));
        ended.await.ok().transpose()?;
    }
    if unfinished.request_ids.is_empty() {
        return Ok(true);
    }
    match ownership(handle, &desired, &unfinished.request_ids).await? {
        Ownership::Ours => return Ok(true),
        Ownership::Unproven => engine::warn(format!("{}. It is left alone", name_taken(handle))),
        Ownership::Absent => notes::trust_absence(handle, &recorded.state)?,
    }
    Ok(false)
}
