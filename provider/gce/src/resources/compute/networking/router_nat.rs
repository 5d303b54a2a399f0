//! `compute.RouterNat`. A NAT is an item of its router, and every write carries the whole list.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use google_client::{Api, Request, links};
use pulumi_provider::Value;
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::provider::Checking;
use pulumi_provider::rules::*;
use schemars::JsonSchema;
use serde_json::{Value as Json, json};

use crate::lifecycle::steps::{self, Step};
use crate::lifecycle::{
    Gone, Handle, Kind, Now, Spec, Tie, Work, await_operations_on, name_part, name_taken,
    resource_model,
};
use crate::resources::common::*;
use crate::wire::text::*;
use crate::wire::{self, items};

/// Where a read keeps the whole router.
const ROUTER: &str = "(router)";
const SOURCES: &str = "sourceSubnetworkIpRangesToNat";
const ALLOCATION: &str = "natIpAllocateOption";
/// How often a write is made again after another writer's list has undone it.
const ATTEMPTS: usize = 4;

/// Lets the VMs of a region reach the internet with no external address of their own.
///
/// The router's other NATs stay, whoever made them.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct RouterNat {
    #[schemars(flatten)]
    pub entry: Entry,
    #[schemars(flatten)]
    pub region: InRegion,
    /// The NAT's name in its router. Without one it is the logical name plus a suffix.
    #[schemars(transform = Computed, transform = Replace)]
    pub name: Option<Name>,
    /// The router: a name, an id or a self link.
    #[schemars(transform = Replace, transform = Mapped("(URL)"))]
    pub router: SelfLink,
    /// `PRIVATE` translates between private networks.
    #[schemars(transform = default("PUBLIC"), transform = known(&["PUBLIC", "PRIVATE"]), transform = Replace)]
    pub r#type: Option<String>,
    /// What it serves. Google uses `ENDPOINT_TYPE_VM` if unset.
    #[schemars(transform = Computed, transform = Replace)]
    pub endpoint_types: Option<Vec<String>>,

    /// Which ranges it serves. A NAT for all of them must be the only one of its network in the region.
    #[schemars(transform = known(&["ALL_SUBNETWORKS_ALL_IP_RANGES", "ALL_SUBNETWORKS_ALL_PRIMARY_IP_RANGES", "LIST_OF_SUBNETWORKS"]), transform = live(Step::Patch))]
    pub source_subnetwork_ip_ranges_to_nat: String,
    /// The subnetworks, for `LIST_OF_SUBNETWORKS`.
    #[schemars(transform = Set, transform = live(Step::Patch))]
    pub subnetworks: Option<Vec<Source>>,
    /// Which IPv6 subnetworks may reach IPv4 addresses.
    #[schemars(transform = known(&["ALL_IPV6_SUBNETWORKS", "LIST_OF_IPV6_SUBNETWORKS"]), transform = live(Step::Patch))]
    pub source_subnetwork_ip_ranges_to_nat64: Option<String>,
    /// The subnetworks, for `LIST_OF_IPV6_SUBNETWORKS`.
    #[schemars(transform = Set, transform = live(Step::Patch))]
    pub nat64_subnetworks: Option<Vec<Ipv6Source>>,

    /// Whether Google picks the external addresses, or `natIps` lists them. A public NAT needs it.
    #[schemars(transform = known(&["AUTO_ONLY", "MANUAL_ONLY"]), transform = live(Step::Patch))]
    pub nat_ip_allocate_option: Option<String>,
    /// The network tier of the addresses that Google picks.
    #[schemars(transform = Computed, transform = known(&["PREMIUM", "STANDARD"]), transform = live(Step::Patch))]
    pub auto_network_tier: Option<String>,
    /// Reserved addresses, for `MANUAL_ONLY`. Removing one cuts its connections.
    #[schemars(transform = Computed, transform = Set, transform = live(Step::Patch))]
    pub nat_ips: Option<Vec<AddressLink>>,
    /// Addresses that were in `natIps`, and now serve only their open connections.
    #[schemars(transform = Computed, transform = Set, transform = live(Step::Patch))]
    pub drain_nat_ips: Option<Vec<AddressLink>>,
    /// The first addresses of a NAT whose addresses something else manages afterwards.
    #[schemars(transform = WriteOnly, transform = Set, transform = Replace, transform = excludes(&["natIps", "drainNatIps"]), transform = Mapped("natIps"))]
    pub initial_nat_ips: Option<Vec<AddressLink>>,
    /// Other addresses for certain destinations.
    #[schemars(transform = Set, transform = live(Step::Patch))]
    pub rules: Option<Vec<NatRule>>,

    /// Let a VM's share of ports grow from the least to the most as it needs them.
    #[schemars(transform = Computed, transform = live(Step::Patch))]
    pub enable_dynamic_port_allocation: Option<bool>,
    /// Give a VM's port the same external port for every destination.
    #[schemars(transform = Computed, transform = live(Step::Patch))]
    pub enable_endpoint_independent_mapping: Option<bool>,
    /// The fewest ports of a VM.
    #[schemars(transform = Computed, transform = live(Step::Patch))]
    pub min_ports_per_vm: Option<u32>,
    /// The most ports of a VM, with dynamic allocation.
    #[schemars(transform = live(Step::Patch))]
    pub max_ports_per_vm: Option<u32>,
    /// Seconds until an idle ICMP mapping ends.
    #[schemars(transform = default(30), transform = live(Step::Patch))]
    pub icmp_idle_timeout_sec: Option<u32>,
    /// Seconds until an idle UDP mapping ends.
    #[schemars(transform = default(30), transform = live(Step::Patch))]
    pub udp_idle_timeout_sec: Option<u32>,
    /// Seconds until an idle TCP connection ends.
    #[schemars(transform = default(1200), transform = live(Step::Patch))]
    pub tcp_established_idle_timeout_sec: Option<u32>,
    /// Seconds until a half-open TCP connection ends.
    #[schemars(transform = default(30), transform = live(Step::Patch))]
    pub tcp_transitory_idle_timeout_sec: Option<u32>,
    /// Seconds for which a closed TCP connection keeps its port.
    #[schemars(transform = default(120), transform = live(Step::Patch))]
    pub tcp_time_wait_timeout_sec: Option<u32>,
    /// What it writes to Cloud Logging.
    #[schemars(transform = live(Step::Patch))]
    pub log_config: Option<Logging>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Source {
    /// The subnetwork: a name, an id or a self link.
    #[schemars(transform = Identity)]
    pub name: SubnetworkLink,
    /// `ALL_IP_RANGES`, or `PRIMARY_IP_RANGE` and `LIST_OF_SECONDARY_IP_RANGES`, alone or together.
    #[schemars(transform = Set, transform = ApiName("sourceIpRangesToNat"))]
    pub source_ip_ranges_to_nats: Vec<String>,
    /// The secondary ranges of that list.
    #[schemars(transform = Set)]
    pub secondary_ip_range_names: Option<Vec<String>>,
}

