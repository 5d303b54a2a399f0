//! `compute.AttachedDisk`.

use std::sync::LazyLock;

use anyhow::Result;
use async_trait::async_trait;
use google_client::error::ApiError;
use google_client::{Api, Operation, Request, links};
use pulumi_provider::Value;
use pulumi_provider::diff::Sides;
use pulumi_provider::rules::*;
use schemars::JsonSchema;
use serde_json::Value as Json;

use super::instance::disks::model::{INTERFACES, MODES};
use crate::kind::{DeletionPolicy, Kind, Site, Spec, resource_model};
use crate::lifecycle::name_taken;
use crate::text::*;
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
    #[schemars(transform = Replace, transform = Api("source"))]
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
    #[schemars(transform = Computed, transform = Local)]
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
    model: LazyLock::new(resource_model::<AttachedDisk>),
};

fn on_vm(site: &Site, method: &str) -> Request {
    Request::post(Api::Compute, &format!("{}/{method}", site.id.collection()))
}

pub struct AttachedDiskKind;

#[async_trait]
impl Kind for AttachedDiskKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn lock_key(&self, site: &Site) -> String {
        site.id.collection()
    }

    fn contested(&self, sides: &Sides) -> Option<String> {
        let same = |key: &str| {
            sides.inputs[key].is_unknown()
                || links::same(sides.inputs[key].str(), sides.state[key].str())
        };
        let is_contested = (same("disk") && sides.state["mode"].str() != "READ_ONLY")
            || (same("instance") && same("deviceName"));
        is_contested.then(|| "its disk or its device name".into())
    }

    /// The VM's entry for the disk, with the VM's own id and link.
    async fn fetch(&self, site: &Site<'_>) -> Result<Option<Json>> {
        let vm = site
            .client()
            .find(&Request::get(Api::Compute, &site.id.collection()))
            .await?
            .unwrap_or_default();
        let disk = items(&vm["disks"])
            .iter()
            .find(|disk| links::last_segment(text(&disk["source"])) == site.id.name());
        Ok(disk.cloned().map(|mut disk| {
            disk["id"] = vm["id"].clone();
            disk["instance"] = vm["selfLink"].clone();
            disk
        }))
    }

    async fn observe(&self, _site: &Site<'_>, raw: &Json, _prior: &Value) -> Result<Value> {
        let mut state = wire::read(&SPEC.model.fields, raw);
        state.insert("instance", links::compute_v1(text(&raw["instance"])));
        Ok(state)
    }

    async fn insert_request(&self, site: &Site<'_>, desired: &Value) -> Result<Request> {
        if self.fetch(site).await?.is_some() {
            return Err(name_taken(site));
        }
        Ok(on_vm(site, "attachDisk").body(wire::write(&SPEC.model.fields, desired, &site.id)))
    }

    async fn find_insert(
        &self,
        site: &Site<'_>,
        _desired: &Value,
        request_id: &str,
    ) -> Result<Option<Operation>> {
        site.client()
            .operation_of_request(&site.id.collection(), request_id)
            .await
    }

    async fn delete(&self, site: &Site<'_>, _state: &Value) -> Result<()> {
        let Some(disk) = self.fetch(site).await? else {
            return Err(ApiError::absent().into());
        };
        site.client()
            .mutate(on_vm(site, "detachDisk").query("deviceName", text(&disk["deviceName"])))
            .await?;
        Ok(())
    }
}
