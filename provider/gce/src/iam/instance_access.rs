//! `compute.InstanceIAMMember`, `InstanceIAMBinding` and `InstanceIAMPolicy`. Each owns a part of a VM's
//! policy, and writes the rest back as it found it.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use google_client::error::{ApiError, Cause, cause_of};
use google_client::{Api, Poll, Request, links};
use pulumi_provider::diff::{Plan, Sides};
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::*;
use pulumi_provider::{Model, Path, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::policy::{Grants, Right, canonical_member, member_fault, role_fault};
use crate::config::Config;
use crate::id::Id;
use crate::kind::{Kind, Proof, Site, Spec, resource_model};
use crate::lifecycle::Work;
use crate::text::*;
use crate::wire::text;

/// Conditions need this version, and with any other a write would drop them.
const POLICY_VERSION: u32 = 3;

#[derive(Serialize, Deserialize)]
enum Step {
    SetIamPolicy,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Access {
    /// The VM: a name, an id or a self link.
    #[schemars(transform = Replace, transform = Mapped("(URL)"))]
    pub instance_name: SelfLink,
    /// The project, if `instanceName` is only a name. The provider's if unset.
    #[schemars(transform = Computed, transform = Replace, transform = Mapped("(URL)"))]
    pub project: Option<Project>,
    /// The zone, if `instanceName` is only a name. The provider's if unset.
    #[schemars(transform = Computed, transform = Replace, transform = Mapped("(URL)"))]
    pub zone: Option<Zone>,
    /// The role, such as `roles/compute.osLogin`.
    #[schemars(transform = Replace)]
    pub role: String,
    /// Limits when the role applies.
    #[schemars(transform = Replace)]
    pub condition: Option<Condition>,
    /// Who gets the role, such as `user:ada@example.com` or `group:ops@example.com`.
    #[schemars(transform = Replace, transform = Mapped("members[]"))]
    pub member: String,
    /// Everyone who has the role, such as `user:ada@example.com`. Anyone else loses it.
    #[schemars(transform = Set, transform = live(Step::SetIamPolicy))]
    pub members: Vec<String>,
    /// The whole policy as JSON, of the form `{"bindings": [{"role": ..., "members": [...]}]}`.
    #[schemars(transform = live(Step::SetIamPolicy), transform = Mapped("bindings"))]
    pub policy_data: JsonObject,
    /// Changes whenever anyone writes the VM's policy.
    #[schemars(transform = Output)]
    pub etag: String,
}

#[derive(JsonSchema)]
pub struct Condition {
    /// A short name for the condition.
    pub title: String,
    /// The test, in the Common Expression Language.
    pub expression: String,
    /// A note for people.
    pub description: Option<String>,
}

fn model(description: &str, without: &[&str]) -> Model {
    let mut model = resource_model::<Access>();
    model.description = description.into();
    model.adjust(|path, _| !without.contains(&path));
    model
}

const fn spec(token: &'static str, noun: &'static str, model: fn() -> Model) -> Spec {
    Spec {
        token,
        noun,
        api: Api::Compute,
        ids: &[
            "projects/{project}/zones/{zone}/instances/{instanceName}",
            "{project}/{zone}/{instanceName}",
            "{zone}/{instanceName}",
            "{instanceName}",
        ],
        naming: None,
        model: LazyLock::new(model),
    }
}

static MEMBER: Spec = spec(
    "compute/instanceIAMMember:InstanceIAMMember",
    "grant on",
    || {
        let about = "Gives one member a role on a VM, and leaves everyone else's access alone.\n\n\
        To import one, follow the VM's id with the role, the member and any condition's title, each after a space.";
        model(about, &["members", "policyData"])
    },
);
static BINDING: Spec = spec(
    "compute/instanceIAMBinding:InstanceIAMBinding",
    "binding on",
    || {
        let about = "Decides who has one role on a VM, and leaves other roles alone.\n\n\
        To import one, follow the VM's id with the role and any condition's title, each after a space.";
        model(about, &["member", "policyData"])
    },
);
static POLICY: Spec = spec(
    "compute/instanceIAMPolicy:InstanceIAMPolicy",
    "policy of",
    || {
        model(
            "A VM's whole IAM policy. Any access that it does not list is removed.",
            &["role", "condition", "member", "members"],
        )
    },
);

/// How much of the policy a resource owns.
#[derive(Clone, Copy, PartialEq)]
pub enum Authority {
    Member,
    Binding,
    Policy,
}

impl Authority {
    /// What follows the VM in the id, as pulumi-gcp writes it, and the shorter form that import takes.
    fn tails(self, right: &Right, member: &str) -> [String; 2] {
        let start = match self {
            Authority::Member => format!("{}/{member}", right.role),
            Authority::Binding => right.role.clone(),
            Authority::Policy => return Default::default(),
        };
        match &right.condition {
            Some(when) => [
                format!(
                    "{start}/{}/{}/{}",
                    when.title, when.description, when.expression
                ),
                format!("{start}/{}", when.title),
            ],
            None => [start.clone(), start],
        }
    }

    fn tail_of(self, tree: &Value) -> String {
        let [tail, _] = self.tails(
            &Right::of(&tree.to_json()),
            &canonical_member(tree["member"].str()),
        );
        tail
    }

    fn owns(self, id: &Id, (right, member): &(Right, String)) -> bool {
        self.tails(right, member).contains(&id.tail)
    }

    fn wanted(self, desired: &Value) -> Grants {
        let mut binding = desired.to_json();
        match self {
            Authority::Member => binding["members"] = json!([desired["member"].str()]),
            Authority::Binding => {}
            Authority::Policy => {
                return Grants::of(
                    &serde_json::from_str(desired["policyData"].str()).unwrap_or_default(),
                );
            }
        }
        Grants::of(&json!({ "bindings": [binding] }))
    }

    /// Replaces the grants that the resource owns. Returns whether the VM exists.
    async fn write(self, site: &Site<'_>, wanted: &Grants) -> Result<bool> {
        let poll = Poll::start();
        loop {
            let Some(mut policy) = read_policy(site).await? else {
                return Ok(false);
            };
            let before = Grants::of(&policy);
            let others = before.0.iter().filter(|grant| !self.owns(&site.id, grant));
            let after = Grants(others.chain(&wanted.0).cloned().collect());
            if after == before {
                return Ok(true);
            }
            policy["bindings"] = after.to_bindings();
            policy["version"] = POLICY_VERSION.into();
            let request = Request::post(Api::Compute, &format!("{}/setIamPolicy", site.id.head()));
            match site
                .client()
                .send(&request.body(json!({ "policy": policy })))
                .await
            {
                Err(error) if cause_of(&error) == Some(Cause::Stale) => poll.pause().await,
                result => return result.map(|_| true),
            }
        }
    }
}

async fn read_policy(site: &Site<'_>) -> Result<Option<Json>> {
    let request = Request::get(Api::Compute, &format!("{}/getIamPolicy", site.id.head()));
    site.client()
        .find(&request.query("optionsRequestedPolicyVersion", POLICY_VERSION))
        .await
}

#[async_trait]
impl Kind for Authority {
    fn spec(&self) -> &'static Spec {
        match self {
            Authority::Member => &MEMBER,
            Authority::Binding => &BINDING,
            Authority::Policy => &POLICY,
        }
    }

    fn id_of(&self, config: &Config, inputs: &Value) -> Result<Id> {
        let mut id = Id::of_inputs(self.spec(), inputs, config)?;
        id.tail = self.tail_of(inputs);
        Ok(id)
    }

    fn parse_id(&self, config: &Config, text: &str) -> Result<Id> {
        let text = text.trim();
        let (vm, rest) = text.split_once(' ').unwrap_or((text, ""));
        let (vm, tail) = match links::relative(text).splitn(7, '/').collect::<Vec<_>>()[..] {
            ["projects", project, "zones", zone, "instances", name, tail]
                if !name.contains(' ') =>
            {
                (format!("{project}/{zone}/{name}"), tail.to_owned())
            }
            _ => {
                // A title may itself hold spaces.
                let mut words: Vec<String> = rest
                    .splitn(if *self == Authority::Member { 3 } else { 2 }, ' ')
                    .map(String::from)
                    .collect();
                if let (Authority::Member, Some(member)) = (self, words.get_mut(1)) {
                    *member = canonical_member(member);
                }
                (vm.to_owned(), words.join("/"))
            }
        };
        let mut id = Id::parse(self.spec(), &vm, config)?;
        id.tail = tail;
        match (self, id.tail.is_empty()) {
            (Authority::Member, true) => Err(anyhow!(
                "{text:?} lacks a role and a member: write \"VM ROLE MEMBER\""
            )),
            (Authority::Binding, true) => Err(anyhow!("{text:?} lacks a role: write \"VM ROLE\"")),
            (Authority::Policy, false) => Err(anyhow!("{text:?} must be only the id of a VM")),
            _ => Ok(id),
        }
    }

    fn lock_key(&self, site: &Site) -> String {
        format!("{}/iam", site.id.head())
    }

    fn keeps_tail(&self, sides: &Sides) -> bool {
        sides.inputs.has_unknown() || self.tail_of(&sides.inputs) == self.tail_of(&sides.state)
    }

    fn proof(&self, _desired: &Value) -> Proof {
        Proof::Needless
    }

    fn check(&self, checking: &mut Checking) {
        let Checking {
            inputs, failures, ..
        } = checking;
        let listed = (inputs["members"].items().iter().enumerate())
            .map(|(index, member)| (Path::from("members").index(index), member));
        let mut faults: Vec<(Path, Option<String>)> = (listed
            .chain([("member".into(), &inputs["member"])]))
        .map(|(path, member)| (path, member.text().and_then(member_fault)))
        .collect();
        faults.push(("role".into(), inputs["role"].text().and_then(role_fault)));
        if let Some(data) = inputs["policyData"].text() {
            // A misspelt key would otherwise read as an empty policy, and lock everyone out.
            let policy: Json = serde_json::from_str(data).unwrap_or_default();
            let mut keys = policy
                .as_object()
                .into_iter()
                .flatten()
                .map(|(key, _)| key.as_str());
            let stray = keys.find(|key| !["bindings", "etag", "version"].contains(key));
            faults.push((
                "policyData".into(),
                stray.map(|key| format!("has the key {key:?}, but takes only bindings")),
            ));
            for (right, member) in self.wanted(inputs).0 {
                let fault = role_fault(&right.role).or(member_fault(&member));
                faults.push((
                    "policyData".into(),
                    fault.map(|fault| format!("has a binding whose role or member {fault}")),
                ));
            }
        }
        for (path, fault) in faults {
            fault
                .into_iter()
                .for_each(|fault| failures.add(&path, fault));
        }
    }

    fn align(&self, _site: &Site, sides: &mut Sides) {
        let members = |tree: &Value| {
            self.wanted(tree)
                .0
                .into_iter()
                .map(|(_, member)| member)
                .collect::<Vec<_>>()
        };
        let is_same = match self {
            Authority::Policy => self.wanted(&sides.desired) == self.wanted(&sides.state),
            _ => members(&sides.desired) == members(&sides.state),
        };
        for property in ["member", "members", "policyData"] {
            if is_same && !sides.is_create() && !sides.desired[property].has_unknown() {
                sides.keep(property);
            }
        }
    }

    fn foresee(&self, sides: &Sides, plan: &Plan, outputs: &mut Value) {
        let respelled = ["member", "members", "etag"]
            .into_iter()
            .filter(|name| self.spec().model.has(name));
        for output in respelled.filter(|_| sides.is_create() || !plan.changes.is_empty()) {
            outputs.insert(output, Value::unknown());
        }
    }

    /// The policy, with only the grants that the resource owns.
    async fn fetch(&self, site: &Site<'_>) -> Result<Option<Json>> {
        let Some(mut policy) = read_policy(site).await? else {
            return Ok(None);
        };
        let mut grants = Grants::of(&policy);
        grants.0.retain(|grant| self.owns(&site.id, grant));
        policy["bindings"] = grants.to_bindings();
        // A binding or a policy can be empty, but a member that has lost its role is gone.
        Ok((*self != Authority::Member || !grants.0.is_empty()).then_some(policy))
    }

    async fn observe(&self, site: &Site<'_>, raw: &Json, prior: &Value) -> Result<Value> {
        let binding = &raw["bindings"][0];
        let mut state =
            Value::from(json!({ "instanceName": site.id.head(), "etag": text(&raw["etag"]) }));
        if *self == Authority::Policy {
            state.insert(
                "policyData",
                json!({ "bindings": raw["bindings"] }).to_string(),
            );
            return Ok(state);
        }
        for key in ["role", "condition"] {
            state.insert(
                key,
                if binding.is_null() {
                    prior[key].clone()
                } else {
                    Value::from(&binding[key])
                },
            );
        }
        if state["role"].is_null() {
            state.insert("role", site.id.tail.as_str());
        }
        match self {
            Authority::Member => state.insert("member", &binding["members"][0]),
            _ => state.insert("members", &binding["members"]),
        }
        Ok(state)
    }

    async fn put(&self, site: &Site<'_>, desired: &Value) -> Result<()> {
        match self.write(site, &self.wanted(desired)).await? {
            true => Ok(()),
            false => Err(anyhow!(
                "the VM {} does not exist: check instanceName and zone",
                site.id.head()
            )),
        }
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        if work.plan.changes.is_empty() {
            return Ok(());
        }
        let (site, desired) = (work.site.clone(), work.sides.desired.clone());
        work.writing(self.put(&site, &desired)).await
    }

    async fn delete(&self, site: &Site<'_>, _state: &Value) -> Result<()> {
        match self.write(site, &Grants::default()).await? {
            true => Ok(()),
            false => Err(ApiError::absent().into()),
        }
    }
}
