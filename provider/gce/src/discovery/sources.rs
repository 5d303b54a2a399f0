//! The lists of a whole project, and what each of their entries yields.

use google_client::links::last_segment;
use google_client::{Api, Request};
use serde_json::Value as Json;

use super::inventory::{Found, Inventory};
use super::kinds::kind;
use super::survey::Survey;
use super::{needs, owners};
use crate::wire::{items, text};

const PAGE_SIZE: usize = 500;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Aggregated,
    Global,
    Tpu,
    Iam,
}

pub struct Source {
    pub collection: &'static str,
    pub reach: Reach,
    /// The kinds that its entries are, and then those that cannot be told without it.
    pub affects: &'static [&'static str],
}

const fn source(
    collection: &'static str,
    reach: Reach,
    affects: &'static [&'static str],
) -> Source {
    Source {
        collection,
        reach,
        affects,
    }
}

use Reach::{Aggregated, Global, Iam, Tpu};

#[rustfmt::skip]
pub static SOURCES: [Source; 24] = [
    source("addresses", Aggregated, &["compute:Address"]),
    source("autoscalers", Aggregated, &["compute:Autoscaler", "compute:RegionAutoscaler"]),
    source("backendServices", Aggregated, &["compute:RegionBackendService"]),
    source("disks", Aggregated, &[
        "compute:Disk", "compute:RegionDisk", "compute:DiskResourcePolicyAttachment",
        "compute:RegionDiskResourcePolicyAttachment", "tags:LocationTagBinding",
    ]),
    source("firewalls", Global, &["compute:Firewall"]),
    source("forwardingRules", Aggregated, &["compute:ForwardingRule"]),
    source("healthChecks", Aggregated, &["compute:HealthCheck", "compute:RegionHealthCheck"]),
    source("httpHealthChecks", Global, &["compute:HttpHealthCheck"]),
    source("images", Global, &["compute:Image"]),
    source("instanceGroupManagers", Aggregated, &[
        "compute:InstanceGroupManager", "compute:RegionInstanceGroupManager", "compute:PerInstanceConfig",
        "compute:RegionPerInstanceConfig", "compute:ResizeRequest", "compute:RegionResizeRequest", "compute:Autoscaler",
        "compute:RegionAutoscaler", "compute:InstanceGroup", "compute:Instance", "compute:Disk", "compute:RegionDisk",
        "compute:InstanceIAMMember", "compute:DiskResourcePolicyAttachment",
        "compute:RegionDiskResourcePolicyAttachment", "tags:LocationTagBinding",
    ]),
    source("instanceGroups", Aggregated, &["compute:InstanceGroup"]),
    source("instanceTemplates", Aggregated, &[
        "compute:InstanceTemplate", "compute:RegionInstanceTemplate", "compute:InstanceGroupManager",
        "compute:RegionInstanceGroupManager", "compute:PerInstanceConfig", "compute:RegionPerInstanceConfig",
        "compute:ResizeRequest", "compute:RegionResizeRequest", "compute:Autoscaler", "compute:RegionAutoscaler",
    ]),
    source("instances", Aggregated, &[
        "compute:Instance", "compute:Disk", "compute:RegionDisk", "compute:InstanceIAMMember",
        "compute:DiskResourcePolicyAttachment", "compute:RegionDiskResourcePolicyAttachment", "tags:LocationTagBinding",
    ]),
    source("networks", Global, &["compute:Network", "compute:Subnetwork"]),
    source("nodes", Tpu, &["tpu:V2Vm"]),
    source("queuedResources", Tpu, &["tpu:V2QueuedResource"]),
    source("reservations", Aggregated, &["compute:Reservation"]),
    source("resourcePolicies", Aggregated, &["compute:ResourcePolicy"]),
    source("routers", Aggregated, &["compute:Router", "compute:RouterNat"]),
    source("routes", Global, &["compute:Route"]),
    source("serviceAccounts", Iam, &["serviceaccount:Account", "serviceaccount:IAMMember", "serviceaccount:Key"]),
    source("snapshots", Global, &["compute:Snapshot"]),
    source("subnetworks", Aggregated, &["compute:Subnetwork"]),
    source("targetPools", Aggregated, &["compute:TargetPool"]),
];

