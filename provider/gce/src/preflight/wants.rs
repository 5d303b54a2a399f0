//! What a resource asks of a project. Whatever is not known counts as nothing, so each figure is a lower bound.

use google_client::links::last_segment;
use pulumi_provider::Value;
use pulumi_provider::provider::Recorded;
use pulumi_provider::value::NULL;

use crate::resources::compute::groups::manager::{policy, versions};
use crate::resources::tpu::shape::Slice;
use crate::wire::accelerators::Hardware;

#[derive(Clone, Default)]
pub struct Machine {
    /// That of its template or VM.
    pub name: String,
    pub machine_type: String,
    /// Those that are added to an N1: a model and a count.
    pub gpus: Option<(String, f64)>,
    pub provisioning_model: String,
    pub reservation: Option<String>,
    /// Each with its type and its size in GB.
    pub disks: Vec<(String, f64)>,
    pub external_addresses: f64,
}

pub enum Source {
    Described(Machine),
    /// A template's link, unless it is not known yet.
    Template(Option<String>),
}

pub enum Want {
    Machines(Source, f64),
    /// A reservation's hold on machines, which counts as they would, less their disks.
    Hold(Machine, f64),
    Disk(String, f64),
    /// Nodes of the TPU API: their type, their number, and their provisioning model.
    Tpus(String, f64, String),
    Plain(&'static str, f64),
}

fn number(value: &Value) -> f64 {
    value.number().unwrap_or(0.0)
}

impl Machine {
    /// From the inputs of a VM or of a template.
    pub fn of(vm: &Value) -> Machine {
        let gpus = vm["guestAccelerators"].items().iter();
        let gpus = gpus.filter_map(|it| {
            Some((
                last_segment(it["type"].text().or(it["acceleratorType"].text())?).into(),
                number(&it["count"]).max(number(&it["acceleratorCount"])),
            ))
        });
        let boot = vm.at("bootDisk.initializeParams");
        let disks = vm["disks"]
            .items()
            .iter()
            .map(|disk| (&disk["diskType"], &disk["diskSizeGb"]));
        let nics = vm["networkInterfaces"].items().iter();
        let scheduling = &vm["scheduling"];
        Machine {
            name: vm["name"].str().into(),
            machine_type: last_segment(vm["machineType"].str()).into(),
            gpus: { gpus }.find(|(_, count)| *count > 0.0),
            provisioning_model: if scheduling["preemptible"].is_true() {
                "SPOT"
            } else {
                scheduling["provisioningModel"].str()
            }
            .into(),
            reservation: Some(vm.at("reservationAffinity.specificReservation.values[0]"))
                .filter(|_| vm.at("reservationAffinity.type").str() == "SPECIFIC_RESERVATION")
                .map(|name| name.str().into()),
            disks: disks
                .chain([(&boot["type"], &boot["size"])])
                .map(|(kind, size)| (last_segment(kind.str()).into(), number(size)))
                .collect(),
            external_addresses: nics.filter(|nic| nic["accessConfigs"].is_set()).count() as f64,
        }
    }

