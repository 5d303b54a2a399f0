//! The marks that unfinished work leaves in the cloud, where a run on any machine can find them.
//!
//! An insert carries a mark that is derived from the URN. The mark comes off once the engine has recorded the
//! resource, so a marked resource is always an unfinished create. No mark ever shows in state.

use std::borrow::Cow;

use google_client::json::items;
use google_client::{Api, Request, new_request_id};
use pulumi_provider::Value;
use serde_json::{Map, Value as Json, json};
use sha2::{Digest, Sha256};

use super::Handle;
use super::labels::MAX_LABELS;
use crate::wire::text;

pub(super) const CREATING: &str = "pulumi-creating";
/// On a VM that an update has stopped. Its value has the power state to come back to.
const RESTARTING: &str = "pulumi-restarting";
/// For a resource whose labels can never be changed.
const MADE_BY: &str = "pulumi-made-by";
pub(super) const LABELS: [&str; 3] = [CREATING, RESTARTING, MADE_BY];

/// How every mark begins, so that a filter can pick our operations.
pub(super) const PREFIX: &str = "9ce1";
const UPDATE_PREFIX: &str = "9ce2";
/// The part of a mark that the resources of one stack share.
const STACK_LENGTH: usize = 11;
/// A mark is the start of a UUID, up to its last group.
const LENGTH: usize = 23;
const MAX_DESCRIPTION: usize = 256;
const QUEUED_NODE: &str = "/tpu/nodeSpec/0/node";

/// Where a kind's insert carries the mark.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    /// In a label.
    Label,
    /// In the `requestId` of its operation, which is deleted afterwards. Google may forget it after an hour.
    Operation,
    /// In both, because Google may ignore the labels of the insert.
    LabelOrOperation,
    /// A label that stays says who made it, and an operation that is still listed says that this is unfinished.
    LabelAndOperation,
    /// At the end of its description.
    Description,
    /// Nowhere, so it is never taken over.
    None,
    /// Making it again is harmless, as with a grant.
    Needless,
}

impl Proof {
    /// Whether the resource itself shows the mark, until that is taken off.
    pub(super) fn is_shown(self) -> bool {
        matches!(
            self,
            Proof::Label | Proof::LabelOrOperation | Proof::Description
        )
    }

    pub(super) fn is_logged(self) -> bool {
        matches!(
            self,
            Proof::Operation | Proof::LabelOrOperation | Proof::LabelAndOperation
        )
    }
}

/// The mark of the resource that has this URN.
pub(super) fn of(handle: &Handle, urn: &str) -> String {
    let stack: Vec<&str> = urn.splitn(3, "::").take(2).collect();
    let stack = format!("{:x}", Sha256::digest(stack.join("::")));
    // An attachment's operation names only what it is attached to.
    let id = if handle.spec().naming.is_none() {
        handle.link()
    } else {
        String::new()
    };
    let own = format!("{:x}", Sha256::digest(format!("{urn}\n{id}")));
    format!(
        "{PREFIX}{}-{}{}-4{}-8{}",
        &stack[..4],
        &stack[4..6],
        &own[..2],
        &own[2..5],
        &own[5..8]
    )
}

pub(super) fn is_of_same_stack(a: &str, b: &str) -> bool {
    a.get(..STACK_LENGTH) == b.get(..STACK_LENGTH)
}

/// A new id each time, as Google ignores a request whose id it has seen.
pub(super) fn request_id(mark: &str) -> String {
    format!("{mark}{}", &new_request_id()[LENGTH..])
}

/// How the `requestId` of an update's writes begins. It says which resource they were for, and which recorded state
/// they began from. If the stack still has that state, the run that sent them died.
pub(super) fn of_update(urn: &str, recorded: &Value) -> String {
    let own = format!("{:x}", Sha256::digest(urn));
    let state = format!("{:x}", Sha256::digest(recorded.to_json().to_string()));
    format!(
        "{UPDATE_PREFIX}{}-{}-4{}-8{}",
        &own[..4],
        &own[4..8],
        &state[..3],
        &state[3..6]
    )
}

/// The part of [`of_update`] that says which resource.
pub(super) fn resource_of_update(mark: &str) -> &str {
    &mark[..13]
}

pub(super) fn on_operation(operation: &Json) -> Option<&str> {
    let start = text(&operation["clientOperationId"]).get(..LENGTH);
    start.filter(|mark| mark.starts_with(PREFIX))
}

/// Splits a description into the program's text and the mark.
fn split_description(raw: &Json) -> Option<(&str, &str)> {
    let marked = text(&raw["description"]).strip_suffix(']')?;
    let (own, mark) = marked.rsplit_once(&format!("[{CREATING} "))?;
    Some((own, mark)).filter(|_| mark.len() == LENGTH)
}

/// The mark of the unfinished create that made the resource.
pub(super) fn on(raw: &Json) -> Option<&str> {
    let labelled = raw["labels"][CREATING].as_str();
    labelled.or(split_description(raw).map(|(_, mark)| mark))
}

