//! `compute.InstanceIAMMember`, `InstanceIAMBinding` and `InstanceIAMPolicy`. Each owns a part of a VM's
//! policy, and writes the rest back as it found it.

use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use google_client::{Api, Request, links};
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::*;
use pulumi_provider::{Model, Path, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::policy::{
    Grants, Right, canonical_member, digest, member_fault, role_fault, shape_fault,
};
use crate::cloud::config::Config;
use crate::lifecycle::{Handle, Kind, Proof, Spec, Tie, Work, ids, resource_model, ties};
use crate::wire::text::*;
use crate::wire::{Id, text};

/// Conditions need this version, and with any other a write would drop them.
const POLICY_VERSION: u32 = 3;
/// Where a read keeps the grants of others too.
const WHOLE_POLICY: &str = "(whole policy)";

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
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
    #[schemars(transform = Replace, transform = NoBlanks)]
    pub condition: Option<Condition>,
    /// Who gets the role, such as `user:ada@example.com` or `group:ops@example.com`.
    #[schemars(transform = Replace, transform = Mapped("members[]"))]
    pub member: String,
    /// Everyone who has the role, such as `user:ada@example.com`. Anyone else loses it.
    #[schemars(transform = Set, transform = NoBlanks, transform = live(Step::SetIamPolicy))]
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

const fn spec(
    token: &'static str,
    noun: &'static str,
    example: &'static str,
    model: fn() -> Model,
) -> Spec {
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
        example,
        model: LazyLock::new(model),
    }
}

