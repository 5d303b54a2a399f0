//! A VM's disks: three properties that share the API's one `disks` list.

pub mod deletion;
pub mod made;
pub mod model;
pub mod plan;
pub mod update;

use anyhow::{Result, bail};
use google_client::error::{Cause, cause_of};
use google_client::links;
use pulumi_provider::Value;
use pulumi_provider::model::{Effect, Field};
use serde_json::{Value as Json, json};

use super::SPEC;
use crate::lifecycle::notes::Notes;
use crate::lifecycle::{Handle, Now, RELATED};
use crate::resources::compute::images;
use crate::wire::{self, Id, items, text};

/// Stands in for a boot disk that may not be read.
const DENIAL: &str = "(denial)";
const IMAGE: &str = "bootDisk.initializeParams.image";
pub const KMS_KEY: &str = "bootDisk.kmsKeySelfLink";
const SIZE: &str = "bootDisk.initializeParams.size";
const LABELS: &str = "bootDisk.initializeParams.labels";
const POLICY: &str = "bootDisk.initializeParams.resourcePolicies";

fn fields(property: &str) -> &'static [Field] {
    SPEC.field(property).shape.fields()
}

pub fn is_boot(disk: &Json) -> bool {
    disk["boot"] == true
}

pub fn is_scratch(disk: &Json) -> bool {
    disk["type"] == "SCRATCH"
}

fn boot_body(boot_disk: &Value, id: &Id) -> Json {
    let mut body = wire::write(fields("bootDisk"), boot_disk, id);
    body["boot"] = true.into();
    if let Some(body) = body
        .as_object_mut()
        .filter(|body| body.contains_key("source"))
    {
        body.remove("initializeParams");
    }
    body
}

fn attached_body(disk: &Value, id: &Id) -> Json {
    let mut body = wire::write(fields("attachedDisks"), disk, id);
    body["autoDelete"] = false.into();
    body
}

fn scratch_body(disk: &Value, id: &Id) -> Json {
    let mut body = wire::write(fields("scratchDisks"), disk, id);
    body["type"] = "SCRATCH".into();
    body["autoDelete"] = true.into();
    body["initializeParams"] =
        json!({ "diskType": format!("zones/{}/diskTypes/local-ssd", id.zone()) });
    body
}

/// The `disks` of an insert.
pub async fn write(handle: &Handle<'_>, desired: &Value) -> Result<Json> {
    let mut boot = boot_body(&desired["bootDisk"], &handle.id);
    if let Some(image) = boot["initializeParams"]["sourceImage"].as_str() {
        let link = images::resolve(handle.cloud, handle.id.project(), image).await?;
        boot["initializeParams"]["sourceImage"] = link.into();
    }
    let scratch = desired["scratchDisks"]
        .items()
        .iter()
        .map(|disk| scratch_body(disk, &handle.id));
    let mut attached = Vec::new();
    for disk in desired["attachedDisks"].items() {
        attached.push(made::entry(handle, disk).await?);
    }
    Ok(std::iter::once(boot)
        .chain(scratch)
        .chain(attached)
        .collect())
}

/// The key to present for each attached disk that is encrypted with one of the user's own. After an undo the VM
/// may have a disk that only its state still has the key of.
pub fn keys(now: &Now) -> Vec<Json> {
    let disks_of = |vm: &'_ Value| -> Vec<Value> {
        std::iter::once(&vm["bootDisk"])
            .chain(vm["attachedDisks"].items())
            .cloned()
            .collect()
    };
    let (declared, attached) = (disks_of(&now.target()), disks_of(now.state));
    let key_of = |disk: &Value| {
        let is_same = |other: &&Value| links::same(other["source"].str(), disk["source"].str());
        let known = declared
            .iter()
            .filter(is_same)
            .chain([disk])
            .find(|it| has_own_key(it))?;
        let body = attached_body(known, &now.handle.id);
        Some(json!({ "source": body["source"], "diskEncryptionKey": body["diskEncryptionKey"] }))
    };
    attached.iter().filter_map(key_of).collect()
}

fn has_own_key(disk: &Value) -> bool {
    !disk["diskEncryptionKeyRaw"].is_zero() || !disk["diskEncryptionKeyRsa"].is_zero()
}

