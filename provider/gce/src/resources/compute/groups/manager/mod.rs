//! `compute.InstanceGroupManager` and `compute.RegionInstanceGroupManager`.

mod check;
mod forecast;
pub mod model;
pub mod policy;
mod rollout;
mod size;
pub(super) mod survey;
mod update;
pub mod versions;

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use google_client::{Api, Request};
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::outputs::mark_unknown;
use pulumi_provider::provider::Checking;
use pulumi_provider::value::NULL;
use pulumi_provider::{Value, engine};
use serde_json::{Value as Json, json};

use super::{count, keep_zeros, vms};
use crate::lifecycle::{Capacity, DNS_NAME, Handle, Kind, Spec, Tie, Work, plain_insert};
use crate::resources::common::{model_without, pins};
use crate::resources::compute::images;
use crate::wire::text;
use crate::wire::text::{Reach, expand, template};
use model::{Manager, ONLY_REGIONAL, ONLY_ZONAL};

const STATEFUL: [&str; 3] = [
    "statefulDisks",
    "statefulInternalIps",
    "statefulExternalIps",
];

static ZONAL_SPEC: Spec = Spec {
    token: "compute/instanceGroupManager:InstanceGroupManager",
    noun: "group",
    api: Api::Compute,
    ids: &[
        "projects/{project}/zones/{zone}/instanceGroupManagers/{name}",
        "{project}/{zone}/{name}",
        "{project}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    example: r#"{
        "zone": "us-central1-a",
        "baseInstanceName": "worker",
        "versions": [{ "instanceTemplate": "workers" }],
        "targetSize": 3,
        "waitForInstances": true
    }"#,
    model: LazyLock::new(|| model_without::<Manager>(ONLY_REGIONAL)),
};

static REGIONAL_SPEC: Spec = Spec {
    token: "compute/regionInstanceGroupManager:RegionInstanceGroupManager",
    noun: "group",
    api: Api::Compute,
    ids: &[
        "projects/{project}/regions/{region}/instanceGroupManagers/{name}",
        "{project}/{region}/{name}",
        "{region}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    example: r#"{
        "region": "us-central1",
        "baseInstanceName": "web",
        "versions": [{ "instanceTemplate": "workers" }],
        "targetSize": 6,
        "updatePolicy": { "type": "PROACTIVE", "minimalAction": "REPLACE", "maxSurgeFixed": 3 },
        "rollbackOnFailure": true
    }"#,
    model: LazyLock::new(|| model_without::<Manager>(ONLY_ZONAL)),
};

pub struct ManagerKind(&'static Spec);

pub const ZONAL: ManagerKind = ManagerKind(&ZONAL_SPEC);
pub const REGIONAL: ManagerKind = ManagerKind(&REGIONAL_SPEC);

#[async_trait]
impl Kind for ManagerKind {
    fn spec(&self) -> &'static Spec {
        self.0
    }

    fn capacity(&self) -> Option<&dyn Capacity> {
        Some(self)
    }

    fn check(&self, checking: &mut Checking) {
        check::check(checking, self.0.model.has("region"));
    }

    fn normalize(&self, handle: &Handle, props: &mut Properties) {
        keep_zeros(
            props,
            &[
                "targetSize",
                "targetStoppedSize",
                "targetSuspendedSize",
                "standbyPolicy.initialDelaySec",
            ],
        );
        policy::normalize(handle, props);
        size::normalize(props);
        versions::normalize(props);
    }

    fn modify_plan(&self, _handle: &Handle, props: &Properties, plan: &mut Plan) {
        versions::modify_plan(props, plan);
    }

    fn ties(&self, handle: &Handle, inputs: &Value) -> Vec<Tie> {
        let templates = inputs["versions"]
            .items()
            .iter()
            .filter_map(|version| version["instanceTemplate"].text());
        let templates = templates.map(|link| Tie::Pins {
            link: expand(
                template(link).0,
                Reach::Global,
                "instanceTemplates",
                &handle.id,
            ),
            cure: "use namePrefix in place of name, and do not set deleteBeforeReplace",
        });
        let others = [
            (
                "autoHealingPolicies.healthCheck",
                Reach::Global,
                "healthChecks",
            ),
            (
                "resourcePolicies.workloadPolicy",
                Reach::Region,
                "resourcePolicies",
            ),
            ("targetPools", Reach::Region, "targetPools"),
        ];
        templates.chain(pins(handle, inputs, &others)).collect()
    }

    fn losses(&self, props: &Properties) -> Option<String> {
        let sizes = ["targetSize", "targetStoppedSize", "targetSuspendedSize"];
        let held: u64 = sizes.iter().map(|size| count(&props.state[*size])).sum();
        let mut kept = STATEFUL.iter().flat_map(|list| props.state[*list].items());
        let state = match kept.any(|it| it["deleteRule"].str() != "NEVER") {
            true => ", and the stateful disks and addresses whose deleteRule is not NEVER",
            false => "",
        };
        let own = if held > 0 { vms(held) } else { "VMs".into() };
        Some(format!(
            "its {own}{state}. Their capacity may not come back"
        ))
    }

    fn validate_plan(&self, handle: &Handle, props: &Properties, plan: &Plan) -> Result<()> {
        size::validate(handle, props, plan)?;
        forecast::announce(handle, props, plan);
        Ok(())
    }

    fn predict(&self, props: &Properties, plan: &Plan, outputs: &mut Value) {
        versions::predict(props, outputs);
        // Google and other resources change these at any time.
        mark_unknown(
            outputs,
            &[
                "fingerprint",
                "statuses",
                "activeAutoscaler",
                "configuredSize",
            ],
        );
        if !(props.is_create() || plan.touches("targetSize")) || rollout::is_awaited(&props.desired)
        {
            mark_unknown(outputs, &["targetSize"]);
        }
        for block in ["updatePolicy", "instanceFlexibilityPolicy"]
            .into_iter()
            .filter(|it| plan.touches(it) || props.is_create())
        {
            if !outputs[block].is_null() {
                mark_unknown(outputs, &[block]);
            }
        }
    }

    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        let mut request = plain_insert(handle, desired);
        let body = request.json_mut();
        body["targetSize"] = count(&desired["targetSize"]).into();
        if let Some(policies) = body.get_mut("targetSizePolicy") {
            *policies = policies[0].take();
        }
        resolve_images(handle, body).await?;
        Ok(request)
    }

    fn to_api(&self, desired: &Value, body: &mut Json) {
        policy::to_api(desired, body);
        versions::to_api(desired, body);
        if let Some(healing) = body
            .get_mut("autoHealingPolicies")
            .filter(|it| **it == json!([{}]))
        {
            *healing = json!([]);
        }
    }

    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let Some(mut raw) = handle
            .find(Request::get(Api::Compute, &handle.link()))
            .await?
        else {
            return Ok(None);
        };
        if !handle.is_for_delete() {
            size::fetch_owners(handle, &mut raw).await?;
        }
        Ok(Some(raw))
    }

    fn from_api(&self, raw: &Json, state: &mut Value) {
        size::from_api(raw, state);
        versions::from_api(raw, state);
    }

    async fn diagnose(&self, handle: &Handle<'_>, raw: &Json) -> Result<()> {
        if raw["status"]["isStable"] != true
            && let Some(trouble) = survey::Survey::take(handle, raw).await?.trouble()
        {
            engine::warn(format!("{handle} is not ready: {trouble}"));
        }
        Ok(())
    }

    fn shape_outputs(&self, state: &mut Value, inputs: &Value) {
        versions::shape_outputs(state, inputs);
    }

    fn trim_import(&self, state: &Value, inputs: &mut Value) {
        size::trim_import(state, inputs);
        policy::trim_import(state, inputs);
        versions::trim_import(state, inputs);
        inputs.set("waitForInstancesStatus", &NULL);
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        update::apply(work).await
    }
}

impl Capacity for ManagerKind {
    fn extra_timeout(&self, inputs: &Value) -> Duration {
        rollout::extra_timeout(inputs)
    }
}

/// Google takes an image only by its path.
async fn resolve_images(handle: &Handle<'_>, body: &mut Json) -> Result<()> {
    let selections = body
        .pointer_mut("/instanceFlexibilityPolicy/instanceSelections")
        .and_then(Json::as_object_mut);
    let disks = selections
        .into_iter()
        .flat_map(|all| all.values_mut())
        .filter_map(|it| it.get_mut("disks")?.as_array_mut());
    let found: Vec<&mut Json> = disks
        .flatten()
        .filter_map(|disk| disk.pointer_mut("/initializeParams/sourceImage"))
        .collect();
    for image in found {
        *image = images::resolve(handle.cloud, handle.id.project(), text(image))
            .await?
            .into();
    }
    Ok(())
}
