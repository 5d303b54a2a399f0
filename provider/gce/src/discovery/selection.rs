//! Choosing among what was found.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value as Json;

use super::Owner;
use super::inventory::{Found, Gap, Inventory, region_at};
use super::kinds::is_called;
use super::sources::SOURCES;
use super::stack::Held;
use crate::lifecycle::Kind;

/// An empty list narrows nothing.
#[derive(Default)]
pub struct Selection {
    pub zones: Vec<String>,
    pub regions: Vec<String>,
    /// All must be there. One without a value may have any.
    pub labels: Vec<(String, Option<String>)>,
    pub kinds: Vec<&'static dyn Kind>,
    /// Whether what a chosen resource stands on comes along.
    pub brings_needs: bool,
    /// Whether to make a call for each VM and disk, however many there are.
    pub is_thorough: bool,
    pub held: Held,
}

#[derive(Default)]
pub struct Outcome<'a> {
    /// In the order of their types and ids.
    pub chosen: Vec<&'a Found>,
    /// How many of those only came along.
    pub brought: usize,
    pub owned: BTreeMap<Owner, Vec<&'a Found>>,
    pub held: Vec<&'a Found>,
    /// Those that bear on the choice.
    pub gaps: Vec<&'a Gap>,
}

impl Selection {
    pub(super) fn wants_any(&self, short_names: &[&str]) -> bool {
        self.kinds.is_empty()
            || self
                .kinds
                .iter()
                .any(|kind| short_names.iter().any(|name| is_called(*kind, name)))
    }

    pub(super) fn has_labels(&self, labels: &Json) -> bool {
        self.labels.iter().all(|(key, wanted)| {
            labels[key]
                .as_str()
                .is_some_and(|value| wanted.as_ref().is_none_or(|it| it == value))
        })
    }

    fn covers(&self, place: &str) -> bool {
        (self.zones.is_empty() && self.regions.is_empty())
            || self.zones.iter().any(|zone| zone == place)
            || self.regions.iter().any(|region| region == region_at(place))
    }

    /// Whether it has the place and the labels, whatever its kind.
    pub(super) fn is_in_view(&self, found: &Found) -> bool {
        found.has_labels && self.covers(&found.place)
    }

    fn matches(&self, found: &Found) -> bool {
        let token = found.kind.spec().token;
        self.is_in_view(found)
            && (self.kinds.is_empty() || self.kinds.iter().any(|kind| kind.spec().token == token))
    }

    pub fn choose<'a>(&self, inventory: &'a Inventory) -> Outcome<'a> {
        let all = &inventory.found;
        let mut by_need: HashMap<&str, Vec<usize>> = HashMap::new();
        // Terraform's state may describe one VM as itself and as its policy.
        for (index, found) in all
            .iter()
            .enumerate()
            .filter(|(_, it)| !is_called(it.kind, "compute:InstanceIAMPolicy"))
        {
            for need in found.address.iter().chain([&found.id]) {
                by_need.entry(need).or_default().push(index);
            }
        }
        let mut is_reached: Vec<bool> = all.iter().map(|it| self.matches(it)).collect();
        // The way leads on through what is left out, as from a boot disk to its image.
        let mut open: Vec<usize> = (0..all.len())
            .filter(|at| is_reached[*at] && all[*at].owner.is_none() && self.brings_needs)
            .collect();
        let mut unmet = HashSet::new();
        while let Some(at) = open.pop() {
            for need in &all[at].needs {
                if !by_need.contains_key(need.as_str()) {
                    unmet.insert(
                        need.rsplit('/')
                            .nth(1)
                            .filter(|_| !need.starts_with("addresses/"))
                            .unwrap_or("addresses"),
                    );
                }
                for next in by_need.get(need.as_str()).into_iter().flatten() {
                    if !std::mem::replace(&mut is_reached[*next], true) {
                        open.push(*next);
                    }
                }
            }
        }

        let goes_with_held_vm = inventory
            .claims
            .iter()
            .filter(|it| it.by.contains("/instances/") && self.held.has_id(&it.by));
        let held_disks: HashSet<&str> = goes_with_held_vm.map(|it| it.thing.as_str()).collect();
        let mut outcome = Outcome::default();
        for found in all
            .iter()
            .zip(is_reached)
            .filter_map(|(found, is_reached)| is_reached.then_some(found))
        {
            match found.owner {
                Some(owner) => outcome.owned.entry(owner).or_default().push(found),
                None if self.held.has(found) || held_disks.contains(found.id.as_str()) => {
                    outcome.held.push(found)
                }
                None => outcome.chosen.push(found),
            }
        }
        outcome
            .chosen
            .sort_by_key(|it| (it.kind.spec().token, &it.id));
        outcome
            .chosen
            .dedup_by_key(|it| (it.kind.spec().token, &it.id));
        outcome.brought = outcome.chosen.iter().filter(|it| !self.matches(it)).count();
        let may_hold_need = |gap: &Gap| {
            SOURCES.iter().any(|it| it.collection == gap.what) && unmet.contains(gap.what.as_str())
        };
        let is_in_zones = |gap: &Gap| self.zones.iter().any(|zone| region_at(zone) == gap.place);
        let is_in_view =
            |gap: &Gap| gap.place.is_empty() || self.covers(&gap.place) || is_in_zones(gap);
        outcome.gaps = inventory
            .gaps
            .iter()
            .filter(|gap| {
                is_in_view(gap)
                    && (gap.affects.is_empty() || self.wants_any(gap.affects) || may_hold_need(gap))
            })
            .collect();
        outcome
    }
}
