//! Reading a resource, for a refresh, an import or `.get()`.

use anyhow::Result;
use pulumi_provider::provider::{Call, Recorded};
use pulumi_provider::value::NULL;

use super::notes::{self, Notes};
use super::{ownership, state};
use crate::kind::Site;
use crate::{journal, peer};

/// An import sends nothing but the id, and `.get()` sends its arguments as both trees.
pub fn is_look_up(recorded: &Recorded) -> bool {
    recorded.state == recorded.inputs
}

pub async fn read(site: &Site<'_>, call: &Call, recorded: &Recorded) -> Result<Option<Recorded>> {
    let is_look_up = is_look_up(recorded);
    let prior = if is_look_up { &NULL } else { &recorded.state };
    let is_ours = ownership::is_ours(site, call, recorded).await?;
    let Some(raw) = site.kind.fetch(site).await? else {
        if is_look_up {
            return Ok(None);
        }
        notes::trust_absence(site, prior)?;
        let state = match notes::unfinished(site, call, prior) {
            Some(unfinished) if unfinished.remake => Some(prior.clone()),
            _ => site.kind.remains(site, prior),
        };
        return Ok(state.map(|mut state| {
            peer::state::keep_readable(&mut state, prior);
            Recorded {
                state,
                ..recorded.clone()
            }
        }));
    };
    if !is_ours {
        return Ok(None);
    }
    let observed = state::observe(site, &raw, prior).await?;
    let mut state = state::complete(site, &observed, &recorded.inputs, prior);
    peer::state::keep_readable(&mut state, prior);
    let mut inputs = recorded.inputs.clone();
    if is_look_up {
        Notes::edit(&mut state, |notes| notes.emulator = site.is_emulated());
        inputs = state::to_import(site, &state);
    }
    // The stack holds this resource now, so no later create may take it over.
    let mut slot = notes::slot(site, call, journal::Call::Create);
    if slot.read().is_some_and(|entry| entry.id == site.link()) {
        slot.clear();
    }
    Ok(Some(Recorded {
        id: site.link(),
        inputs,
        state,
    }))
}
