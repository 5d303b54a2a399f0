//! `fallbackZones`: other zones to try when a create meets a stockout. Once made, a machine never moves.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use google_client::error::{Cause, cause_of};
use google_client::links;
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::provider::{Call, Checking};
use pulumi_provider::{Path, Value, engine};

use super::kind::capacity_of;
use super::misses::{Misses, queue_advice};
use super::notes::Notes;
use super::{Handle, Kind, Work, claims, name_taken};
use crate::cloud::Cloud;
use crate::cloud::config::Config;
use crate::cloud::ledger::Verb;

const LIST: &str = "fallbackZones";
/// Each costs a look before the first attempt.
const MAX_ZONES: usize = 50;

/// An input that refers to something which exists in one place only.
pub struct Constraint {
    path: Path,
    reach: Reach,
}

enum Reach {
    Zone,
    /// The region that is named, or else that of the first zone.
    Region(Option<String>),
    Unknown,
}

impl Constraint {
    pub fn in_zone(path: impl Into<Path>) -> Constraint {
        let (path, reach) = (path.into(), Reach::Zone);
        Constraint { path, reach }
    }

    /// A disk or the like, which is zonal unless its link names a region.
    pub fn of_storage(inputs: &Value, path: impl Into<Path>) -> Option<Constraint> {
        let path = path.into();
        let link = inputs.at(&path);
        let reach = match links::segment_after(link.str(), "regions") {
            _ if link.is_null() => return None,
            _ if link.is_unknown() => Reach::Unknown,
            Some(region) => Reach::Region(Some(region.into())),
            None => Reach::Zone,
        };
        Some(Constraint { path, reach })
    }

    /// A bare name is looked for in each zone's own region, so only a link is a constraint.
    pub fn of_regional_link(inputs: &Value, path: impl Into<Path>) -> Option<Constraint> {
        let path = path.into();
        let region = links::segment_after(inputs.at(&path).str(), "regions")?;
        let reach = Reach::Region(Some(region.into()));
        Some(Constraint { path, reach })
    }

    pub fn of_address(inputs: &Value, path: impl Into<Path>) -> Option<Constraint> {
        let (path, reach) = (path.into(), Reach::Region(None));
        (!inputs.at(&path).is_null() && !inputs.at(&path).is_unknown())
            .then_some(Constraint { path, reach })
    }
}

pub fn is_asked(inputs: &Value) -> bool {
    !inputs[LIST].is_zero()
}

pub fn may_land_in(inputs: &Value, zone: &str) -> bool {
    inputs[LIST].has_unknown() || inputs[LIST].texts().any(|listed| listed == zone)
}

/// An interrupted create holds an id in a zone that may yet turn it down. Only a refresh can give that id up.
pub fn is_undecided(state: &Value) -> bool {
    is_asked(state) && Notes::unfinished(state).is_some_and(|work| work.create && !work.recreate)
}

/// For a resource that is about to be made.
pub fn check(kind: &dyn Kind, config: &Config, checking: &mut Checking) {
    let Checking {
        inputs, failures, ..
    } = checking;
    if !is_asked(inputs) {
        return;
    }
    let count = inputs[LIST].items().len();
    if count > MAX_ZONES {
        failures.add(LIST, format!("has {count} zones; the limit is {MAX_ZONES}"));
    }
    let first = if inputs["zone"].is_null() {
        config.zone.as_deref()
    } else {
        inputs["zone"].text()
    };
    for Constraint { path, reach } in capacity_of(kind).constraints(inputs) {
        match reach {
            Reach::Zone => failures.add(
                LIST,
                format!(
                    "cannot be used with {path}, which exists in one zone only: remove one of them"
                ),
            ),
            Reach::Region(named) => {
                let Some(region) = named.as_deref().or(first.map(links::region_of)) else {
                    continue;
                };
                if let Some(zone) = inputs[LIST]
                    .texts()
                    .find(|zone| links::region_of(zone) != region)
                {
                    failures.add(
                        LIST,
                        format!(
                            "has {zone}, but {path} is in {region}: list only zones of that region"
                        ),
                    );
                }
            }
            Reach::Unknown => engine::warn(format!(
                "{path} is not known yet. If it is zonal, {LIST} will be refused when it is"
            )),
        }
    }
}

/// The `zone` input says where to try first, so it asks for a move only when it is edited.
pub fn normalize(handle: &Handle, props: &mut Properties) {
    if props.is_create() || !handle.model().has(LIST) {
        return;
    }
    let is_unedited = props.desired["zone"] == props.old_inputs["zone"];
    let is_adopted = props.declared().is_zero() && may_land_in(&props.inputs, handle.id.zone());
    // Advice ranks the same zones anew in each run.
    let [old, new] = [&props.old_inputs, &props.inputs]
        .map(|side| BTreeSet::from_iter(side[LIST].texts().chain(side["zone"].text())));
    let is_reordered = old == new && may_land_in(&props.inputs, props.old_inputs["zone"].str());
    if is_unedited || is_adopted || is_reordered {
        props.keep("zone");
    }
}

