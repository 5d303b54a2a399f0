//! Telling what something else owns. A name alone is no proof, unless it has a form that no person would choose.

use std::collections::HashMap;

use google_client::links::last_segment;
use serde_json::Value as Json;

use super::inventory::{Found, Inventory};
use super::needs::id_in;
use crate::wire::{items, text};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    ManagedGroup,
    /// Another of Google's services, by name.
    Service(&'static str),
    QueuedResource,
    Vm,
    Network,
    Schedule,
    Google,
}

const GKE: Owner = Owner::Service("GKE");

/// The labels that Google's services put on what they make.
const LABELS: [(&str, Owner); 9] = [
    ("goog-gke-node", GKE),
    ("goog-gke-volume", GKE),
    ("goog-k8s-cluster-name", GKE),
    (
        "goog-composer-environment",
        Owner::Service("Cloud Composer"),
    ),
    ("goog-dataproc-cluster-name", Owner::Service("Dataproc")),
    ("goog-dataflow-job-id", Owner::Service("Dataflow")),
    ("dataflow_job_id", Owner::Service("Dataflow")),
    ("goog-batch-worker", Owner::Service("Batch")),
    ("goog-caip-notebook", Owner::Service("Workbench")),
];
/// Kubernetes signs its disks, load balancers and firewall rules with such keys, in a description that is JSON.
const KUBERNETES_KEYS: [&str; 4] = [
    "\"kubernetes.io/",
    "\"networking.gke.io/",
    "\"storage.gke.io/",
    "\"ingress.gke.io/",
];
/// What follows the cluster's name and hash in the names of what GKE makes for it.
const GKE_ENDINGS: [&str; 12] = [
    "all",
    "cidr",
    "exkubelet",
    "inkubelet",
    "ipv6-all",
    "master",
    "mcsd",
    "pe",
    "pe-subnet",
    "secondary-ranges",
    "ssh",
    "vms",
];

impl std::fmt::Display for Owner {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Owner::ManagedGroup => f.write_str("a managed group owns them"),
            Owner::Service(name) => write!(f, "{name} owns them"),
            Owner::QueuedResource => f.write_str("a queued resource owns them"),
            Owner::Vm => f.write_str("they are boot disks that belong to their VM"),
            Owner::Network => f.write_str("they come automatically with a network"),
            Owner::Schedule => f.write_str("a snapshot schedule owns them"),
            Owner::Google => f.write_str("they are Google's own"),
        }
    }
}

pub fn of_name(name: &str) -> Option<Owner> {
    let is_hash =
        |word: &str, length| word.len() == length && word.bytes().all(|it| it.is_ascii_hexdigit());
    let is_of_cluster = |ending: &&str| {
        let start = name
            .strip_suffix(ending)
            .and_then(|it| it.strip_suffix('-')?.rsplit_once('-'));
        start.is_some_and(|(cluster, hash)| cluster.starts_with("gke-") && is_hash(hash, 8))
    };
    let is_of_ingress = name.starts_with("k8s-")
        && name
            .rsplit_once("--")
            .is_some_and(|(_, hash)| is_hash(hash, 16));
    (GKE_ENDINGS.iter().any(is_of_cluster) || is_of_ingress).then_some(GKE)
}

/// The owner that the resource's own JSON shows.
pub fn shown_by(collection: &str, json: &Json) -> Option<Owner> {
    let machine = if collection == "instanceTemplates" {
        &json["properties"]
    } else {
        json
    };
    let (name, description) = (text(&json["name"]), text(&json["description"]));
    // A snapshot or an image takes the labels of its disk, whoever makes it.
    let labelled = LABELS.iter().find(|(label, _)| {
        !machine["labels"][label].is_null() && !["images", "snapshots"].contains(&collection)
    });
    let is_node = items(&machine["metadata"]["items"])
        .iter()
        .any(|item| item["key"] == "kube-env");
    let is_signed =
        description.starts_with('{') && KUBERNETES_KEYS.iter().any(|key| description.contains(key));
    let has_automatic_hop = ["nextHopNetwork", "nextHopPeering", "nextHopHub"]
        .iter()
        .any(|hop| !json[hop].is_null());
    match collection {
        _ if labelled.is_some() => labelled.map(|(_, owner)| *owner),
        _ if is_node || is_signed || description == "k8s-node-route" => Some(GKE),
        "addresses"
            if ["NAT_AUTO", "DNS_RESOLVER", "SERVERLESS"].contains(&text(&json["purpose"])) =>
        {
            Some(Owner::Google)
        }
        "nodes" if !text(&json["queuedResource"]).is_empty() => Some(Owner::QueuedResource),
        "routes" if has_automatic_hop || is_default_route(name) => Some(Owner::Network),
        "snapshots" if json["autoCreated"] == true => Some(Owner::Schedule),
        "serviceAccounts" if is_googles_account(text(&json["email"])) => Some(Owner::Google),
        _ => of_name(name),
    }
}