#[derive(JsonSchema)]
pub struct Ipv6Source {
    /// The subnetwork: a name, an id or a self link.
    #[schemars(transform = Identity)]
    pub name: SubnetworkLink,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct NatRule {
    /// The rule's number, which is unique in the NAT.
    #[schemars(range(max = 65_000), transform = Identity)]
    pub rule_number: u32,
    /// The packets that it is for, such as `inIpRange(destination.ip, '203.0.113.0/24')`.
    pub r#match: String,
    /// Where those seem to come from.
    #[schemars(transform = Computed)]
    pub action: Option<Action>,
    /// A note for people.
    pub description: Option<String>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Action {
    /// Reserved addresses, for a public NAT.
    #[schemars(transform = Set)]
    pub source_nat_active_ips: Option<Vec<AddressLink>>,
    /// Such addresses that serve only their open connections.
    #[schemars(transform = Set)]
    pub source_nat_drain_ips: Option<Vec<AddressLink>>,
    /// Subnetworks, for a private NAT.
    #[schemars(transform = Set)]
    pub source_nat_active_ranges: Option<Vec<SubnetworkLink>>,
    /// Such subnetworks that serve only their open connections.
    #[schemars(transform = Set)]
    pub source_nat_drain_ranges: Option<Vec<SubnetworkLink>>,
}

#[derive(JsonSchema)]
pub struct Logging {
    /// Whether to write anything.
    pub enable: bool,
    /// Which events.
    #[schemars(transform = known(&["ERRORS_ONLY", "TRANSLATIONS_ONLY", "ALL"]))]
    pub filter: String,
}

static SPEC: Spec = Spec {
    token: "compute/routerNat:RouterNat",
    noun: "NAT",
    api: Api::Compute,
    ids: &[
        "{project}/{region}/{router}/{name}",
        "projects/{project}/regions/{region}/routers/{router}/{name}",
        "{region}/{router}/{name}",
        "{router}/{name}",
    ],
    naming: None,
    example: r#"{
        "region": "us-central1",
        "router": "egress",
        "natIpAllocateOption": "AUTO_ONLY",
        "sourceSubnetworkIpRangesToNat": "ALL_SUBNETWORKS_ALL_IP_RANGES"
    }"#,
    model: LazyLock::new(resource_model::<RouterNat>),
};

fn router_link(handle: &Handle) -> String {
    format!("{}/routers/{}", handle.id.scope(), handle.id.part("router"))
}

async fn read_router(handle: &Handle<'_>) -> Result<Option<Json>> {
    handle
        .find(Request::get(Api::Compute, &router_link(handle)))
        .await
}

fn own_nat<'a>(handle: &Handle, router: &'a Json) -> Option<&'a Json> {
    items(&router["nats"])
        .iter()
        .find(|nat| nat["name"] == handle.id.name())
}

