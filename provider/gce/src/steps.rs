//! The update steps that plain Compute resources share.

use std::collections::BTreeSet;

use anyhow::{Error, Result, anyhow};
use google_client::error::{Cause, cause_of};
use google_client::{Api, Request, links};
use pulumi_provider::Value;
use pulumi_provider::diff::Plan;
use pulumi_provider::model::{Effect, Field};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::lifecycle::Work;
use crate::wire;

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    SetLabels,
    Patch,
}

/// Carries out the shared steps of `work.plan`. A resource with steps of its own adds those.
pub async fn apply(work: &mut Work<'_>) -> Result<()> {
    for step in work.plan.steps(|_| true) {
        match step {
            Step::SetLabels => {
                set_labels(work, |work| work.sides.desired["labels"].clone()).await?
            }
            Step::Patch => {
                let body = merge_patch(work, &due(work, Step::Patch));
                work.mutate(patch(work, body)).await?;
            }
        }
    }
    Ok(())
}

/// `labels` is asked again whenever another writer has got in first.
pub async fn set_labels(work: &mut Work<'_>, labels: impl Fn(&Work) -> Value) -> Result<()> {
    work.merge(|work| {
        work.site.post("setLabels").body(json!({
            "labels": labels(work).to_json(),
            "labelFingerprint": work.raw["labelFingerprint"],
        }))
    })
    .await
}

/// Sends a change that Google refuses to make twice. An interrupted run's request may still have
/// been under way when the resource was read, so a refusal counts only if the work is not done.
pub async fn attain(
    work: &mut Work<'_>,
    request: Request,
    is_done: impl Fn(&Work) -> bool,
) -> Result<()> {
    let result = work.mutate(request).await;
    if result.is_err() && work.refresh().await.is_ok() && is_done(work) {
        return Ok(());
    }
    result
}

/// The top-level properties in which `step` has something to change.
pub fn due(work: &Work, step: impl Serialize) -> Vec<Field> {
    let effect = Effect::live(step);
    let is_due = |field: &&Field| {
        (work.plan.changes.iter())
            .any(|change| change.effect == effect && change.path.property() == field.name)
    };
    let fields = work.site.model().fields.iter();
    fields.filter(is_due).cloned().collect()
}

pub fn patch(work: &Work, body: Json) -> Request {
    Request::patch(Api::Compute, &work.site.link(), body)
}

/// A patch that replaces `fields` whole, for the methods that take a mask.
pub fn masked_patch(work: &Work, fields: &[Field]) -> Request {
    let mut body = wire::write(fields, &work.target(), &work.site.id);
    body["name"] = work.site.id.name().into();
    let mask: Vec<String> = (fields.iter().filter_map(wire::location))
        .map(|path| path.to_string())
        .collect();
    patch(work, body).query("updateMask", mask.join(","))
}

/// The JSON merge patch that brings `fields` to what is wanted.
pub fn merge_patch(work: &Work, fields: &[Field]) -> Json {
    let mut body = wire::write(fields, &work.target(), &work.site.id);
    let current = wire::write(fields, &work.sides.state, &work.site.id);
    clear_missing(&mut body, &current);
    body
}

/// A merge patch keeps whatever it does not mention, so what is to go has to be named.
fn clear_missing(wanted: &mut Json, current: &Json) {
    let (Some(wanted), Some(current)) = (wanted.as_object_mut(), current.as_object()) else {
        return;
    };
    for (key, old) in current {
        let cleared = match old {
            Json::Array(_) => json!([]),
            Json::Bool(_) => json!(false),
            _ => Json::Null,
        };
        clear_missing(wanted.entry(key).or_insert(cleared), old);
    }
}

/// For a change that the API makes in place in some cases only.
pub fn set_effect(plan: &mut Plan, pattern: &str, effect: Effect) {
    for change in plan.within(pattern) {
        change.effect = effect.clone();
    }
}

/// Marks outputs that Google has yet to choose.
pub fn unsettle(outputs: &mut Value, names: &[&str]) {
    for name in names {
        outputs.insert(name, Value::unknown());
    }
}

/// The links that a set has to gain, and those that it has to lose.
pub fn link_changes(work: &Work, property: &str) -> (Vec<String>, Vec<String>) {
    let links_of = |side: &Value| -> BTreeSet<String> {
        let sent = wire::write_value(&work.field(property).shape, &side[property], &work.site.id);
        (wire::items(&sent).iter())
            .map(|link| wire::text(link).into())
            .collect()
    };
    let beyond = |these: &BTreeSet<String>, those: &BTreeSet<String>| {
        let is_extra = |link: &&String| !those.iter().any(|other| links::same(link, other));
        these.iter().filter(is_extra).cloned().collect()
    };
    let (wanted, current) = (links_of(&work.sides.desired), links_of(&work.sides.state));
    (beyond(&wanted, &current), beyond(&current, &wanted))
}

/// Whether a set has gained or lost `link`, as it was to.
pub fn has_settled(work: &Work, property: &str, link: &str) -> bool {
    let (added, removed) = link_changes(work, property);
    added.iter().chain(&removed).all(|due| due != link)
}

/// For the work before a delete, whose "not found" must not pass for the resource being gone.
pub fn not_about_the_resource(error: Error) -> Error {
    match cause_of(&error) {
        Some(Cause::NotFound) => anyhow!("{error:#}"),
        _ => error,
    }
}