/// A replacement stays where the machine landed, beside what was made for it there, unless the program moves it.
pub(super) fn note_landing(handle: &Handle, call: &Call, props: &Properties, plan: &Plan) {
    let zone = handle.id.zone();
    let first = props.inputs["zone"]
        .text()
        .or(handle.cloud.config.zone.as_deref());
    let is_allowed = first == Some(zone) || may_land_in(&props.inputs, zone);
    if is_asked(&props.inputs) && is_allowed && !plan.touches("zone") && !is_undecided(&props.state)
    {
        claims::note_of_urn(handle, call, Verb::Landed, zone);
    }
}

pub(super) fn landing(cloud: &Cloud, call: &Call) -> Option<Box<str>> {
    Some(cloud.ledger.about(Verb::Landed, &call.urn).pop()?.object)
}

/// The inputs of a create, with the zone where its predecessor landed.
pub(super) fn pinned(cloud: &Cloud, call: &Call, inputs: &Value) -> Value {
    let mut inputs = inputs.clone();
    if is_asked(&inputs)
        && let Some(zone) = landing(cloud, call)
    {
        inputs.insert("zone", &*zone);
    }
    inputs
}

impl<'a> Work<'a> {
    /// Whether this is a create for which no zone has been settled.
    pub fn may_change_zone(&self) -> bool {
        is_asked(&self.edit.inputs)
            && self.is_creating()
            && !self.is_pinned
            && !self.is_recreating()
    }

    pub(super) async fn insert_in_some_zone(&mut self) -> Result<()> {
        if self.is_pinned || !is_asked(&self.edit.inputs) {
            let advice = match self.is_pinned {
                true => ". A replacement stays where the machine landed: edit zone, or run `pulumi up --replace`, to try others".into(),
                false => other_ways(&self.handle),
            };
            return self
                .insert()
                .await
                .map_err(|error| advise_on_stockout(error, advice));
        }
        let mut misses = Misses::default();
        let candidates = self.candidates().await?;
        let with_kept_disk = self.zone_of_kept_disk(&candidates).await?;
        let is_fresh = with_kept_disk.is_none();
        for handle in with_kept_disk.map_or(candidates, |only| vec![only]) {
            engine::enter_phase(format!("creating in {}", handle.id.zone()));
            self.entry.id = handle.link();
            self.handle = handle;
            let Err(error) = self.insert().await else {
                misses.report_landing(&self.handle);
                return Ok(());
            };
            misses.add(self.handle.id.zone(), error)?;
            if self.must_record {
                self.clear_failed_attempt().await?;
            }
            if is_fresh {
                let desired = self.to_insert.clone();
                capacity_of(self.handle.kind)
                    .clear_zone(self, &desired)
                    .await?;
                self.note_insert_failed();
            }
        }
        Err(misses.into_error(&self.handle))
    }

    /// The places to try. A rerun on a machine that has no journal must not make a second resource.
    async fn candidates(&self) -> Result<Vec<Handle<'a>>> {
        let mut handles = vec![self.handle.clone()];
        for zone in self.edit.inputs[LIST].texts() {
            if handles.iter().all(|handle| handle.id.zone() != zone) {
                handles.push(
                    self.handle
                        .with_id(self.handle.id.clone().with("zone", zone)),
                );
            }
        }
        for handle in &handles {
            if handle.fetch().await?.is_some() {
                return Err(name_taken(handle));
            }
        }
        Ok(handles)
    }

    async fn zone_of_kept_disk(&self, candidates: &[Handle<'a>]) -> Result<Option<Handle<'a>>> {
        for handle in candidates {
            if capacity_of(handle.kind)
                .has_kept_disk(handle, &self.to_insert)
                .await?
            {
                let zone = handle.id.zone();
                engine::warn(format!(
                    "{handle} can only be made in {zone}, where its kept disk is"
                ));
                return Ok(Some(handle.clone()));
            }
        }
        Ok(None)
    }

    /// The name was free a moment ago and Google accepted our insert, so what has it now is that insert's.
    pub(super) async fn clear_failed_attempt(&mut self) -> Result<()> {
        // The mark lets "not found" count on the emulator.
        let is_emulated = self.handle.is_emulated();
        Notes::edit(&mut self.state, |notes| notes.emulator = is_emulated);
        self.delete_until_gone().await?;
        self.forget_state();
        self.note_insert_failed();
        Ok(())
    }

    /// An update cannot change the id, and so cannot try another zone.
    pub(super) async fn insert_under_recorded_id(&mut self) -> Result<()> {
        let advice = match is_asked(&self.edit.inputs) && !self.is_recreating() {
            true => {
                ". An interrupted run tied it to this zone: `pulumi up --refresh` tries the others"
            }
            false => "",
        };
        self.insert()
            .await
            .map_err(|error| advise_on_stockout(error, advice.into()))
    }
}

fn other_ways(handle: &Handle) -> String {
    match handle.model().has(LIST) {
        true => format!(". {LIST} tries other zones{}", queue_advice(handle)),
        false => String::new(),
    }
}

fn advise_on_stockout(error: anyhow::Error, advice: String) -> anyhow::Error {
    match cause_of(&error) {
        Some(Cause::Stockout) => anyhow!("{error:#}{advice}"),
        _ => error,
    }
}
