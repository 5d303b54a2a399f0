//! `compute.DiskResourcePolicyAttachment` and `compute.RegionDiskResourcePolicyAttachment`.

use std::sync::LazyLock;

use anyhow::Result;
use async_trait::async_trait;
use google_client::{Api, Request, links};
use pulumi_provider::Value;
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::*;
use schemars::JsonSchema;
use serde_json::{Value as Json, json};

use crate::cloud::config::DeletionPolicy;
use crate::lifecycle::{Handle, Kind, Spec, Tie, Work, name_taken};
use crate::resources::common::model_without;
use crate::wire::text::*;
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
    #[schemars(transform = Computed, transform = Local, transform = NoBlanks)]
    pub deletion_policy: Option<DeletionPolicy>,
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
    example: r#"{
        "zone": "us-central1-a",
        "disk": "uploads",
        "name": "nightly"
    }"#,
    model: LazyLock::new(|| model_without::<PolicyAttachment>(&["region"])),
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
    example: r#"{
        "region": "us-central1",
        "disk": "database",
        "name": "nightly"
    }"#,
    model: LazyLock::new(|| model_without::<PolicyAttachment>(&["zone"])),
};

fn disk_link(handle: &Handle) -> String {
    let reach = if handle.id.zone().is_empty() {
        Reach::Region
    } else {
        Reach::Zone
    };
    expand(handle.id.part("disk"), reach, "disks", &handle.id)
}

fn on_disk(handle: &Handle, method: &str) -> Request {
    let policy = expand(
        handle.id.name(),
        Reach::Region,
        "resourcePolicies",
        &handle.id,
    );
    Request::post(Api::Compute, &format!("{}/{method}", disk_link(handle)))
        .body(json!({ "resourcePolicies": [policy] }))
}

#[async_trait]
impl Kind for AttachmentKind {
    fn spec(&self) -> &'static Spec {
        self.0
    }

    fn lock_key(&self, handle: &Handle) -> String {
        disk_link(handle)
    }

    fn check(&self, checking: &mut Checking) {
        if checking.inputs["name"].is_null() {
            checking.failures.add(
                "name",
                "is required: it is the name of the policy to attach",
            );
        }
    }

    fn ties(&self, handle: &Handle, inputs: &Value) -> Vec<Tie> {
        let disk = disk_link(handle);
        let policy = inputs["name"]
            .text()
            .map(|name| expand(name, Reach::Region, "resourcePolicies", &handle.id));
        let uses = policy.map(|thing| Tie::Uses {
            thing,
            holder: disk.clone(),
        });
        uses.into_iter()
            .chain([Tie::PartOf {
                whole: disk,
                property: "disk",
            }])
            .collect()
    }

    fn predict(&self, props: &Properties, _plan: &Plan, outputs: &mut Value) {
        // State holds the names, which the id supplies.
        if props.is_create() {
            outputs.remove("disk");
            outputs.remove("name");
        }
    }

    async fn insert_request(&self, handle: &Handle<'_>, _desired: &Value) -> Result<Request> {
        match handle.fetch().await? {
            Some(_) => Err(name_taken(handle)),
            None => Ok(on_disk(handle, "addResourcePolicies")),
        }
    }

    /// The disk, if it has the policy.
    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let disk = handle
            .find(Request::get(Api::Compute, &disk_link(handle)))
            .await?;
        let is_this = |policy: &Json| links::last_segment(text(policy)) == handle.id.name();
        Ok(disk.filter(|disk| items(&disk["resourcePolicies"]).iter().any(is_this)))
    }

    async fn delete(&self, work: &mut Work<'_>) -> Result<()> {
        work.send(|now| Some(on_disk(now.handle, "removeResourcePolicies")))
            .await
    }
}
