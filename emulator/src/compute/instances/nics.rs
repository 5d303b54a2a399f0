//! Completes a network interface: its subnetwork, addresses, alias ranges and access configs.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::path_of;
use crate::compute::ips::{self, Pool};
use crate::compute::{links, networks, subnetworks};
use crate::error::{Error, Result, ensure, valid};
use crate::json::Fields;
use crate::state::claims::{INTERNET, parse_range, space_of};
use crate::state::{Cloud, path};

pub const FIELD: &str = "resource.networkInterfaces";

/// Network attachments are not served, so every one is taken to lead to this range.
const ATTACHMENT_RANGE: &str = "10.255.0.0/20";

/// Replaces the interfaces that an insert asks for with complete ones.
pub fn create_all(cloud: &mut Cloud, vm: &mut Value) -> Result {
    valid!(
        vm.has("networkInterfaces"),
        FIELD,
        "",
        "At least one network interface is required."
    );
    let wanted = json!({"all": vm.unset("networkInterfaces")});
    wanted
        .list("all")
        .iter()
        .try_for_each(|nic| add(cloud, vm, nic.clone()))
}

pub fn add(cloud: &mut Cloud, vm: &mut Value, mut nic: Value) -> Result {
    nic.copy(
        &Value::Null,
        &["fingerprint", "macAddress", "ipv6AccessType"],
    );
    nic["kind"] = "compute#networkInterface".into();
    let others = vm.list("networkInterfaces");
    let physical: Vec<_> = others
        .iter()
        .filter(|it| !it.has("vlan"))
        .map(|it| it.text("name"))
        .collect();
    nic["name"] = match nic.int("vlan").filter(|vlan| *vlan != 0) {
        None => format!("nic{}", physical.len()).into(),
        Some(vlan) => {
            valid!(
                (2..=255).contains(&vlan),
                format!("{FIELD}.vlan"),
                vlan,
                "Must be from 2 to 255."
            );
            nic.fill("parentNicName", physical.last().copied());
            let parent = nic.text("parentNicName");
            valid!(
                physical.contains(&parent),
                format!("{FIELD}.parentNicName"),
                parent,
                "No such network interface."
            );
            format!("{parent}.{vlan}").into()
        }
    };
    valid!(
        others.iter().all(|it| it["name"] != nic["name"]),
        FIELD,
        nic.text("name"),
        "The VLAN is already in use."
    );
    settle(cloud, vm, &mut nic)?;
    vm.push("networkInterfaces", nic);
    Ok(())
}

/// Checks what the interface has, and hands out what it lacks. Settling twice changes nothing.
pub fn settle(cloud: &mut Cloud, vm: &Value, nic: &mut Value) -> Result {
    let at = path_of(vm);
    let subnetwork = join(cloud, &at, nic)?;
    let space = space_of(nic).to_owned();
    let mut others = vm
        .list("networkInterfaces")
        .iter()
        .filter(|it| it["name"] != nic["name"]);
    valid!(
        others.all(|it| space_of(it) != space),
        FIELD,
        space,
        "Subnetworks must be distinct for NICs attached to a VM."
    );
    nic.fill("stackType", "IPV4_ONLY");
    let (stack, offered) = (nic.text("stackType"), subnetwork.text("stackType"));
    valid!(
        stack == offered || offered == "IPV4_IPV6",
        format!("{FIELD}.stackType"),
        stack,
        "The subnetwork is {offered}."
    );
    let mut addressing = Addressing {
        cloud,
        holder: &at,
        space: &space,
        subnetwork: &subnetwork,
        taken: Vec::new(),
    };
    addressing.ipv4(nic)?;
    addressing.ipv6(nic)?;
    settle_access_configs(cloud, vm, nic)
}

/// Links the interface to its subnetwork, and returns that.
fn join(cloud: &mut Cloud, at: &str, nic: &mut Value) -> Result<Value> {
    if nic.has("networkAttachment") {
        let (field, link) = (
            format!("{FIELD}.networkAttachment"),
            nic.text("networkAttachment"),
        );
        valid!(
            !nic.has("network") && !nic.has("subnetwork"),
            field,
            link,
            "Cannot be given with a network or subnetwork."
        );
        let attachment = links::resolve(cloud, at, &field, link, "networkAttachments")?;
        nic["networkAttachment"] = path::link(&attachment).into();
        return Ok(json!({"ipCidrRange": ATTACHMENT_RANGE, "stackType": "IPV4_ONLY"}));
    }
    valid!(
        !nic.flag("enableVpcScopedDns"),
        format!("{FIELD}.enableVpcScopedDns"),
        true,
        "Needs a network attachment."
    );
    let subnetwork = networks::subnetwork_for(cloud, at, FIELD, nic)?;
    let purpose = subnetwork.text("purpose");
    valid!(
        subnetworks::is_for_instances(&subnetwork),
        format!("{FIELD}.subnetwork"),
        purpose,
        "A VM cannot join a subnetwork of this purpose."
    );
    nic["network"] = subnetwork["network"].clone();
    nic["subnetwork"] = subnetwork["selfLink"].clone();
    Ok(subnetwork)
}

