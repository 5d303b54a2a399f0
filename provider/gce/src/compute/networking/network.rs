//! `compute.Network`.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use async_trait::async_trait;
use google_client::{Api, Request, links};
use pulumi_provider::Value;
use pulumi_provider::diff::{Plan, Sides};
use pulumi_provider::model::Effect;
use pulumi_provider::rules::{self, *};
use schemars::JsonSchema;
use serde_json::Value as Json;

use crate::common::*;
use crate::kind::{DNS_NAME, Kind, Site, Spec, resource_model};
use crate::lifecycle::Work;
use crate::steps::{self, Step};
use crate::text::*;
use crate::wire::text;

/// A VPC network.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Network {
    #[schemars(flatten)]
    pub basics: Basics,
    #[schemars(flatten)]
    pub tagged: Tagged,
    /// A note for people.
    #[schemars(transform = Replace)]
    pub description: Option<String>,
    /// Give the network a subnetwork in every region, out of 10.128.0.0/9.
    #[schemars(transform = default(true), transform = Replace)]
    pub auto_create_subnetworks: Option<bool>,
    /// Remove the route to 0.0.0.0/0 once the network is made. It has no effect later.
    #[schemars(transform = Local)]
    pub delete_default_routes_on_create: Option<bool>,
    /// The largest packet, in bytes. Google uses 1460 if unset.
    #[schemars(range(min = 1300, max = 8896), transform = Computed, transform = live(Step::Patch))]
    pub mtu: Option<u32>,
    /// Give the network a /48 of internal IPv6 addresses.
    #[schemars(transform = live(Step::Patch))]
    pub enable_ula_internal_ipv6: Option<bool>,
    /// That /48, from fd20::/20. Google picks one if unset.
    #[schemars(transform = Computed, transform = Replace)]
    pub internal_ipv6_range: Option<Block>,
    /// Whether firewall policies are consulted before or after firewall rules.
    #[schemars(
        transform = default("AFTER_CLASSIC_FIREWALL"),
        transform = known(&["AFTER_CLASSIC_FIREWALL", "BEFORE_CLASSIC_FIREWALL"]),
        transform = live(Step::Patch)
    )]
    pub network_firewall_policy_enforcement_order: Option<String>,
    /// The profile that suits the network to special hardware, such as RDMA interfaces.
    #[schemars(transform = Replace)]
    pub network_profile: Option<NetworkProfileLink>,

    /// Whether Cloud Routers advertise the subnetworks of their own region or of all regions.
    #[schemars(transform = Computed, transform = known(&["REGIONAL", "GLOBAL"]))]
    #[schemars(transform = live(Step::Patch), transform = rules::Api("routingConfig.routingMode"))]
    pub routing_mode: Option<String>,
    /// The algorithm that chooses among BGP routes.
    #[schemars(transform = Computed, transform = known(&["LEGACY", "STANDARD"]))]
    #[schemars(transform = live(Step::Patch), transform = rules::Api("routingConfig.bgpBestPathSelectionMode"))]
    pub bgp_best_path_selection_mode: Option<String>,
    /// With the `STANDARD` algorithm, compare the MED even of routes from different neighbours.
    #[schemars(transform = Computed, transform = live(Step::Patch))]
    #[schemars(transform = rules::Api("routingConfig.bgpAlwaysCompareMed"))]
    pub bgp_always_compare_med: Option<bool>,
    /// Clear `bgpAlwaysCompareMed`, as a return to the `LEGACY` algorithm needs.
    #[schemars(transform = Local)]
    pub delete_bgp_always_compare_med: Option<bool>,
    /// With the `STANDARD` algorithm, how the cost between regions counts.
    #[schemars(transform = Computed, transform = known(&["DEFAULT", "ADD_COST_TO_MED"]))]
    #[schemars(transform = live(Step::Patch), transform = rules::Api("routingConfig.bgpInterRegionCost"))]
    pub bgp_inter_region_cost: Option<String>,

    /// The gateway of a legacy network. Empty for any other.
    #[schemars(transform = Output, transform = rules::Api("gatewayIPv4"))]
    pub gateway_ipv4: String,
    /// The number that Google gave the network.
    #[schemars(transform = Output, transform = rules::Api("id"))]
    pub network_id: String,
    /// An older name for `networkId`.
    #[schemars(transform = Output, transform = rules::Api("id"))]
    pub numeric_id: String,
}

pub static SPEC: Spec = Spec {
    token: "compute/network:Network",
    noun: "network",
    api: Api::Compute,
    ids: &[
        "projects/{project}/global/networks/{name}",
        "{project}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    model: LazyLock::new(resource_model::<Network>),
};

pub struct NetworkKind;

#[async_trait]
impl Kind for NetworkKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn align(&self, _site: &Site, sides: &mut Sides) {
        if sides.desired["deleteBgpAlwaysCompareMed"].is_true() {
            let cleared = (!sides.is_create()).then_some(false);
            sides.desired.insert("bgpAlwaysCompareMed", cleared);
        }
    }

    fn refine(&self, _site: &Site, sides: &Sides, plan: &mut Plan) {
        // The first range can be chosen by the patch that turns IPv6 on.
        if sides.state["internalIpv6Range"].is_zero() {
            steps::set_effect(plan, "internalIpv6Range", Effect::live(Step::Patch));
        }
    }

    fn foresee(&self, _sides: &Sides, plan: &Plan, outputs: &mut Value) {
        if plan.touches("enableUlaInternalIpv6") {
            steps::unsettle(outputs, &["internalIpv6Range"]);
        }
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        let due = steps::due(work, Step::Patch);
        if !due.is_empty() {
            let mut body = steps::merge_patch(work, &due);
            if work.sides.desired["deleteBgpAlwaysCompareMed"].is_true() {
                body["routingConfig"]["bgpAlwaysCompareMed"] = Json::Null;
            }
            work.mutate(steps::patch(work, body)).await?;
        }
        if work.is_creating() && work.sides.desired["deleteDefaultRoutesOnCreate"].is_true() {
            let deleted = delete_default_routes(work).await;
            deleted.context("carrying out deleteDefaultRoutesOnCreate")?;
        }
        Ok(())
    }
}

async fn delete_default_routes(work: &mut Work<'_>) -> Result<()> {
    let routes = format!("projects/{}/global/routes", work.site.id.project());
    let request = Request::get(Api::Compute, &routes).query("filter", r#"destRange = "0.0.0.0/0""#);
    for route in work.site.client().list(request, "items").await? {
        if links::same(text(&route["network"]), &work.site.link()) {
            let link = format!("{routes}/{}", text(&route["name"]));
            work.mutate(Request::delete(Api::Compute, &link)).await?;
        }
    }
    Ok(())
}
