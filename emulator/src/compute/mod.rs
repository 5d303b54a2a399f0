//! Compute Engine, beta and v1.

mod addresses;
pub mod catalog;
mod disks;
mod firewalls;
mod groups;
mod health_checks;
mod iam_policies;
mod images;
pub mod instances;
pub mod ips;
pub mod keys;
pub mod links;
pub mod networks;
pub mod operations;
pub mod projects;
mod reservations;
pub mod resource;
mod resource_policies;
mod snapshots;
mod subnetworks;
mod view;

use crate::call::Handler::{self, Delete, Edit, Reply};

pub fn handler(collection: &str, action: &str) -> Option<Handler> {
    let own = match collection {
        "projects" => return (action == "get").then_some(Reply(projects::get)),
        "zones" | "regions" | "machineTypes" | "acceleratorTypes" | "diskTypes"
        | "regionDiskTypes" => {
            return catalog::handler(action);
        }
        "zoneOperations" | "regionOperations" | "globalOperations" => operations::handler(action),
        "addresses" | "globalAddresses" => addresses::handler(action),
        "disks" | "regionDisks" => disks::handler(action),
        "firewalls" => firewalls::handler(action),
        "healthChecks" => health_checks::handler(action),
        "instanceGroups" => groups::handler(action),
        "instanceTemplates" | "regionInstanceTemplates" => instances::templates::handler(action),
        "reservations" => reservations::handler(action),
        "resourcePolicies" => resource_policies::handler(action),
        "snapshots" => snapshots::handler(action),
        "images" => images::handler(action),
        "instances" => instances::handler(action),
        "networks" => networks::handler(action),
        "subnetworks" => subnetworks::handler(action),
        // Only each network's default route exists, to be read and deleted.
        "routes" => None,
        _ => return None,
    };
    // Methods that work alike for every stored kind that has them.
    own.or(match action {
        "get" => Some(Reply(resource::get)),
        "list" => Some(Reply(resource::list)),
        "aggregatedList" => Some(Reply(resource::aggregated_list)),
        "delete" => Some(Delete(None, resource::ensure_unused)),
        "getIamPolicy" => Some(Reply(iam_policies::get)),
        "setIamPolicy" => Some(Reply(iam_policies::set)),
        "setLabels" => Some(Edit(resource::set_labels)),
        _ => None,
    })
}
