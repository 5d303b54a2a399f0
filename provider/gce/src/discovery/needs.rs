//! What a resource stands on, as Google's JSON or Terraform's attributes tell. A need is an id, or a reserved address.

use google_client::links;
use serde_json::Value as Json;

use crate::wire::{Id, items, text};

/// The user's own text, what points back at the resource, and where its data once came from.
const PASSED_OVER: [&str; 17] = [
    "description",
    "effectivelabels",
    "id",
    "labels",
    "metadata",
    "metadatastartupscript",
    "partnermetadata",
    "terraformlabels",
    "peerings",
    "resourcestatus",
    "selflink",
    "selflinkwithid",
    "status",
    "usedby",
    "users",
    "sourcedisk",
    "sourcesnapshotschedulepolicy",
];
/// Google's own catalogues, which would only take up room.
const OFFERED: [&str; 4] = [
    "/acceleratorTypes/",
    "/diskTypes/",
    "/licenses/",
    "/machineTypes/",
];

/// A link as ids are written: relative, and with the project's id in place of a number.
pub fn id_in(project: &str, link: &str) -> String {
    let link = links::relative(link.split('?').next().unwrap_or_default());
    match links::segment_after(link, "projects")
        .filter(|it| links::is_project_number(it) || *it == "-")
    {
        Some(number) => link.replacen(number, project, 1),
        None => link.into(),
    }
}

/// An internal address is unique only within its subnetwork.
pub fn address(project: &str, ip: &str, subnetwork: &str) -> String {
    format!("addresses/{ip} {}", id_in(project, subnetwork))
}

/// What a reserved address meets.
pub fn met_by_address(project: &str, json: &Json) -> String {
    let is_internal = json["addressType"] == "INTERNAL" || json["address_type"] == "INTERNAL";
    address(
        project,
        text(&json["address"]),
        if is_internal {
            text(&json["subnetwork"])
        } else {
            ""
        },
    )
}

pub fn account(project: &str, email: &str) -> String {
    format!("projects/{project}/serviceAccounts/{email}")
}

pub fn of(json: &Json, id: &Id) -> Vec<String> {
    let mut needs = Vec::new();
    collect("", json, json, id, &mut needs);
    needs.sort();
    needs.dedup();
    needs
}

/// `key` has neither capitals nor underscores, so that it is the same in both spellings.
fn collect(key: &str, json: &Json, holder: &Json, id: &Id, needs: &mut Vec<String>) {
    let project = id.project();
    match json {
        _ if PASSED_OVER.contains(&key) => {}
        Json::Object(_) if json["key"] == "compute.googleapis.com/reservation-name" => {
            let names = items(&json["values"]).iter().map(text);
            needs.extend(names.map(|name| format!("{}/reservations/{name}", id.scope())));
        }
        Json::Object(entries) => {
            for (key, entry) in entries {
                collect(&key.replace('_', "").to_lowercase(), entry, json, id, needs);
            }
        }
        Json::Array(items) => items
            .iter()
            .for_each(|item| collect(key, item, holder, id, needs)),
        Json::String(value) if !value.is_empty() => match key {
            "natip" => needs.push(address(project, value, "")),
            "networkip" | "ipaddress" => {
                needs.push(address(project, value, text(&holder["subnetwork"])))
            }
            "email" | "member" | "members" | "sourceserviceaccounts" | "targetserviceaccounts" => {
                needs.push(account(
                    project,
                    value.trim_start_matches("serviceAccount:"),
                ));
            }
            _ if links::relative(value).starts_with("projects/") => {
                needs.extend(
                    Some(id_in(project, value))
                        .filter(|link| !OFFERED.iter().any(|it| link.contains(it))),
                );
            }
            // The TPU API and Terraform keep a bare name as it was given.
            "network" => needs.push(format!(
                "projects/{project}/global/networks/{}",
                links::last_segment(value)
            )),
            "subnetwork" => needs.push(format!(
                "projects/{project}/regions/{}/subnetworks/{}",
                id.region(),
                links::last_segment(value)
            )),
            _ => {}
        },
        _ => {}
    }
}
