//! Networks, and what lives in them.

pub mod address;
pub mod firewall;
pub mod instance_group;
pub mod network;
pub mod subnetwork;

use crate::kind::Kind;

pub const KINDS: &[&dyn Kind] = &[
    &address::AddressKind,
    &firewall::FirewallKind,
    &instance_group::InstanceGroupKind,
    &network::NetworkKind,
    &subnetwork::SubnetworkKind,
];
