//! `compute.Disk` and `compute.RegionDisk`.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use async_trait::async_trait;
use google_client::links::{last_segment, region_of};
use google_client::{Api, Request, links};
use pulumi_provider::diff::{Plan, Sides};
use pulumi_provider::model::Effect;
use pulumi_provider::provider::Checking;
use pulumi_provider::{Value, engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::disk_model::{Disk, RegionDisk};
use super::{disk_deletion, keys, sources};
use crate::compute::disk_size::{excuse_growth, shrinkage};
use crate::kind::{DNS_NAME, Kind, Site, Spec, resource_model};
use crate::lifecycle::Work;
use crate::{steps, wire};

const POLICIES: &str = "resourcePolicies";

/// A disk grows first, since its size limits its performance.
#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Resize,
    /// One request for both figures: each limits the other, so the state between may be invalid.
    SetPerformance,
    SetAccessMode,
    SetArchitecture,
    SetPolicies,
}

static ZONAL_SPEC: Spec = Spec {
    token: "compute/disk:Disk",
    noun: "disk",
    api: Api::Compute,
    ids: &[
        "projects/{project}/zones/{zone}/disks/{name}",
        "{project}/{zone}/{name}",
        "{zone}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    model: LazyLock::new(resource_model::<Disk>),
};

static REGIONAL_SPEC: Spec = Spec {
    token: "compute/regionDisk:RegionDisk",
    noun: "disk",
    api: Api::Compute,
    ids: &[
        "projects/{project}/regions/{region}/disks/{name}",
        "{project}/{region}/{name}",
        "{region}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    model: LazyLock::new(resource_model::<RegionDisk>),
};

pub struct DiskKind(&'static Spec);

pub const ZONAL: DiskKind = DiskKind(&ZONAL_SPEC);
pub const REGIONAL: DiskKind = DiskKind(&REGIONAL_SPEC);

#[async_trait]
impl Kind for DiskKind {
    fn spec(&self) -> &'static Spec {
        self.0
    }

    fn check(&self, checking: &mut Checking) {
        keys::check(checking);
        sources::check(checking);
        disk_deletion::check(checking);
        check_replicas(checking);
        if checking.inputs["interface"].is_set() {
            engine::warn(
                "interface has no effect on a disk, whose bus is chosen when it is attached: remove it",
            );
        }
    }

    fn align(&self, site: &Site, sides: &mut Sides) {
        sources::align(site, sides, "image");
        if sides.desired["architecture"].is_null() {
            sides.keep("architecture");
        }
        if self.0.model.has(POLICIES) && !sides.is_create() {
            align_policies(sides);
        }
    }

    fn refine(&self, site: &Site, sides: &Sides, plan: &mut Plan) {
        keys::refine(sides, plan);
        if !last_segment(sides.state["type"].str()).starts_with("hyperdisk") {
            steps::set_effect(plan, "provisionedIops", Effect::Replace);
        }
        excuse_growth(site, sides, "size", plan);
    }

    fn losses(&self, state: &Value) -> Option<String> {
        Some(match state["createSnapshotBeforeDestroy"].is_true() {
            true => "all the data on it, of which a snapshot is taken first".into(),
            false => "all the data on it".into(),
        })
    }

    fn review(&self, site: &Site, sides: &Sides, plan: &Plan) -> Result<()> {
        if let Some((wanted, current)) = shrinkage(sides, "size").filter(|_| plan.touches("size")) {
            bail!(
                "size is {wanted} GB, but {site} has {current} GB and cannot shrink. Set size to {current} or more. \
                 For a smaller, empty disk, rename it or run `pulumi up --replace`"
            );
        }
        Ok(())
    }

    fn foresee(&self, sides: &Sides, _plan: &Plan, outputs: &mut Value) {
        sources::foresee(sides, outputs);
        if shrinkage(sides, "size").is_some() {
            outputs.insert("size", &sides.state["size"]);
        }
        let inherits = sides.is_create() && !sources::given(&sides.desired).is_empty();
        if inherits && self.0.model.has("architecture") && sides.desired["architecture"].is_null() {
            steps::unsettle(outputs, &["architecture"]);
        }
    }

    fn trim_import(&self, _state: &Value, inputs: &mut Value) {
        sources::trim_import(inputs);
        // They may belong to attachment resources.
        inputs.remove(POLICIES);
    }

    fn is_busy(&self, raw: &Json) -> bool {
        ["CREATING", "RESTORING", "DELETING"].contains(&wire::text(&raw["status"]))
    }

    async fn observe(&self, site: &Site<'_>, raw: &Json, prior: &Value) -> Result<Value> {
        sources::observe(site, raw, prior).await
    }

    async fn insert_request(&self, site: &Site<'_>, desired: &Value) -> Result<Request> {
        let body = sources::insert_body(site, desired).await?;
        Ok(Request::post(Api::Compute, &site.id.collection()).body(body))
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        steps::apply(work).await?;
        for step in work.plan.steps(|_| true) {
            match step {
                Step::Resize => {
                    let body = steps::merge_patch(work, &steps::due(work, step));
                    let request = work.site.post("resize").body(body);
                    steps::attain(work, request, |work| !work.lacks("size")).await?;
                }
                Step::SetPerformance | Step::SetAccessMode | Step::SetArchitecture => {
                    work.mutate(steps::masked_patch(work, &steps::due(work, step)))
                        .await?;
                }
                Step::SetPolicies => set_policies(work).await?,
            }
        }
        Ok(())
    }

    async fn delete(&self, site: &Site<'_>, state: &Value) -> Result<()> {
        disk_deletion::delete(site, state).await
    }
}

fn check_replicas(checking: &mut Checking) {
    let zones = &checking.inputs["replicaZones"];
    if zones.is_null() || zones.has_unknown() {
        return;
    }
    let zones: Vec<&str> = zones.texts().map(last_segment).collect();
    let is_pair = match zones[..] {
        [a, b] => {
            let region = checking.inputs["region"].text().unwrap_or(region_of(a));
            a != b && region_of(a) == region && region_of(b) == region
        }
        _ => false,
    };
    if !is_pair {
        (checking.failures).add(
            "replicaZones",
            "must name exactly two different zones of the disk's region",
        );
    }
}

/// Wants the program's policies, and those that it never declared.
fn align_policies(sides: &mut Sides) {
    if sides.desired[POLICIES].is_unknown() {
        return;
    }
    let is_ours = |policy: &str| {
        (sides.desired[POLICIES]
            .texts()
            .chain(sides.declared()[POLICIES].texts()))
        .any(|ours| links::same(ours, policy))
    };
    let foreign = (sides.state[POLICIES].items().iter()).filter(|policy| !is_ours(policy.str()));
    let all: Value = sides.desired[POLICIES]
        .items()
        .iter()
        .chain(foreign)
        .cloned()
        .collect();
    sides.desired.insert(POLICIES, all);
}

/// Google takes one policy in a request, and limits how many a disk has.
async fn set_policies(work: &mut Work<'_>) -> Result<()> {
    let (added, removed) = steps::link_changes(work, POLICIES);
    for (method, policies) in [
        ("removeResourcePolicies", removed),
        ("addResourcePolicies", added),
    ] {
        for policy in policies {
            let request = work.site.post(method).body(json!({ POLICIES: [policy] }));
            steps::attain(work, request, |work| {
                steps::has_settled(work, POLICIES, &policy)
            })
            .await?;
        }
    }
    Ok(())
}
