//! `compute.Subnetwork`.

use std::sync::LazyLock;

use anyhow::Result;
use async_trait::async_trait;
use google_client::{Api, Request};
use ipnet::IpNet;
use pulumi_provider::Value;
use pulumi_provider::diff::{Change, Plan, Sides, item_satisfied};
use pulumi_provider::model::{Effect, Field, Shape};
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::{self, *};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::common::*;
use crate::kind::{DNS_NAME, Kind, Site, Spec, resource_model};
use crate::lifecycle::Work;
use crate::text::*;
use crate::{steps, wire};

const RANGES: &str = "secondaryIpRanges";

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Expand,
    SetPrivateAccess,
    PatchStack,
    Patch,
    PatchRanges,
}

/// A range of addresses in one region of a VPC network.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Subnetwork {
    #[schemars(flatten)]
    pub basics: Basics,
    #[schemars(flatten)]
    pub region: InRegion,
    #[schemars(flatten)]
    pub dated: Dated,
    #[schemars(flatten)]
    pub tagged: Tagged,
    /// A note for people.
    #[schemars(transform = Replace)]
    pub description: Option<String>,
    /// The network that the subnetwork is part of.
    #[schemars(transform = Replace)]
    pub network: NetworkLink,
    /// The primary IPv4 range. It can only widen: a range that does not hold the old one replaces the subnetwork.
    #[schemars(transform = Computed, transform = live(Step::Expand))]
    pub ip_cidr_range: Option<Block>,
    /// An internal range to take the primary range from, as `networkconnectivity.googleapis.com/projects/...`.
    #[schemars(transform = Replace)]
    pub reserved_internal_range: Option<SelfLink>,
    /// Further ranges, for alias addresses. Without any, those that exist are left alone.
    #[schemars(transform = Computed, transform = live(Step::PatchRanges))]
    pub secondary_ip_ranges: Option<Vec<SecondaryRange>>,
    /// Take an empty or unset `secondaryIpRanges` to mean that there must be none.
    #[schemars(transform = Local)]
    pub send_secondary_ip_range_if_empty: Option<bool>,
    /// Let the ranges overlap routes that are learnt over BGP.
    #[schemars(transform = Computed, transform = live(Step::Patch))]
    pub allow_subnet_cidr_routes_overlap: Option<bool>,
    /// Which of the ranges answer ARP requests.
    #[schemars(transform = Replace, transform = known(&[
        "ARP_ALL_RANGES", "ARP_PRIMARY_RANGE", "ARP_BROADCAST_PRIMARY_RANGE", "ARP_BROADCAST_PRIMARY_RANGE_WITH_LEARNING",
    ]))]
    pub resolve_subnet_mask: Option<String>,
    /// What the addresses are for. `PRIVATE`, which suits VMs, if unset.
    #[schemars(transform = Computed, transform = Replace, transform = known(&[
        "PRIVATE", "PRIVATE_RFC_1918", "PRIVATE_NAT", "PRIVATE_SERVICE_CONNECT", "REGIONAL_MANAGED_PROXY",
        "GLOBAL_MANAGED_PROXY", "INTERNAL_HTTPS_LOAD_BALANCER", "PEER_MIGRATION", "CUSTOM_HARDWARE_LINK",
    ]))]
    pub purpose: Option<String>,
    /// Whether a subnetwork for proxies is in use or standing by.
    #[schemars(transform = live(Step::Patch), transform = known(&["ACTIVE", "BACKUP"]))]
    pub role: Option<String>,
    /// Let VMs that have no external address reach Google's APIs.
    #[schemars(transform = Computed, transform = live(Step::SetPrivateAccess))]
    pub private_ip_google_access: Option<bool>,
    /// The same over IPv6.
    #[schemars(transform = Computed, transform = live(Step::Patch), transform = known(&[
        "DISABLE_GOOGLE_ACCESS", "ENABLE_OUTBOUND_VM_ACCESS_TO_GOOGLE", "ENABLE_BIDIRECTIONAL_ACCESS_TO_GOOGLE",
    ]))]
    pub private_ipv6_google_access: Option<String>,
    /// Flow logs. They are off if unset.
    #[schemars(transform = live(Step::Patch))]
    pub log_config: Option<FlowLogs>,

    /// The IP versions that are offered. IPv4 alone if unset.
    #[schemars(transform = Computed, transform = live(Step::PatchStack))]
    #[schemars(transform = known(&["IPV4_ONLY", "IPV4_IPV6", "IPV6_ONLY"]))]
    pub stack_type: Option<String>,
    /// Whether the internet can reach the IPv6 addresses. Going from one value to the other replaces the subnetwork.
    #[schemars(transform = live(Step::PatchStack), transform = known(&["EXTERNAL", "INTERNAL"]))]
    pub ipv6_access_type: Option<String>,
    /// The external IPv6 range. Google picks one if unset.
    #[schemars(transform = Computed, transform = Replace)]
    pub external_ipv6_prefix: Option<Block>,
    /// The internal IPv6 range. Google picks one if unset.
    #[schemars(transform = Computed, transform = Replace)]
    pub internal_ipv6_prefix: Option<Block>,
    /// A delegated prefix of your own to take the IPv6 range from.
    #[schemars(transform = Replace)]
    pub ip_collection: Option<PrefixLink>,

    /// The address that VMs route through.
    #[schemars(transform = Output)]
    pub gateway_address: String,
    /// The IPv6 range, as Google uses it internally.
    #[schemars(transform = Output)]
    pub ipv6_cidr_range: String,
    /// What may use an IPv6 range from `ipCollection`: `VM_ONLY` or `VM_AND_FR`.
    #[schemars(transform = Output)]
    pub ipv6_gce_endpoint: String,
    /// `READY`, or `DRAINING` while a subnetwork for proxies hands over.
    #[schemars(transform = Output)]
    pub state: String,
    /// A hash that changes whenever the subnetwork does.
    #[schemars(transform = Output)]
    pub fingerprint: String,
    /// The number that Google gave the subnetwork. Its last digits may be rounded.
    #[schemars(transform = Output, transform = rules::Api("id"))]
    pub subnetwork_id: u64,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct SecondaryRange {
    /// The name that a VM's alias ranges refer to.
    #[schemars(transform = Identity)]
    pub range_name: Name,
    /// The addresses.
    #[schemars(transform = Computed)]
    pub ip_cidr_range: Option<Block>,
    /// An internal range to take the addresses from.
    pub reserved_internal_range: Option<SelfLink>,
    /// The IP version.
    #[schemars(transform = Computed, transform = assumed("IPV4"), transform = known(&["IPV4", "IPV6"]))]
    pub ip_version: Option<String>,
    /// A delegated prefix of your own to take IPv6 addresses from.
    pub ip_collection: Option<PrefixLink>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct FlowLogs {
    /// How long a connection's packets are summed up into one entry.
    #[schemars(transform = default("INTERVAL_5_SEC"), transform = known(&[
        "INTERVAL_5_SEC", "INTERVAL_30_SEC", "INTERVAL_1_MIN", "INTERVAL_5_MIN", "INTERVAL_10_MIN", "INTERVAL_15_MIN",
    ]))]
    pub aggregation_interval: Option<String>,
    /// The share of the entries to keep, from 0 to 1.
    #[schemars(transform = default(0.5))]
    pub flow_sampling: Option<f64>,
    /// Which annotations the entries carry.
    #[schemars(transform = default("INCLUDE_ALL_METADATA"))]
    #[schemars(transform = known(&["INCLUDE_ALL_METADATA", "EXCLUDE_ALL_METADATA", "CUSTOM_METADATA"]))]
    pub metadata: Option<String>,
    /// The annotations that `CUSTOM_METADATA` stands for.
    #[schemars(transform = Set)]
    pub metadata_fields: Option<Vec<String>>,
    /// A CEL expression that an entry must satisfy.
    #[schemars(transform = default("true"))]
    pub filter_expr: Option<String>,
}

