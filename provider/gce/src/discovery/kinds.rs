//! What kinds are called on a command line and in Terraform, and which of them a project is searched for.

use anyhow::{Result, bail};

use crate::lifecycle::Kind;
use crate::resources::kinds;

/// Each describes something that the second kind describes too, and a stack must not hold it twice.
const FOUND_AS: [(&str, &str); 5] = [
    ("compute:AcceleratorGroup", "compute:InstanceGroupManager"),
    ("compute:AttachedDisk", "compute:Instance"),
    ("compute:InstanceFromTemplate", "compute:Instance"),
    ("compute:InstanceIAMBinding", "compute:InstanceIAMMember"),
    ("compute:InstanceIAMPolicy", "compute:InstanceIAMMember"),
];

fn module(kind: &dyn Kind) -> &'static str {
    kind.spec().token.split('/').next().unwrap_or_default()
}

/// `compute:Instance`
pub fn short_name(kind: &dyn Kind) -> String {
    format!("{}:{}", module(kind), kind.spec().kind_name())
}

pub fn is_called(kind: &dyn Kind, short_name: &str) -> bool {
    short_name.split_once(':') == Some((module(kind), kind.spec().kind_name()))
}

/// Panics on a name that no kind has, which is a fault in the code and not in any input.
pub fn kind(short_name: &str) -> &'static dyn Kind {
    kinds()
        .find(|kind| is_called(*kind, short_name))
        .expect("a served kind")
}

pub fn found_as(kind: &dyn Kind) -> Option<&'static str> {
    FOUND_AS
        .iter()
        .find(|(name, _)| is_called(kind, name))
        .map(|(_, other)| *other)
}

pub fn is_discovered(kind: &dyn Kind) -> bool {
    found_as(kind).is_none()
}

/// `google_compute_instance_iam_member`
pub fn terraform_type(kind: &dyn Kind) -> String {
    let name = kind.spec().kind_name().replace("IAM", "Iam");
    let words = pulumi_provider::path::snake_case(&name);
    match (module(kind), words.trim_start_matches('_')) {
        ("serviceaccount", "account") => "google_service_account".into(),
        ("serviceaccount", words) => format!("google_service_account_{words}"),
        ("projects", words) => format!("google_project_{words}"),
        (module, words) => format!("google_{module}_{words}"),
    }
}

/// The kinds that a person means by a token in any of its spellings, by its last word, or by Terraform's type.
pub fn kinds_called(given: &str) -> Result<Vec<&'static dyn Kind>> {
    let given = given.trim();
    let bare = given
        .strip_prefix("gce:")
        .or(given.strip_prefix("gcp:"))
        .unwrap_or(given);
    let spellings = |kind: &dyn Kind| {
        [
            kind.spec().token.into(),
            kind.spec().kind_name().into(),
            short_name(kind),
            terraform_type(kind),
        ]
    };
    let found: Vec<_> = kinds()
        .filter(|kind| {
            spellings(*kind)
                .iter()
                .any(|it| it.eq_ignore_ascii_case(bare))
        })
        .collect();
    if found.is_empty() {
        let all: Vec<String> = kinds().map(short_name).collect();
        bail!(
            "{given:?} is not a served type. Use one of: {}",
            all.join(", ")
        );
    }
    Ok(found)
}