/// The patch that gives `router` this NAT, or takes it away. See the assumption `router-etag`.
fn with_nat(handle: &Handle, router: &Json, own: Option<Json>) -> Request {
    let others = items(&router["nats"])
        .iter()
        .filter(|nat| nat["name"] != handle.id.name());
    let mut body = json!({ "nats": others.cloned().chain(own).collect::<Json>() });
    if let Some(etag) = router.get("etag") {
        body["etag"] = etag.clone();
    }
    Request::patch(Api::Compute, &router_link(handle), body)
}

/// A patch that is under way does not show in a read, and of two that overlap, the later one's list wins.
async fn let_others_finish(work: &mut Work<'_>) -> Result<()> {
    await_operations_on(&work.handle, &router_link(&work.handle)).await?;
    work.expect_change();
    Ok(())
}

async fn insist(
    work: &mut Work<'_>,
    build: impl Fn(&Now) -> Option<Request> + Send + Sync,
) -> Result<()> {
    for attempt in 0..ATTEMPTS {
        let is_due = async {
            let_others_finish(work).await?;
            anyhow::Ok(build(&work.now().await?).is_some())
        };
        match is_due.await {
            Ok(true) => work.send(&build).await?,
            Err(error) if attempt == 0 => return Err(error),
            // Google has said that the patch is done, so a read that fails does not undo it.
            _ => return Ok(()),
        }
    }
    anyhow::bail!(
        "other writers of its router keep undoing the change: try again when they are done"
    )
}

pub struct NatKind;

#[async_trait]
impl Kind for NatKind {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn lock_key(&self, handle: &Handle) -> String {
        router_link(handle)
    }

    fn has_stable_name(&self) -> bool {
        true
    }

    fn check(&self, checking: &mut Checking) {
        name_part(checking);
        let Checking {
            inputs,
            recorded,
            failures,
            ..
        } = checking;
        let is_dynamic = inputs["enableDynamicPortAllocation"].is_true();
        let has_addresses = inputs["natIps"].is_set() || inputs["initialNatIps"].is_set();
        let faults = [
            (
                SPEC.field("type").effective(&inputs["type"]).str() == "PUBLIC"
                    && inputs[ALLOCATION].is_null(),
                ALLOCATION,
                "is required: set it to AUTO_ONLY, or to MANUAL_ONLY with natIps",
            ),
            (
                inputs[ALLOCATION].str() == "AUTO_ONLY" && has_addresses,
                ALLOCATION,
                "is AUTO_ONLY, which takes no addresses: set it to MANUAL_ONLY",
            ),
            (
                inputs[ALLOCATION].str() == "MANUAL_ONLY" && !has_addresses && recorded.is_zero(),
                "natIps",
                "is required for MANUAL_ONLY: list reserved addresses",
            ),
            (
                inputs["subnetworks"].is_set() && inputs[SOURCES].str().starts_with("ALL_"),
                SOURCES,
                "takes no subnetworks: set it to LIST_OF_SUBNETWORKS",
            ),
            (
                inputs["drainNatIps"].is_set() && recorded.is_zero(),
                "drainNatIps",
                "cannot be set on a new NAT: an address drains by moving there from natIps",
            ),
            (
                is_dynamic && inputs["enableEndpointIndependentMapping"].is_true(),
                "enableDynamicPortAllocation",
                "cannot go with enableEndpointIndependentMapping: keep one",
            ),
        ];
        for (_, path, why) in faults.into_iter().filter(|(applies, ..)| *applies) {
            failures.add(path, why);
        }
        for limit in ["minPortsPerVm", "maxPortsPerVm"]
            .into_iter()
            .filter(|_| is_dynamic)
        {
            if let Some(ports) = inputs[limit]
                .number()
                .filter(|it| *it != 0.0 && (*it < 32.0 || !(*it as u32).is_power_of_two()))
            {
                failures.add(
                    limit,
                    format!(
                        "is {ports}, but with dynamic allocation it must be a power of two from 32"
                    ),
                );
            }
        }
    }

