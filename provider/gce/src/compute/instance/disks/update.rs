//! The steps that change a VM's disks.

use anyhow::{Context, Result};
use google_client::links::{self, last_segment};
use google_client::{Api, Request};
use pulumi_provider::Value;
use pulumi_provider::diff::{counterparts, satisfied};
use pulumi_provider::model::{Effect, Field};
use serde_json::{Value as Json, json};

use super::{LABELS, POLICY, SIZE, attached_body, boot_body, fields};
use crate::lifecycle::Work;
use crate::lifecycle::notes::Notes;
use crate::wire::{self, items, text};

async fn attach(work: &mut Work<'_>, mut body: Json) -> Result<()> {
    let name = last_segment(text(&body["source"])).to_owned();
    let mut request = work.site.post("attachDisk");
    if body
        .as_object_mut()
        .and_then(|body| body.remove("forceAttach"))
        .is_some()
    {
        request = request.query("forceAttach", true);
    }
    work.mutate(request.body(body))
        .await
        .with_context(|| format!("attaching the disk {name}"))
}

async fn detach(work: &mut Work<'_>, disk: &Value) -> Result<()> {
    let request = work
        .site
        .post("detachDisk")
        .query("deviceName", disk["deviceName"].str());
    let name = last_segment(disk["source"].str());
    work.mutate(request)
        .await
        .with_context(|| format!("detaching the disk {name}"))
}

/// Whether `wanted` can only be had by attaching the disk anew.
fn needs_reattaching(fields: &[Field], wanted: &Value, current: &Value) -> bool {
    // A disk has one key for life, so a key that the program adds or drops says nothing new.
    let matters = |field: &&Field| {
        field.effect != Effect::Local && !field.secret && field.shape.fields().is_empty()
    };
    (fields
        .iter()
        .filter(matters)
        .filter(|field| field.name != "autoDelete"))
    .any(|field| {
        !satisfied(
            field,
            &wanted[field.name.as_str()],
            &current[field.name.as_str()],
        )
    })
}

pub async fn detach_removed(work: &mut Work<'_>) -> Result<()> {
    work.refresh().await?;
    let current = work.sides.state["attachedDisks"].items().to_vec();
    let staying = counterparts(
        work.field("attachedDisks"),
        work.sides.desired["attachedDisks"].items(),
        &current,
    );
    for (index, disk) in current.iter().enumerate() {
        if !staying.contains(&Some(index)) {
            detach(work, disk).await?;
        }
    }
    Ok(())
}

pub async fn attach_wanted(work: &mut Work<'_>) -> Result<()> {
    work.refresh().await?;
    let current = work.sides.state["attachedDisks"].items().to_vec();
    let wanted = work.target()["attachedDisks"].items().to_vec();
    let pairs = counterparts(work.field("attachedDisks"), &wanted, &current);
    // All that are edited come off first, since one may take another's device name.
    let edited: Vec<(&Value, Option<&Value>)> = std::iter::zip(&wanted, pairs)
        .map(|(disk, pair)| (disk, pair.map(|index| &current[index])))
        .filter(|(disk, old)| {
            old.is_none_or(|old| needs_reattaching(fields("attachedDisks"), disk, old))
        })
        .collect();
    for old in edited.iter().filter_map(|(_, old)| *old) {
        detach(work, old).await?;
    }
    for (index, (disk, _)) in edited.iter().enumerate() {
        if let Err(error) = attach(work, attached_body(disk, &work.site.id)).await {
            for old in edited[index..].iter().filter_map(|(_, old)| *old) {
                let restored = attach(work, attached_body(old, &work.site.id)).await;
                restored.with_context(|| format!("{error:#}; then, putting it back as it was"))?;
            }
            return Err(error);
        }
    }
    Ok(())
}

pub async fn attach_boot_disk(work: &mut Work<'_>) -> Result<()> {
    work.refresh().await?;
    let current = work.sides.state["bootDisk"].clone();
    let desired = work.sides.desired["bootDisk"].clone();
    let is_attached = !Notes::of(&work.sides.state).boot_disk_detached;
    if is_attached && !needs_reattaching(fields("bootDisk"), &desired, &current) {
        return Ok(());
    }
    let mut wanted = match desired["source"].text() {
        Some(source) if !links::same(source, current["source"].str()) => desired,
        _ => work.target().remove("bootDisk"),
    };
    wanted.remove("guestOsFeatures");
    if is_attached {
        detach(work, &current).await?;
    }
    attach(work, boot_body(&wanted, &work.site.id)).await
}

pub async fn set_auto_delete(work: &mut Work<'_>) -> Result<()> {
    let request = (work.site.post("setDiskAutoDelete"))
        .query(
            "deviceName",
            work.sides.state.at("bootDisk.deviceName").str(),
        )
        .query(
            "autoDelete",
            !work.sides.desired.at("bootDisk.autoDelete").is_false(),
        );
    work.mutate(request).await
}

fn boot_disk_link(work: &Work) -> String {
    work.sides.state.at("bootDisk.source").str().into()
}

fn on_boot_disk(work: &Work, method: &str, body: Json) -> Request {
    Request::post(Api::Compute, &format!("{}/{method}", boot_disk_link(work))).body(body)
}

fn wanted(work: &Work, path: &str) -> Json {
    wire::write_value(
        &work.field(path).shape,
        work.sides.desired.at(path),
        &work.site.id,
    )
}

pub async fn resize_boot_disk(work: &mut Work<'_>) -> Result<()> {
    work.mutate(on_boot_disk(
        work,
        "resize",
        json!({ "sizeGb": wanted(work, SIZE) }),
    ))
    .await
}

/// Both figures go in one request, because the state between them may be invalid.
pub async fn tune_boot_disk(work: &mut Work<'_>) -> Result<()> {
    let link = boot_disk_link(work);
    let mut body = json!({ "name": last_segment(&link) });
    let mut mask = Vec::new();
    for name in ["provisionedIops", "provisionedThroughput"] {
        let path = format!("bootDisk.initializeParams.{name}");
        if work.lacks(&path) {
            body[name] = wanted(work, &path);
            mask.push(name);
        }
    }
    work.mutate(Request::patch(Api::Compute, &link, body).query("updateMask", mask.join(",")))
        .await
}

pub async fn label_boot_disk(work: &mut Work<'_>) -> Result<()> {
    work.merge(|work| {
        let fingerprint = &work.raw[super::BOOT_DISK]["labelFingerprint"];
        on_boot_disk(
            work,
            "setLabels",
            json!({ "labels": wanted(work, LABELS), "labelFingerprint": fingerprint }),
        )
    })
    .await
}

pub async fn set_boot_disk_policy(work: &mut Work<'_>) -> Result<()> {
    let (new, old) = (
        wanted(work, POLICY),
        work.sides.declared().at(POLICY).str().to_owned(),
    );
    let attached = items(&work.raw[super::BOOT_DISK]["resourcePolicies"]).to_vec();
    let find = |link: &str| {
        attached
            .iter()
            .find(|policy| links::same(text(policy), link))
    };
    if let Some(old) = find(&old).filter(|old| !links::same(text(old), text(&new))) {
        work.mutate(on_boot_disk(
            work,
            "removeResourcePolicies",
            json!({ "resourcePolicies": [old] }),
        ))
        .await?;
    }
    if find(text(&new)).is_none() {
        work.mutate(on_boot_disk(
            work,
            "addResourcePolicies",
            json!({ "resourcePolicies": [new] }),
        ))
        .await?;
    }
    Ok(())
}