static MEMBER: Spec = spec(
    "compute/instanceIAMMember:InstanceIAMMember",
    "grant on",
    r#"{
        "zone": "us-central1-a",
        "instanceName": "web",
        "role": "roles/compute.osLogin",
        "member": "group:on-call@example.com"
    }"#,
    || {
        let about = "Gives one member a role on a VM, and leaves everyone else's access alone.\n\n\
        To import one, follow the VM's id with the role, the member and any condition's title, each after a space.";
        model(about, &["members", "policyData"])
    },
);
static BINDING: Spec = spec(
    "compute/instanceIAMBinding:InstanceIAMBinding",
    "binding on",
    r#"{
        "zone": "us-central1-a",
        "instanceName": "web",
        "role": "roles/compute.osLogin",
        "members": ["group:on-call@example.com", "group:developers@example.com"]
    }"#,
    || {
        let about = "Decides who has one role on a VM, and leaves other roles alone.\n\n\
        To import one, follow the VM's id with the role and any condition's title, each after a space.";
        model(about, &["member", "policyData"])
    },
);
static POLICY: Spec = spec(
    "compute/instanceIAMPolicy:InstanceIAMPolicy",
    "policy of",
    r#"{
        "zone": "us-central1-a",
        "instanceName": "web",
        "policyData": "{\"bindings\": [{\"role\": \"roles/compute.osLogin\", \"members\": [\"group:on-call@example.com\"]}]}"
    }"#,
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
    fn suffixes(self, right: &Right, member: &str) -> [String; 2] {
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

    fn suffix_of(self, tree: &Value) -> String {
        let [suffix, _] = self.suffixes(
            &Right::of(&tree.to_json()),
            &canonical_member(tree["member"].str()),
        );
        suffix
    }

    fn owns(self, id: &Id, (right, member): &(Right, String)) -> bool {
        self.suffixes(right, member).contains(&id.suffix)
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

    /// `policy` with `wanted`, and without the grants that `is_dropped` picks, unless the run still wants them.
    fn rewrite(
        self,
        handle: &Handle,
        policy: &Json,
        wanted: &Grants,
        is_dropped: impl Fn(&(Right, String)) -> bool,
    ) -> Grants {
        let claimed = ties::wanted_grants(handle, &handle.id.without_suffix());
        let mut grants = Grants::of(policy);
        grants.0.retain(|grant| {
            !(self.owns(&handle.id, grant) && is_dropped(grant))
                || claimed.contains(&digest(grant).into())
        });
        grants.0.extend(wanted.0.iter().cloned());
        grants
    }

    /// Of the grants that are not wanted, only those that the stack has recorded go.
    async fn write(self, work: &mut Work<'_>, wanted: &Grants) -> Result<()> {
        let recorded = self.wanted(work.recorded_state());
        work.send(|now| {
            let policy = &now.raw[WHOLE_POLICY];
            let grants = self.rewrite(now.handle, policy, wanted, |grant| {
                recorded.0.contains(grant)
            });
            (grants != Grants::of(policy))
                .then(|| set_policy(&now.handle.id, policy.clone(), &grants))
        })
        .await
    }
}

fn set_policy(id: &Id, mut policy: Json, grants: &Grants) -> Request {
    policy["bindings"] = grants.to_bindings();
    policy["version"] = POLICY_VERSION.into();
    let request = Request::post(
        Api::Compute,
        &format!("{}/setIamPolicy", id.without_suffix()),
    );
    request.body(json!({ "policy": policy }))
}

async fn read_policy(handle: &Handle<'_>) -> Result<Option<Json>> {
    let request = Request::get(
        Api::Compute,
        &format!("{}/getIamPolicy", handle.id.without_suffix()),
    );
    handle
        .client()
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
        let mut id = ids::of_inputs(self.spec(), inputs, config)?;
        id.suffix = self.suffix_of(inputs);
        Ok(id)
    }

    fn parse_id(&self, config: &Config, text: &str) -> Result<Id> {
        let text = text.trim();
        let (vm, rest) = text.split_once(' ').unwrap_or((text, ""));
        let (vm, suffix) = match links::relative(text).splitn(7, '/').collect::<Vec<_>>()[..] {
            [
                "projects",
                project,
                "zones",
                zone,
                "instances",
                name,
                suffix,
            ] if !name.contains(' ') => (format!("{project}/{zone}/{name}"), suffix.to_owned()),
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
        let mut id = ids::parse(self.spec(), &vm, config)?;
        id.suffix = suffix;
        match (self, id.suffix.is_empty()) {
            (Authority::Member, true) => Err(anyhow!(
                "{text:?} lacks a role and a member: write \"VM ROLE MEMBER\""
            )),
            (Authority::Binding, true) => Err(anyhow!("{text:?} lacks a role: write \"VM ROLE\"")),
            (Authority::Policy, false) => Err(anyhow!("{text:?} must be only the id of a VM")),
            _ => Ok(id),
        }
    }

    fn keeps_id_suffix(&self, props: &Properties) -> bool {
        props.inputs.has_unknown() || self.suffix_of(&props.inputs) == self.suffix_of(&props.state)
    }

    fn lock_key(&self, handle: &Handle) -> String {
        format!("{}/iam", handle.id.without_suffix())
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
            faults.push(("policyData".into(), shape_fault(data)));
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

    fn normalize(&self, _handle: &Handle, props: &mut Properties) {
        if *self == Authority::Policy
            && props.recorded.is_set()
            && props.desired["policyData"].is_set()
        {
            let (mut wanted, held) = (self.wanted(&props.desired), self.wanted(&props.state));
            let unseen = &held.0 - &self.wanted(&props.recorded).0;
            if !unseen.is_empty() {
                wanted.0.extend(unseen);
                props.desired.insert(
                    "policyData",
                    json!({ "bindings": wanted.to_bindings() }).to_string(),
                );
            }
        }
        let members = |tree: &Value| {
            self.wanted(tree)
                .0
                .into_iter()
                .map(|(_, member)| member)
                .collect::<Vec<_>>()
        };
        let is_same = match self {
            Authority::Policy => self.wanted(&props.desired) == self.wanted(&props.state),
            _ => members(&props.desired) == members(&props.state),
        };
        for property in ["member", "members", "policyData"] {
            if is_same && !props.is_create() && !props.desired[property].has_unknown() {
                props.keep(property);
            }
        }
    }

    fn ties(&self, handle: &Handle, inputs: &Value) -> Vec<Tie> {
        let vm = handle.id.without_suffix();
        let grants = self.wanted(inputs).0.into_iter().map(|grant| Tie::Grants {
            on: vm.clone(),
            digest: digest(&grant),
        });
        grants
            .chain([Tie::PartOf {
                whole: vm.clone(),
                property: "instanceName",
            }])
            .collect()
    }

    fn predict(&self, props: &Properties, plan: &Plan, outputs: &mut Value) {
        let respelled = ["member", "members", "etag"]
            .into_iter()
            .filter(|name| self.spec().model.has(name));
        for output in respelled.filter(|_| props.is_create() || !plan.changes.is_empty()) {
            outputs.insert(output, Value::unknown());
        }
    }

    fn proof(&self, _desired: &Value) -> Proof {
        Proof::Needless
    }

    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        let policy = read_policy(handle).await?.with_context(|| {
            format!(
                "the VM {} does not exist: check instanceName and zone",
                handle.id.without_suffix()
            )
        })?;
        let grants = self.rewrite(handle, &policy, &self.wanted(desired), |_| true);
        Ok(set_policy(&handle.id, policy, &grants))
    }

    /// The policy, with only the grants that the resource owns.
    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let Some(mut policy) = read_policy(handle).await? else {
            return Ok(None);
        };
        policy[WHOLE_POLICY] = policy.clone();
        let mut grants = Grants::of(&policy);
        grants.0.retain(|grant| self.owns(&handle.id, grant));
        policy["bindings"] = grants.to_bindings();
        // A binding or a policy can be empty, but a member that has lost its role is gone.
        Ok((*self != Authority::Member || !grants.0.is_empty()).then_some(policy))
    }

    async fn read_state(&self, handle: &Handle<'_>, raw: &Json, prior: &Value) -> Result<Value> {
        let binding = &raw["bindings"][0];
        let mut state = Value::from(
            json!({ "instanceName": handle.id.without_suffix(), "etag": text(&raw["etag"]) }),
        );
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
            state.insert("role", handle.id.suffix.as_str());
        }
        match self {
            Authority::Member => state.insert("member", &binding["members"][0]),
            _ => state.insert("members", &binding["members"]),
        }
        Ok(state)
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        for Step::SetIamPolicy in work.plan.steps(|_| true)? {
            let wanted = self.wanted(work.now().await?.desired);
            self.write(work, &wanted).await?;
        }
        Ok(())
    }

    async fn delete(&self, work: &mut Work<'_>) -> Result<()> {
        self.write(work, &Grants::default()).await
    }
}
