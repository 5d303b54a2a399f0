//! TPU types and runtime versions. Each is offered in every zone.

use serde_json::{Value, json};

use crate::call::Call;
use crate::error::{Error, Result, ensure, valid};
use crate::json::Fields;
use crate::listing::Page;
use crate::state::{Cloud, path};

/// A generation's name in a type and in a config, the cores that its type counts for each chip, and
/// its usual topologies.
const GENERATIONS: [(&str, &str, u32, &str); 6] = [
    ("v2", "V2", 2, "2x2 4x4 8x8 8x16 16x16"),
    ("v3", "V3", 2, "2x2 4x4 4x8 8x8 8x16 16x16 16x32 32x32"),
    ("v4", "V4", 2, THREE_DIMENSIONAL),
    ("v5litepod", "V5LITE_POD", 1, TWO_DIMENSIONAL),
    ("v5p", "V5P", 2, THREE_DIMENSIONAL),
    ("v6e", "V6E", 1, TWO_DIMENSIONAL),
];
const TWO_DIMENSIONAL: &str = "1x1 2x2 2x4 4x4 4x8 8x8 8x16 16x16";
const THREE_DIMENSIONAL: &str = "2x2x1 2x2x2 2x2x4 2x4x4 4x4x4 4x4x8 4x8x8 8x8x8 8x8x16 8x16x16";

const RUNTIMES: [&str; 13] = [
    "tpu-ubuntu2004-base",
    "tpu-ubuntu2204-base",
    "tpu-vm-base",
    "tpu-vm-cos-stable",
    "tpu-vm-pt-2.0",
    "tpu-vm-tf-2.13.0",
    "tpu-vm-tf-2.14.1",
    "tpu-vm-tf-2.17.0-pjrt",
    "tpu-vm-tf-2.18.0-pjrt",
    "tpu-vm-v4-base",
    "v2-alpha-tpuv5",
    "v2-alpha-tpuv5-lite",
    "v2-alpha-tpuv6e",
];

pub struct Shape {
    pub name: String,
    pub config: Value,
    pub hosts: u32,
}

fn shape(config_type: &str, topology: &str) -> Option<Shape> {
    let (prefix, _, cores, usual) = GENERATIONS.iter().find(|it| it.1 == config_type)?;
    let sides: Option<Vec<u8>> = topology.split('x').map(|side| side.parse().ok()).collect();
    let sides = sides?;
    let cubes = *usual == THREE_DIMENSIONAL
        && sides.len() == 3
        && sides.iter().all(|it| (4..=32).contains(it) && it % 4 == 0);
    if !cubes && !usual.split(' ').any(|it| it == topology) {
        return None;
    }
    let chips: u32 = sides.into_iter().map(u32::from).product();
    Some(Shape {
        name: format!("{prefix}-{}", chips * cores),
        config: json!({"type": config_type, "topology": topology}),
        hosts: if *cores == 1 && chips <= 8 {
            1
        } else {
            chips / 4
        },
    })
}

fn shapes() -> impl Iterator<Item = Shape> {
    GENERATIONS
        .iter()
        .flat_map(|(_, kind, _, usual)| usual.split(' ').filter_map(|it| shape(kind, it)))
}

/// The shape that a node asks for, by type or by config.
pub fn shape_of(node: &Value) -> Result<Shape> {
    let (name, config) = (node.text("acceleratorType"), &node["acceleratorConfig"]);
    ensure!(
        name.is_empty() == node.has("acceleratorConfig"),
        Error::bad_request("Give exactly one of acceleratorType and acceleratorConfig.")
    );
    match name {
        "" => shape(config.text("type"), config.text("topology")).ok_or_else(|| {
            Error::invalid(
                "acceleratorConfig",
                config,
                "No such topology for this type.",
            )
        }),
        name => shapes()
            .find(|it| it.name == name)
            .ok_or_else(|| Error::invalid("acceleratorType", name, "No such accelerator type.")),
    }
}

pub fn check_runtime(version: &str) -> Result {
    valid!(
        RUNTIMES.contains(&version),
        "runtimeVersion",
        version,
        "No such runtime version."
    );
    Ok(())
}

fn entries(parent: &str) -> Vec<Value> {
    let name = |id: &str| format!("{parent}/{id}");
    let runtime = |version: &str| json!({"name": name(version), "version": version});
    let accelerator = |shape: Shape| {
        let (kind, configs) = (shape.name, [shape.config]);
        json!({"name": name(&kind), "type": kind, "acceleratorConfigs": configs})
    };
    match path::name(parent) {
        "runtimeVersions" => RUNTIMES.map(runtime).into(),
        _ => shapes().map(accelerator).collect(),
    }
}

pub fn get(_: &mut Cloud, call: &Call) -> Result<Value> {
    let found = entries(path::parent(&call.path))
        .into_iter()
        .find(|it| it["name"] == call.path);
    found.ok_or_else(|| Error::not_found(&call.path))
}

pub fn list(_: &mut Cloud, call: &Call) -> Result<Value> {
    ensure!(
        call.parameter("orderBy").is_empty(),
        Error::unimplemented("orderBy for this list")
    );
    Ok(Page::fixed(call, entries(&call.path))?.into_response(path::name(&call.path)))
}