fn is_default_route(name: &str) -> bool {
    let hash = name
        .strip_prefix("default-route-")
        .map(|it| it.trim_start_matches("r-"));
    hash.is_some_and(|hash| hash.len() >= 8 && hash.bytes().all(|it| it.is_ascii_hexdigit()))
}

fn is_googles_account(email: &str) -> bool {
    let (name, domain) = email.split_once('@').unwrap_or_default();
    let is_agent = name
        .strip_prefix("service-")
        .is_some_and(google_client::links::is_project_number);
    domain.ends_with(".gserviceaccount.com")
        && (!domain.ends_with(".iam.gserviceaccount.com")
            || is_agent
            || domain.starts_with("gcp-sa-")
            || name.starts_with("firebase-adminsdk-"))
}

/// Google gives its accounts these roles by itself. Any other that they have was somebody's choice.
pub fn of_grant(role: &str, member: &str) -> Option<Owner> {
    let is_automatic = role.to_lowercase().ends_with("serviceagent")
        || [
            "roles/editor",
            "roles/cloudbuild.builds.builder",
            "roles/firebaserules.system",
        ]
        .contains(&role);
    let is_googles = member
        .strip_prefix("serviceAccount:")
        .is_some_and(is_googles_account)
        && is_automatic;
    (is_googles || member.starts_with("deleted:")).then_some(Owner::Google)
}

/// Notes what the resource owns, and whose owner it shares.
pub fn note_claims(
    collection: &str,
    json: &Json,
    found: &Found,
    project: &str,
    inventory: &mut Inventory,
) {
    let (id, link) = (found.id.as_str(), |json: &Json| id_in(project, text(json)));
    match collection {
        "autoscalers" => inventory.claim(id, link(&json["target"]), None),
        "instanceGroupManagers" => {
            inventory.claim(id, link(&json["instanceTemplate"]), None);
            inventory.claim(link(&json["instanceGroup"]), id, Some(Owner::ManagedGroup));
        }
        "instances" => {
            let creator = items(&json["metadata"]["items"])
                .iter()
                .find(|it| it["key"] == "created-by");
            // An abandoned VM keeps the key, so it counts only if the group cannot be asked.
            if let Some(creator) =
                creator.filter(|it| text(&it["value"]).contains("/instanceGroupManagers/"))
            {
                inventory.claim(id, unasked(&link(&creator["value"])), None);
                inventory.claim(id, unasked(ANY_GROUP), None);
            }
            for disk in items(&json["disks"])
                .iter()
                .filter(|it| it["source"].is_string())
            {
                let goes_with_vm = disk["autoDelete"] == true;
                // The VM's import describes a boot disk of its own name.
                let is_own_boot_disk = disk["boot"] == true
                    && (goes_with_vm || last_segment(text(&disk["source"])) == found.name);
                if goes_with_vm || is_own_boot_disk {
                    inventory.claim(
                        link(&disk["source"]),
                        id,
                        is_own_boot_disk.then_some(Owner::Vm),
                    );
                }
            }
        }
        "networks" if json["autoCreateSubnetworks"] == true => {
            for subnetwork in items(&json["subnetworks"])
                .iter()
                .filter(|it| last_segment(text(it)) == found.name)
            {
                inventory.claim(link(subnetwork), id, Some(Owner::Network));
            }
        }
        _ => {}
    }
}

pub const ANY_GROUP: &str = "any group";

/// Stands for a group whose VMs were not listed.
pub fn unasked(group: &str) -> String {
    format!("unasked {group}")
}

/// Gives each resource the owner that the claims lead to.
pub fn resolve(inventory: &mut Inventory) {
    /// From a template to its group, a VM, a disk and a policy's attachment.
    const LONGEST_CHAIN: usize = 5;
    let Inventory { found, claims, .. } = inventory;
    let shown = found
        .iter()
        .filter_map(|it| Some((it.id.as_str(), it.owner?)));
    let mut owners: HashMap<&str, Owner> = shown.collect();
    for _ in 0..LONGEST_CHAIN {
        for claim in &*claims {
            // What is attached to a VM's own boot disk is the user's.
            let inherited = owners
                .get(claim.by.as_str())
                .copied()
                .filter(|it| *it != Owner::Vm);
            if let Some(owner) = inherited.or(claim.otherwise) {
                owners.insert(&claim.thing, owner);
            }
        }
    }
    let resolved: Vec<_> = found
        .iter()
        .map(|it| it.owner.or(owners.get(it.id.as_str()).copied()))
        .collect();
    for (found, owner) in found.iter_mut().zip(resolved) {
        found.owner = owner;
    }
}
