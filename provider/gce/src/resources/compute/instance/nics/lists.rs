//! The parts of a VM's interfaces that change by a removal and an addition.

use google_client::Request;
use pulumi_provider::Value;
use pulumi_provider::diff::{item_satisfied, satisfied};
use pulumi_provider::model::{Effect, Field, Shape};
use serde_json::json;

use super::update::Interface;
use super::{LIST, body, fields, parent_name};
use crate::lifecycle::Now;
use crate::lifecycle::shared_list::SharedList;
use crate::resources::compute::instance::field;
use crate::wire::{self, text};

/// The interfaces that have a `vlan`. One is deleted and added again for what cannot be changed on it.
#[derive(Clone)]
pub struct DynamicInterfaces;

impl SharedList for DynamicInterfaces {
    const NOUN: &str = "interface of VLAN";

    fn held(&self, now: &Now) -> Vec<Value> {
        let all = now.state[LIST].items().iter();
        all.filter(|nic| nic["vlan"].is_set()).cloned().collect()
    }

    fn wanted(&self, now: &Now) -> Vec<Value> {
        let all = now.desired[LIST].items();
        let on_parent = |(index, nic): (usize, &Value)| {
            let mut nic = nic.clone();
            nic.insert("parentNicName", parent_name(all, index)?);
            Some(nic)
        };
        all.iter().enumerate().filter_map(on_parent).collect()
    }

    fn name(&self, nic: &Value) -> String {
        nic["vlan"].to_json().to_string()
    }

    fn matches(&self, wanted: &Value, held: &Value) -> bool {
        let is_fixed = |field: &&Field| {
            field.is_identity || field.effect == Effect::Replace || field.effect.stops()
        };
        let mut fixed = fields().iter().filter(is_fixed);
        fixed.all(|field| satisfied(field, &wanted[&*field.name], &held[&*field.name]))
    }

    fn add(&self, now: &Now, nics: &[Value]) -> Request {
        let mut nic = body(&nics[0], &now.handle.id);
        nic["parentNicName"] = nics[0]["parentNicName"].to_json();
        now.handle.post("addNetworkInterface").body(nic)
    }

    fn remove(&self, now: &Now, nics: &[Value]) -> Request {
        let request = now.handle.post("deleteNetworkInterface");
        request.query("networkInterfaceName", nics[0]["name"].str())
    }
}

/// One of the two alias lists of the interface at this index. Google takes the whole list in a request, but
/// removals and additions only in separate ones.
#[derive(Clone)]
pub struct AliasRanges(pub usize, pub &'static str);

impl AliasRanges {
    fn shape(&self) -> &'static Shape {
        &field(&format!("{LIST}.{}", self.1)).shape
    }

    fn set(&self, now: &Now, ranges: Value) -> Request {
        let ranges = wire::write_value(self.shape(), &ranges, &now.handle.id);
        Interface::at(now, self.0).patch(json!({ self.1: ranges }))
    }
}

impl SharedList for AliasRanges {
    const NOUN: &str = "alias range";
    const TAKES_BATCHES: bool = true;

    fn held(&self, now: &Now) -> Vec<Value> {
        Interface::at(now, self.0).current[self.1].items().to_vec()
    }

    fn wanted(&self, now: &Now) -> Vec<Value> {
        Interface::at(now, self.0).wanted[self.1].items().to_vec()
    }

    fn name(&self, range: &Value) -> String {
        range["ipCidrRange"].str().into()
    }

    fn matches(&self, wanted: &Value, held: &Value) -> bool {
        matches!(self.shape(), Shape::List(range) if item_satisfied(range, wanted, held))
    }

    fn add(&self, now: &Now, ranges: &[Value]) -> Request {
        self.set(now, self.held(now).iter().chain(ranges).cloned().collect())
    }

    fn remove(&self, now: &Now, ranges: &[Value]) -> Request {
        self.set(
            now,
            self.held(now)
                .into_iter()
                .filter(|held| !ranges.contains(held))
                .collect(),
        )
    }
}

/// The external IPv4 access of the interface at this index, which is a list of at most one.
#[derive(Clone)]
pub struct ExternalAccess(pub usize);

impl SharedList for ExternalAccess {
    const NOUN: &str = "external address";

    fn held(&self, now: &Now) -> Vec<Value> {
        let nic = Interface::at(now, self.0);
        let mut held = nic.current["accessConfigs"].items().to_vec();
        for access in &mut held {
            access.insert("name", text(&nic.raw()["accessConfigs"][0]["name"]));
        }
        held
    }

    fn wanted(&self, now: &Now) -> Vec<Value> {
        Interface::at(now, self.0).wanted["accessConfigs"]
            .items()
            .to_vec()
    }

    fn name(&self, _access: &Value) -> String {
        format!("of {LIST}[{}]", self.0)
    }

    fn matches(&self, wanted: &Value, held: &Value) -> bool {
        let is_kept = |key: &str| wanted[key].is_null() || wanted[key] == held[key];
        is_kept("natIp") && is_kept("networkTier")
    }

    fn add(&self, now: &Now, access: &[Value]) -> Request {
        let nic = Value::from_iter([("accessConfigs", access.iter().cloned().collect())]);
        let mut config = body(&nic, &now.handle.id)["accessConfigs"][0].clone();
        if let Some(name) = access[0]["name"].text() {
            config["name"] = name.into();
        }
        Interface::at(now, self.0)
            .post("addAccessConfig")
            .body(config)
    }

    fn remove(&self, now: &Now, access: &[Value]) -> Request {
        let request = Interface::at(now, self.0).post("deleteAccessConfig");
        request.query("accessConfig", access[0]["name"].str())
    }

    fn without_picked_addresses(&self, held: &Value) -> Option<Value> {
        let mut similar = held.clone();
        similar.remove("natIp");
        Some(similar)
    }
}
