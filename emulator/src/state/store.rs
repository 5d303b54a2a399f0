//! Every resource, by path, with indexes of who holds what, and undo.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::ops::Bound;

use ipnet::IpNet;
use serde_json::Value;

use super::claims;
use crate::json::prune;

/// What was at each path before it was written, oldest first.
#[derive(Default)]
pub struct Journal(Vec<(String, Option<Box<str>>)>);

impl Journal {
    /// The paths at which there was nothing.
    pub fn into_created(self) -> Vec<String> {
        let created = self.0.into_iter().filter(|(_, before)| before.is_none());
        created.map(|(path, _)| path).collect()
    }
}

/// A top-level field whose name starts with `_` is private to the emulator.
#[derive(Default)]
pub struct Store {
    /// Kept as text, which takes a tenth of the memory of a tree.
    resources: BTreeMap<String, Box<str>>,
    /// (key, holder)
    holders: BTreeSet<(String, String)>,
    /// (space, first address, last address, holder)
    leases: BTreeSet<(String, u128, u128, String)>,
    journal: Option<Journal>,
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// The first and last address of a range, with IPv4 mapped into IPv6.
pub fn bounds(range: IpNet) -> (u128, u128) {
    let number = |address| match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
        IpAddr::V6(address) => address.to_bits(),
    };
    (number(range.network()), number(range.broadcast()))
}

impl Store {
    pub fn get(&self, path: &str) -> Option<Value> {
        self.resources.get(path).map(|text| parse(text))
    }

    pub fn contains(&self, path: &str) -> bool {
        self.resources.contains_key(path)
    }

    pub fn put(&mut self, path: &str, mut resource: Value) {
        prune(&mut resource);
        self.replace(path, Some(resource.to_string().into()));
    }

    pub fn remove(&mut self, path: &str) {
        self.replace(path, None);
    }

    /// Edits a resource, if it exists.
    pub fn edit(&mut self, path: &str, change: impl FnOnce(&mut Value)) {
        if let Some(mut resource) = self.get(path) {
            change(&mut resource);
            self.put(path, resource);
        }
    }

    /// The paths below `parent` that sort after `after`.
    pub fn paths_after(&self, parent: &str, after: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = format!("{parent}/");
        let start = Bound::Excluded(after.max(&prefix).to_owned());
        let later = self.resources.range((start, Bound::Unbounded));
        later.map_while(move |(path, _)| path.starts_with(&prefix).then_some(path.as_str()))
    }

    pub fn below(&self, parent: &str) -> impl Iterator<Item = (&str, Value)> + use<'_> {
        let paths = self.paths_after(parent, "");
        paths.filter_map(|path| Some((path, self.get(path)?)))
    }

    /// The resources that use the one at this path, or hold some other key.
    pub fn holders(&self, key: &str) -> impl Iterator<Item = &str> + use<'_> {
        let key = key.to_owned();
        let later = self.holders.range((key.clone(), String::new())..);
        later.map_while(move |(held, holder)| (*held == key).then_some(holder.as_str()))
    }

    pub fn path_with_id(&self, id: &str) -> Option<&str> {
        self.holders(&claims::id_key(id)).next()
    }

    /// The leases that overlap a range, highest first, as their last address and their holder.
    pub fn leases(
        &self,
        space: &str,
        range: IpNet,
    ) -> impl Iterator<Item = (u128, &str)> + use<'_> {
        let (first, last) = bounds(range);
        let start = (space.to_owned(), 0, 0, String::new());
        let end = (space.to_owned(), last, u128::MAX, String::new());
        // Leases in one space are equal or disjoint, so those that overlap are adjacent.
        let earlier = self.leases.range(start..end).rev();
        earlier.map_while(move |(_, _, end, holder)| (*end >= first).then_some((*end, &**holder)))
    }

    /// The holders of any address in a range.
    pub fn lessees(&self, space: &str, range: IpNet) -> impl Iterator<Item = &str> + use<'_> {
        self.leases(space, range).map(|(_, holder)| holder)
    }

    /// Starts recording writes in `journal`, or stops, and returns the journal that was in use.
    pub fn swap_journal(&mut self, journal: Option<Journal>) -> Option<Journal> {
        std::mem::replace(&mut self.journal, journal)
    }

    pub fn undo(&mut self, journal: Journal) {
        for (path, before) in journal.0.into_iter().rev() {
            self.replace(&path, before);
        }
    }

    fn replace(&mut self, path: &str, text: Option<Box<str>>) {
        let before = self.resources.remove(path);
        if let Some(before) = &before {
            self.index(path, before, false);
        }
        if let Some(text) = text {
            self.index(path, &text, true);
            self.resources.insert(path.to_owned(), text);
        }
        if let Some(journal) = &mut self.journal {
            journal.0.push((path.to_owned(), before));
        }
    }

    fn index(&mut self, path: &str, text: &str, present: bool) {
        fn set<T: Ord>(index: &mut BTreeSet<T>, entry: T, present: bool) {
            match present {
                true => index.insert(entry),
                false => index.remove(&entry),
            };
        }
        let claims = claims::of(path, &parse(text));
        for key in claims.keys {
            set(&mut self.holders, (key, path.to_owned()), present);
        }
        for (space, range) in claims.ranges {
            let (first, last) = bounds(range);
            let lease = (space, first, last, path.to_owned());
            set(&mut self.leases, lease, present);
        }
    }
}
