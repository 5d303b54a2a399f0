//! The kinds that own a part of the IAM policy of a VM, a project or a service account. Each writes the rest back as it
//! found it.

pub mod model;
mod owner;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use google_client::Request;
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::provider::Checking;
use pulumi_provider::{Path, Value};
use serde_json::{Value as Json, json};

use super::policy::{
    Grants, Right, canonical_member, digest, member_fault, role_fault, shape_fault,
};
use crate::cloud::config::Config;
use crate::lifecycle::{Handle, Kind, Proof, Spec, Tie, Work, ties, together};
use crate::wire::{Id, text};
use model::Step;
use owner::Owner;

/// Where a read keeps the grants of others too.
const WHOLE_POLICY: &str = "(whole policy)";

/// How much of the policy a resource owns.
#[derive(Clone, Copy, PartialEq)]
enum Authority {
    Member,
    Binding,
    Policy,
}

pub struct Access(&'static Spec, Owner, Authority);

pub const VM_MEMBER: Access = Access(&model::MEMBER, Owner::Vm, Authority::Member);
pub const VM_BINDING: Access = Access(&model::BINDING, Owner::Vm, Authority::Binding);
pub const VM_POLICY: Access = Access(&model::POLICY, Owner::Vm, Authority::Policy);
pub const PROJECT_MEMBER: Access =
    Access(&model::PROJECT_MEMBER, Owner::Project, Authority::Member);
pub const ACCOUNT_MEMBER: Access =
    Access(&model::ACCOUNT_MEMBER, Owner::Account, Authority::Member);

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
}

impl Access {
    /// The part of an id that names the VM, the project or the account at `link`.
    pub fn id_of_owner(&self, config: &Config, link: &str) -> Result<Id> {
        self.1.parse(self.0, link, config)
    }

    /// The id, the role and the member of each grant in the owner's policy.
    pub async fn members(&self, owner: &Handle<'_>) -> Result<Vec<(Id, String, String)>> {
        let policy = self.1.read_policy(owner).await?.unwrap_or_default();
        let identified = Grants::of(&policy).0.into_iter().map(|(right, member)| {
            let mut id = owner.id.clone();
            [id.suffix, _] = Authority::Member.suffixes(&right, &member);
            (id, right.role, member)
        });
        Ok(identified.collect())
    }

    fn policy_key(&self, handle: &Handle) -> String {
        format!("{}/iam", self.1.link(&handle.id))
    }

    /// The write that gives `policy` the grants of `wanted`, and takes those of `unwanted` unless the run still wants them.
    fn rewrite(
        &self,
        handle: &Handle,
        policy: &Json,
        wanted: &Grants,
        mut unwanted: Grants,
    ) -> (Request, bool) {
        let claimed = ties::wanted_grants(handle, &self.1.link(&handle.id));
        unwanted
            .0
            .retain(|grant| !wanted.0.contains(grant) && !claimed.contains(&digest(grant).into()));
        let mut edited = policy.clone();
        unwanted.take_from(&mut edited);
        wanted.add_to(&mut edited);
        let is_change = Grants::of(&edited) != Grants::of(policy);
        (self.1.set_policy(&handle.id, edited), is_change)
    }

    /// The grants of all who wait at `key` to make the same kind of change.
    fn of_company(&self, handle: &Handle, key: &str) -> Grants {
        let wishes = handle.cloud.company(key).wishes();
        Grants(
            wishes
                .iter()
                .flat_map(|wish| self.2.wanted(wish).0)
                .collect(),
        )
    }

    /// Of the grants that are not wanted, only those that the stack has recorded go.
    async fn write(
        &self,
        work: &mut Work<'_>,
        wanted: &Grants,
        company: Option<&str>,
    ) -> Result<()> {
        let recorded = self.2.wanted(work.recorded_state());
        work.send(|now| {
            let mut unwanted = company
                .map(|key| self.of_company(now.handle, key))
                .unwrap_or_default();
            unwanted.0.extend(recorded.0.iter().cloned());
            let (request, is_change) =
                self.rewrite(now.handle, &now.raw[WHOLE_POLICY], wanted, unwanted);
            is_change.then_some(request)
        })
        .await
    }
}

