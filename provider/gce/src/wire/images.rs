//! The many spellings of an image or a family.

use google_client::links::{may_be_same_project, relative};

/// As much as a spelling says.
pub struct Reference<'a> {
    pub project: Option<&'a str>,
    pub is_family: Option<bool>,
    pub name: &'a str,
}

pub fn parse(text: &str) -> Reference<'_> {
    let segments: Vec<&str> = relative(text).split('/').collect();
    let (project, is_family, name) = match segments[..] {
        ["projects", project, "global", "images", "family", name] | [project, "family", name] => {
            (Some(project), Some(true), name)
        }
        ["projects", project, "global", "images", name] => (Some(project), Some(false), name),
        ["global", "images", "family", name] | ["family", name] => (None, Some(true), name),
        ["global", "images", name] => (None, Some(false), name),
        [project, name] => (Some(project), None, name),
        _ => (None, None, text),
    };
    Reference {
        project,
        is_family,
        name,
    }
}

pub fn same(a: &str, b: &str) -> bool {
    let (a, b) = (parse(a), parse(b));
    a.name == b.name
        && a.is_family.zip(b.is_family).is_none_or(|(a, b)| a == b)
        && a.project
            .zip(b.project)
            .is_none_or(|(a, b)| may_be_same_project(a, b))
}
