//! What a disk or an image is made from, and what it inherits from there.

use anyhow::Result;
use pulumi_provider::diff::{Properties, covers};
use pulumi_provider::model::Shape;
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::*;
use pulumi_provider::{Value, outputs};
use schemars::JsonSchema;
use serde_json::Value as Json;

use crate::lifecycle::Handle;
use crate::lifecycle::notes::Notes;
use crate::resources::compute::images;
use crate::wire;

const SOURCES: [&str; 8] = [
    "image",
    "snapshot",
    "sourceDisk",
    "sourceImage",
    "sourceSnapshot",
    "sourceInstantSnapshot",
    "sourceStorageObject",
    "rawDisk",
];
const SOURCE_SETTINGS: [&str; 4] = [
    "eraseWindowsVssSignature",
    "sourceDiskEncryptionKey",
    "sourceImageEncryptionKey",
    "sourceSnapshotEncryptionKey",
];
const INHERITED: [&str; 2] = ["guestOsFeatures", "licenses"];

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Inherited {
    /// What the operating system supports. Google adds the features of the source.
    #[schemars(transform = Computed, transform = Set, transform = Replace)]
    pub guest_os_features: Option<Vec<GuestOsFeature>>,
}

#[derive(JsonSchema)]
pub struct GuestOsFeature {
    /// The feature, such as `UEFI_COMPATIBLE` or `GVNIC`.
    pub r#type: String,
}

/// The source properties that are set, or that may turn out to be.
pub fn given(inputs: &Value) -> Vec<&'static str> {
    (SOURCES.into_iter())
        .filter(|source| !inputs[*source].is_zero())
        .collect()
}

pub fn check(checking: &mut Checking) {
    let mut given = given(&checking.inputs);
    given.retain(|source| checking.inputs[*source].is_set());
    // Another provider's import may have recorded several.
    if let [first, second, ..] = given[..]
        && !given
            .iter()
            .all(|source| checking.recorded[*source].is_set())
    {
        (checking.failures).add(
            first,
            format!("cannot be set together with {second}: keep one source"),
        );
    }
}

/// `image` is the property that names an image or a family.
pub fn normalize(handle: &Handle, props: &mut Properties, image: &str) {
    if props.is_create() {
        return;
    }
    images::normalize(props, image);
    // Origins get retired, and ceasing to name one is no request for something empty.
    for origin in SOURCES.into_iter().chain(SOURCE_SETTINGS) {
        if handle.model().has(origin) && props.desired[origin].is_null() {
            props.keep(origin);
        }
    }
    for list in INHERITED {
        let Shape::List(item) = &handle.spec().field(list).shape else {
            continue;
        };
        let wanted = props.desired[list].items();
        if !props.desired[list].is_unknown()
            && covers(item, wanted, props.state[list].items())
            && covers(item, props.declared()[list].items(), wanted)
        {
            props.keep(list);
        }
    }
}

pub fn predict(props: &Properties, outputs: &mut Value) {
    if props.is_create() && !given(&props.desired).is_empty() {
        outputs::mark_unknown(outputs, &INHERITED);
    }
}

pub fn trim_import(inputs: &mut Value) {
    if !given(inputs).is_empty() {
        INHERITED.iter().for_each(|list| drop(inputs.remove(list)));
    }
}

/// Notes the family of the source image while that image still exists.
pub async fn read_state(handle: &Handle<'_>, raw: &Json, prior: &Value) -> Result<Value> {
    let mut state = wire::read(&handle.model().fields, raw);
    let family = match (Notes::of(prior).image_family, raw["sourceImage"].as_str()) {
        (None, Some(image)) => Some(images::family_of(handle.cloud, image).await?),
        (noted, _) => noted,
    };
    Notes::edit(&mut state, |notes| notes.image_family = family);
    Ok(state)
}

/// The body of an insert, with its image looked up.
pub async fn insert_body(handle: &Handle<'_>, desired: &Value) -> Result<Json> {
    let mut body = wire::write(&handle.model().fields, desired, &handle.id);
    if let Some(image) = body["sourceImage"].as_str() {
        body["sourceImage"] = images::resolve(handle.cloud, handle.id.project(), image)
            .await?
            .into();
    }
    Ok(body)
}
