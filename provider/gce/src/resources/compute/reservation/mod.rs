//! `compute.Reservation`.

pub mod model;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use async_trait::async_trait;
use google_client::links::{is_project_number, last_segment};
use google_client::{Api, Request};
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::provider::Checking;
use pulumi_provider::{Value, engine, outputs};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::lifecycle::{DNS_NAME, Handle, Kind, Spec, Work, resource_model};
use crate::wire::{self, text};

const MACHINES: &str = "specificReservation";
const COUNT: &str = "specificReservation.count";
const SHARING: &str = "shareSettings";

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Share,
    Resize,
}

static SPEC: Spec = Spec {
    token: "compute/reservation:Reservation",
    noun: "reservation",
    api: Api::Compute,
    ids: &[
        "projects/{project}/zones/{zone}/reservations/{name}",
        "{project}/{zone}/{name}",
        "{zone}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    example: r#"{
        "zone": "us-central1-a",
        "specificReservation": { "count": 2, "instanceProperties": { "machineType": "g2-standard-8" } },
        "specificReservationRequired": true
    }"#,
    model: LazyLock::new(resource_model::<model::Reservation>),
};

/// The projects in either form of `shareSettings`.
fn consumers(reservation: &Value) -> BTreeSet<&str> {
    let sharing = &reservation[SHARING];
    (sharing["projectMaps"]
        .items()
        .iter()
        .filter_map(|it| it["id"].text()))
    .chain(sharing["projects"].texts())
    .collect()
}

/// Google reports a project by its number.
async fn number(handle: &Handle<'_>, project: &str) -> Result<String> {
    match is_project_number(project) {
        true => Ok(project.into()),
        false => Ok(last_segment(text(&handle.cloud.project(project).await?["name"])).into()),
    }
}

fn held(raw: &Json) -> BTreeSet<String> {
    let mapped = raw[SHARING]["projectMap"]
        .as_object()
        .into_iter()
        .flat_map(|it| it.keys().cloned());
    mapped
        .chain(
            wire::items(&raw[SHARING]["projects"])
                .iter()
                .map(|it| text(it).into()),
        )
        .collect()
}

pub struct ReservationKind;

#[async_trait]
impl Kind for ReservationKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn check(&self, checking: &mut Checking) {
        let Checking {
            inputs, failures, ..
        } = checking;
        let [shape, template] =
            ["instanceProperties", "sourceInstanceTemplate"].map(|it| &inputs[MACHINES][it]);
        if shape.is_null() == template.is_null()
            && inputs[MACHINES].is_set()
            && !inputs[MACHINES].is_unknown()
        {
            failures.add(MACHINES, "needs exactly one of instanceProperties and sourceInstanceTemplate: say what to reserve");
        }
        if !consumers(inputs).is_empty()
            && matches!(inputs[SHARING]["shareType"].str(), "" | "LOCAL")
            && !inputs[SHARING]["shareType"].is_unknown()
        {
            failures.add(
                "shareSettings.shareType",
                "must be SPECIFIC_PROJECTS for a reservation that lists projects: set it so",
            );
        }
    }

    fn normalize(&self, _handle: &Handle, props: &mut Properties) {
        let (wanted, shown) = (consumers(&props.inputs), consumers(&props.state));
        // pulumi-gcp stores the numbers of projects that the program names by id.
        let is_respelled = wanted == consumers(&props.old_inputs)
            && wanted.len() == shown.len()
            && shown.difference(&wanted).all(|it| is_project_number(it));
        if !props.is_create()
            && !wanted.is_empty()
            && !props.inputs[SHARING].has_unknown()
            && (wanted == shown || is_respelled)
        {
            props.keep("shareSettings.projectMaps");
            props.keep("shareSettings.projects");
        }
    }

    fn losses(&self, props: &Properties) -> Option<String> {
        Some(format!(
            "its hold on {} machines. That capacity may not come back",
            props.state.at(COUNT).to_json()
        ))
    }

    fn validate_plan(&self, handle: &Handle, props: &Properties, plan: &Plan) -> Result<()> {
        let counts = props
            .state
            .at(COUNT)
            .number()
            .zip(props.desired.at(COUNT).number());
        if let Some((old, new)) = counts.filter(|(old, new)| new < old && plan.touches(COUNT)) {
            engine::warn(format!(
                "shrinking {handle} gives up {} of its {old} machines. That capacity may not come back",
                old - new
            ));
        }
        Ok(())
    }

    fn predict(&self, _props: &Properties, plan: &Plan, outputs: &mut Value) {
        if !plan.changes.is_empty() {
            outputs::mark_unknown(outputs, &["resourceStatuses", "blockNames"]);
            for count in ["assuredCount", "inUseCount"] {
                outputs.set(format!("{MACHINES}.{count}").as_str(), Value::unknown());
            }
        }
        if plan.touches(SHARING) {
            outputs::mark_unknown(outputs, &[SHARING]);
        }
    }

    fn to_api(&self, desired: &Value, body: &mut Json) {
        for project in consumers(desired) {
            body[SHARING]["projectMap"][project] = json!({ "projectId": project });
        }
    }

    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let Some(mut raw) = handle
            .find(Request::get(Api::Compute, &handle.link()))
            .await?
        else {
            return Ok(None);
        };
        if raw["resourceStatus"]["reservationBlockCount"].as_u64() > Some(0)
            && !handle.is_for_delete()
        {
            let blocks = handle
                .client()
                .list(
                    Request::get(Api::Compute, &format!("{}/reservationBlocks", handle.id)),
                    "items",
                )
                .await?;
            raw["blockNames"] = blocks.iter().map(|block| block["name"].clone()).collect();
        }
        Ok(Some(raw))
    }

    fn is_busy(&self, raw: &Json) -> bool {
        ["CREATING", "UPDATING", "DELETING"].contains(&text(&raw["status"]))
    }

    /// The projects keep the spelling and the form that they had.
    async fn read_state(&self, handle: &Handle<'_>, raw: &Json, prior: &Value) -> Result<Value> {
        let (mut state, mut projects) = (wire::read(&SPEC.model.fields, raw), held(raw));
        for spelled in consumers(prior) {
            if !projects.contains(spelled)
                && number(handle, spelled)
                    .await
                    .is_ok_and(|it| projects.remove(&it))
            {
                projects.insert(spelled.into());
            }
        }
        if !projects.is_empty() {
            let is_plain = prior[SHARING]["projects"].is_set();
            state.set(
                "shareSettings.projects",
                json!(is_plain.then_some(&projects)),
            );
            state.set(
                "shareSettings.projectMaps",
                projects
                    .iter()
                    .filter(|_| !is_plain)
                    .map(|id| json!({ "id": id, "projectId": id }))
                    .collect::<Json>(),
            );
        }
        Ok(state)
    }

    fn trim_import(&self, state: &Value, inputs: &mut Value) {
        if state[MACHINES]["sourceInstanceTemplate"].is_set() {
            inputs.set("specificReservation.instanceProperties", Value::default());
        }
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        for step in work.plan.steps(|_| true)? {
            match step {
                Step::Share => share(work).await?,
                Step::Resize => {
                    work.send(|now| {
                        now.lacks(COUNT).then(|| {
                            now.handle
                                .post("resize")
                                .body(json!({ "specificSkuCount": now.desired_json(COUNT) }))
                        })
                    })
                    .await?
                }
            }
        }
        Ok(())
    }
}

/// A path of the map adds that project if the body has it, and otherwise removes it.
async fn share(work: &mut Work<'_>) -> Result<()> {
    let now = work.now().await?;
    let (mut wanted, mut known, spelling) = (
        BTreeSet::new(),
        BTreeSet::new(),
        now.target()[SHARING].clone(),
    );
    for (side, numbers) in [(now.desired, &mut wanted), (now.state, &mut known)] {
        for project in consumers(side) {
            numbers.insert(number(now.handle, project).await?);
        }
    }
    work.send(|now| {
        let held = held(now.raw);
        let (added, removed) = (&wanted - &held, &(&known & &held) - &wanted);
        let paths = Vec::from_iter(added.union(&removed).map(|it| format!("{SHARING}.projectMap.{it}")));
        let map: Json = added.iter().map(|it| (it, json!({ "projectId": it }))).collect();
        let body = json!({ "name": now.handle.id.name(), SHARING: { "shareType": "SPECIFIC_PROJECTS", "projectMap": map } });
        (!paths.is_empty()).then(|| Request::patch(Api::Compute, &now.handle.link(), body).query_each("paths", &Vec::from_iter(paths.iter().map(String::as_str))))
    })
    .await?;
    work.respell(SHARING, spelling);
    Ok(())
}
