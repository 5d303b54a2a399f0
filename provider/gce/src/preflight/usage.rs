//! Turning wants into amounts of each quota and reservation.

use std::collections::BTreeMap;

use google_client::Api;
use google_client::links::{last_segment, region_of, relative, segment_after};
use pulumi_provider::Value;
use serde_json::Value as Json;

use super::metrics::{self, ALL_CPUS, ALL_GPUS, PREEMPTIBLE_MODELS};
use super::supply::{Basis, Supply};
use super::wants::{Machine, Source, Want};
use crate::resources::compute::template;
use crate::wire::{self, accelerators, items, machine_types, text};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pool {
    /// The path of a zone, a region or a project, and a metric.
    Quota(String, String),
    /// The path of a zone, and a name.
    Reservation(String, String),
}

#[derive(Default)]
pub struct Usage {
    /// A negative amount adds to a pool.
    pub amounts: BTreeMap<Pool, f64>,
    /// What the place does not offer, each as a sentence.
    pub gaps: Vec<String>,
    /// Whether Google waits for quota, where it would otherwise refuse.
    pub waits: bool,
    /// The machine types that a reservation may serve without being named.
    pub open_types: Vec<String>,
}

pub struct Place<'a> {
    pub supply: Supply<'a>,
    pub project: String,
    pub region: String,
    /// Where its machines may be. Empty for any zone of the region.
    pub zones: Vec<String>,
    /// The templates that this run is to make.
    pub new_templates: &'a [Machine],
}

impl Usage {
    fn add(&mut self, other: Usage, times: f64) {
        for (pool, amount) in other.amounts {
            *self.amounts.entry(pool).or_default() += amount * times;
        }
        self.gaps.extend(other.gaps);
        self.open_types.extend(other.open_types);
        self.waits |= other.waits;
    }

    /// What is sure to be used, whichever of the two it turns out to be.
    fn least(mut self, other: Usage) -> Usage {
        for (pool, amount) in &mut self.amounts {
            *amount = amount.min(other.amounts.get(pool).copied().unwrap_or(0.0));
        }
        self.gaps.retain(|gap| other.gaps.contains(gap));
        self.add(
            Usage {
                amounts: BTreeMap::new(),
                gaps: Vec::new(),
                ..other
            },
            1.0,
        );
        self
    }
}

