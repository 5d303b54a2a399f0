//! Reading a resource, for a refresh, an import or `.get()`.

use anyhow::Result;
use pulumi_provider::provider::{Call, Recorded};
use pulumi_provider::value::NULL;

use super::identity::{self, Identity};
use super::kind::capacity_of;
use super::notes::{self, Notes};
use super::{Handle, claims, ownership, peer_state, state};
use crate::cloud::journal;
use crate::cloud::ledger::Verb;
use pulumi_provider::engine;

pub async fn read(
    handle: &Handle<'_>,
    call: &Call,
    recorded: &Recorded,
) -> Result<Option<Recorded>> {
    let is_look_up = recorded.is_look_up();
    let prior = if is_look_up { &NULL } else { &recorded.state };
    let is_ours = ownership::is_ours(handle, call, recorded).await?;
    let mut found = handle.fetch().await?;
    if let Some((raw, ours)) = found.as_ref().zip(Identity::recorded(handle, call, prior))
        && ours.excludes(raw)
    {
        notes::trust_absence(handle, prior)?;
        engine::warn(identity::left_alone(handle));
        found = None;
    }
    let Some(raw) = found else {
        if is_look_up {
            return Ok(None);
        }
        notes::trust_absence(handle, prior)?;
        let state = match notes::unfinished(handle, call, prior) {
            Some(unfinished) if unfinished.recreate => Some(prior.clone()),
            _ => capacity_of(handle.kind).expired_state(handle, prior),
        };
        return Ok(state.map(|mut state| {
            peer_state::keep_readable(&mut state, prior);
            Recorded {
                state,
                ..recorded.clone()
            }
        }));
    };
    if !is_ours {
        return Ok(None);
    }
    let observed = state::read(handle, &raw, prior).await?;
    let mut state = state::complete(handle, &observed, &recorded.inputs, prior);
    peer_state::keep_readable(&mut state, prior);
    let mut inputs = recorded.inputs.clone();
    if is_look_up {
        Notes::edit(&mut state, |notes| notes.emulator = handle.is_emulated());
        claims::note(handle, call, Verb::LookedUp);
        inputs = state::to_import(handle, &state);
    }
    // The stack holds this resource now, so no later create may take it over.
    let mut slot = notes::slot(handle, call, journal::Call::Create);
    if slot.read().is_some_and(|entry| entry.id == handle.link()) {
        slot.clear();
    }
    Ok(Some(Recorded {
        id: handle.link(),
        inputs,
        state,
    }))
}
