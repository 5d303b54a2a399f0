//! What a stack holds already, from the file that `pulumi stack export` writes.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use pulumi_provider::Value;
use pulumi_provider::provider::Recorded;
use serde_json::Value as Json;

use super::inventory::Found;
use super::needs;
use crate::cloud::config::Config;
use crate::resources::kind_of;
use crate::wire::{items, text};

#[derive(Default)]
pub struct Held {
    ids: HashSet<String>,
    /// The bindings and policies, each of which holds every grant whose id starts with its own.
    authorities: Vec<String>,
    /// The logical names that are taken.
    pub names: Vec<String>,
}

impl Held {
    /// `project` stands in for a project's number, by which a stack may know it.
    pub fn of_export(export: &Json, project: Option<&str>) -> Result<Held> {
        ensure!(
            export["deployment"].is_object(),
            "it is not what `pulumi stack export` writes"
        );
        let mut held = Held::default();
        for resource in items(&export["deployment"]["resources"]) {
            held.names.extend(
                text(&resource["urn"])
                    .splitn(4, "::")
                    .nth(3)
                    .map(String::from),
            );
            let (package, token) = text(&resource["type"]).split_once(':').unwrap_or_default();
            // `.get()` only looks at a resource.
            if !["gce", "gcp"].contains(&package) || resource["external"] == true {
                continue;
            }
            let recorded = Recorded {
                id: text(&resource["id"]).into(),
                inputs: Value::from(&resource["inputs"]),
                state: Value::from(&resource["outputs"]),
            };
            let id = kind_of(token).and_then(|kind| {
                kind.parse_id(&Config::default(), &kind.full_id(&recorded))
                    .ok()
            });
            let id = id.map_or(recorded.id, |id| id.to_string());
            let id = project.map_or(id.clone(), |project| respelled(project, &id));
            if token.ends_with("IAMBinding") || token.ends_with("IAMPolicy") {
                held.authorities.push(format!("{id}/"));
            } else {
                held.ids.insert(id);
            }
        }
        Ok(held)
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    pub(super) fn has(&self, found: &Found) -> bool {
        let is_grant = found.kind.spec().token.contains("IAM");
        let is_covered = || {
            self.authorities
                .iter()
                .any(|start| format!("{}/", found.id).starts_with(start))
        };
        (self.has_id(&found.id) && !found.kind.spec().token.ends_with("IAMPolicy"))
            || (is_grant && is_covered())
    }
}

/// Only the start of an id is a link. A grant's goes on with free text.
fn respelled(project: &str, id: &str) -> String {
    let length = if id.starts_with("projects/") { 2 } else { 1 };
    let (start, rest) = id.split_at(
        id.match_indices('/')
            .nth(length - 1)
            .map_or(id.len(), |(at, _)| at),
    );
    match length {
        2 => needs::id_in(project, start) + rest,
        _ if google_client::links::is_project_number(start) => format!("{project}{rest}"),
        _ => id.into(),
    }
}
