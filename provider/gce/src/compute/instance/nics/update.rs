//! The steps that change a VM's network interfaces.

use anyhow::{Context, Result};
use google_client::{Api, Request};
use pulumi_provider::diff::{counterparts, satisfied};
use pulumi_provider::model::{Effect, Field, find};
use pulumi_provider::{Value, outputs};
use serde_json::{Value as Json, json};

use super::{LIST, body, fields, paired};
use crate::lifecycle::Work;
use crate::wire::{self, items, text};

const PLACE: [&str; 3] = ["network", "subnetwork", "networkIp"];
const ALIAS_LISTS: [&str; 2] = ["aliasIpRanges", "aliasIpv6Ranges"];
const PATCHED: [&str; 6] = [
    "stackType",
    "ipv6Address",
    "internalIpv6PrefixLength",
    "ipv6AccessConfigs",
    "igmpQuery",
    "enableVpcScopedDns",
];

/// One interface, as it is wanted and as it was last read.
struct Interface {
    wanted: Value,
    current: Value,
}

impl Interface {
    async fn read(work: &mut Work<'_>, index: usize) -> Result<Interface> {
        work.refresh().await?;
        Ok(Interface {
            wanted: work.sides.desired[LIST][index].clone(),
            current: paired(&work.sides.desired, &work.sides.state)
                .get(index)
                .copied()
                .into(),
        })
    }

    fn name(&self) -> &str {
        self.current["name"].str()
    }

    fn lacks(&self, key: &str) -> bool {
        find(fields(), key)
            .is_some_and(|field| !satisfied(field, &self.wanted[key], &self.current[key]))
    }

    fn raw<'a>(&self, work: &'a Work) -> &'a Json {
        let found = items(&work.raw[LIST])
            .iter()
            .find(|nic| nic["name"] == self.name());
        found.unwrap_or(&Json::Null)
    }

    fn post(&self, work: &Work, method: &str) -> Request {
        work.site
            .post(method)
            .query("networkInterface", self.name())
    }

    async fn patch(&self, work: &mut Work<'_>, changes: Json) -> Result<()> {
        work.refresh().await?;
        let patched = work.merge(|work| {
            let mut body = changes.clone();
            body["fingerprint"] = self.raw(work)["fingerprint"].clone();
            let link = format!("{}/updateNetworkInterface", work.site.id);
            Request::patch(Api::Compute, &link, body).query("networkInterface", self.name())
        });
        patched
            .await
            .with_context(|| format!("changing {}", self.name()))
    }
}

fn count(work: &Work) -> usize {
    work.sides.desired[LIST].items().len()
}

/// Needs the VM stopped. The aliases go in the same request, as the old ones do not fit the new place.
pub async fn move_all(work: &mut Work<'_>) -> Result<()> {
    for index in 0..count(work) {
        let nic = Interface::read(work, index).await?;
        if nic.wanted["vlan"].is_set() || !PLACE.iter().any(|key| nic.lacks(key)) {
            continue;
        }
        let wanted = body(&nic.wanted, &work.site.id);
        let mut changes = json!({ "aliasIpRanges": [] });
        let carried = [
            "network",
            "subnetwork",
            "networkIP",
            "stackType",
            "ipv6Address",
        ];
        for key in carried
            .into_iter()
            .chain(ALIAS_LISTS)
            .filter(|key| !wanted[key].is_null())
        {
            changes[key] = wanted[key].clone();
        }
        if let (Some(subnetwork), None) = (wanted["subnetwork"].as_str(), wanted.get("network")) {
            let subnetwork = work
                .site
                .client()
                .send(&Request::get(Api::Compute, subnetwork))
                .await?;
            changes["network"] = subnetwork["network"].clone();
        }
        nic.patch(work, changes).await?;
    }
    Ok(())
}

pub async fn update_all(work: &mut Work<'_>) -> Result<()> {
    delete_dynamic(work).await?;
    for index in 0..count(work) {
        let nic = Interface::read(work, index).await?;
        if nic.current.is_null() {
            add_dynamic(work, index).await?;
        } else {
            patch_settings(work, &nic).await?;
            set_aliases(work, &nic).await?;
            set_external_access(work, &nic).await?;
        }
        set_security_policy(work, index).await?;
    }
    Ok(())
}

/// Deletes the dynamic interfaces that are not wanted, or not in their present form.
async fn delete_dynamic(work: &mut Work<'_>) -> Result<()> {
    work.refresh().await?;
    let (wanted, current) = (
        work.sides.desired[LIST].clone(),
        work.sides.state[LIST].clone(),
    );
    let pairs = counterparts(work.field(LIST), wanted.items(), current.items());
    for (index, nic) in current
        .items()
        .iter()
        .enumerate()
        .filter(|(_, nic)| nic["vlan"].is_set())
    {
        let can_become = |wanted: &Value| {
            let is_fixed = |field: &&Field| field.effect == Effect::Replace || field.effect.stops();
            (fields().iter().filter(is_fixed)).all(|field| {
                satisfied(
                    field,
                    &wanted[field.name.as_str()],
                    &nic[field.name.as_str()],
                )
            })
        };
        let counterpart = pairs.iter().position(|pair| *pair == Some(index));
        if !counterpart.is_some_and(|at| can_become(&wanted[at])) {
            let name = nic["name"].str();
            let request = work
                .site
                .post("deleteNetworkInterface")
                .query("networkInterfaceName", name);
            work.mutate(request)
                .await
                .with_context(|| format!("deleting {name}"))?;
        }
    }
    Ok(())
}

