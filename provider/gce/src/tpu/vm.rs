//! `tpu.V2Vm`.

use std::sync::LazyLock;

use anyhow::Result;
use async_trait::async_trait;
use google_client::error::{Cause, cause_of};
use google_client::{Api, Operation, Request};
use pulumi_provider::diff::{Plan, Sides, covers};
use pulumi_provider::model::{Effect, Shape};
use pulumi_provider::provider::Checking;
use pulumi_provider::{Value, engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::model::V2Vm;
use crate::kind::{DNS_NAME, Kind, Site, Spec, resource_model};
use crate::lifecycle::Work;
use crate::lifecycle::replacement::contested_disk;
use crate::wire;

const SCOPES: &str = "serviceAccount.scopes";

static SPEC: Spec = Spec {
    token: "tpu/v2Vm:V2Vm",
    noun: "TPU",
    api: Api::Tpu,
    ids: &[
        "projects/{project}/locations/{zone}/nodes/{name}",
        "{project}/{zone}/{name}",
        "{zone}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    model: LazyLock::new(|| {
        let mut model = resource_model::<V2Vm>();
        // The patch mask reaches into `networkConfig` only.
        model.adjust(|path, field| {
            if path.starts_with("networkConfigs.") {
                field.effect = Effect::Replace;
            }
            true
        });
        model
    }),
};

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Patch,
}

/// Each property that a patch can change, with its path in the mask.
const MASK_PATHS: [(&str, &str); 6] = [
    ("description", "description"),
    ("tags", "tags"),
    ("labels", "labels"),
    ("metadata", "metadata"),
    ("dataDisks", "data_disks"),
    ("networkConfig", "network_config.enable_external_ips"),
];

pub struct V2VmKind;

#[async_trait]
impl Kind for V2VmKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn check(&self, checking: &mut Checking) {
        let block = checking.inputs["cidrBlock"].text();
        // Google reports blocks of other sizes for TPUs whose block it chose.
        if block.is_some_and(|block| {
            !block.ends_with("/29") && block != checking.recorded["cidrBlock"].str()
        }) {
            checking
                .failures
                .add("cidrBlock", "must be a /29 block, such as 10.0.0.0/29");
        }
    }

    fn align(&self, _site: &Site, sides: &mut Sides) {
        if sides.is_create() {
            if sides.desired["acceleratorType"].is_null()
                && sides.desired["acceleratorConfig"].is_null()
            {
                sides.desired.insert("acceleratorType", "v2-8");
            }
            return;
        }
        align_networks(sides);
        let mut with_pubsub = sides.desired.at(SCOPES).clone();
        with_pubsub.push("pubsub".into());
        if let (Shape::List(scope), true) =
            (&SPEC.field(SCOPES).shape, sides.desired.at(SCOPES).is_set())
        {
            let (wanted, current) = (with_pubsub.items(), sides.state.at(SCOPES).items());
            if covers(scope, wanted, current) && covers(scope, current, wanted) {
                sides.keep(SCOPES);
            }
        }
    }

    fn losses(&self, _state: &Value) -> Option<String> {
        Some("the boot disks of its hosts".into())
    }

    fn contested(&self, sides: &Sides) -> Option<String> {
        let block = sides.inputs["cidrBlock"]
            .text()
            .filter(|block| *block == sides.state["cidrBlock"].str());
        let (needed, held) = (
            sides.inputs["dataDisks"].items(),
            sides.state["dataDisks"].items(),
        );
        (block.map(|block| format!("the block {block}")))
            .or_else(|| contested_disk(needed, held, "sourceDisk"))
    }

    fn review(&self, site: &Site, _sides: &Sides, plan: &Plan) -> Result<()> {
        if plan.touches("dataDisks") {
            engine::warn(format!(
                "Google does not list dataDisks among the fields that it can patch. If it refuses, {site} stays as \
                 it is, and `pulumi up --replace` makes the change"
            ));
        }
        Ok(())
    }

    fn foresee(&self, sides: &Sides, plan: &Plan, outputs: &mut Value) {
        if sides.is_create() {
            outputs.set(SCOPES, Value::unknown());
        }
        if plan.touches("networkConfig") {
            outputs.insert("networkEndpoints", Value::unknown());
        }
    }

    fn trim_import(&self, state: &Value, inputs: &mut Value) {
        inputs.remove("cidrBlock");
        if state["acceleratorType"].is_set() {
            inputs.remove("acceleratorConfig");
        }
        if state["networkConfigs"].is_set() {
            inputs.remove("networkConfig");
        }
    }

    fn is_busy(&self, raw: &Json) -> bool {
        let passing = [
            "CREATING",
            "STARTING",
            "STOPPING",
            "RESTARTING",
            "REIMAGING",
            "REPAIRING",
            "DELETING",
        ];
        passing.contains(&wire::text(&raw["state"]))
    }

    async fn insert_request(&self, site: &Site<'_>, desired: &Value) -> Result<Request> {
        let body = wire::write(&SPEC.model.fields, desired, &site.id);
        Ok(Request::post(Api::Tpu, &site.id.collection())
            .query("nodeId", site.id.name())
            .body(body))
    }

    /// TPU operations do not show their request's id, so the request is repeated. While the node
    /// exists that makes nothing: Google answers with the first operation, or says that the name is taken.
    async fn find_insert(
        &self,
        site: &Site<'_>,
        desired: &Value,
        request_id: &str,
    ) -> Result<Option<Operation>> {
        if self.fetch(site).await?.is_none() {
            return Ok(None);
        }
        match site
            .client()
            .begin(self.insert_request(site, desired).await?, request_id)
            .await
        {
            Err(error) if cause_of(&error) == Some(Cause::AlreadyExists) => Ok(None),
            result => result.map(Some),
        }
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        let is_planned = |property: &str| {
            work.plan.touches(property)
                || (property == "labels" && work.plan.touches("pulumiLabels"))
        };
        let due: Vec<_> = MASK_PATHS
            .iter()
            .filter(|(property, _)| is_planned(property))
            .collect();
        if due.is_empty() {
            return Ok(());
        }
        let (mut body, target) = (json!({}), work.target());
        for (property, _) in &due {
            wire::rewrite(&mut body, SPEC.field(property), &target, &work.site.id);
        }
        let mask: Vec<&str> = due.iter().map(|(_, path)| *path).collect();
        work.mutate(
            Request::patch(Api::Tpu, &work.site.link(), body).query("updateMask", mask.join(",")),
        )
        .await
    }
}

/// One network means the same in `networkConfig` and in `networkConfigs`.
fn align_networks(sides: &mut Sides) {
    let (wanted, current) = (
        sides.desired["networkConfigs"].items(),
        sides.state["networkConfigs"].items(),
    );
    match (wanted, current) {
        ([only], []) => {
            sides.desired.insert("networkConfig", only.clone());
            sides.desired.remove("networkConfigs");
        }
        ([], [_]) if !sides.desired["networkConfigs"].is_unknown() => {
            let single = sides.desired.remove("networkConfig");
            let only = if single.is_null() {
                sides.state["networkConfigs"][0].clone()
            } else {
                single
            };
            sides
                .desired
                .insert("networkConfigs", Value::from_iter([only]));
        }
        _ => {}
    }
}
