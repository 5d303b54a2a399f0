//! What a disk or an image is made from, and what it inherits from there.

use anyhow::Result;
use pulumi_provider::Value;
use pulumi_provider::diff::{Sides, covers};
use pulumi_provider::model::Shape;
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::*;
use schemars::JsonSchema;
use serde_json::Value as Json;

use crate::compute::images;
use crate::kind::Site;
use crate::lifecycle::notes::Notes;
use crate::text::*;
use crate::{steps, wire};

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
const INHERITED: [&str; 2] = ["guestOsFeatures", "licenses"];

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Inherited {
    /// What the operating system supports. Google adds the features of the source.
    #[schemars(transform = Computed, transform = Set, transform = Replace)]
    pub guest_os_features: Option<Vec<GuestOsFeature>>,
    /// Licences that apply. Google adds those of the source.
    #[schemars(transform = Computed, transform = Set, transform = Replace)]
    pub licenses: Option<Vec<LicenseLink>>,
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
pub fn align(site: &Site, sides: &mut Sides, image: &str) {
    if sides.is_create() {
        return;
    }
    images::align(sides, image);
    // A program need not say where something that it did not make came from.
    for source in SOURCES
        .into_iter()
        .filter(|source| site.model().has(source))
    {
        if sides.desired[source].is_null() && sides.declared()[source].is_zero() {
            sides.keep(source);
        }
    }
    for list in INHERITED {
        let Shape::List(item) = &site.spec().field(list).shape else {
            continue;
        };
        let wanted = sides.desired[list].items();
        if !sides.desired[list].is_unknown()
            && covers(item, wanted, sides.state[list].items())
            && covers(item, sides.declared()[list].items(), wanted)
        {
            sides.keep(list);
        }
    }
}

pub fn foresee(sides: &Sides, outputs: &mut Value) {
    if sides.is_create() && !given(&sides.desired).is_empty() {
        steps::unsettle(outputs, &INHERITED);
    }
}

pub fn trim_import(inputs: &mut Value) {
    if !given(inputs).is_empty() {
        INHERITED.iter().for_each(|list| drop(inputs.remove(list)));
    }
}

/// Notes the family of the source image while that image still exists.
pub async fn observe(site: &Site<'_>, raw: &Json, prior: &Value) -> Result<Value> {
    let mut state = wire::read(&site.model().fields, raw);
    let family = match (Notes::of(prior).image_family, raw["sourceImage"].as_str()) {
        (None, Some(image)) => Some(images::family_of(site.cloud, image).await?),
        (noted, _) => noted,
    };
    Notes::edit(&mut state, |notes| notes.image_family = family);
    Ok(state)
}

/// The body of an insert, with its image looked up.
pub async fn insert_body(site: &Site<'_>, desired: &Value) -> Result<Json> {
    let mut body = wire::write(&site.model().fields, desired, &site.id);
    if let Some(image) = body["sourceImage"].as_str() {
        body["sourceImage"] = images::resolve(site.cloud, site.id.project(), image)
            .await?
            .into();
    }
    Ok(body)
}