struct Addressing<'a> {
    cloud: &'a mut Cloud,
    holder: &'a str,
    space: &'a str,
    subnetwork: &'a Value,
    taken: Vec<IpNet>,
}

impl Addressing<'_> {
    /// Takes part of `range`: the part that `wanted` names, or any of its length, as in `/24`.
    fn take(&mut self, field: &str, range: IpNet, wanted: &str) -> Result<IpNet> {
        let field = format!("{FIELD}.{field}");
        let keeps_ends = self.subnetwork["ipCidrRange"] == range.to_string();
        let mut pool = Pool {
            space: self.space,
            range,
            holder: self.holder,
            keeps_ends,
            taken: &mut self.taken,
        };
        if let Some(length) = wanted.strip_prefix('/').and_then(|it| it.parse().ok()) {
            return pool.take_free(self.cloud, length, field.contains("alias"));
        }
        let parsed = parse_range(wanted, None).filter(|it| *it == it.trunc());
        let parsed =
            parsed.ok_or_else(|| Error::invalid(&field, wanted, "Not an IP address or range."))?;
        pool.take(self.cloud, &field, parsed).map(|()| parsed)
    }

    /// Settles those alias ranges that are given in full, or else those that give only a length.
    fn aliases(&mut self, nic: &mut Value, field: &str, primary: IpNet, by_length: bool) -> Result {
        let aliases = nic.list_mut(field).iter_mut();
        for alias in aliases.filter(|it| it.text("ipCidrRange").starts_with('/') == by_length) {
            let name = alias.text("subnetworkRangeName");
            let secondary = self
                .subnetwork
                .list("secondaryIpRanges")
                .iter()
                .find(|it| it["rangeName"] == name);
            let secondary = secondary.and_then(|it| it.text("ipCidrRange").parse().ok());
            valid!(
                name.is_empty() || secondary.is_some(),
                format!("{FIELD}.{field}"),
                name,
                "The subnetwork has no secondary range of this name."
            );
            let range = self.take(
                field,
                secondary.unwrap_or(primary),
                alias.text("ipCidrRange"),
            )?;
            alias["ipCidrRange"] = ips::range_text(range).into();
        }
        Ok(())
    }

    fn ipv4(&mut self, nic: &mut Value) -> Result {
        let range = self.subnetwork.text("ipCidrRange").parse().ok();
        let Some(range) = range.filter(|_| nic["stackType"] != "IPV6_ONLY") else {
            valid!(
                !nic.has("accessConfigs") && !nic.has("aliasIpRanges"),
                FIELD,
                "IPV6_ONLY",
                "The interface can have nothing of IPv4."
            );
            nic.unset("networkIP");
            return Ok(());
        };
        if nic.text("networkIP").contains('/') {
            let (_, address) = links::follow(
                self.cloud,
                self.holder,
                FIELD,
                nic.text("networkIP"),
                "addresses",
            )?;
            nic["networkIP"] = address["address"].clone();
        }
        // What is asked for by value goes first. Recorded: aliases then come before the address.
        if nic.has("networkIP") {
            self.take("networkIP", range, nic.text("networkIP"))?;
        }
        self.aliases(nic, "aliasIpRanges", range, false)?;
        self.aliases(nic, "aliasIpRanges", range, true)?;
        if !nic.has("networkIP") {
            nic["networkIP"] = ips::address_text(self.take("networkIP", range, "/32")?).into();
        }
        Ok(())
    }

    /// Settles the /96 in the fields `address` and `length`.
    fn ipv6_block(
        &mut self,
        holder: &mut Value,
        range: IpNet,
        address: &str,
        length: &str,
    ) -> Result {
        let asked = holder.int(length).filter(|it| *it != 0).unwrap_or(96);
        valid!(
            asked == 96,
            format!("{FIELD}.{length}"),
            asked,
            "Must be 96."
        );
        let wanted = format!("{}/96", holder.text(address).trim_end_matches("/96"));
        let block = self.take(address, range, &wanted)?;
        holder[address] = ips::address_text(block).into();
        holder[length] = 96.into();
        Ok(())
    }

    fn ipv6(&mut self, nic: &mut Value) -> Result {
        let range =
            subnetworks::ipv6_range(self.subnetwork).filter(|_| nic["stackType"] != "IPV4_ONLY");
        let access = range.map_or("", |_| self.subnetwork.text("ipv6AccessType"));
        for (field, allowed) in [
            ("ipv6Address", access == "INTERNAL"),
            ("ipv6AccessConfigs", access == "EXTERNAL"),
            ("aliasIpv6Ranges", range.is_some()),
        ] {
            valid!(
                allowed || nic[field].is_null() || nic[field] == "" || nic[field] == json!([]),
                format!("{FIELD}.{field}"),
                nic[field],
                "The stack type or the subnetwork does not allow this."
            );
        }
        let Some(range) = range else {
            nic.copy(
                &Value::Null,
                &["ipv6AccessType", "internalIpv6PrefixLength"],
            );
            return Ok(());
        };
        nic["ipv6AccessType"] = access.into();
        self.aliases(nic, "aliasIpv6Ranges", range, false)?;
        if access == "INTERNAL" {
            self.ipv6_block(nic, range, "ipv6Address", "internalIpv6PrefixLength")?;
        }
        valid!(
            nic.list("ipv6AccessConfigs").len() <= 1,
            FIELD,
            "ipv6AccessConfigs",
            "At most one is supported."
        );
        for config in nic.list_mut("ipv6AccessConfigs") {
            fill_access_config(config, "DIRECT_IPV6", "external-ipv6")?;
            valid!(
                config["networkTier"] == "PREMIUM",
                FIELD,
                config["networkTier"],
                "IPv6 needs the PREMIUM tier."
            );
            let asked = parse_range(config.text("externalIpv6"), Some(96));
            let known =
                asked.is_none_or(|it| self.cloud.store.lessees(self.space, it).next().is_some());
            valid!(
                known,
                format!("{FIELD}.externalIpv6"),
                config.text("externalIpv6"),
                "The address is not reserved in the subnetwork."
            );
            self.ipv6_block(config, range, "externalIpv6", "externalIpv6PrefixLength")?;
        }
        self.aliases(nic, "aliasIpv6Ranges", range, true)
    }
}

