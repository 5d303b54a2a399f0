//! The look-ups that settle which image a spelling means.

use anyhow::{Result, bail};
use google_client::error::{Cause, cause_of};
use google_client::links::{relative, segment_after};
use google_client::{Api, Request};
use pulumi_provider::diff::Properties;
use serde_json::Value as Json;

use crate::cloud::Cloud;
use crate::lifecycle::notes::Notes;
use crate::wire::images::{Reference, parse, same};
use crate::wire::text;

/// A word in an image's name, and the public project that publishes such images.
const PUBLISHERS: [(&str, &str); 12] = [
    ("windows-sql", "windows-sql-cloud"),
    ("windows", "windows-cloud"),
    ("fedora-coreos", "fedora-coreos-cloud"),
    ("coreos", "coreos-cloud"),
    ("centos", "centos-cloud"),
    ("debian", "debian-cloud"),
    ("rhel", "rhel-cloud"),
    ("rocky-linux", "rocky-linux-cloud"),
    ("opensuse", "opensuse-cloud"),
    ("sles", "suse-cloud"),
    ("ubuntu", "ubuntu-os-cloud"),
    ("cos-", "cos-cloud"),
];

/// The link of the image or family that `spelling` means: an image before a family, and the user's
/// own project before a public one.
pub async fn resolve(cloud: &Cloud, own_project: &str, spelling: &str) -> Result<String> {
    let Reference {
        project,
        is_family,
        name,
    } = parse(spelling);
    let publisher = PUBLISHERS.iter().find(|(word, _)| name.contains(word));
    let projects = match (project, publisher) {
        (Some(project), _) => vec![project],
        (None, Some((_, public))) if !spelling.starts_with("global/") => vec![own_project, public],
        (None, _) => vec![own_project],
    };
    let folders = match is_family {
        Some(true) => vec!["images/family"],
        Some(false) => vec!["images"],
        None => vec!["images", "images/family"],
    };
    let candidates: Vec<String> = (projects.iter())
        .flat_map(|project| {
            folders
                .iter()
                .map(move |folder| format!("projects/{project}/global/{folder}/{name}"))
        })
        .collect();
    if let [only] = &candidates[..] {
        return Ok(only.clone());
    }
    for link in &candidates {
        if look_up(cloud, link).await?.is_some() {
            return Ok(link.clone());
        }
    }
    bail!(
        "the image {spelling:?} was not found; tried {}",
        candidates.join(", ")
    )
}

async fn look_up(cloud: &Cloud, link: &str) -> Result<Option<Json>> {
    let request = Request::get(Api::Compute, link);
    let image = cloud.shared(link, cloud.client.find(&request)).await?;
    // A family's answer is an image, which will be asked for next under its own name.
    if let Some(found) = image.as_ref().filter(|_| link.contains("/family/")) {
        cloud
            .shared(relative(text(&found["selfLink"])), async {
                Ok(image.clone())
            })
            .await?;
    }
    Ok(image)
}

/// The link of the family that an image belongs to, or `""`.
pub async fn family_of(cloud: &Cloud, image: &str) -> Result<String> {
    let found = match look_up(cloud, relative(image)).await {
        Err(error) if matches!(cause_of(&error), Some(Cause::Permission | Cause::Other)) => None,
        result => result?,
    };
    let family = found.as_ref().and_then(|image| image["family"].as_str());
    Ok(match (segment_after(image, "projects"), family) {
        (Some(project), Some(family)) => {
            format!("projects/{project}/global/images/family/{family}")
        }
        _ => String::new(),
    })
}

/// A family stands for whichever of its images the disk came from, however far it has moved on.
pub fn normalize(props: &mut Properties, path: &str) {
    let Some(wanted) = props.desired.at(path).text() else {
        return;
    };
    let family = Notes::of(&props.state).image_family.unwrap_or_default();
    let is_unedited = same(wanted, props.old_inputs.at(path).str());
    if !props.is_create() && (is_unedited || same(wanted, &family)) {
        props.keep(path);
    }
}