impl Source {
    pub fn request(&self, project: &str) -> Request {
        let link = |middle: &str| format!("projects/{project}/{middle}{}", self.collection);
        match self.reach {
            // As gcloud asks. Without partial success, one zone that is down fails the whole list.
            Aggregated => Request::get(Api::Compute, &link("aggregated/"))
                .query("includeAllScopes", true)
                .query("maxResults", PAGE_SIZE)
                .query("returnPartialSuccess", true),
            Global => Request::get(Api::Compute, &link("global/")).query("maxResults", PAGE_SIZE),
            Tpu => Request::get(Api::Tpu, &link("locations/-/")),
            Iam => Request::get(Api::Iam, &link("")).query("pageSize", 100),
        }
    }

    /// Where a page has its entries.
    pub fn key(&self) -> &'static str {
        match self.reach {
            Global => "items",
            Iam => "accounts",
            Aggregated | Tpu => self.collection,
        }
    }

    /// The zones and regions that a page says did not answer.
    pub fn unreachable(page: &Json) -> impl Iterator<Item = &str> {
        let scopes = page["items"].as_object().into_iter().flatten();
        let warned = scopes.filter(|(_, scope)| scope["warning"]["code"] == "UNREACHABLE");
        let listed = ["unreachables", "unreachable"]
            .into_iter()
            .flat_map(|key| items(&page[key]));
        listed
            .map(text)
            .chain(warned.map(|(scope, _)| scope.as_str()))
            .map(last_segment)
    }

    pub fn take(&self, survey: &Survey, json: &Json, inventory: &mut Inventory) {
        let (project, config) = (survey.project.as_str(), &survey.cloud.config);
        let link = needs::id_in(
            project,
            json["selfLink"].as_str().unwrap_or(text(&json["name"])),
        );
        // A zonal kind and a regional one differ in the form of their ids.
        let identified = self
            .affects
            .iter()
            .take(2)
            .map(|name| kind(name))
            .find_map(|kind| {
                Some((
                    kind,
                    kind.parse_id(config, &link)
                        .ok()
                        .filter(|id| id.to_string() == link)?,
                ))
            });
        let Some((kind, id)) = identified else {
            // A regional instance group exists only as a part of a managed one.
            if self.collection != "instanceGroups" {
                let reach = if link.contains("/global/") {
                    "global "
                } else {
                    ""
                };
                inventory
                    .not_served
                    .push(format!("{reach}{}", self.collection));
            }
            return;
        };
        let mut found = Found::new(kind, &id);
        found
            .name
            .truncate(found.name.find('@').unwrap_or(found.name.len()));
        found.has_labels = survey.selection.has_labels(labels_of(json));
        found.numeric_id = text(&json["id"]).parse().unwrap_or_default();
        found.owner = owners::shown_by(self.collection, json);
        match self.collection {
            "networks" | "serviceAccounts" => {}
            // Its NATs have needs of their own.
            "routers" => found.needs = vec![needs::id_in(project, text(&json["network"]))],
            _ => found.needs = needs::of(json, &id),
        }
        if self.collection == "addresses" {
            found.address = Some(needs::met_by_address(project, json));
        }
        owners::note_claims(self.collection, json, &found, project, inventory);
        for part in self.parts(json, &found, &id) {
            inventory.claim(&part.id, &found.id, None);
            inventory.found.push(part);
        }
        inventory.found.push(found);
    }

    /// The resources that are only entries in this one.
    fn parts(&self, json: &Json, whole: &Found, id: &crate::wire::Id) -> Vec<Found> {
        let (list, name) = match self.collection {
            "routers" => ("nats", "compute:RouterNat"),
            "disks" if id.zone().is_empty() => (
                "resourcePolicies",
                "compute:RegionDiskResourcePolicyAttachment",
            ),
            "disks" => ("resourcePolicies", "compute:DiskResourcePolicyAttachment"),
            _ => return Vec::new(),
        };
        let part = |entry: &Json| {
            let own_name = last_segment(entry["name"].as_str().unwrap_or(text(entry)));
            let own_id = format!("{}/{}/{}/{own_name}", id.project(), whole.place, id.name());
            let mut part = whole.part(kind(name), own_id, own_name);
            part.needs.extend(needs::of(entry, id));
            part
        };
        items(&json[list]).iter().map(part).collect()
    }
}

/// A template has no labels but those of its VMs, and a queued resource none but those of its TPUs.
fn labels_of(json: &Json) -> &Json {
    let places = [
        json,
        &json["properties"],
        &json["tpu"]["nodeSpec"][0]["node"],
        &json["allInstancesConfig"]["properties"],
    ];
    places
        .map(|place| &place["labels"])
        .into_iter()
        .find(|it| it.is_object())
        .unwrap_or(&Json::Null)
}
