//! Reading a resource, for a refresh, an import or `.get()`.

use anyhow::Result;
use google_client::Operation;
use pulumi_provider::provider::{Call, Recorded};
use pulumi_provider::value::NULL;
use pulumi_provider::{Value, engine};
use serde_json::Value as Json;

use super::chores::{Chores, Unmarking};
use super::identity::{self, Identity};
use super::kind::capacity_of;
use super::notes::{self, Notes};
use super::{Handle, Proof, claims, marks, ownership, peer_state, state, strays};
use crate::cloud::journal;
use crate::cloud::ledger::{Verb, is_same};
use crate::wire::items;

pub async fn read(
    handle: &Handle<'_>,
    call: &Call,
    recorded: &Recorded,
    chores: &Chores,
) -> Result<Option<Recorded>> {
    let is_look_up = recorded.is_look_up();
    let prior = if is_look_up { &NULL } else { &recorded.state };
    let is_ours = ownership::is_ours(handle, call, recorded).await?;
    let (mut found, mark) = (handle.fetch().await?, marks::of(handle, &call.urn));
    let mut is_remade = false;
    if let Some((raw, ours)) = found.as_ref().zip(Identity::recorded(handle, call, prior))
        && ours.excludes(raw)
    {
        is_remade = marks::on(raw) == Some(&mark);
        if !is_remade {
            notes::trust_absence(handle, prior)?;
            engine::warn(identity::left_alone(handle));
            found = None;
        }
    }
    let mut has_stray = false;
    if !is_look_up {
        if found.is_some() && is_ours {
            claims::note(handle, call, Verb::Held);
        }
        has_stray = Box::pin(look_for_strays(handle, &mark, &recorded.inputs)).await?;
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
        if state.is_none() {
            notes::slot(handle, call, journal::Call::Update).clear();
        }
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
        inputs = state::to_import(handle, &mut state);
    } else {
        // It only informs.
        let _ = handle.kind.diagnose(handle, &raw).await;
        let owed = marks::owed_power_state(&raw);
        Notes::edit(&mut state, |notes| {
            // The insert is proven, and the state now has the resource's identity.
            if let Some(unfinished) = &mut notes.unfinished {
                unfinished.request_ids.clear();
            }
            if is_remade || has_stray || owed.is_some() {
                let unfinished = notes.unfinished.get_or_insert_default();
                unfinished.create |= is_remade;
                unfinished.has_stray |= has_stray;
                unfinished.power_state = owed.map(String::from).or(unfinished.power_state.take());
            }
        });
        // After a take-over, the name that Check made up is not the resource's.
        if let Some(rule) = (handle.spec().naming).filter(|rule| rule.is_generated(&inputs)) {
            inputs.insert(rule.property, &state[rule.property]);
        }
    }
    // A stack holds this resource now, so no later create may take it over. `.get()` may have arguments; an import has none.
    // A preview's read is not recorded, so a mark stays while it is the only proof.
    let is_creating = notes::unfinished(handle, call, &state).is_some_and(|work| work.create);
    if (!is_look_up && !is_creating) || recorded.state.is_zero() {
        notes::tidy_journal(handle, call, prior);
        let unmarking = Unmarking {
            operation: logged_insert(handle, &raw, is_look_up).await?,
            keeps_restart: marks::owed_power_state(&raw).is_some(),
            unseen_marking: None,
        };
        chores.unmark(handle, &raw, unmarking);
    }
    Ok(Some(Recorded {
        id: handle.kind.stored_id(&handle.id),
        inputs,
        state,
    }))
}

/// Names the strays of the resource's kind. Returns whether one of them was to replace it.
async fn look_for_strays(handle: &Handle<'_>, mark: &str, inputs: &Value) -> Result<bool> {
    let proof = handle.kind.proof(inputs);
    if proof.is_shown() {
        strays::name_all(handle, mark, &[handle.kind]).await;
    } else if proof != Proof::LabelAndOperation {
        return Ok(false);
    }
    for stray in strays::with_mark(handle, mark, Proof::Label).await? {
        if proof.is_shown() || !ownership::logged_inserts(&stray, mark).await?.is_empty() {
            return Ok(true);
        }
        engine::warn(format!(
            "an earlier run made {} for this resource. If the stack no longer holds it and you do not want it, delete it",
            stray.id
        ));
    }
    Ok(false)
}

/// For an import: the operation that would let some stack take the resource over.
async fn logged_insert(handle: &Handle<'_>, raw: &Json, is_import: bool) -> Result<Option<String>> {
    let proof = handle.kind.proof(&NULL);
    let may_be_ours = proof != Proof::LabelAndOperation || marks::maker(raw).is_some();
    if !(is_import && proof.is_logged() && may_be_ours && handle.spec().naming.is_some()) {
        return Ok(None);
    }
    let operations = strays::earlier_operations(handle).await?;
    let found =
        (items(&operations).iter()).find(|it| is_same(strays::target_of(it), &handle.link()));
    Ok(found.map(|json| {
        Operation::listed(handle.spec().api, json.clone())
            .link()
            .into()
    }))
}
