//! `compute.getImage`.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use google_client::links::relative;
use google_client::{Api, Request};
use pulumi_provider::Value;
use pulumi_provider::rules::*;
use schemars::JsonSchema;
use serde_json::Value as Json;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::{InProject, LookUp, Query};
use crate::lifecycle::labels::TextMap;
use crate::lifecycle::{marks, plain_model};
use crate::wire::text::*;
use crate::wire::{self, text};

/// Finds an image by its name, its family or a filter. A public image needs its publisher's
/// project, such as `debian-cloud`.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct GetImage {
    #[schemars(flatten)]
    pub project: InProject,
    /// The image's name.
    #[schemars(transform = Computed, transform = excludes(&["family", "filter"]))]
    pub name: Option<Name>,
    /// A family, whose newest image that is not deprecated is wanted.
    #[schemars(transform = Computed, transform = excludes(&["filter"]))]
    pub family: Option<Name>,
    /// An expression in Compute's filter syntax. It must match one image, unless `mostRecent` is set.
    pub filter: Option<String>,
    /// Take the newest of the images that `filter` matches.
    pub most_recent: Option<bool>,

    /// The image's URL.
    #[schemars(transform = Output)]
    pub self_link: SelfLink,
    /// The number that Google gave the image.
    #[schemars(transform = Output, transform = ApiName("id"))]
    pub image_id: String,
    /// A note for people.
    #[schemars(transform = Output)]
    pub description: String,
    /// Whether the image can be used, such as `READY`.
    #[schemars(transform = Output)]
    pub status: String,
    /// When it was made, in RFC 3339 form.
    #[schemars(transform = Output)]
    pub creation_timestamp: String,
    /// How many bytes the stored image takes.
    #[schemars(transform = Output)]
    pub archive_size_bytes: u64,
    /// The least size in GB of a disk that is made from it.
    #[schemars(transform = Output)]
    pub disk_size_gb: u64,
    /// Its labels.
    #[schemars(transform = Output)]
    pub labels: TextMap,
    /// A hash that changes whenever the labels do.
    #[schemars(transform = Output)]
    pub label_fingerprint: String,
    /// The licences that apply.
    #[schemars(transform = Output)]
    pub licenses: Vec<SelfLink>,
    /// The hash of the customer's key that protects it, if one does.
    #[schemars(transform = Output, transform = ApiName("imageEncryptionKey.sha256"))]
    pub image_encryption_key_sha256: String,
    /// The disk that it was copied from, if any.
    #[schemars(transform = Output)]
    pub source_disk: SelfLink,
    /// That disk's number.
    #[schemars(transform = Output)]
    pub source_disk_id: String,
    /// The hash of the customer's key that protected that disk.
    #[schemars(transform = Output, transform = ApiName("sourceDiskEncryptionKey.sha256"))]
    pub source_disk_encryption_key_sha256: String,
    /// The number of the image that it was copied from, if any.
    #[schemars(transform = Output)]
    pub source_image_id: String,
}

pub static IMAGE: LookUp = LookUp {
    token: "compute/getImage:getImage",
    model: LazyLock::new(plain_model::<GetImage>),
    run: |query| Box::pin(image(query)),
};

async fn image(query: &Query<'_>) -> Result<Value> {
    let images = format!("projects/{}/global/images", query.place("project")?);
    let given = ["name", "family", "filter"].map(|argument| query.arguments[argument].text());
    let raw = match given {
        [Some(name), ..] => get(query, &format!("{images}/{name}")).await?,
        [_, Some(family), _] => get(query, &format!("{images}/family/{family}")).await?,
        [.., Some(filter)] => search(query, &images, filter).await?,
        _ => bail!("name, family or filter is required: say which image to find"),
    };
    let mut result = wire::read(&IMAGE.model.fields, &marks::without(&raw));
    result.insert("id", relative(text(&raw["selfLink"])));
    result.insert("name", &raw["name"]);
    result.insert("family", &raw["family"]);
    Ok(result)
}

async fn get(query: &Query<'_>, link: &str) -> Result<Json> {
    let found = query
        .cloud
        .client
        .find(&Request::get(Api::Compute, link))
        .await?;
    found.with_context(|| format!("{link} was not found. For a public image, set project to its publisher, such as debian-cloud"))
}

async fn search(query: &Query<'_>, images: &str, filter: &str) -> Result<Json> {
    let request = Request::get(Api::Compute, images).query("filter", filter);
    let matches = query.cloud.client.list(request, "items").await?;
    ensure!(
        matches.len() <= 1 || query.arguments["mostRecent"].is_true(),
        "filter matches {} images: narrow it, or set mostRecent",
        matches.len()
    );
    // Google's times carry an offset that changes with the season, so their text does not sort.
    let made =
        |image: &Json| OffsetDateTime::parse(text(&image["creationTimestamp"]), &Rfc3339).ok();
    (matches.into_iter().max_by_key(made))
        .with_context(|| format!("filter matches nothing in {images}: widen it, or set project"))
}