pub static SPEC: Spec = Spec {
    token: "compute/subnetwork:Subnetwork",
    noun: "subnetwork",
    api: Api::Compute,
    ids: &[
        "projects/{project}/regions/{region}/subnetworks/{name}",
        "{project}/{region}/{name}",
        "{region}/{name}",
        "{name}",
    ],
    naming: DNS_NAME,
    model: LazyLock::new(resource_model::<Subnetwork>),
};

pub struct SubnetworkKind;

fn primary_range(subnetwork: &Value) -> Option<IpNet> {
    subnetwork["ipCidrRange"].str().parse().ok()
}

#[async_trait]
impl Kind for SubnetworkKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn check(&self, checking: &mut Checking) {
        let Checking {
            inputs,
            failures,
            recorded,
            ..
        } = checking;
        let stack = &inputs["stackType"];
        if inputs["ipCidrRange"].is_null()
            && inputs["reservedInternalRange"].is_null()
            && !(stack.is_unknown() || stack.str() == "IPV6_ONLY")
            && recorded.is_zero()
        {
            failures.add(
                "ipCidrRange",
                "is required: give a block such as 10.0.0.0/24, or set reservedInternalRange",
            );
        }
        if primary_range(inputs)
            .is_some_and(|range| range.addr().is_ipv6() || !(4..=29).contains(&range.prefix_len()))
        {
            failures.add("ipCidrRange", "must be an IPv4 block from /4 to /29");
        }
        if stack.str().contains("IPV6") && inputs["ipv6AccessType"].is_null() {
            failures.add(
                "ipv6AccessType",
                "is required when stackType includes IPv6: set it to INTERNAL or EXTERNAL",
            );
        }
        if (inputs.at("logConfig.flowSampling").number())
            .is_some_and(|share| !(0.0..=1.0).contains(&share))
        {
            failures.add("logConfig.flowSampling", "must be from 0 to 1");
        }
    }

    fn align(&self, _site: &Site, sides: &mut Sides) {
        if sides.desired["sendSecondaryIpRangeIfEmpty"].is_true() && sides.desired[RANGES].is_null()
        {
            sides.desired.insert(RANGES, json!([]));
        }
        let is_private =
            |side: &Value| ["PRIVATE", "PRIVATE_RFC_1918"].contains(&side["purpose"].str());
        if is_private(&sides.desired) && is_private(&sides.state) {
            sides.keep("purpose");
        }
    }

    fn refine(&self, _site: &Site, sides: &Sides, plan: &mut Plan) {
        let (new, old) = (&sides.desired, &sides.state);
        if !(primary_range(new).zip(primary_range(old)))
            .is_some_and(|(new, old)| new.contains(&old))
        {
            steps::set_effect(plan, "ipCidrRange", Effect::Replace);
        }
        if old["ipv6AccessType"].is_set() && !new["ipv6AccessType"].is_null() {
            steps::set_effect(plan, "ipv6AccessType", Effect::Replace);
        }
        // A block of nothing but defaults equals no block, field by field.
        if new["logConfig"].is_null() != old["logConfig"].is_null() && !plan.touches("logConfig") {
            plan.changes
                .push(Change::at("logConfig", Effect::live(Step::Patch)));
        }
        // What the patch that adds IPv6 can still choose.
        if old["ipv6AccessType"].is_zero() && plan.touches("stackType") {
            for property in ["ipCollection", "externalIpv6Prefix", "internalIpv6Prefix"] {
                steps::set_effect(plan, property, Effect::live(Step::PatchStack));
            }
        }
        if old["purpose"].str() == "PEER_MIGRATION" && new["purpose"].str() == "PRIVATE" {
            steps::set_effect(plan, "purpose", Effect::live(Step::Patch));
        }
    }

    /// Two subnetworks of one network cannot overlap.
    fn contested(&self, sides: &Sides) -> Option<String> {
        let ranges = |side: &Value| -> Vec<IpNet> {
            (side[RANGES].items().iter().chain([side]))
                .filter_map(primary_range)
                .collect()
        };
        let network = &sides.inputs["network"];
        if network.is_unknown()
            || !google_client::links::same(network.str(), sides.state["network"].str())
        {
            return None;
        }
        let needed = ranges(&sides.inputs);
        (ranges(&sides.state).into_iter())
            .find(|held| {
                needed
                    .iter()
                    .any(|new| new.contains(held) || held.contains(new))
            })
            .map(|held| format!("the range {held}"))
    }

    fn foresee(&self, sides: &Sides, plan: &Plan, outputs: &mut Value) {
        if plan
            .changes
            .iter()
            .any(|change| change.effect != Effect::Local)
        {
            steps::unsettle(outputs, &["fingerprint"]);
        }
        if plan.touches("ipCidrRange") {
            steps::unsettle(outputs, &["gatewayAddress"]);
        }
        if sides.desired["logConfig"].is_null() {
            outputs.remove("logConfig");
        }
        if plan.touches("role") {
            steps::unsettle(outputs, &["state"]);
        }
        if plan.touches("stackType") {
            let ipv6 = [
                "externalIpv6Prefix",
                "internalIpv6Prefix",
                "ipv6CidrRange",
                "ipv6GceEndpoint",
            ];
            steps::unsettle(outputs, &ipv6);
        }
    }

    fn present(&self, state: &mut Value, _inputs: &Value) {
        // An empty block stands in for one that Google left out, but here that means "off".
        if state["logConfig"].is_zero() {
            state.remove("logConfig");
        }
    }

    fn trim_import(&self, _state: &Value, inputs: &mut Value) {
        inputs.remove("externalIpv6Prefix");
        inputs.remove("internalIpv6Prefix");
    }

    async fn observe(&self, _site: &Site<'_>, raw: &Json, _prior: &Value) -> Result<Value> {
        let mut state = wire::read(&SPEC.model.fields, raw);
        if raw["logConfig"]["enable"] != true {
            state.remove("logConfig");
        }
        Ok(state)
    }

    async fn insert_request(&self, site: &Site<'_>, desired: &Value) -> Result<Request> {
        let mut body = wire::write(&SPEC.model.fields, desired, &site.id);
        switch_logs(&mut body, desired);
        Ok(Request::post(Api::Compute, &site.id.collection()).body(body))
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        for step in work.plan.steps(|_| true) {
            match step {
                Step::Expand => post(work, "expandIpCidrRange", "ipCidrRange").await?,
                Step::SetPrivateAccess => {
                    post(work, "setPrivateIpGoogleAccess", "privateIpGoogleAccess").await?
                }
                Step::PatchStack => patch_fields(work, &steps::due(work, step)).await?,
                // Google takes one such change in a request.
                Step::Patch => {
                    for field in steps::due(work, step) {
                        patch_fields(work, &[field]).await?;
                    }
                }
                Step::PatchRanges => patch_ranges(work).await?,
            }
        }
        Ok(())
    }
}

