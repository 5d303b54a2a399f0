//! `compute.Address`.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use async_trait::async_trait;
use google_client::links::{last_segment, relative, segment_after};
use google_client::{Api, Request};
use pulumi_provider::diff::Sides;
use pulumi_provider::model::Meaning;
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::{self, *};
use pulumi_provider::value::NULL;
use pulumi_provider::{Value, engine};
use schemars::JsonSchema;
use serde_json::Value as Json;

use crate::common::*;
use crate::kind::{DNS_NAME, Kind, Site, Spec, resource_model};
use crate::lifecycle::Work;
use crate::text::*;
use crate::wire::{items, text};
use crate::{labels, steps};

/// A reserved IP address in one region, external or internal.
///
/// Deleting an external address first takes it from the VM that has it.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Address {
    #[schemars(flatten)]
    pub basics: Basics,
    #[schemars(flatten)]
    pub region: InRegion,
    #[schemars(flatten)]
    pub dated: Dated,
    #[schemars(flatten)]
    pub labelled: Labelled,
    /// A note for people.
    #[schemars(transform = Replace)]
    pub description: Option<String>,
    /// The address itself. Google picks one if unset.
    #[schemars(transform = Computed, transform = Replace)]
    pub address: Option<IpAddress>,
    /// Whether the address is on the internet or inside a network.
    #[schemars(transform = default("EXTERNAL"), transform = Replace, transform = known(&["EXTERNAL", "INTERNAL"]))]
    pub address_type: Option<String>,
    /// The IP version.
    #[schemars(transform = assumed("IPV4"), transform = Replace, transform = known(&["IPV4", "IPV6"]))]
    pub ip_version: Option<String>,
    /// What an external IPv6 address is for: a VM or a network load balancer.
    #[schemars(transform = Replace, transform = known(&["VM", "NETLB"]))]
    pub ipv6_endpoint_type: Option<String>,
    /// How far an external address's traffic travels on Google's own network. The project's tier if unset.
    #[schemars(transform = Computed, transform = Replace, transform = known(&["PREMIUM", "STANDARD"]))]
    pub network_tier: Option<String>,
    /// What an internal address is for, such as `GCE_ENDPOINT` or `SHARED_LOADBALANCER_VIP`.
    #[schemars(transform = Computed, transform = Replace)]
    pub purpose: Option<String>,
    /// The subnetwork that an internal or IPv6 address comes from.
    #[schemars(transform = Computed, transform = Replace)]
    pub subnetwork: Option<SubnetworkLink>,
    /// The network of a range whose purpose is `VPC_PEERING` or `IPSEC_INTERCONNECT`.
    #[schemars(transform = Replace)]
    pub network: Option<NetworkLink>,
    /// The prefix length, when a range is reserved.
    #[schemars(range(max = 128), transform = Computed, transform = Replace)]
    pub prefix_length: Option<u32>,
    /// A delegated prefix of your own to take the address from.
    #[schemars(transform = Replace)]
    pub ip_collection: Option<PrefixLink>,

    /// The number that Google gave the reservation.
    #[schemars(transform = Output, transform = rules::Api("id"))]
    pub address_id: String,
    /// What was using the address when it was last read.
    #[schemars(transform = Output)]
    pub users: Vec<SelfLink>,
}

static SPEC: Spec = Spec {
    token: "compute/address:Address",
    noun: "address",
    api: Api::Compute,
    ids: &[
        "projects/{project}/regions/{region}/addresses/{name}",
        "{project}/{region}/{name}",
        "{region}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    model: LazyLock::new(resource_model::<Address>),
};

pub struct AddressKind;

#[async_trait]
impl Kind for AddressKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn check(&self, checking: &mut Checking) {
        let inputs = &checking.inputs;
        let is = |property: &str, usual: &str| {
            inputs[property].is_null() || inputs[property].str() == usual
        };
        if is("addressType", "EXTERNAL") && is("ipVersion", "IPV4") && inputs["subnetwork"].is_set()
        {
            let reason = "cannot be set for an external IPv4 address: remove it, or set addressType to INTERNAL";
            checking.failures.add("subnetwork", reason);
        }
    }

    fn losses(&self, state: &Value) -> Option<String> {
        (state["addressType"].str() != "INTERNAL").then(|| {
            format!(
                "its claim to {}, which Google may give to someone else",
                state["address"].str()
            )
        })
    }

    fn contested(&self, sides: &Sides) -> Option<String> {
        let address = sides.inputs["address"].text()?;
        Meaning::same(&IP_ADDRESS, address, sides.state["address"].str()).then(|| address.into())
    }

    fn is_busy(&self, raw: &Json) -> bool {
        raw["status"] == "RESERVING"
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        if !work.is_creating() {
            return steps::apply(work).await;
        }
        // Google may ignore the labels of an insert, those that only a new resource gets among them.
        let added = labels::from_provider(&work.site.cloud.config, &NULL, true);
        let wanted = |work: &Work| labels::merge(&added, &[], &work.sides.desired["labels"]);
        if wanted(work) != work.sides.state["labels"] {
            steps::set_labels(work, wanted).await?;
        }
        Ok(())
    }

    async fn delete(&self, site: &Site<'_>, _state: &Value) -> Result<()> {
        let raw = self.fetch(site).await?.unwrap_or_default();
        let mut holders = Vec::new();
        for user in items(&raw["users"]).iter().map(text) {
            let name = last_segment(user);
            if segment_after(user, "instances").is_none() {
                holders.push(relative(user).to_owned());
            } else if !site.cloud.config.releases_held_resources() {
                holders.push(format!(
                    "the VM {name} unless you {}",
                    site.cloud.config.how_to_release()
                ));
            } else if !(release(site, relative(user), &raw["address"]).await)
                .map_err(steps::not_about_the_resource)
                .with_context(|| format!("taking it from the VM {name}"))?
            {
                holders.push(format!("the VM {name}"));
            }
        }
        let request = Request::delete(Api::Compute, &site.link());
        let deleted = site.client().mutate(request).await.map(drop);
        match holders.is_empty() {
            true => deleted,
            false => deleted.with_context(|| {
                format!(
                    "it cannot be taken from {}: give that another address first",
                    holders.join(" and ")
                )
            }),
        }
    }
}

/// Removes the VM's access config that has `address`. Returns whether there was one.
async fn release(site: &Site<'_>, vm: &str, address: &Json) -> Result<bool> {
    let _alone = site.cloud.lock(vm).await;
    let raw = site
        .client()
        .find(&Request::get(Api::Compute, vm))
        .await?
        .unwrap_or_default();
    for nic in items(&raw["networkInterfaces"]) {
        if let Some(config) = items(&nic["accessConfigs"])
            .iter()
            .find(|config| config["natIP"] == *address)
        {
            let request = Request::post(Api::Compute, &format!("{vm}/deleteAccessConfig"))
                .query("networkInterface", text(&nic["name"]))
                .query("accessConfig", text(&config["name"]));
            crate::lifecycle::notes::take_from_vm(site, vm, request).await?;
            engine::warn(format!(
                "{site} was taken from the VM {}, whose {} has no external address now",
                last_segment(vm),
                text(&nic["name"])
            ));
            return Ok(true);
        }
    }
    Ok(false)
}
