//! What others have added since the state was recorded. No preview showed it, so no update may remove it.

use crate::diff::{counterparts, item_satisfied, satisfied};
use crate::model::{Effect, Field, Shape, Source};
use crate::value::{NULL, Value};

/// A part of a resource as the preview saw it, and as it is.
#[derive(Clone, Copy)]
pub struct Sightings<'a> {
    pub seen: &'a Value,
    pub now: &'a Value,
    /// False after an interrupted run, whose own half-made changes were not recorded either.
    pub is_by_others: bool,
}

impl<'a> Sightings<'a> {
    fn of(self, seen: &'a Value, now: &'a Value) -> Sightings<'a> {
        Sightings { seen, now, ..self }
    }
}

/// Adds it to `desired`.
pub fn keep(fields: &[Field], desired: &mut Value, object: Sightings) {
    for field in fields
        .iter()
        .filter(|field| field.is_input() && !field.is_kept())
    {
        let name = field.name.as_str();
        let part = object.of(&object.seen[name], &object.now[name]);
        let is_left_to_cloud = field.source == Source::Computed && desired[name].is_null();
        let is_fixed = field.effect == Effect::Replace && field.shape.fields().is_empty();
        if part.seen == part.now || is_left_to_cloud || is_fixed {
            continue;
        }
        let mut wanted = desired.remove(name);
        match &field.shape {
            Shape::Map(shape) => keep_entries(shape, &mut wanted, part),
            Shape::List(_) => keep_items(field, &mut wanted, part),
            Shape::Object(fields) if !wanted.is_null() => keep(fields, &mut wanted, part),
            _ if wanted.is_null() && part.is_by_others && satisfied(field, &NULL, part.seen) => {
                wanted = part.now.clone();
            }
            _ => {}
        }
        desired.insert(name, wanted);
    }
}

fn keep_entries(shape: &Shape, wanted: &mut Value, map: Sightings) {
    for (key, now) in map.now.entries() {
        let (own, seen) = (&wanted[key], &map.seen[key]);
        // One value may hold many entries, as `ssh-keys` does in its lines.
        let has_grown = map.is_by_others
            && own.is_set()
            && item_satisfied(shape, own, seen)
            && own
                .str()
                .lines()
                .all(|line| now.str().lines().any(|other| other == line));
        if has_grown || (own.is_null() && seen.is_null()) {
            wanted.insert(key, now);
        }
    }
}

fn keep_items(list: &Field, wanted: &mut Value, part: Sightings) {
    let (seen, now, fields) = (part.seen.items(), part.now.items(), list.shape.fields());
    let wanted_now = counterparts(list, wanted.items(), now);
    let wanted_seen = counterparts(list, wanted.items(), seen);
    let seen_now = counterparts(list, seen, now);
    for (item, pairs) in wanted
        .items_mut()
        .iter_mut()
        .zip(wanted_seen.iter().zip(&wanted_now))
    {
        if let (Some(before), Some(after)) = pairs {
            keep(fields, item, part.of(&seen[*before], &now[*after]));
        }
    }
    // An item whose removal was shown still goes if someone has edited it.
    let is_edit_of_dropped = |item: &Value| {
        let is_dropped =
            |index: &usize| seen_now[*index].is_none() && !wanted_seen.contains(&Some(*index));
        let required = || {
            fields
                .iter()
                .filter(|field| field.required)
                .map(|field| field.name.as_str())
        };
        let is_alike = |index: usize| required().all(|name| item[name] == seen[index][name]);
        required().count() > 0 && (0..seen.len()).filter(is_dropped).any(is_alike)
    };
    for (index, item) in now.iter().enumerate() {
        let is_known = wanted_now.contains(&Some(index)) || seen_now.contains(&Some(index));
        if !is_known && !is_edit_of_dropped(item) {
            wanted.push(item.clone());
        }
    }
}
