//! The resource policies of a VM or a disk. Other tools attach theirs too, so only those that the program
//! declared are ever removed.

use google_client::Request;
use google_client::links::{self, last_segment};
use pulumi_provider::Value;
use pulumi_provider::diff::Properties;
use pulumi_provider::model::Source;
use pulumi_provider::value::NULL;
use serde_json::{Value as Json, json};

use super::disk_steps::Part;
use crate::lifecycle::notes::Notes;
use crate::lifecycle::shared_list::SharedList;
use crate::lifecycle::{Handle, Now};
use crate::wire::text::{Reach, expand};
use crate::wire::{items, text};

pub const POLICIES: &str = "resourcePolicies";

#[derive(Clone, Copy)]
pub struct Policies(pub Part);

/// A Disk's property is a list, and a VM's are single policies.
fn listed(property: &Value) -> impl Iterator<Item = &str> {
    property.texts().chain(property.text())
}

/// The program's policies, and those of `held` that it never declared.
pub fn with_foreign<'a>(
    wanted: &'a Value,
    declared: &'a Value,
    held: impl Iterator<Item = &'a str>,
) -> Vec<Value> {
    let is_foreign = |policy: &&str| {
        listed(wanted)
            .chain(listed(declared))
            .all(|ours| !links::same(ours, policy))
    };
    listed(wanted)
        .chain(held.filter(is_foreign))
        .map(Value::from)
        .collect()
}

impl Policies {
    fn request(self, now: &Now, method: &str, policies: &[Value]) -> Request {
        let link = |policy: &Value| expand(policy.str(), Reach::Region, POLICIES, &now.handle.id);
        let body = json!({ POLICIES: policies.iter().map(link).collect::<Json>() });
        self.0.post(now, method).body(body)
    }

    /// For a property that holds one policy: the whole list, which a note keeps if there are several.
    fn noted(self, notes: &mut Notes) -> &mut Vec<String> {
        match self.0 {
            Part::Itself => &mut notes.policies,
            Part::BootDisk => &mut notes.boot_disk_policies,
        }
    }

    /// `holder` is the JSON of the VM or of its boot disk.
    pub fn note(self, holder: &Json, state: &mut Value) {
        if let all @ [_, _, ..] = items(&holder[POLICIES]) {
            Notes::edit(state, |notes| {
                *self.noted(notes) = all.iter().map(|link| text(link).into()).collect()
            });
        }
    }

    /// The attached policy that `spelling` names.
    fn find(self, state: &Value, spelling: &Value) -> Option<String> {
        let mut all = std::mem::take(self.noted(&mut Notes::of(state)));
        all.push(state.at(self.0.path(POLICIES).as_str()).str().into());
        let spelling = spelling.text()?;
        all.into_iter().find(|policy| links::same(policy, spelling))
    }

    /// Makes a property that holds one policy compare only the program's own.
    pub fn normalize(self, handle: &Handle, props: &mut Properties) {
        let path = &*self.0.path(POLICIES);
        let wanted = props.desired.at(path).clone();
        if props.is_create()
            || (wanted.is_null() && handle.spec().field(path).source == Source::Computed)
        {
            return;
        }
        let attached = self.find(&props.state, &wanted);
        match self.find(&props.state, props.declared().at(path)) {
            Some(dropped) if Some(&dropped) != attached.as_ref() => props.state.set(path, dropped),
            _ if wanted.is_zero() || attached.is_some() => props.keep(path),
            _ => props.state.set(path, &NULL),
        }
    }

    /// Of several policies, the output shows the program's.
    pub fn shape_outputs(self, state: &mut Value, inputs: &Value) {
        let path = &*self.0.path(POLICIES);
        if let Some(ours) = self
            .find(state, inputs.at(path))
            .filter(|_| state.at(path).is_set())
        {
            state.set(path, ours);
        }
    }
}

impl SharedList for Policies {
    const NOUN: &str = "policy";

    fn held(&self, now: &Now) -> Vec<Value> {
        items(&self.0.raw(now)[POLICIES])
            .iter()
            .map(Value::from)
            .collect()
    }

    fn wanted(&self, now: &Now) -> Vec<Value> {
        let path = &*self.0.path(POLICIES);
        let held = items(&self.0.raw(now)[POLICIES]).iter().map(text);
        with_foreign(now.desired.at(path), now.declared.at(path), held)
    }

    fn name(&self, policy: &Value) -> String {
        last_segment(policy.str()).into()
    }

    fn matches(&self, wanted: &Value, held: &Value) -> bool {
        links::same(wanted.str(), held.str())
    }

    fn add(&self, now: &Now, policies: &[Value]) -> Request {
        self.request(now, "addResourcePolicies", policies)
    }

    fn remove(&self, now: &Now, policies: &[Value]) -> Request {
        self.request(now, "removeResourcePolicies", policies)
    }
}
