//! `compute.InstanceGroup`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use async_trait::async_trait;
use google_client::{Api, Request, links};
use pulumi_provider::diff::{Change, Plan, Properties};
use pulumi_provider::model::Effect;
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::*;
use pulumi_provider::{Path, Value, outputs};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::lifecycle::shared_list::{self, SharedList};
use crate::lifecycle::{DNS_NAME, Handle, Kind, Now, Spec, Tie, Work, resource_model, steps};
use crate::resources::common::*;
use crate::wire;
use crate::wire::text::*;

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
    /// The members, as names, ids or URLs. If unset, other tools may manage them. A VM that the same
    /// program makes anew under its name joins again.
    #[schemars(transform = Computed, transform = Set, transform = NoBlanks, transform = live(Step::SetMembers))]
    pub instances: Option<Vec<MemberLink>>,
    /// The members' `instanceId` outputs, for VMs of another stack. With them, one that was made anew under its
    /// name joins again without a refresh.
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
    example: r#"{
        "zone": "us-central1-a",
        "instances": ["web"],
        "namedPorts": [{ "name": "http", "port": 8080 }]
    }"#,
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

    fn normalize(&self, _handle: &Handle, props: &mut Properties) {
        // An empty list empties the group, where no list leaves other tools' members alone.
        if !props.inputs["instances"].is_null() {
            props
                .desired
                .insert("instances", &props.inputs["instances"]);
        }
    }

    fn modify_plan(&self, _handle: &Handle, props: &Properties, plan: &mut Plan) {
        if plan.touches("memberIds")
            && props.state["memberIds"].is_set()
            && !props.desired["instances"].is_null()
        {
            plan.changes
                .push(Change::at("instances", Effect::live(Step::SetMembers)));
        }
    }

    fn ties(&self, handle: &Handle, inputs: &Value) -> Vec<Tie> {
        let member = |vm: &str| Tie::Lists(expand(vm, Reach::Zone, "instances", &handle.id));
        inputs["instances"].texts().map(member).collect()
    }

    fn predict(&self, props: &Properties, plan: &Plan, outputs: &mut Value) {
        if plan.touches("instances") {
            outputs::mark_unknown(outputs, &["size"]);
            if props.state["network"].is_zero() {
                outputs::mark_unknown(outputs, &["network"]);
            }
        }
    }

    fn to_api(&self, _desired: &Value, body: &mut Json) {
        body.as_object_mut().map(|group| group.remove("instances"));
    }

    fn completes_create(&self, change: &Change) -> bool {
        change.path.is_within("instances")
    }

    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let request = Request::get(Api::Compute, &handle.link());
        let Some(mut raw) = handle.find(request).await? else {
            return Ok(None);
        };
        let request = handle
            .post("listInstances")
            .body(json!({ "instanceState": "ALL" }));
        let members = handle.client().list(request.reading(), "items").await?;
        raw["instances"] = members
            .iter()
            .map(|member| member["instance"].clone())
            .collect();
        Ok(Some(raw))
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        for step in work.plan.steps(|_| true)? {
            match step {
                Step::SetNamedPorts => {
                    work.send(|now| {
                        let body = steps::merge_patch(now, &steps::due(now, Step::SetNamedPorts))?;
                        Some(now.handle.post("setNamedPorts").body(body))
                    })
                    .await?
                }
                Step::SetMembers => shared_list::update(work, Members).await?,
            }
        }
        Ok(())
    }
}

#[derive(Clone)]
struct Members;

impl Members {
    fn request(now: &Now, method: &str, members: &[Value]) -> Request {
        let named = members.iter().map(|link| json!({ "instance": link.str() }));
        now.handle
            .post(method)
            .body(json!({ "instances": named.collect::<Json>() }))
    }
}

impl SharedList for Members {
    const NOUN: &str = "member";
    const TAKES_BATCHES: bool = true;
    /// So a load balancer is never left with nothing.
    const ADDS_FIRST: bool = true;

    fn held(&self, now: &Now) -> Vec<Value> {
        now.state["instances"].items().to_vec()
    }

    fn wanted(&self, now: &Now) -> Vec<Value> {
        let links = now.desired_json("instances");
        let unique: BTreeSet<&str> = wire::items(&links).iter().map(wire::text).collect();
        unique.into_iter().map(Value::from).collect()
    }

    fn name(&self, member: &Value) -> String {
        links::last_segment(member.str()).into()
    }

    fn matches(&self, wanted: &Value, held: &Value) -> bool {
        links::same(wanted.str(), held.str())
    }

    fn add(&self, now: &Now, members: &[Value]) -> Request {
        Members::request(now, "addInstances", members)
    }

    fn remove(&self, now: &Now, members: &[Value]) -> Request {
        Members::request(now, "removeInstances", members)
    }
}
