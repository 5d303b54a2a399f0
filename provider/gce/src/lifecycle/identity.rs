//! Telling the resource that the stack made from a namesake: one that someone made under its name after deleting it.

use pulumi_provider::Value;
use pulumi_provider::model::{Shape, Source};
use pulumi_provider::provider::Call;
use serde_json::Value as Json;

use super::notes::{self, Notes};
use super::{Handle, peer_state};
use crate::wire;

/// The keys of Google's JSON whose value is never given out twice, best first.
const UNIQUE: [&str; 3] = ["id", "uniqueId", "createTime"];
/// For state that has none of those.
const CREATED: &str = "creationTimestamp";

pub(super) struct Identity {
    key: &'static str,
    value: String,
}

#[derive(Debug)]
pub(super) struct Namesake;

impl std::fmt::Display for Namesake {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("it is not the one that this stack made, which someone has deleted: run `pulumi refresh`, and then import this one or choose another name")
    }
}

impl Identity {
    /// `None` if the state does not tell, or if an insert of ours may have followed it.
    pub fn recorded(handle: &Handle, call: &Call, state: &Value) -> Option<Identity> {
        let notes = Notes::of(state);
        let journalled = notes::journalled_update(handle, call, state);
        let is_outdated = journalled.is_some_and(|entry| entry.request_id.is_some())
            || notes
                .unfinished
                .is_some_and(|work| work.recreate || !work.request_ids.is_empty());
        // A move from pulumi-gcp is rehearsed on a copy in the emulator, which has ids of its own.
        let is_rehearsal = handle.is_emulated() && !notes.emulator && peer_state::is_peers(state);
        if is_outdated || is_rehearsal {
            return None;
        }
        if let Some((key, value)) = notes.identity.split_once('=') {
            let key = UNIQUE.into_iter().find(|known| *known == key)?;
            return Some(Identity {
                key,
                value: value.into(),
            });
        }
        UNIQUE.into_iter().chain([CREATED]).find_map(|key| {
            let value = state[output_of(handle, key)?].text()?.into();
            Some(Identity { key, value })
        })
    }

    pub fn excludes(&self, raw: &Json) -> bool {
        raw[self.key]
            .as_str()
            .is_some_and(|value| value != self.value)
    }
}

/// The output that holds `key` exactly, which a number would not.
fn output_of(handle: &Handle, key: &str) -> Option<&'static str> {
    let mut outputs = handle
        .model()
        .fields
        .iter()
        .filter(|field| field.source == Source::Output);
    let found = outputs.find(|field| {
        matches!(field.shape, Shape::Text(_))
            && wire::location(field).is_some_and(|path| path.is(key))
    });
    found.map(|field| field.name.as_str())
}

/// What the note must hold, because no output does.
pub(super) fn to_note(handle: &Handle, raw: &Json) -> String {
    let found = UNIQUE
        .into_iter()
        .find_map(|key| Some((key, raw[key].as_str()?)));
    let unshown = found.filter(|(key, _)| output_of(handle, key).is_none());
    unshown.map_or(String::new(), |(key, value)| format!("{key}={value}"))
}

pub(super) fn left_alone(handle: &Handle) -> String {
    format!(
        "{handle} is not the one that this stack made, which someone has deleted. It is left alone"
    )
}
