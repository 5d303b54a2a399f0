//! Short ways to read and edit resources, which are kept as JSON.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

/// Field access in the manner of protocol buffers: an absent field reads as its zero value.
pub trait Fields {
    fn text(&self, key: &str) -> &str;
    fn flag(&self, key: &str) -> bool;
    /// An integer of either width. Google writes 64-bit ones as strings.
    fn int(&self, key: &str) -> Option<i64>;
    fn list(&self, key: &str) -> &[Value];
    fn list_mut(&mut self, key: &str) -> &mut [Value];
    fn texts(&self, key: &str) -> impl Iterator<Item = &str>;
    /// The entries of a map of strings.
    fn entries(&self, key: &str) -> impl Iterator<Item = (&str, &str)>;
    /// Whether the field holds anything but a zero value.
    fn has(&self, key: &str) -> bool;
    /// Sets the field unless it was given.
    fn fill(&mut self, key: &str, default: impl Into<Value>);
    fn unset(&mut self, key: &str) -> Value;
    fn push(&mut self, key: &str, item: impl Into<Value>);
    fn retain(&mut self, key: &str, keep: impl FnMut(&Value) -> bool);
    /// Makes these fields what they are in `source`, even if that is absent.
    fn copy(&mut self, source: &Value, keys: &[&str]);
}

impl Fields for Value {
    fn text(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default()
    }

    fn flag(&self, key: &str) -> bool {
        self[key] == true
    }

    fn int(&self, key: &str) -> Option<i64> {
        self[key].as_i64().or_else(|| self.text(key).parse().ok())
    }

    fn list(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn list_mut(&mut self, key: &str) -> &mut [Value] {
        let items = self.get_mut(key).and_then(Value::as_array_mut);
        items.map_or(&mut [], Vec::as_mut_slice)
    }

    fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.list(key).iter().filter_map(Value::as_str)
    }

    fn entries(&self, key: &str) -> impl Iterator<Item = (&str, &str)> {
        let entries = self[key].as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default()))
    }

    fn has(&self, key: &str) -> bool {
        !is_zero(&self[key])
    }

    fn fill(&mut self, key: &str, default: impl Into<Value>) {
        if self[key].is_null() || self[key] == "" {
            self[key] = default.into();
        }
    }

    fn unset(&mut self, key: &str) -> Value {
        let removed = self.as_object_mut().and_then(|fields| fields.remove(key));
        removed.unwrap_or_default()
    }

    fn push(&mut self, key: &str, item: impl Into<Value>) {
        match &mut self[key] {
            Value::Array(items) => items.push(item.into()),
            absent => *absent = Value::Array(vec![item.into()]),
        }
    }

    fn retain(&mut self, key: &str, keep: impl FnMut(&Value) -> bool) {
        if let Some(Value::Array(items)) = self.get_mut(key) {
            items.retain(keep);
        }
    }

    fn copy(&mut self, source: &Value, keys: &[&str]) {
        for key in keys {
            match &source[key] {
                Value::Null => drop(self.unset(key)),
                value => self[key] = value.clone(),
            }
        }
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_zero),
    }
}

/// Equality under which an absent field and its zero value are the same.
pub fn equivalent(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Object(a), Value::Object(b)) => {
            let mut keys = a.keys().chain(b.keys());
            keys.all(|key| equivalent(&left[key], &right[key]))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equivalent(a, b))
        }
        _ => left == right || (is_zero(left) && is_zero(right)),
    }
}

/// The first of `keys` whose value differs between two resources.
pub fn first_change<'k>(old: &Value, new: &Value, keys: &[&'k str]) -> Option<&'k str> {
    let mut keys = keys.iter().copied();
    keys.find(|key| !equivalent(&old[key], &new[key]))
}

/// Applies a JSON merge patch (RFC 7396).
pub fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else {
        *target = patch.clone();
        return;
    };
    if !target.is_object() {
        *target = serde_json::json!({});
    }
    for (key, change) in changes {
        match change {
            Value::Null => drop(target.unset(key)),
            change => merge(&mut target[key], change),
        }
    }
}

/// Drops what Google never writes: nulls, empty lists and empty sets of labels.
pub fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => fields.retain(|key, field| {
            // Partner metadata is the user's own JSON.
            if key != "partnerMetadata" {
                prune(field);
            }
            match field {
                Value::Null => false,
                Value::Array(items) => !items.is_empty(),
                Value::Object(entries) => key != "labels" || !entries.is_empty(),
                _ => true,
            }
        }),
        _ => {}
    }
}

/// The TPU and IAM APIs leave out every field that has its zero value, but keep the message around it.
pub fn without_zero_values(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(without_zero_values),
        Value::Object(fields) => fields.retain(|name, field| {
            if ["labels", "metadata"].contains(&name.as_str()) {
                return *field != serde_json::json!({});
            }
            without_zero_values(field);
            !(name.starts_with('_') || *field == false || *field == 0 || *field == "")
        }),
        _ => {}
    }
}

/// A digest that is the same in every run.
pub fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