pub(super) fn maker(raw: &Json) -> Option<&str> {
    raw.pointer(QUEUED_NODE)?["labels"][MADE_BY].as_str()
}

fn add_label(holder: &mut Json, key: &str, value: &str) -> bool {
    let has_room = holder["labels"].as_object().map_or(0, Map::len) < MAX_LABELS;
    if has_room {
        holder["labels"][key] = value.into();
    }
    has_room
}

/// Puts the mark into the body of an insert. Returns whether it has a place there.
pub(super) fn put(proof: Proof, mark: &str, insert: &mut Request) -> bool {
    match proof {
        Proof::Label | Proof::LabelOrOperation => add_label(insert.json_mut(), CREATING, mark),
        Proof::LabelAndOperation => (insert.json_mut().pointer_mut(QUEUED_NODE))
            .is_some_and(|node| add_label(node, MADE_BY, mark)),
        Proof::Description => {
            let description = &mut insert.json_mut()["serviceAccount"]["description"];
            let marked = format!("{}[{CREATING} {mark}]", text(description));
            let has_room = marked.len() <= MAX_DESCRIPTION;
            if has_room {
                *description = marked.into();
            }
            has_room
        }
        Proof::Operation | Proof::None | Proof::Needless => false,
    }
}

/// The request that takes the marks off the resource, if it has any.
pub(super) fn removal(handle: &Handle, raw: &Json, keeps_restart: bool) -> Option<Request> {
    let (api, link) = (handle.spec().api, handle.link());
    if api == Api::Iam {
        let (own, _) = split_description(raw)?;
        let body = json!({ "serviceAccount": { "description": own }, "updateMask": "description" });
        return Some(Request::patch(api, &link, body));
    }
    let mut labels = raw["labels"].as_object()?.clone();
    let count = labels.len();
    labels.retain(|key, _| key != CREATING && (key != RESTARTING || keeps_restart));
    (labels.len() < count).then(|| match api {
        Api::Tpu => {
            Request::patch(api, &link, json!({ "labels": labels })).query("updateMask", "labels")
        }
        _ => set_labels(handle, raw, labels.into()),
    })
}

fn set_labels(handle: &Handle, raw: &Json, labels: Json) -> Request {
    let body = json!({ "labels": labels, "labelFingerprint": raw["labelFingerprint"] });
    handle.post("setLabels").body(body)
}

/// `wanted`, with the marks that the resource has.
pub(super) fn kept_among(raw: &Json, wanted: Json) -> Json {
    let mut holder = json!({ "labels": wanted });
    for key in LABELS {
        if let Some(value) = raw["labels"][key].as_str() {
            add_label(&mut holder, key, value);
        }
    }
    holder["labels"].take()
}

pub(super) fn has_label(raw: &Json) -> bool {
    LABELS.iter().any(|key| raw["labels"][key].is_string())
}

/// A mark for a running VM lapses with the VM's next start, whoever makes it.
fn restart_value(raw: &Json, power_state: &str) -> String {
    match power_state {
        "RUNNING" => format!(
            "running-{:.8x}",
            Sha256::digest(text(&raw["lastStartTimestamp"]))
        ),
        other => other.to_lowercase(),
    }
}

/// The request that marks a VM which is about to be stopped.
pub(super) fn before_stop(handle: &Handle, raw: &Json, power_state: &str) -> Option<Request> {
    let mut holder = json!({ "labels": raw["labels"] });
    let is_needed = power_state != "TERMINATED" && owed_power_state(raw) != Some(power_state);
    (is_needed && add_label(&mut holder, RESTARTING, &restart_value(raw, power_state)))
        .then(|| set_labels(handle, raw, holder["labels"].take()))
}

/// The power state that an update, of any stack, has yet to give back.
pub(super) fn owed_power_state(raw: &Json) -> Option<&'static str> {
    let mark = raw["labels"][RESTARTING].as_str()?;
    (["RUNNING", "SUSPENDED"].into_iter()).find(|state| mark == restart_value(raw, state))
}

/// Google's JSON as it will be without the marks, those of the resources inside it too.
pub fn without(raw: &Json) -> Cow<'_, Json> {
    fn is_anywhere(json: &Json) -> bool {
        let inner = json.as_object().into_iter().flat_map(Map::values);
        has_label(json) || inner.chain(items(json)).any(is_anywhere)
    }
    fn strip(json: &mut Json) {
        if let Some(Json::Object(labels)) = json.get_mut("labels") {
            labels.retain(|key, _| !LABELS.contains(&key.as_str()));
        }
        match json {
            Json::Object(entries) => entries.values_mut().for_each(strip),
            Json::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let mut clean = Cow::Borrowed(raw);
    if is_anywhere(raw) {
        strip(clean.to_mut());
    }
    if let Some((own, _)) = split_description(raw) {
        clean.to_mut()["description"] = own.into();
    }
    clean
}
