//! `compute.ProjectMetadataItem`. Every write carries all the project's items, and their fingerprint.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use async_trait::async_trait;
use google_client::{Api, Request};
use pulumi_provider::Value;
use pulumi_provider::provider::{Checking, Recorded};
use pulumi_provider::rules::*;
use schemars::JsonSchema;
use serde_json::{Value as Json, json};

use crate::lifecycle::steps::Step;
use crate::lifecycle::{Handle, Kind, Spec, Tie, Work, name_taken, resource_model};
use crate::resources::common::*;
use crate::wire::{Id, items};

const METADATA: &str = "commonInstanceMetadata";
const LONGEST_KEY: usize = 128;
const LONGEST_VALUE: usize = 256 << 10;

/// One entry of the metadata that every VM of a project sees. The other entries stay.
#[derive(JsonSchema)]
pub struct MetadataItem {
    #[schemars(flatten)]
    pub entry: Entry,
    /// The key, such as `enable-oslogin`.
    #[schemars(transform = Replace)]
    pub key: String,
    /// The value.
    #[schemars(transform = live(Step::Put))]
    pub value: String,
}

static SPEC: Spec = Spec {
    token: "compute/projectMetadataItem:ProjectMetadataItem",
    noun: "metadata item",
    api: Api::Compute,
    ids: &["projects/{project}/meta-data/{key}", "{key}"],
    naming: None,
    example: r#"{ "key": "enable-oslogin", "value": "yes" }"#,
    model: LazyLock::new(resource_model::<MetadataItem>),
};

async fn read_project(handle: &Handle<'_>) -> Result<Json> {
    let project = handle.kind.lock_key(handle);
    handle
        .find(Request::get(Api::Compute, &project))
        .await?
        .with_context(|| format!("{project} was not found"))
}

fn own_item<'a>(handle: &Handle, metadata: &'a Json) -> Option<&'a Json> {
    items(&metadata["items"])
        .iter()
        .find(|item| item["key"] == handle.id.name())
}

/// The request that gives `metadata` this value, or takes the key away.
fn with_value(handle: &Handle, metadata: &Json, value: Option<&str>) -> Request {
    let others = items(&metadata["items"])
        .iter()
        .filter(|item| item["key"] != handle.id.name());
    let own = value.map(|value| json!({ "key": handle.id.name(), "value": value }));
    let body = json!({ "fingerprint": metadata["fingerprint"], "items": others.cloned().chain(own).collect::<Json>() });
    Request::post(
        Api::Compute,
        &format!("{}/setCommonInstanceMetadata", handle.kind.lock_key(handle)),
    )
    .body(body)
}

pub struct MetadataItemKind;

#[async_trait]
impl Kind for MetadataItemKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn stored_id(&self, id: &Id) -> String {
        id.name().into()
    }

    fn full_id(&self, recorded: &Recorded) -> String {
        let project = recorded.state["project"]
            .text()
            .or(recorded.inputs["project"].text());
        match project.filter(|_| !recorded.id.contains('/')) {
            Some(project) => format!("projects/{project}/meta-data/{}", recorded.id),
            None => recorded.id.clone(),
        }
    }

    fn lock_key(&self, handle: &Handle) -> String {
        format!("projects/{}", handle.id.project())
    }

    fn check(&self, checking: &mut Checking) {
        let is_valid = |key: &&str| {
            key.len() <= LONGEST_KEY
                && key
                    .chars()
                    .all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
        };
        if let Some(key) = checking.inputs["key"].text().filter(|key| !is_valid(key)) {
            checking.failures.add("key", format!("is {key:?}, but must be up to {LONGEST_KEY} letters, digits, dashes and underscores"));
        }
        if checking.inputs["value"].str().len() > LONGEST_VALUE {
            checking
                .failures
                .add("value", "is longer than the 256 KiB that Google allows");
        }
    }

    fn ties(&self, handle: &Handle, _inputs: &Value) -> Vec<Tie> {
        vec![Tie::PartOf {
            whole: self.lock_key(handle),
            property: "project",
        }]
    }

    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        let project = read_project(handle).await?;
        match own_item(handle, &project[METADATA]) {
            Some(_) => Err(name_taken(handle)),
            None => Ok(with_value(
                handle,
                &project[METADATA],
                Some(desired["value"].str()),
            )),
        }
    }

    /// The item, with the id of its project, which is what its operations name.
    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let project = read_project(handle).await?;
        Ok(own_item(handle, &project[METADATA])
            .cloned()
            .map(|mut item| {
                (item["id"], item[METADATA]) = (project["id"].clone(), project[METADATA].clone());
                item
            }))
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        work.send(|now| {
            (now.plan.touches("value") && now.lacks("value")).then(|| {
                with_value(
                    now.handle,
                    &now.raw[METADATA],
                    Some(now.desired["value"].str()),
                )
            })
        })
        .await
    }

    async fn delete(&self, work: &mut Work<'_>) -> Result<()> {
        work.send(|now| Some(with_value(now.handle, &now.raw[METADATA], None)))
            .await
    }
}
