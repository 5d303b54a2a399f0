//! Searching a project. Each page is reduced as it arrives, so memory grows with the number of resources and not with their size.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use google_client::error::{Cause, cause_of, is_api_off};
use google_client::links::last_segment;
use google_client::{Api, Request, json};
use pulumi_provider::engine;
use serde_json::Value as Json;

use super::inventory::{Found, Inventory};
use super::kinds::{found_as, is_called, kind, short_name};
use super::sources::{Reach, SOURCES, Source};
use super::{Selection, owners, parts};
use crate::cloud::Cloud;
use crate::wire::{Id, items, text};

pub struct Survey<'a> {
    pub cloud: &'a Cloud,
    /// By its id, even if it was given by its number.
    pub project: String,
    pub selection: &'a Selection,
}

/// Fails only if nothing can be read. What could not be listed is among the inventory's gaps.
pub async fn survey(cloud: &Cloud, project: &str, selection: &Selection) -> Result<Inventory> {
    for kind in &selection.kinds {
        let other = found_as(*kind);
        ensure!(
            other.is_none(),
            "what {} describes is found as {}: ask for that type",
            short_name(*kind),
            other.unwrap_or_default()
        );
    }
    let request = Request::get(Api::Compute, &format!("projects/{project}"));
    let settings = match cloud.client.read(&request).await {
        Err(error) if cause_of(&error) == Some(Cause::Permission) => Err(error),
        read => Ok(read.with_context(|| format!("reading the project {project}"))?),
    };
    let project = settings
        .as_ref()
        .ok()
        .and_then(|it| it["name"].as_str())
        .unwrap_or(project)
        .into();
    let survey = Survey {
        cloud,
        project,
        selection,
    };

    let mut inventory = Inventory::default();
    let is_tpu_api_off = survey.list_settings(settings, &mut inventory).await;
    let needed = SOURCES
        .iter()
        .filter(|source| selection.brings_needs || selection.wants_any(source.affects));
    for listed in join_all(needed.map(|source| survey.list(source, is_tpu_api_off))).await {
        inventory.extend(listed);
    }
    owners::resolve(&mut inventory);
    parts::ask_groups(&survey, &mut inventory).await;
    owners::resolve(&mut inventory);
    parts::ask_each(&survey, &mut inventory).await;
    Ok(inventory)
}

impl Survey<'_> {
    async fn list(&self, source: &Source, is_tpu_api_off: bool) -> Inventory {
        let (mut inventory, mut unreachable, mut count) =
            (Inventory::default(), BTreeSet::new(), 0);
        let listing = self
            .cloud
            .client
            .pages(source.request(&self.project), |page| {
                let before = count;
                for entry in json::entries(page, source.key()) {
                    source.take(self, entry, &mut inventory);
                    count += 1;
                }
                unreachable.extend(Source::unreachable(page).map(String::from));
                if count > before {
                    engine::status(format!("listing {}: {count}", source.collection));
                }
            });
        match listing.await {
            Ok(()) => {}
            // The refusal alone may be about the quota project.
            Err(error) if source.reach == Reach::Tpu && is_tpu_api_off && is_api_off(&error) => {}
            Err(error) => {
                inventory.note_gap(source.collection, "", format!("{error:#}"), source.affects)
            }
        }
        for place in unreachable {
            inventory.note_gap(
                source.collection,
                &place,
                format!("{place} is unreachable. Try again later"),
                source.affects,
            );
        }
        if source.collection == "instanceGroupManagers" && !inventory.gaps.is_empty() {
            inventory.claim(
                owners::unasked(owners::ANY_GROUP),
                "",
                Some(owners::Owner::ManagedGroup),
            );
        }
        inventory
    }

    /// The project as the whole of which its settings are parts.
    pub fn whole(&self) -> Found {
        let kind = kind("projects:IAMMember");
        let id =
            Id::new(kind.spec().ids[0], |_| Ok(self.project.clone())).expect("every part is given");
        Found {
            name: String::new(),
            has_labels: self.selection.has_labels(&Json::Null),
            ..Found::new(kind, &id)
        }
    }

    /// Adds the project's metadata and its APIs. Returns whether the TPU API is known to be off.
    async fn list_settings(&self, settings: Result<Json>, inventory: &mut Inventory) -> bool {
        const ITEM: &[&str] = &["compute:ProjectMetadataItem"];
        const SERVICE: &[&str] = &["projects:Service"];
        let (project, whole) = (&self.project, self.whole());
        match settings {
            Ok(settings) => {
                for key in items(&settings["commonInstanceMetadata"]["items"])
                    .iter()
                    .map(|it| text(&it["key"]))
                {
                    let item = whole.part(
                        kind(ITEM[0]),
                        format!("projects/{project}/meta-data/{key}"),
                        key,
                    );
                    inventory.found.push(Found {
                        owner: owners::of_name(key),
                        ..item
                    });
                }
            }
            Err(error) => {
                inventory.note_gap("the project's metadata", "", format!("{error:#}"), ITEM)
            }
        }
        if !self
            .selection
            .wants_any(&[SERVICE[0], "tpu:V2Vm", "tpu:V2QueuedResource"])
        {
            return false;
        }
        let request = Request::get(Api::ServiceUsage, &format!("projects/{project}/services"))
            .query("filter", "state:ENABLED");
        let listing = self
            .cloud
            .client
            .pages(request.query("pageSize", 200), |page| {
                for host in items(&page["services"])
                    .iter()
                    .map(|it| last_segment(text(&it["name"])))
                {
                    inventory.found.push(whole.part(
                        kind(SERVICE[0]),
                        format!("{project}/{host}"),
                        host.trim_end_matches(".googleapis.com"),
                    ));
                }
            });
        if let Err(error) = listing.await {
            inventory.note_gap("services", "", format!("{error:#}"), SERVICE);
            return false;
        }
        !inventory
            .found
            .iter()
            .any(|it| is_called(it.kind, SERVICE[0]) && it.id.ends_with("/tpu.googleapis.com"))
    }
}
