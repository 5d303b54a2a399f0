//! The entries of an object or a map.
//!
//! A call holds several versions of a resource that differ little, and a thousand calls may be under way. So copies
//! share their entries until one is changed, and the entries lie in one sorted list, short keys included.

use std::sync::Arc;

use compact_str::CompactString;

use crate::value::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map(Arc<Vec<(CompactString, Value)>>);

impl Map {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Value)> {
        (self.own().iter_mut()).map(|(key, value)| (key.as_str(), value))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        Some(&self.0[self.position(key).ok()?].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let position = self.position(key).ok()?;
        Some(&mut self.own()[position].1)
    }

    pub fn insert(&mut self, key: &str, value: Value) {
        match self.position(key) {
            Ok(position) => self.own()[position].1 = value,
            Err(position) => {
                let entries = self.own();
                // Doubling would waste half of most objects.
                if entries.len() == entries.capacity() {
                    entries.reserve_exact(2 + entries.len() / 8);
                }
                entries.insert(position, (key.into(), value));
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let position = self.position(key).ok()?;
        Some(self.own().remove(position).1)
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&str, &mut Value) -> bool) {
        self.own().retain_mut(|(key, value)| keeps(key, value));
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        // Keys mostly differ in their first bytes, which is sooner seen without a call to memcmp.
        self.0
            .binary_search_by(|(other, _)| other.bytes().cmp(key.bytes()))
    }

    fn own(&mut self) -> &mut Vec<(CompactString, Value)> {
        Arc::make_mut(&mut self.0)
    }
}

/// Of entries with the same key, the last one counts.
impl<K: AsRef<str>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Map {
        let mut entries: Vec<_> = (entries.into_iter())
            .map(|(key, value)| (CompactString::new(key), value))
            .collect();
        entries.reverse();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        entries.shrink_to_fit();
        Map(entries.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_sorted_and_the_last_of_a_key_counts() {
        let map = Map::from_iter([("b", 1), ("a", 2), ("b", 3)].map(|(key, n)| (key, n.into())));
        assert_eq!(
            Vec::from_iter(map.iter()),
            [("a", &2.into()), ("b", &3.into())]
        );
    }

    #[test]
    fn a_change_to_a_copy_leaves_the_original_alone() {
        let original = Map::from_iter([("a", 1.into()), ("c", 3.into())]);
        let mut copy = original.clone();
        copy.insert("b", 2.into());
        copy.remove("a");
        assert_eq!(Vec::from_iter(copy.iter().map(|(key, _)| key)), ["b", "c"]);
        assert_eq!(
            Vec::from_iter(original.iter().map(|(key, _)| key)),
            ["a", "c"]
        );
    }
}
