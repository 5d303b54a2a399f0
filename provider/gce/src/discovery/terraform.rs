//! Terraform's and OpenTofu's state. It holds secrets, so nothing but addresses and ids leaves this file, not even in an error.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use pulumi_provider::Value;
use pulumi_provider::provider::Recorded;
use serde_json::Value as Json;

use super::inventory::{Found, Inventory};
use super::kinds::{is_called, terraform_type};
use super::{Selection, needs};
use crate::cloud::config::Config;
use crate::lifecycle::Kind;
use crate::resources::kinds;
use crate::wire::{Id, items, text};

const VERSION: u64 = 4;

/// With `project`, the resources of other projects are passed over.
pub fn read(state: &Json, project: Option<&str>, selection: &Selection) -> Result<Inventory> {
    const CURE: &str = "use what `terraform state pull` or `tofu state pull` prints";
    ensure!(
        state["encrypted_data"].is_null(),
        "the state is encrypted: {CURE}"
    );
    match state["version"].as_u64() {
        Some(VERSION) if state["resources"].is_array() => {}
        Some(VERSION) | None => bail!("it is not a state file: {CURE}"),
        Some(other) => bail!(
            "the state has version {other}, and only version {VERSION} is known: {CURE}, with Terraform 0.12 or later"
        ),
    }
    let served: HashMap<String, &'static dyn Kind> = kinds()
        .filter(|kind| kind.is_in_peer())
        .map(|kind| (terraform_type(kind), kind))
        .collect();
    let mut inventory = Inventory::default();
    for resource in items(&state["resources"])
        .iter()
        .filter(|it| it["mode"] == "managed")
    {
        let (module, sort) = (text(&resource["module"]), text(&resource["type"]));
        // A deposed object is one that Terraform was about to delete.
        for instance in items(&resource["instances"])
            .iter()
            .filter(|it| it["deposed"].is_null())
        {
            let Some(kind) = served.get(sort).copied() else {
                inventory.not_served.push(sort.escape_debug().to_string());
                continue;
            };
            let (attributes, key) = (&instance["attributes"], &instance["index_key"]);
            let name = text(&resource["name"]).escape_debug().to_string()
                + &if key.is_null() {
                    String::new()
                } else {
                    format!("[{key}]")
                };
            let Some(id) = id_of(kind, attributes) else {
                let address = format!("{}.{sort}.{name}", module.escape_debug());
                let reason = "its id has an unknown form. Refresh the state with a newer provider, or import it by hand";
                inventory.note_gap(address.trim_start_matches('.'), "", reason.into(), &[]);
                continue;
            };
            if project.is_some_and(|project| !["", project].contains(&id.project())) {
                continue;
            }
            let mut found = Found::new(kind, &id);
            found.name = name;
            found.module = format!(".{module}").replace(".module.", " ");
            found.has_labels = ["effective_labels", "labels"]
                .iter()
                .any(|key| selection.has_labels(&attributes[key]));
            found.needs = needs::of(attributes, &id);
            found.address = is_called(kind, "compute:Address")
                .then(|| needs::met_by_address(id.project(), attributes));
            inventory.found.push(found);
        }
    }
    Ok(inventory)
}

/// Older providers wrote short ids, which the resource's own attributes complete.
fn id_of(kind: &dyn Kind, attributes: &Json) -> Option<Id> {
    let part = |name: &str| {
        attributes[name]
            .as_str()
            .filter(|it| !it.is_empty())
            .map(String::from)
    };
    let mut config = Config::default();
    (config.project, config.region, config.zone) = (part("project"), part("region"), part("zone"));
    let state: Value = [("project", Value::from(part("project")))]
        .into_iter()
        .collect();
    let recorded = Recorded {
        id: part("id")?,
        inputs: Value::default(),
        state,
    };
    let mut spellings = [Some(kind.full_id(&recorded)), part("self_link")]
        .into_iter()
        .flatten();
    spellings.find_map(|text| kind.parse_id(&config, &text).ok())
}