async fn add_dynamic(work: &mut Work<'_>, index: usize) -> Result<()> {
    let wanted = work.sides.desired[LIST].items();
    // Any other missing interface is drift that only a replacement could repair.
    if wanted[index]["vlan"].is_zero() {
        return Ok(());
    }
    let nic = super::new_body(wanted, index, &work.site.id);
    let request = work.site.post("addNetworkInterface").body(nic);
    work.mutate(request)
        .await
        .with_context(|| format!("adding {LIST}[{index}]"))
}

async fn patch_settings(work: &mut Work<'_>, nic: &Interface) -> Result<()> {
    let wanted = body(
        &outputs::overlay(fields(), &nic.wanted, &nic.current),
        &work.site.id,
    );
    let changes: Json = (PATCHED.into_iter().filter(|key| nic.lacks(key)))
        .map(|key| match (key, &wanted[key]) {
            ("ipv6AccessConfigs", Json::Null) => (key, json!([])),
            ("enableVpcScopedDns", Json::Null) => (key, json!(false)),
            (_, value) => (key, value.clone()),
        })
        .collect();
    match changes == json!({}) {
        true => Ok(()),
        false => nic.patch(work, changes).await,
    }
}

/// Google takes removals and additions only in separate requests. Ranges that stay are in both.
async fn set_aliases(work: &mut Work<'_>, nic: &Interface) -> Result<()> {
    for list in fields()
        .iter()
        .filter(|field| ALIAS_LISTS.contains(&field.name.as_str()))
    {
        let key = list.name.as_str();
        let (wanted, current) = (nic.wanted[key].items(), nic.current[key].items());
        let pairs = counterparts(list, wanted, current);
        let kept: Vec<&Value> = pairs
            .iter()
            .flatten()
            .map(|index| &current[*index])
            .collect();
        let added = std::iter::zip(wanted, &pairs).filter(|(_, pair)| pair.is_none());
        let all: Vec<&Value> = kept
            .iter()
            .copied()
            .chain(added.map(|(range, _)| range))
            .collect();
        for (ranges, is_due) in [
            (&kept, kept.len() < current.len()),
            (&all, kept.len() < all.len()),
        ] {
            if is_due {
                let ranges: Value = ranges.iter().copied().cloned().collect();
                let ranges = wire::write_value(&list.shape, &ranges, &work.site.id);
                nic.patch(work, json!({ key: ranges })).await?;
            }
        }
    }
    Ok(())
}

async fn set_external_access(work: &mut Work<'_>, nic: &Interface) -> Result<()> {
    if !nic.lacks("accessConfigs") {
        return Ok(());
    }
    work.refresh().await?;
    let old = nic.raw(work)["accessConfigs"][0].clone();
    let mut new = body(&nic.wanted, &work.site.id)["accessConfigs"][0].clone();
    let keeps = |key: &str| new[key].is_null() || new[key] == old[key];
    if old.is_object() && new.is_object() && keeps("natIP") && keeps("networkTier") {
        new["name"] = old["name"].clone();
        new["setPublicPtr"] = new["publicPtrDomainName"].is_string().into();
        // In a merge patch, an explicit null removes the name.
        new["publicPtrDomainName"] = new["publicPtrDomainName"].take();
        return work
            .mutate(nic.post(work, "updateAccessConfig").body(new))
            .await;
    }
    if old.is_object() {
        work.mutate(
            nic.post(work, "deleteAccessConfig")
                .query("accessConfig", text(&old["name"])),
        )
        .await?;
    }
    if new.is_null() {
        return Ok(());
    }
    let added = work
        .mutate(nic.post(work, "addAccessConfig").body(new))
        .await;
    match added.with_context(|| format!("giving {} its external address", nic.name())) {
        Err(error) if old.is_object() => Err(restore_external_access(work, nic, old, error).await),
        result => result,
    }
}

/// An ephemeral address is gone once it has been given up, so the second attempt takes any.
async fn restore_external_access(
    work: &mut Work<'_>,
    nic: &Interface,
    mut old: Json,
    error: anyhow::Error,
) -> anyhow::Error {
    for outcome in [
        "The old address was put back",
        "It has a new ephemeral address",
    ] {
        if work
            .mutate(nic.post(work, "addAccessConfig").body(old.clone()))
            .await
            .is_ok()
        {
            return anyhow::anyhow!("{error:#}. {outcome}");
        }
        old.as_object_mut().map(|access| access.remove("natIP"));
    }
    anyhow::anyhow!("{error:#}. It has no external address now")
}

async fn set_security_policy(work: &mut Work<'_>, index: usize) -> Result<()> {
    if work.sides.desired[LIST][index]["securityPolicy"].is_zero()
        && !work.plan.touches("networkInterfaces[*].securityPolicy")
    {
        return Ok(());
    }
    let nic = Interface::read(work, index).await?;
    if !nic.lacks("securityPolicy") {
        return Ok(());
    }
    let mut body = json!({ "networkInterfaces": [nic.name()] });
    if nic.wanted["securityPolicy"].is_set() {
        let shape = &work.field("networkInterfaces.securityPolicy").shape;
        body["securityPolicy"] =
            wire::write_value(shape, &nic.wanted["securityPolicy"], &work.site.id);
    }
    work.mutate(work.site.post("setSecurityPolicy").body(body))
        .await
}