/// How the boot disk was made can be read only from the disk itself, which may not exist yet.
pub async fn fetch_boot_disk(handle: &Handle<'_>, raw: &mut Json) -> Result<()> {
    let boot = items(&raw["disks"]).iter().find(|disk| is_boot(disk));
    let Some(link) = boot.and_then(|disk| disk["source"].as_str()) else {
        return Ok(());
    };
    raw[RELATED] = match handle.find_related(link).await {
        // pulumi-gcp gets by without that permission, and so may a role that was made for it.
        Err(error) if cause_of(&error) == Some(Cause::Permission) => {
            json!({ DENIAL: format!("{error:#}") })
        }
        found => found?.into(),
    };
    Ok(())
}

/// The VM reports its boot disk's size. Any other change to the disk is built from a read of it.
pub fn ensure_boot_disk_is_readable(now: &Now) -> Result<()> {
    let paths = now.plan.paths(|change| {
        let is_on_disk =
            change.path.is_within("bootDisk.initializeParams") || change.path.is(KMS_KEY);
        is_on_disk && !change.path.is(SIZE) && matches!(change.effect, Effect::Live(_))
    });
    match now.raw[RELATED][DENIAL].as_str() {
        Some(denial) if !paths.is_empty() => {
            bail!("changing {paths} needs a read of the boot disk: {denial}")
        }
        _ => Ok(()),
    }
}

pub async fn read_state(
    handle: &Handle<'_>,
    raw: &Json,
    prior: &Value,
    state: &mut Value,
) -> Result<()> {
    let disks = items(&raw["disks"]);
    let list = |property: &str, belongs: fn(&&Json) -> bool| -> Value {
        disks
            .iter()
            .filter(belongs)
            .map(|disk| wire::read(fields(property), disk))
            .collect()
    };
    state.insert(
        "scratchDisks",
        list("scratchDisks", |disk| is_scratch(disk)),
    );
    state.insert(
        "attachedDisks",
        list("attachedDisks", |disk| !is_scratch(disk) && !is_boot(disk)),
    );

    let Some(boot) = disks.iter().find(|disk| is_boot(disk)) else {
        state.insert("bootDisk", &prior["bootDisk"]);
        Notes::edit(state, |notes| {
            notes.image_family = Notes::of(prior).image_family;
            notes.boot_disk_detached = true;
        });
        return Ok(());
    };
    let mut boot = boot.clone();
    // Nothing says that the VM's entry follows a change of the disk's key.
    if let Some(key) = raw[RELATED].pointer("/diskEncryptionKey/kmsKeyName") {
        boot["diskEncryptionKey"] = json!({ "kmsKeyName": key });
    }
    if raw[RELATED][DENIAL].is_string() {
        state.insert("bootDisk", wire::read(fields("bootDisk"), &boot));
        state.set(
            "bootDisk.initializeParams",
            prior.at("bootDisk.initializeParams"),
        );
        state.set(
            SIZE,
            wire::read_value(&SPEC.field(SIZE).shape, &boot["diskSizeGb"]),
        );
        Notes::edit(state, |notes| {
            notes.image_family = Notes::of(prior).image_family
        });
        return Ok(());
    }
    boot["initializeParams"] = as_initialize_params(raw[RELATED].clone(), prior);
    state.insert("bootDisk", wire::read(fields("bootDisk"), &boot));

    let image = state.at(IMAGE).str();
    let family = match Notes::of(prior).image_family {
        Some(family) if links::same(image, prior.at(IMAGE).str()) => Some(family),
        _ if image.is_empty() => None,
        _ => Some(images::family_of(handle.cloud, image).await?),
    };
    Notes::edit(state, |notes| notes.image_family = family);
    Ok(())
}

fn as_initialize_params(mut disk: Json, prior: &Value) -> Json {
    disk["diskSizeGb"] = disk["sizeGb"].take();
    disk["diskType"] = disk["type"].take();
    // The property holds one policy. Of several, it goes on showing the one that it showed before.
    let policies = items(&disk["resourcePolicies"]).iter();
    let shown = policies.min_by_key(|policy| !links::same(text(policy), prior.at(POLICY).str()));
    disk["resourcePolicies"] = shown.cloned().into_iter().collect();
    disk
}
