//! What the resources of a run claim, which no delete of that run may take.

use anyhow::{Result, ensure};
use pulumi_provider::provider::Call;
use pulumi_provider::{Value, engine};

use super::notes::Notes;
use super::{Handle, peer_state, ties};
use crate::cloud::ledger::{Fact, Verb, is_same};

/// Notes something about the resource's id.
pub(super) fn note(handle: &Handle, call: &Call, verb: Verb) {
    handle
        .cloud
        .ledger
        .note(Fact::new(verb, &call.urn, &subject(handle), ""));
}

/// Notes something about the resource's URN.
pub(super) fn note_of_urn(handle: &Handle, call: &Call, verb: Verb, object: &str) {
    handle
        .cloud
        .ledger
        .note(Fact::new(verb, "", &call.urn, object));
}

/// The id, unless it is also that of another kind: a VM's whole policy has the id of the VM.
pub(super) fn subject(handle: &Handle) -> String {
    match ties::whole_of(handle, &Value::default()) {
        Some(_) => format!("{} {}", handle.link(), handle.spec().noun),
        None => handle.link(),
    }
}

/// Whether the program still wants what the engine asks to delete. That happens when a resource is imported
/// again, and when a successor has the same id.
pub(super) fn is_claimed(handle: &Handle, call: &Call) -> bool {
    let (ledger, subject) = (&handle.cloud.ledger, subject(handle));
    let is_own = |fact: &Fact| *fact.urn == *call.urn;
    let has_moved_on = |kept: &Fact| {
        ledger
            .first(Verb::Made, |made| {
                made.urn == kept.urn && !is_same(&made.subject, &subject)
            })
            .is_some()
    };
    ledger.says(Verb::Made, &subject)
        || ledger.says(Verb::Updated, &subject)
        || ledger.about(Verb::Kept, &subject).iter().any(|fact| !is_own(fact) && !has_moved_on(fact))
        // A `.get()` of a resource is no reason to keep it from being replaced.
        || (ledger.about(Verb::LookedUp, &subject).iter()).any(|fact| is_own(fact) || !ledger.says(Verb::Declared, &call.urn))
}

/// Notes a resource that is not on the cloud that this run talks to.
pub(super) fn note_cloud(handle: &Handle, call: &Call, state: &Value) {
    match (Notes::of(state).emulator, handle.is_emulated()) {
        (true, false) => note_of_urn(handle, call, Verb::OnEmulator, ""),
        (false, true) if !peer_state::is_peers(state) => {
            note_of_urn(handle, call, Verb::OnGoogle, "")
        }
        _ => {}
    }
}

/// The engine would delete the real resource in a later run, for a successor that is not real.
pub(super) fn refuse_emulated_successor(handle: &Handle, call: &Call) -> Result<()> {
    ensure!(
        !handle.cloud.ledger.says(Verb::OnGoogle, &call.urn),
        "this would replace a resource of Google Cloud with one on the emulator: unset GCE_EMULATOR_HOST to work on this stack"
    );
    Ok(())
}

pub(super) fn refuse_mixed_stack(handle: &Handle) -> Result<()> {
    let Some(emulated) = handle.cloud.ledger.first(Verb::OnEmulator, |_| true) else {
        return Ok(());
    };
    anyhow::bail!(
        "{handle} is not deleted, because {} was made on the emulator and may have taken its place. Restore the stack's state from before GCE_EMULATOR_HOST was set, or remove what was made then with `pulumi state delete`",
        emulated.subject
    )
}

/// Gives the warnings that Diff held back, for a replacement that an option of the resource asked for.
pub(super) fn warn_of_costs(handle: &Handle, call: &Call) {
    for fact in handle.cloud.ledger.about(Verb::Costs, &call.urn) {
        engine::warn(fact.object);
    }
}
