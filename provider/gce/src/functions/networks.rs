//! `compute.getNetwork` and `compute.getSubnetwork`.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use google_client::links;
use pulumi_provider::Value;
use pulumi_provider::rules::*;
use schemars::JsonSchema;

use super::{InProject, LookUp, Query, identified};
use crate::lifecycle::{Kind, plain_model};
use crate::resources::compute::networking::network::NetworkKind;
use crate::resources::compute::networking::subnetwork::SubnetworkKind;
use crate::wire;
use crate::wire::text::*;

/// Reads a VPC network that exists.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct GetNetwork {
    #[schemars(flatten)]
    pub project: InProject,
    /// The network's name.
    #[schemars(transform = Computed)]
    pub name: Option<Name>,
    /// The network's URL or id, which wins over `name` and `project`.
    #[schemars(transform = Computed)]
    pub self_link: Option<SelfLink>,
    /// The network's profile. If it is given, the network must have it.
    pub network_profile: Option<SelfLink>,
    /// A note for people.
    #[schemars(transform = Output)]
    pub description: String,
    /// The gateway of a legacy network. Empty for any other.
    #[schemars(transform = Output, transform = ApiName("gatewayIPv4"))]
    pub gateway_ipv4: String,
    /// The /48 of internal IPv6 addresses, if there is one.
    #[schemars(transform = Output)]
    pub internal_ipv6_range: String,
    /// The number that Google gave the network. Its last digits may be rounded.
    #[schemars(transform = Output, transform = ApiName("id"))]
    pub network_id: u64,
    /// That number, exactly.
    #[schemars(transform = Output, transform = ApiName("id"))]
    pub numeric_id: String,
    /// The URLs of its subnetworks.
    #[schemars(transform = Output, transform = ApiName("subnetworks"))]
    pub subnetworks_self_links: Vec<SelfLink>,
}

/// Reads a subnetwork that exists.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct GetSubnetwork {
    #[schemars(flatten)]
    pub project: InProject,
    /// The subnetwork's name.
    pub name: Option<Name>,
    /// Its region. The provider's if unset.
    #[schemars(transform = Computed)]
    pub region: Option<Region>,
    /// Its URL or id, which wins over `name`, `region` and `project`.
    #[schemars(transform = Computed)]
    pub self_link: Option<SelfLink>,
    /// A note for people.
    #[schemars(transform = Output)]
    pub description: String,
    /// The network that it is part of.
    #[schemars(transform = Output)]
    pub network: SelfLink,
    /// The primary IPv4 range.
    #[schemars(transform = Output)]
    pub ip_cidr_range: String,
    /// The ranges for alias addresses.
    #[schemars(transform = Output)]
    pub secondary_ip_ranges: Vec<NamedRange>,
    /// The address that VMs route through.
    #[schemars(transform = Output)]
    pub gateway_address: String,
    /// Whether VMs that have no external address reach Google's APIs.
    #[schemars(transform = Output)]
    pub private_ip_google_access: bool,
    /// The IP versions that are offered.
    #[schemars(transform = Output)]
    pub stack_type: String,
    /// Whether its IPv6 addresses are `INTERNAL` or `EXTERNAL`.
    #[schemars(transform = Output)]
    pub ipv6_access_type: String,
    /// The external IPv6 range, if there is one.
    #[schemars(transform = Output)]
    pub external_ipv6_prefix: String,
    /// The internal IPv6 range, if there is one.
    #[schemars(transform = Output)]
    pub internal_ipv6_prefix: String,
    /// The number that Google gave the subnetwork. Its last digits may be rounded.
    #[schemars(transform = Output, transform = ApiName("id"))]
    pub subnetwork_id: u64,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct NamedRange {
    /// The name that a VM's alias ranges refer to.
    pub range_name: String,
    /// The addresses.
    pub ip_cidr_range: String,
}

pub static NETWORK: LookUp = LookUp {
    token: "compute/getNetwork:getNetwork",
    model: LazyLock::new(plain_model::<GetNetwork>),
    run: |query| Box::pin(read(query, &NetworkKind, &NETWORK)),
};

pub static SUBNETWORK: LookUp = LookUp {
    token: "compute/getSubnetwork:getSubnetwork",
    model: LazyLock::new(plain_model::<GetSubnetwork>),
    run: |query| Box::pin(read(query, &SubnetworkKind, &SUBNETWORK)),
};

async fn read(query: &Query<'_>, kind: &'static dyn Kind, look_up: &LookUp) -> Result<Value> {
    let (handle, raw) = query.resource(kind).await?;
    if let Some(wanted) = query.arguments["networkProfile"].text() {
        let profile = wire::text(&raw["networkProfile"]);
        ensure!(
            links::same(wanted, profile),
            "networkProfile is {wanted:?}, but that of {handle} is {profile:?}: correct it or remove it"
        );
    }
    let mut result = wire::read(&look_up.model.fields, &raw);
    for link in ["selfLink", "networkProfile"] {
        result.insert(link, raw[link].as_str().map(links::compute_v1));
    }
    Ok(identified(result, &handle.id))
}
