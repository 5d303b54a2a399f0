//! The things that have an IAM policy, and how each API reads and writes one.

use anyhow::Result;
use google_client::{Api, Request, links};
use pulumi_provider::Value;
use serde_json::{Value as Json, json};

use crate::cloud::config::Config;
use crate::lifecycle::{Handle, Spec, ids};
use crate::resources::iam::account;
use crate::wire::Id;

/// Conditions need this version, and with any other a write would drop them.
const POLICY_VERSION: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Vm,
    Project,
    Account,
}

impl Owner {
    pub fn noun(self) -> &'static str {
        match self {
            Owner::Vm => "VM",
            Owner::Project => "project",
            Owner::Account => "account",
        }
    }

    /// The input that names it.
    pub fn property(self) -> &'static str {
        match self {
            Owner::Vm => "instanceName",
            Owner::Project => "project",
            Owner::Account => account::PROPERTY,
        }
    }

    pub fn link(self, id: &Id) -> String {
        match self {
            Owner::Project => format!("projects/{}", id.project()),
            _ => id.without_suffix(),
        }
    }

    /// What state holds in [`Owner::property`].
    pub fn spelling(self, id: &Id, prior: &Value) -> Value {
        match self {
            Owner::Project => id.project().into(),
            Owner::Account if prior[account::PROPERTY].is_set() => prior[account::PROPERTY].clone(),
            _ => self.link(id).into(),
        }
    }

    pub fn id_of(self, spec: &Spec, inputs: &Value, config: &Config) -> Result<Id> {
        match self {
            Owner::Account => account::id_below(spec, &inputs[account::PROPERTY], config),
            _ => ids::of_inputs(spec, inputs, config),
        }
    }

    pub fn parse(self, spec: &Spec, text: &str, config: &Config) -> Result<Id> {
        match self {
            Owner::Account if !text.contains('/') => account::id_below(spec, &text.into(), config),
            Owner::Project => ids::parse(spec, text.trim_start_matches("projects/"), config),
            _ => ids::parse(spec, text, config),
        }
    }

    /// A recorded id, as the owner's part and the rest. `None` for the form with spaces that an import takes.
    pub fn split(self, id: &str) -> Option<(&str, &str)> {
        let (id, segments) = match self {
            Owner::Project => (id.strip_prefix("projects/").unwrap_or(id), 1),
            Owner::Account => (id, 4),
            Owner::Vm => (links::relative(id), 6),
        };
        let (at, _) = id.match_indices('/').nth(segments - 1)?;
        Some((&id[..at], &id[at + 1..])).filter(|(owner, _)| !owner.contains(' '))
    }

    pub async fn read_policy(self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let link = self.link(&handle.id);
        let request = match self {
            Owner::Vm => Request::get(Api::Compute, &format!("{link}/getIamPolicy"))
                .query("optionsRequestedPolicyVersion", POLICY_VERSION),
            Owner::Project => Request::post(Api::Projects, &format!("{link}:getIamPolicy"))
                .body(json!({ "options": { "requestedPolicyVersion": POLICY_VERSION } })),
            Owner::Account => Request::post(Api::Iam, &format!("{link}:getIamPolicy"))
                .query("options.requestedPolicyVersion", POLICY_VERSION),
        };
        handle.find(request.reading()).await
    }

    /// `policy` has the etag of its read.
    pub fn set_policy(self, id: &Id, mut policy: Json) -> Request {
        policy["version"] = POLICY_VERSION.into();
        let (link, mut body) = (self.link(id), json!({ "policy": policy }));
        let (api, method) = match self {
            Owner::Vm => (Api::Compute, "/setIamPolicy"),
            Owner::Account => (Api::Iam, ":setIamPolicy"),
            Owner::Project => {
                body["updateMask"] = "bindings,etag,auditConfigs".into();
                (Api::Projects, ":setIamPolicy")
            }
        };
        Request::post(api, &format!("{link}{method}")).body(body)
    }
}