    /// Addresses that something else has given it cannot stay under `AUTO_ONLY`.
    fn normalize(&self, _handle: &Handle, props: &mut Properties) {
        if props.desired[ALLOCATION].str() == "AUTO_ONLY"
            && props.state["natIps"].is_set()
            && props.state[ALLOCATION].str() != "AUTO_ONLY"
        {
            props.desired.insert("natIps", json!([]));
        }
    }

    fn ties(&self, handle: &Handle, inputs: &Value) -> Vec<Tie> {
        let addresses = inputs["natIps"]
            .texts()
            .map(|it| expand(it, Reach::Region, "addresses", &handle.id));
        let subnetworks = inputs["subnetworks"]
            .items()
            .iter()
            .filter_map(|it| it["name"].text());
        let needed = addresses
            .chain(subnetworks.map(|it| expand(it, Reach::Region, "subnetworks", &handle.id)));
        needed
            .map(Tie::Needs)
            .chain([Tie::PartOf {
                whole: router_link(handle),
                property: "router",
            }])
            .collect()
    }

    fn conflict(&self, props: &Properties) -> Option<String> {
        let stays = props.inputs["region"]
            .text()
            .is_none_or(|region| region == props.state["region"].str());
        stays.then(|| "ranges that only one NAT can serve".into())
    }

    fn validate_plan(&self, _handle: &Handle, props: &Properties, _plan: &Plan) -> Result<()> {
        let has = |side: &Value, list: &str, address: &str| {
            side[list].texts().any(|it| links::same(it, address))
        };
        for address in props.desired["drainNatIps"]
            .texts()
            .filter(|it| !has(&props.state, "drainNatIps", it))
        {
            ensure!(
                has(&props.state, "natIps", address) && !has(&props.desired, "natIps", address),
                "drainNatIps has {address}, but an address drains only by moving there from natIps"
            );
        }
        Ok(())
    }

    fn predict(&self, props: &Properties, _plan: &Plan, outputs: &mut Value) {
        // State holds the name, which the id supplies.
        if props.is_create() {
            outputs.remove("router");
        }
        // Google drops an empty one.
        for rule in outputs
            .get_mut("rules")
            .into_iter()
            .flat_map(Value::items_mut)
        {
            if rule["action"].entries().all(|(_, list)| list.is_zero()) && !rule.is_unknown() {
                rule.insert("action", Value::unknown());
            }
        }
    }

    async fn make(&self, work: &mut Work<'_>) -> Result<()> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let made = async {
                let_others_finish(work).await?;
                work.send_insert().await?;
                let_others_finish(work).await?;
                work.now().await.map(drop)
            };
            match made.await {
                Err(error) if error.is::<Gone>() && attempts < ATTEMPTS => {}
                result => return result,
            }
        }
    }

    async fn insert_request(&self, handle: &Handle<'_>, desired: &Value) -> Result<Request> {
        let router = read_router(handle).await?.with_context(|| {
            format!(
                "{} does not exist: check router and region",
                router_link(handle)
            )
        })?;
        if own_nat(handle, &router).is_some() {
            return Err(name_taken(handle));
        }
        let mut desired = desired.clone();
        if desired["initialNatIps"].is_set() {
            desired.insert("natIps", desired["initialNatIps"].clone());
        }
        Ok(with_nat(
            handle,
            &router,
            Some(wire::write(&SPEC.model.fields, &desired, &handle.id)),
        ))
    }

    /// The NAT, with the id of its router, which is what its operations name.
    async fn fetch(&self, handle: &Handle<'_>) -> Result<Option<Json>> {
        let router = read_router(handle).await?.unwrap_or_default();
        Ok(own_nat(handle, &router).cloned().map(|mut nat| {
            (nat["id"], nat[ROUTER]) = (router["id"].clone(), router.clone());
            nat
        }))
    }

    async fn apply(&self, work: &mut Work<'_>) -> Result<()> {
        if work.plan.steps::<Step>(|_| true)?.is_empty() {
            return Ok(());
        }
        insist(work, |now| {
            let (due, target) = (steps::due(now, Step::Patch), now.target());
            let current = own_nat(now.handle, &now.raw[ROUTER])?;
            let mut nat = current.clone();
            for field in &due {
                nat.as_object_mut()?.remove(&field.name);
                wire::rewrite(&mut nat, field, &target, &now.handle.id);
            }
            (nat != *current).then(|| with_nat(now.handle, &now.raw[ROUTER], Some(nat)))
        })
        .await
    }

    /// It ends when the NAT is gone, which counts as success.
    async fn delete(&self, work: &mut Work<'_>) -> Result<()> {
        insist(work, |now| {
            Some(with_nat(now.handle, &now.raw[ROUTER], None))
        })
        .await
    }
}
