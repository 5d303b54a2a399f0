//! `compute.DiskResourcePolicyAttachment` and `compute.RegionDiskResourcePolicyAttachment`.

use std::sync::LazyLock;

use anyhow::Result;
use async_trait::async_trait;
use google_client::error::ApiError;
use google_client::{Api, Operation, Request, links};
use pulumi_provider::diff::{Plan, Sides};
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::*;
use pulumi_provider::{Model, Value};
use schemars::JsonSchema;
use serde_json::{Value as Json, json};

use crate::kind::{DeletionPolicy, Kind, Site, Spec, resource_model};
use crate::lifecycle::name_taken;
use crate::text::*;
use crate::wire::{items, text};

/// The attachment of a resource policy, such as a snapshot schedule, to an existing disk.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct PolicyAttachment {
    /// The disk: a name, an id or a self link.
    #[schemars(transform = Replace, transform = Mapped("(URL)"))]
    pub disk: DiskLink,
    /// The policy, in the disk's region: a name, an id or a self link. It must be given.
    #[schemars(transform = Computed, transform = Replace, transform = Mapped("resourcePolicies[]"))]
    pub name: Option<PolicyLink>,
    /// The project, if `disk` is only a name. The provider's if unset.
    #[schemars(transform = Computed, transform = Replace, transform = Mapped("(URL)"))]
    pub project: Option<Project>,
    /// The disk's zone, if `disk` is only a name. The provider's if unset.
    #[schemars(transform = Computed, transform = Replace, transform = Mapped("(URL)"))]
    pub zone: Option<Zone>,
    /// The disk's region, if `disk` is only a name. The provider's if unset.
    #[schemars(transform = Computed, transform = Replace, transform = Mapped("(URL)"))]
    pub region: Option<Region>,
    /// What removing the resource does: detach the policy, fail, or only forget it. The provider's if unset.
    #[schemars(transform = Computed, transform = Local)]
    pub deletion_policy: Option<DeletionPolicy>,
}

fn model_without(property: &str) -> Model {
    let mut model = resource_model::<PolicyAttachment>();
    model.adjust(|path, _| path != property);
    model
}

pub struct AttachmentKind(&'static Spec);

pub const ZONAL: AttachmentKind = AttachmentKind(&ZONAL_SPEC);
pub const REGIONAL: AttachmentKind = AttachmentKind(&REGIONAL_SPEC);

static ZONAL_SPEC: Spec = Spec {
    token: "compute/diskResourcePolicyAttachment:DiskResourcePolicyAttachment",
    noun: "policy attachment",
    api: Api::Compute,
    ids: &[
        "{project}/{zone}/{disk}/{name}",
        "projects/{project}/zones/{zone}/disks/{disk}/{name}",
        "{zone}/{disk}/{name}",
        "{disk}/{name}",
    ],
    naming: None,
    model: LazyLock::new(|| model_without("region")),
};

static REGIONAL_SPEC: Spec = Spec {
    token: "compute/regionDiskResourcePolicyAttachment:RegionDiskResourcePolicyAttachment",
    noun: "policy attachment",
    api: Api::Compute,
    ids: &[
        "{project}/{region}/{disk}/{name}",
        "projects/{project}/regions/{region}/disks/{disk}/{name}",
        "{region}/{disk}/{name}",
        "{disk}/{name}",
    ],
    naming: None,
    model: LazyLock::new(|| model_without("zone")),
};

fn disk_link(site: &Site) -> String {
    let reach = if site.id.zone().is_empty() {
        Reach::Region
    } else {
        Reach::Zone
    };
    expand(site.id.part("disk"), reach, "disks", &site.id)
}

fn on_disk(site: &Site, method: &str) -> Request {
    let policy = expand(site.id.name(), Reach::Region, "resourcePolicies", &site.id);
    Request::post(Api::Compute, &format!("{}/{method}", disk_link(site)))
        .body(json!({ "resourcePolicies": [policy] }))
}

#[async_trait]
impl Kind for AttachmentKind {
    fn spec(&self) -> &'static Spec {
        self.0
    }

    fn lock_key(&self, site: &Site) -> String {
        disk_link(site)
    }

    fn check(&self, checking: &mut Checking) {
        if checking.inputs["name"].is_null() {
            checking.failures.add(
                "name",
                "is required: it is the name of the policy to attach",
            );
        }
    }

    fn foresee(&self, sides: &Sides, _plan: &Plan, outputs: &mut Value) {
        // State holds the names, which the id supplies.
        if sides.is_create() {
            outputs.remove("disk");
            outputs.remove("name");
        }
    }

    /// The disk, if it has the policy.
    async fn fetch(&self, site: &Site<'_>) -> Result<Option<Json>> {
        let disk = site
            .client()
            .find(&Request::get(Api::Compute, &disk_link(site)))
            .await?;
        let is_this = |policy: &Json| links::last_segment(text(policy)) == site.id.name();
        Ok(disk.filter(|disk| items(&disk["resourcePolicies"]).iter().any(is_this)))
    }

    async fn insert_request(&self, site: &Site<'_>, _desired: &Value) -> Result<Request> {
        match self.fetch(site).await? {
            Some(_) => Err(name_taken(site)),
            None => Ok(on_disk(site, "addResourcePolicies")),
        }
    }

    async fn find_insert(
        &self,
        site: &Site<'_>,
        _desired: &Value,
        request_id: &str,
    ) -> Result<Option<Operation>> {
        site.client()
            .operation_of_request(&disk_link(site), request_id)
            .await
    }

    async fn delete(&self, site: &Site<'_>, _state: &Value) -> Result<()> {
        if self.fetch(site).await?.is_none() {
            return Err(ApiError::absent().into());
        }
        site.client()
            .mutate(on_disk(site, "removeResourcePolicies"))
            .await?;
        Ok(())
    }
}