impl<'a> Place<'a> {
    /// From a resource's outputs. `None` while they do not say where it is.
    pub fn of(
        supply: Supply<'a>,
        outputs: &Value,
        inputs: &Value,
        new_templates: &'a [Machine],
    ) -> Option<Place<'a>> {
        let config = &supply.0.config;
        // With fallbackZones the output is unknown, and the first choice stands for all.
        let first_choice = || {
            inputs["zone"]
                .text()
                .or(config.zone.as_deref().filter(|_| inputs["zone"].is_null()))
        };
        let zone = outputs["zone"]
            .text()
            .or_else(|| first_choice().filter(|_| outputs["zone"].is_unknown()));
        let zones = zone
            .into_iter()
            .chain(outputs["distributionPolicyZones"].texts());
        Some(Place {
            supply,
            project: format!("projects/{}", outputs["project"].text()?),
            region: last_segment(zone.map(region_of).or(outputs["region"].text())?).into(),
            zones: zones.map(|zone| last_segment(zone).into()).collect(),
            new_templates,
        })
    }

    fn region_path(&self) -> String {
        format!("{}/regions/{}", self.project, self.region)
    }

    fn regional(&self, metric: &str) -> Pool {
        Pool::Quota(self.region_path(), metric.into())
    }

    pub async fn zone_paths(&self) -> Vec<String> {
        let mut zones = self.zones.clone();
        if zones.is_empty() {
            let region = self.supply.get(&self.region_path()).await;
            zones.extend(
                items(&region["zones"])
                    .iter()
                    .map(|link| last_segment(text(link)).into()),
            );
        }
        zones
            .iter()
            .map(|zone| format!("{}/zones/{zone}", self.project))
            .collect()
    }

    /// The entry in the first zone that has it. Null if none has, or if that cannot be told.
    async fn offered(&self, api: Api, collection: &str, name: &str, usage: &mut Usage) -> Json {
        let zones = self.zone_paths().await;
        let mut is_missing = !zones.is_empty();
        for zone in zones {
            let zone = if api == Api::Tpu {
                zone.replace("/zones/", "/locations/")
            } else {
                zone
            };
            let mut all = self
                .supply
                .catalogue(api, &format!("{zone}/{collection}"))
                .await;
            match all.get_mut(name) {
                Some(entry) => return entry.take(),
                None => is_missing &= !all.is_null(),
            }
        }
        if is_missing {
            let place = if self.zones.is_empty() {
                self.region.clone()
            } else {
                self.zones.join(" or ")
            };
            usage.gaps.push(format!(
                "{name} is not offered in {place}: choose another type or place"
            ));
        }
        Json::Null
    }

    pub async fn usage(&self, wants: Vec<Want>, name: &str) -> Usage {
        let mut usage = Usage::default();
        for want in wants {
            let (pool, amount) = match want {
                Want::Machines(source, count) if count > 0.0 => {
                    let mut least: Option<Usage> = None;
                    for machine in self.candidates(source).await {
                        let own = self.of_vm(&machine).await;
                        least = Some(match least {
                            Some(least) => least.least(own),
                            None => own,
                        });
                    }
                    usage.add(least.unwrap_or_default(), count);
                    continue;
                }
                Want::Machines(..) => continue,
                Want::Hold(machine, count) => {
                    usage.add(
                        Usage {
                            open_types: Vec::new(),
                            ..self.of_processors(&machine).await
                        },
                        count,
                    );
                    (
                        Pool::Reservation(self.zone_paths().await.concat(), name.into()),
                        -count,
                    )
                }
                Want::Disk(kind, size) => match metrics::of_disk(&kind) {
                    Some(metric) => (self.regional(metric), size),
                    None => continue,
                },
                Want::Tpus(kind, count, model) => {
                    self.offered(Api::Tpu, "acceleratorTypes", &kind, &mut usage)
                        .await;
                    usage.waits |= model == "FLEX_START";
                    let is_spot = PREEMPTIBLE_MODELS.contains(&model.as_str());
                    match metrics::of_tpu_type(&kind, is_spot) {
                        Some((metric, cores)) if model != "RESERVATION_BOUND" => (
                            Pool::Quota(self.zone_paths().await.concat(), metric),
                            count * cores,
                        ),
                        _ => continue,
                    }
                }
                Want::Plain(metric, amount) => (self.regional(metric), amount),
            };
            *usage.amounts.entry(pool).or_default() += amount;
        }
        usage
    }

    /// A link that is not known yet is that of one of the run's new templates, which the engine previews first.
    async fn candidates(&self, source: Source) -> Vec<Machine> {
        let link = match source {
            Source::Described(machine) => return vec![machine],
            Source::Template(None) => return self.new_templates.to_vec(),
            Source::Template(Some(link)) => relative(wire::text::template(&link).0).to_owned(),
        };
        if let Some(new) = self
            .new_templates
            .iter()
            .find(|it| it.name == last_segment(&link))
        {
            return vec![new.clone()];
        }
        let path = match link.split('/').count() {
            _ if link.starts_with("projects/") => link,
            1 => format!("{}/global/instanceTemplates/{link}", self.project),
            _ => format!("{}/{link}", self.project),
        };
        let template = self.supply.get(&path).await;
        Vec::from_iter(
            template
                .get("properties")
                .map(|it| Machine::of(&wire::read(&template::SPEC.model.fields, it))),
        )
    }

    async fn of_vm(&self, machine: &Machine) -> Usage {
        let mut usage = self.of_processors(machine).await;
        if let Some(given) = &machine.reservation {
            // The reservation holds that quota itself.
            (usage.amounts, usage.open_types) = Default::default();
            let name = segment_after(given, "reservations")
                .or(given.split('/').next())
                .unwrap_or_default();
            let project = segment_after(given, "projects")
                .map_or(self.project.clone(), |it| format!("projects/{it}"));
            if let ([zone], false) = (&self.zones[..], name.is_empty()) {
                usage.amounts.insert(
                    Pool::Reservation(format!("{project}/zones/{zone}"), name.into()),
                    1.0,
                );
            }
        }
        let disks = machine
            .disks
            .iter()
            .filter_map(|(kind, size)| Some((metrics::of_disk(kind)?, *size)));
        for (metric, amount) in disks.chain([
            ("INSTANCES", 1.0),
            ("IN_USE_ADDRESSES", machine.external_addresses),
        ]) {
            *usage.amounts.entry(self.regional(metric)).or_default() += amount;
        }
        usage
    }

    /// Whether Spot VMs count against `spare`, and not `standard`. A doubt must not end in a refusal by the wrong one.
    async fn is_granted(&self, spare: &str, standard: &str) -> bool {
        let region = self.region_path();
        match self.supply.quota(&region, spare).await {
            Some(room) => room.limit > 0.0 || room.basis == Basis::GeneralLimit,
            None => (self.supply.quota(&region, standard).await)
                .is_none_or(|room| room.basis != Basis::Counted),
        }
    }

    async fn of_processors(&self, machine: &Machine) -> Usage {
        let (name, model) = (&machine.machine_type, machine.provisioning_model.as_str());
        let mut usage = Usage {
            waits: model == "FLEX_START",
            ..Usage::default()
        };
        if name.is_empty() {
            return usage;
        }
        // No list has the custom types.
        let entry = match name.contains("custom") {
            true => {
                serde_json::json!({ "cpus": machine_types::shape(name.trim_end_matches("-ext")).map(|shape| shape.1) })
            }
            false => {
                self.offered(Api::Compute, "machineTypes", name, &mut usage)
                    .await
            }
        };
        if let Some((gpu, _)) = &machine.gpus {
            self.offered(Api::Compute, "acceleratorTypes", gpu, &mut usage)
                .await;
        }
        let own = &entry["gpus"];
        let bundled = own["guestAcceleratorCount"]
            .as_f64()
            .map(|count| (text(&own["guestAcceleratorType"]).to_owned(), count));
        let chips = accelerators::tpu_chips(name).filter(|_| machine_types::has_tpus(name));
        let counted = [
            metrics::of_cpus(name)
                .zip(entry["cpus"].as_f64())
                .map(|it| (it, Some(ALL_CPUS))),
            (machine.gpus.clone().or(bundled))
                .filter(|_| chips.is_none())
                .map(|(gpu, count)| ((metrics::of_gpus(&gpu), count), Some(ALL_GPUS))),
            chips.map(|count| ((metrics::of_tpu_machine(name), count.into()), None)),
        ];
        let is_preemptible = PREEMPTIBLE_MODELS.contains(&model);
        for ((mut metric, amount), overall) in counted.into_iter().flatten() {
            let spare = metrics::preemptible(&metric);
            if is_preemptible && self.is_granted(&spare, &metric).await {
                metric = spare;
            } else if let Some(overall) = overall {
                usage
                    .amounts
                    .insert(Pool::Quota(self.project.clone(), overall.into()), amount);
            }
            usage.amounts.insert(self.regional(&metric), amount);
        }
        usage
            .open_types
            .extend((!is_preemptible).then(|| name.clone()));
        usage
    }
}
