//! Deleting a disk: it leaves its VMs, is saved if the program asks for that, and then goes.

use anyhow::{Context, Result, ensure};
use google_client::error::{Cause, cause_of};
use google_client::links::{self, last_segment, relative};
use google_client::{Api, Request};
use pulumi_provider::model::Meaning;
use pulumi_provider::provider::Checking;
use pulumi_provider::{Value, engine};
use serde_json::{Value as Json, json};
use time::OffsetDateTime;

use crate::kind::Site;
use crate::lifecycle::notes;
use crate::steps;
use crate::text::NAME;
use crate::wire::{self, items, text};

const PREFIX: &str = "createSnapshotBeforeDestroyPrefix";
/// What a name's 63 characters leave beside the date and time.
const LONGEST_PREFIX: usize = 48;

pub fn check(checking: &mut Checking) {
    if let Some(prefix) = checking.inputs[PREFIX].text()
        && (prefix.len() > LONGEST_PREFIX || NAME.clean(&format!("{prefix}-0")).is_err())
    {
        let reason = format!(
            "must be up to {LONGEST_PREFIX} lower-case letters, digits and dashes, starting with a letter"
        );
        checking.failures.add(PREFIX, reason);
    }
}

pub async fn delete(site: &Site<'_>, state: &Value) -> Result<()> {
    if let Some(disk) = site.kind.fetch(site).await? {
        prepare(site, state, &disk)
            .await
            .map_err(steps::not_about_the_resource)?;
    }
    let request = Request::delete(Api::Compute, &site.link());
    site.client().mutate(request).await.map(drop)
}

async fn prepare(site: &Site<'_>, state: &Value, disk: &Json) -> Result<()> {
    let users: Vec<&str> = items(&disk["users"])
        .iter()
        .map(|vm| relative(text(vm)))
        .collect();
    // No VM loses the disk unless all of them can.
    for vm in &users {
        device_name(site, vm).await?;
    }
    for vm in users {
        (detach(site, vm).await)
            .with_context(|| format!("detaching it from the VM {}", last_segment(vm)))?;
    }
    if state["createSnapshotBeforeDestroy"].is_true() {
        (snapshot(site, state, disk).await)
            .context("taking the snapshot that createSnapshotBeforeDestroy asks for")?;
    }
    Ok(())
}

/// The name under which the VM has the disk, if it still does. Fails if it boots from it.
async fn device_name(site: &Site<'_>, vm: &str) -> Result<Option<String>> {
    let name = last_segment(vm);
    let found = site.client().find(&Request::get(Api::Compute, vm)).await;
    let raw = found
        .with_context(|| format!("reading the VM {name}, which uses it"))?
        .unwrap_or_default();
    let is_this = |disk: &&Json| links::same(text(&disk["source"]), &site.link());
    let Some(attached) = items(&raw["disks"]).iter().find(is_this) else {
        return Ok(None);
    };
    ensure!(
        attached["boot"] != true,
        "the VM {name} boots from it: first delete that VM, or give it another boot disk"
    );
    Ok(Some(text(&attached["deviceName"]).into()))
}

async fn detach(site: &Site<'_>, vm: &str) -> Result<()> {
    let _alone = site.cloud.lock(vm).await;
    if let Some(device) = device_name(site, vm).await? {
        let request =
            Request::post(Api::Compute, &format!("{vm}/detachDisk")).query("deviceName", device);
        notes::take_from_vm(site, vm, request).await?;
        engine::warn(format!(
            "{site} was detached from the VM {}",
            last_segment(vm)
        ));
    }
    Ok(())
}

async fn snapshot(site: &Site<'_>, state: &Value, disk: &Json) -> Result<()> {
    let prefix: String = (state[PREFIX].text().unwrap_or(site.id.name()).chars())
        .take(LONGEST_PREFIX)
        .collect();
    let now = OffsetDateTime::now_utc();
    let (year, month, day) = (now.year(), u8::from(now.month()), now.day());
    let name = format!(
        "{prefix}-{year}{month:02}{day:02}-{:02}{:02}",
        now.hour(),
        now.minute()
    );
    let mut body = json!({ "name": name, "sourceDisk": site.link() });
    if let Some(key) =
        wire::write(&site.model().fields, state, &site.id).get_mut("diskEncryptionKey")
        && key.as_object().is_some_and(|key| !key.is_empty())
    {
        // State names the version that encrypted the disk, and a request names the key.
        if let Some((kms_key, _)) = text(&key["kmsKeyName"]).split_once("/cryptoKeyVersions/") {
            key["kmsKeyName"] = kms_key.into();
        }
        if key["kmsKeyName"].is_null() {
            body["sourceDiskEncryptionKey"] = key.clone();
        }
        body["snapshotEncryptionKey"] = key.clone();
    }
    let snapshots = format!("projects/{}/global/snapshots", site.id.project());
    let link = format!("{snapshots}/{name}");
    match site
        .client()
        .mutate(Request::post(Api::Compute, &snapshots).body(body))
        .await
    {
        // An attempt of a moment ago may have taken it already.
        Err(error) if cause_of(&error) == Some(Cause::AlreadyExists) => {
            let earlier = site
                .client()
                .send(&Request::get(Api::Compute, &link))
                .await?;
            ensure!(
                earlier["sourceDiskId"] == disk["id"] && earlier["status"] == "READY",
                "{link} exists, and is not a finished snapshot of this disk: try again in a minute"
            );
        }
        result => drop(result?),
    }
    engine::info(format!("{site} is saved as the snapshot {link}"));
    Ok(())
}
