//! `compute.InstanceGroup`.

use std::sync::LazyLock;

use anyhow::Result;
use async_trait::async_trait;
use google_client::{Api, Request, links};
use pulumi_provider::diff::{Change, Plan, Sides};
use pulumi_provider::model::Effect;
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::*;
use pulumi_provider::{Path, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::common::*;
use crate::kind::{DNS_NAME, Kind, Site, Spec, resource_model};
use crate::lifecycle::Work;
use crate::text::*;
use crate::{steps, wire};

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    SetNamedPorts,
    SetMembers,
}

/// An unmanaged group of VMs in one zone, such as a load balancer's back end.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct InstanceGroup {
    #[schemars(flatten)]
    pub basics: Basics,
    #[schemars(flatten)]
    pub zone: InZone,
    /// A note for people.
    #[schemars(transform = Replace)]
    pub description: Option<String>,
    /// The members, as names, ids or URLs. If unset, other tools may manage them. A VM that is made
    /// anew drops out: see `memberIds`.
    #[schemars(transform = Computed, transform = Set, transform = live(Step::SetMembers))]
    pub instances: Option<Vec<MemberLink>>,
    /// The members' `instanceId` outputs. With them, a VM that is made anew under its name joins again in the
    /// same run; without them, only after a refresh.
    #[schemars(transform = Local)]
    pub member_ids: Option<Vec<String>>,
    /// Names by which a load balancer refers to the members' ports.
    #[schemars(transform = Set, transform = live(Step::SetNamedPorts))]
    pub named_ports: Option<Vec<NamedPort>>,
    /// The network that all members are on. That of the first member if unset.
    #[schemars(transform = Computed, transform = Replace)]
    pub network: Option<NetworkLink>,
    /// How many members there are.
    #[schemars(transform = Output)]
    pub size: u32,
}

#[derive(JsonSchema)]
pub struct NamedPort {
    /// The name, such as `http`.
    pub name: Name,
    /// The port's number.
    #[schemars(range(min = 1))]
    pub port: u16,
}

static SPEC: Spec = Spec {
    token: "compute/instanceGroup:InstanceGroup",
    noun: "instance group",
    api: Api::Compute,
    ids: &[
        "projects/{project}/zones/{zone}/instanceGroups/{name}",
        "{project}/{zone}/{name}",
        "{zone}/{name}",
    ],
    naming: DNS_NAME,
    model: LazyLock::new(resource_model::<InstanceGroup>),
};

pub struct InstanceGroupKind;

#[async_trait]
impl Kind for InstanceGroupKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn check(&self, checking: &mut Checking) {
        let Checking {
            inputs, failures, ..
        } = checking;
        for (index, member) in inputs["instances"].items().iter().enumerate() {
            let zones = links::segment_after(member.str(), "zones").zip(inputs["zone"].text());
            if let Some((other, zone)) = zones.filter(|(other, zone)| other != zone) {
                let reason =
                    format!("is in {other}, but a group holds only VMs of its own zone, {zone}");
                failures.add(Path::from("instances").index(index), reason);
            }
        }
    }

    fn align(&self, _site: &Site, sides: &mut Sides) {
        // An empty list empties the group, where no list leaves it alone.
        let members = sides.inputs["instances"].clone();
        sides.desired.insert("instances", members);
    }

    fn refine(&self, _site: &Site, sides: &Sides, plan: &mut Plan) {
        if plan.touches("memberIds")
            && sides.state["memberIds"].is_set()
            && !sides.desired["instances"].is_null()
        {
            plan.changes
                .push(Change::at("instances", Effect::live(Step::SetMembers)));
        }
    }

    fn foresee(&self, sides: &Sides, plan: &Plan, outputs: &mut Value) {
        if plan.touches("instances") {
            steps::unsettle(outputs, &["size"]);
            if sides.state["network"].is_zero() {
                steps::unsettle(outputs, &["network"]);
            }
        }
    }

    fn completes_create(&self, change: &Change) -> bool {
        change.path.is_within("instances")
    }

    async fn fetch(&self, site: &Site<'_>) -> Result<Option<Json>> {
        let request = Request::get(Api::Compute, &site.link());
        let Some(mut raw) = site.client().find(&request).await? else {
            return Ok(None);
        };
        let request = site
            .post("listInstances")
            .body(json!({ "instanceState": "ALL" }));
        let members = site.client().list(request.reading(), "items").await?;
        raw["instances"] = members
            .iter()
            .map(|member| member["instance"].clone())
            .collect();
        Ok(Some(raw))
    }

    async fn insert_request(&self, site: &Site<'_>, desired: &Value) -> Result<Request> {
        let mut empty = desired.clone();
        empty.remove("instances");
        let body = wire::write(&SPEC.model.fields, &empty, &site.id);
        Ok(Request::post(Api::Compute, &site.id.collection()).body(body))
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        for step in work.plan.steps(|_| true) {
            match step {
                Step::SetNamedPorts => {
                    let fields = steps::due(work, step);
                    work.merge(|work| {
                        let mut body = steps::merge_patch(work, &fields);
                        body["fingerprint"] = work.raw["fingerprint"].clone();
                        work.site.post("setNamedPorts").body(body)
                    })
                    .await?;
                }
                Step::SetMembers => set_members(work).await?,
            }
        }
        Ok(())
    }
}

/// Adds before it removes, so that a load balancer is never left with nothing.
async fn set_members(work: &mut Work<'_>) -> Result<()> {
    let (added, removed) = steps::link_changes(work, "instances");
    for (method, members) in [("addInstances", added), ("removeInstances", removed)] {
        if !members.is_empty() {
            let named: Json = members
                .iter()
                .map(|link| json!({ "instance": link }))
                .collect();
            let request = work.site.post(method).body(json!({ "instances": named }));
            let is_done = |work: &Work| {
                members
                    .iter()
                    .all(|link| steps::has_settled(work, "instances", link))
            };
            steps::attain(work, request, is_done).await?;
        }
    }
    Ok(())
}