pub fn fill_access_config(config: &mut Value, kind: &str, name: &str) -> Result {
    config["kind"] = "compute#accessConfig".into();
    config.fill("type", kind);
    config.fill("name", name);
    config.fill("networkTier", "PREMIUM");
    valid!(
        config["type"] == kind,
        format!("{FIELD}.accessConfigs.type"),
        config.text("type"),
        "Must be {kind}."
    );
    Ok(())
}

fn settle_access_configs(cloud: &mut Cloud, vm: &Value, nic: &mut Value) -> Result {
    let (at, field) = (path_of(vm), format!("{FIELD}.accessConfigs.natIP"));
    ensure!(
        nic.list("accessConfigs").len() <= 1,
        Error::bad_request("At most one access config currently supported.")
    );
    for config in nic.list_mut("accessConfigs") {
        fill_access_config(config, "ONE_TO_ONE_NAT", "external-nat")?;
        if config.has("securityPolicy") {
            config["securityPolicy"] = security_policy(cloud, &at, config.text("securityPolicy"))?;
        }
        let text = config.text("natIP");
        if text.is_empty() {
            config["natIP"] = super::is_running(vm)
                .then(|| ips::external(cloud))
                .transpose()?
                .into();
            continue;
        }
        let address = parse_range(text, None)
            .ok_or_else(|| Error::invalid(&field, text, "Not an IP address."))?;
        let reserved = ips::reservation(cloud, INTERNET, &at, address)?;
        let reserved = reserved.filter(|it| path::of(it.text("region")) == path::region_scope(&at));
        let own = cloud
            .store
            .lessees(INTERNET, address)
            .any(|lessee| lessee == at);
        let region = path::region(&at).unwrap_or_default();
        valid!(
            own || reserved.is_some(),
            field,
            text,
            "The specified external IP address '{text}' was not found in region '{region}'."
        );
        valid!(
            reserved.is_none_or(|it| it["networkTier"] == config["networkTier"]),
            field,
            text,
            "The address is of another network tier."
        );
    }
    Ok(())
}

/// Security policies are not served, so only the link's form is checked.
pub fn security_policy(cloud: &mut Cloud, at: &str, link: &str) -> Result<Value> {
    Ok(path::link(&links::resolve(
        cloud,
        at,
        "securityPolicy",
        link,
        "securityPolicies",
    )?)
    .into())
}

/// Gives each access config an ephemeral address if it has none, or takes ephemeral ones away.
pub fn set_ephemeral_addresses(cloud: &mut Cloud, vm: &mut Value, present: bool) -> Result {
    let at = path_of(vm);
    for config in vm
        .list_mut("networkInterfaces")
        .iter_mut()
        .flat_map(|nic| nic.list_mut("accessConfigs"))
    {
        match parse_range(config.text("natIP"), None) {
            None if present => config["natIP"] = ips::external(cloud)?.into(),
            Some(address)
                if !present && ips::reservation(cloud, INTERNET, &at, address)?.is_none() =>
            {
                config.unset("natIP");
            }
            _ => {}
        }
    }
    Ok(())
}
