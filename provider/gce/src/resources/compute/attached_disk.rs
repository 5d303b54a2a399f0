//! `compute.AttachedDisk`.

use std::sync::LazyLock;

use anyhow::Result;
use async_trait::async_trait;
use google_client::{Api, Request, links};
use pulumi_provider::Value;
use pulumi_provider::diff::Properties;
use pulumi_provider::rules::*;
use schemars::JsonSchema;
use serde_json::Value as Json;

use super::instance::disks::model::{INTERFACES, MODES};
use crate::cloud::config::DeletionPolicy;
use crate::lifecycle::{Handle, Kind, Spec, Tie, Work, name_taken, resource_model};
use crate::wire::text::*;
use crate::wire::{self, items, text};

/// The attachment of an existing disk to an existing VM.
///
/// The VM leaves the disk alone, so it needs no `ignoreChanges`. A replacement detaches the disk and attaches
/// it again; the disk and its data stay.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct AttachedDisk {
    /// The VM: a name, an id or a self link.
    #[schemars(transform = Replace, transform = Mapped("(URL)"))]
    pub instance: SelfLink,
    /// The disk: a name in the VM's zone, an id or a self link.
    #[schemars(transform = Replace, transform = ApiName("source"))]
    pub disk: DiskLink,
    /// The project, if `instance` is only a name. The provider's if unset.
    #[schemars(transform = Computed, transform = Replace, transform = Mapped("(URL)"))]
    pub project: Option<Project>,
    /// The zone, if `instance` is only a name. The provider's if unset.
    #[schemars(transform = Computed, transform = Replace, transform = Mapped("(URL)"))]
    pub zone: Option<Zone>,
    /// The guest sees the disk as `/dev/disk/by-id/google-` and this name.
    #[schemars(transform = Computed, transform = Replace)]
    pub device_name: Option<String>,
    /// Whether the VM may write to the disk.
    #[schemars(transform = default("READ_WRITE"), transform = known(MODES), transform = Replace)]
    pub mode: Option<String>,
    /// The bus that the disk is on. Google chooses if unset.
    #[schemars(transform = Computed, transform = known(INTERFACES), transform = Replace)]
    pub interface: Option<String>,
    /// What removing the resource does: detach the disk, fail, or only forget it. The provider's if unset.
    #[schemars(transform = Computed, transform = Local, transform = NoBlanks)]
    pub deletion_policy: Option<DeletionPolicy>,
}

static SPEC: Spec = Spec {
    token: "compute/attachedDisk:AttachedDisk",
    noun: "disk attachment",
    api: Api::Compute,
    ids: &[
        "projects/{project}/zones/{zone}/instances/{instance}/{disk}",
        "{project}/{zone}/{instance}/{disk}",
    ],
    naming: None,
    example: r#"{ "zone": "us-central1-a", "instance": "web", "disk": "uploads" }"#,
    model: LazyLock::new(resource_model::<AttachedDisk>),
};

fn on_vm(handle: &Handle, method: &str) -> Request {
    Request::post(
        Api::Compute,
        &format!("{}/{method}", handle.id.collection()),
    )
}

pub struct AttachedDiskKind;

#[async_trait]
impl Kind for AttachedDiskKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn lock_key(&self, handle: &Handle) -> String {
        handle.id.collection()
    }

    fn ties(&self, handle: &Handle, inputs: &Value) -> Vec<Tie> {
        let vm = handle.id.collection();
        let disk = inputs["disk"]
            .text()
            .map(|disk| expand(disk, Reach::Zone, "disks", &handle.id));
        let uses = disk.map(|thing| Tie::Uses {
            thing,
            holder: vm.clone(),
        });
        uses.into_iter()
            .chain([Tie::PartOf {
                whole: vm,
                property: "instance",
            }])
            .collect()
    }

    fn conflict(&self, props: &Properties) -> Option<String> {
        let same = |key: &str| {
            props.inputs[key].is_unknown()
                || links::same(props.inputs[key].str(), props.state[key].str())
        };
        let is_conflict = (same("disk") && props.state["mode"].str() != "READ_ONLY")
            || (same("instance") && same("deviceName"));
        is_conflict.then(|| "its disk or its device name".into())
    }

    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        if handle.fetch().await?.is_some() {
            return Err(name_taken(handle));
        }
        Ok(on_vm(handle, "attachDisk").body(wire::write(&SPEC.model.fields, desired, &handle.id)))
    }

    /// The VM's entry for the disk, with the VM's own id and link.
    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let vm = handle
            .find(Request::get(Api::Compute, &handle.id.collection()))
            .await?
            .unwrap_or_default();
        let disk = items(&vm["disks"])
            .iter()
            .find(|disk| links::last_segment(text(&disk["source"])) == handle.id.name());
        Ok(disk.cloned().map(|mut disk| {
            disk["id"] = vm["id"].clone();
            disk["instance"] = vm["selfLink"].clone();
            disk
        }))
    }

    fn from_api(&self, raw: &Json, state: &mut Value) {
        state.insert("instance", links::compute_v1(text(&raw["instance"])));
    }

    async fn delete(&self, work: &mut Work<'_>) -> Result<()> {
        work.send(|now| {
            Some(on_vm(now.handle, "detachDisk").query("deviceName", text(&now.raw["deviceName"])))
        })
        .await
    }
}