#[async_trait]
impl Kind for Access {
    fn spec(&self) -> &'static Spec {
        self.0
    }

    fn id_of(&self, config: &Config, inputs: &Value) -> Result<Id> {
        let mut id = self.1.id_of(self.0, inputs, config)?;
        id.suffix = self.2.suffix_of(inputs);
        Ok(id)
    }

    fn parse_id(&self, config: &Config, text: &str) -> Result<Id> {
        let text = text.trim();
        let (owner, suffix) = match self.1.split(text) {
            Some((owner, suffix)) => (owner, suffix.to_owned()),
            None => {
                let (owner, rest) = text.split_once(' ').unwrap_or((text, ""));
                // A title may itself hold spaces.
                let mut words: Vec<String> = rest
                    .splitn(if self.2 == Authority::Member { 3 } else { 2 }, ' ')
                    .map(String::from)
                    .collect();
                if let (Authority::Member, Some(member)) = (self.2, words.get_mut(1)) {
                    *member = canonical_member(member);
                }
                (owner, words.join("/"))
            }
        };
        let mut id = self.1.parse(self.0, owner, config)?;
        id.suffix = suffix;
        let noun = self.1.noun().to_uppercase();
        match (self.2, id.suffix.is_empty()) {
            (Authority::Member, true) => Err(anyhow!(
                "{text:?} lacks a role and a member: write \"{noun} ROLE MEMBER\""
            )),
            (Authority::Binding, true) => {
                Err(anyhow!("{text:?} lacks a role: write \"{noun} ROLE\""))
            }
            (Authority::Policy, false) => Err(anyhow!("{text:?} must be only the id of a {noun}")),
            _ => Ok(id),
        }
    }

    fn keeps_id_suffix(&self, props: &Properties) -> bool {
        props.inputs.has_unknown()
            || self.2.suffix_of(&props.inputs) == self.2.suffix_of(&props.state)
    }

    /// A member takes the policy's lock only once it has said what it wants, so that members can share a write.
    fn lock_key(&self, handle: &Handle) -> String {
        if self.2 == Authority::Member {
            handle.link()
        } else {
            self.policy_key(handle)
        }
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
            for (right, member) in self.2.wanted(inputs).0 {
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
        if self.2 == Authority::Policy
            && props.recorded.is_set()
            && props.desired["policyData"].is_set()
        {
            let (mut wanted, held) = (self.2.wanted(&props.desired), self.2.wanted(&props.state));
            let unseen = &held.0 - &self.2.wanted(&props.recorded).0;
            if !unseen.is_empty() {
                wanted.0.extend(unseen);
                props.desired.insert(
                    "policyData",
                    json!({ "bindings": wanted.to_bindings() }).to_string(),
                );
            }
        }
        let members = |tree: &Value| {
            self.2
                .wanted(tree)
                .0
                .into_iter()
                .map(|(_, member)| member)
                .collect::<Vec<_>>()
        };
        let is_same = match self.2 {
            Authority::Policy => self.2.wanted(&props.desired) == self.2.wanted(&props.state),
            _ => members(&props.desired) == members(&props.state),
        };
        for property in ["member", "members", "policyData"] {
            if is_same && !props.is_create() && !props.desired[property].has_unknown() {
                props.keep(property);
            }
        }
    }

    fn ties(&self, handle: &Handle, inputs: &Value) -> Vec<Tie> {
        let owner = self.1.link(&handle.id);
        let grants = self
            .2
            .wanted(inputs)
            .0
            .into_iter()
            .map(|grant| Tie::Grants {
                on: owner.clone(),
                digest: digest(&grant),
            });
        grants
            .chain([Tie::PartOf {
                whole: owner.clone(),
                property: self.1.property(),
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

    async fn make(&self, work: &mut Work<'_>) -> Result<()> {
        match self.2 {
            Authority::Member => together::make(work, &self.policy_key(&work.handle)).await,
            _ => work.send_insert().await,
        }
    }

    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        let (noun, link, property) = (self.1.noun(), self.1.link(&handle.id), self.1.property());
        let policy = self
            .1
            .read_policy(handle)
            .await?
            .with_context(|| format!("the {noun} {link} does not exist: check {property}"))?;
        let (mut wanted, mut unwanted) = (self.2.wanted(desired), Grants::of(&policy));
        if self.2 == Authority::Member {
            wanted
                .0
                .extend(self.of_company(handle, &self.policy_key(handle)).0);
        }
        unwanted.0.retain(|grant| self.2.owns(&handle.id, grant));
        Ok(self.rewrite(handle, &policy, &wanted, unwanted).0)
    }

    /// The policy, with only the grants that the resource owns.
    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let Some(mut policy) = self.1.read_policy(handle).await? else {
            return Ok(None);
        };
        policy[WHOLE_POLICY] = policy.clone();
        let mut grants = Grants::of(&policy);
        grants.0.retain(|grant| self.2.owns(&handle.id, grant));
        policy["bindings"] = grants.to_bindings();
        // A binding or a policy can be empty, but a member that has lost its role is gone.
        Ok((self.2 != Authority::Member || !grants.0.is_empty()).then_some(policy))
    }

    async fn read_state(&self, handle: &Handle<'_>, raw: &Json, prior: &Value) -> Result<Value> {
        let binding = &raw["bindings"][0];
        let mut state = Value::from(json!({ "etag": text(&raw["etag"]) }));
        state.insert(self.1.property(), self.1.spelling(&handle.id, prior));
        if self.2 == Authority::Policy {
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
        match self.2 {
            Authority::Member => state.insert("member", &binding["members"][0]),
            _ => state.insert("members", &binding["members"]),
        }
        Ok(state)
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        for Step::SetIamPolicy in work.plan.steps(|_| true)? {
            let wanted = self.2.wanted(work.now().await?.desired);
            self.write(work, &wanted, None).await?;
        }
        Ok(())
    }

    async fn delete(&self, work: &mut Work<'_>) -> Result<()> {
        if self.2 != Authority::Member {
            return self.write(work, &Grants::default(), None).await;
        }
        let (cloud, key) = (work.handle.cloud, self.policy_key(&work.handle));
        let leaving = format!("{key}/leaving");
        let _place = cloud.company(&leaving).join(work.recorded_state().clone());
        let _turn = cloud.lock(&key).await;
        work.expect_change();
        self.write(work, &Grants::default(), Some(&leaving)).await
    }
}