/// The API has a switch where the program has the presence of a block.
fn switch_logs(body: &mut Json, desired: &Value) {
    match body.get_mut("logConfig") {
        Some(logs) if logs.is_null() => *logs = json!({ "enable": false }),
        Some(logs) => {
            logs["enable"] = true.into();
            logs["flowSampling"] = desired.at("logConfig.flowSampling").to_json();
        }
        None => {}
    }
}

async fn post(work: &mut Work<'_>, method: &str, property: &str) -> Result<()> {
    let body = json!({ property: work.sides.desired[property].to_json() });
    let request = work.site.post(method).body(body);
    steps::attain(work, request, |work| !work.lacks(property)).await
}

async fn patch(work: &mut Work<'_>, build: impl Fn(&Work) -> Json) -> Result<()> {
    work.refresh().await?;
    work.merge(|work| {
        let mut body = build(work);
        body["fingerprint"] = work.raw["fingerprint"].clone();
        steps::patch(work, body)
    })
    .await
}

async fn patch_fields(work: &mut Work<'_>, fields: &[Field]) -> Result<()> {
    patch(work, |work| {
        let mut body = steps::merge_patch(work, fields);
        switch_logs(&mut body, &work.sides.desired);
        body
    })
    .await
}

/// Google neither edits a range nor adds and removes in one request, so what goes or changes goes first.
async fn patch_ranges(work: &mut Work<'_>) -> Result<()> {
    let field = SPEC.field(RANGES);
    let Shape::List(range) = &field.shape else {
        return Ok(());
    };
    let (wanted, current) = (
        work.sides.desired[RANGES].clone(),
        work.sides.state[RANGES].clone(),
    );
    let stays = |old: &&Value| (wanted.items().iter()).any(|new| item_satisfied(range, new, old));
    let kept: Value = current.items().iter().filter(stays).cloned().collect();
    if kept.items().len() < current.items().len() {
        let ranges = wire::write_value(&field.shape, &kept, &work.site.id);
        patch(work, |_| json!({ RANGES: ranges })).await?;
    }
    if kept.items().len() < wanted.items().len() {
        patch_fields(work, std::slice::from_ref(field)).await?;
    }
    Ok(())
}