    fn of_hardware(hardware: &Value) -> Machine {
        let machine_type = last_segment(hardware["machineType"].str());
        let disk = Hardware::of(machine_type)
            .map(|row| (row.boot_disk.into(), number(&hardware["bootDiskSize"])));
        Machine {
            machine_type: machine_type.into(),
            name: String::new(),
            gpus: None,
            provisioning_model: hardware["provisioningModel"].str().into(),
            reservation: (!hardware["reservation"].is_null())
                .then(|| hardware["reservation"].str().into()),
            disks: disk.into_iter().collect(),
            external_addresses: f64::from(hardware["enableExternalIps"].is_true()),
        }
    }
}

fn from_template(link: &Value, count: f64) -> Want {
    Want::Machines(Source::Template(link.text().map(String::from)), count)
}

/// The wants before and after a change. `old` is `None` for a create.
pub fn of_change(kind: &str, old: Option<&Recorded>, inputs: &Value) -> [Vec<Want>; 2] {
    match old {
        Some(old) if kind.ends_with("InstanceGroupManager") => of_group_update(old, inputs),
        Some(old) => {
            let is_off = |status: &Value| ["TERMINATED", "SUSPENDED"].contains(&status.str());
            let was_off = is_off(&old.state["currentStatus"]);
            match is_off(&inputs["desiredStatus"]) || (was_off && inputs["desiredStatus"].is_null())
            {
                true => Default::default(),
                false if was_off => [
                    vec![Want::Plain("INSTANCES", 1.0)],
                    of(kind, &without_disks(inputs)),
                ],
                false => [of(kind, &old.inputs), of(kind, inputs)],
            }
        }
        None => [Vec::new(), of(kind, inputs)],
    }
}

fn without_disks(vm: &Value) -> Value {
    let mut vm = vm.clone();
    vm.remove("bootDisk");
    vm
}

pub fn of(kind: &str, inputs: &Value) -> Vec<Want> {
    let disk = |copies: f64| {
        Want::Disk(
            last_segment(inputs["type"].text().unwrap_or("pd-standard")).into(),
            copies * number(&inputs["size"]),
        )
    };
    let tpus = |node: &Value, count: f64| {
        Slice::of(node).map(|slice| Want::Tpus(slice.name(), count, tpu_model(inputs, node).into()))
    };
    match kind {
        "InstanceFromTemplate" if inputs["machineType"].is_null() => {
            vec![from_template(&inputs["sourceInstanceTemplate"], 1.0)]
        }
        "Instance" | "InstanceFromTemplate" => {
            vec![Want::Machines(Source::Described(Machine::of(inputs)), 1.0)]
        }
        "AcceleratorGroup" if inputs["hardware"].is_null() => vec![from_template(
            &inputs["instanceTemplate"],
            number(&inputs["size"]),
        )],
        "AcceleratorGroup" => vec![Want::Machines(
            Source::Described(Machine::of_hardware(&inputs["hardware"])),
            number(&inputs["size"]),
        )],
        "InstanceGroupManager" | "RegionInstanceGroupManager" => {
            of_versions(inputs, number(&inputs["targetSize"]))
        }
        "Reservation" => {
            let held = &inputs["specificReservation"];
            vec![Want::Hold(
                Machine::of(&held["instanceProperties"]),
                number(&held["count"]),
            )]
        }
        "Disk" => vec![disk(1.0)],
        "RegionDisk" => vec![disk(2.0)],
        "Address"
            if inputs["addressType"].str() != "INTERNAL" && inputs["ipVersion"].str() != "IPV6" =>
        {
            vec![Want::Plain("STATIC_ADDRESSES", 1.0)]
        }
        "V2Vm" => tpus(inputs, 1.0).into_iter().collect(),
        "V2QueuedResource" => {
            let specs = inputs.at("tpu.nodeSpecs").items().iter();
            specs
                .filter_map(|spec| {
                    tpus(
                        &spec["node"],
                        number(spec.at("multisliceParams.nodeCount")).max(1.0),
                    )
                })
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The provisioning model of a node, which a queued resource may give for it.
fn tpu_model<'a>(owner: &'a Value, node: &Value) -> &'a str {
    let places = [owner, &owner["guaranteed"], &node["schedulingConfig"]];
    let any = |flag: &str| places.iter().any(|it| it[flag].is_true());
    if any("reserved") || places.iter().any(|it| !it["reservationName"].is_null()) {
        "RESERVATION_BOUND"
    } else if any("spot") || any("preemptible") {
        "SPOT"
    } else {
        owner["provisioningModel"].str()
    }
}

fn of_versions(group: &Value, size: f64) -> Vec<Want> {
    let all = &group["versions"];
    let shares = all.items().iter().zip(versions::shares(all, size as u64));
    shares
        .map(|(version, share)| from_template(&version["instanceTemplate"], share as f64))
        .collect()
}

fn of_group_update(old: &Recorded, inputs: &Value) -> [Vec<Want>; 2] {
    let held = number(&old.state["targetSize"]);
    let is_resized = inputs["targetSize"] != old.inputs["targetSize"];
    let size = inputs["targetSize"]
        .number()
        .filter(|_| is_resized)
        .unwrap_or(held);
    let policy = &inputs["updatePolicy"];
    if policy["type"].str() != "PROACTIVE" || inputs["versions"] == old.inputs["versions"] {
        return [
            of_versions(&old.state, (held - size).max(0.0)),
            of_versions(inputs, (size - held).max(0.0)),
        ];
    }
    // The last VMs of the old template are still there when the surge is on the new one.
    let [surge, _] = policy::amounts(policy, size as u64);
    let mut after = of_versions(inputs, size);
    after.push(from_template(
        old.state["versions"]
            .items()
            .first()
            .map_or(&NULL, |it| &it["instanceTemplate"]),
        held.min(surge as f64),
    ));
    [of_versions(&old.state, held), after]
}
