//! Which quota a machine or a disk counts against.

use crate::wire::machine_types::{self, bundles_gpus, has_tpus};

const COMPUTE: &str = "compute.googleapis.com";
pub const ALL_CPUS: &str = "CPUS_ALL_REGIONS";
pub const ALL_GPUS: &str = "GPUS_ALL_REGIONS";
pub const PREEMPTIBLE_MODELS: [&str; 2] = ["SPOT", "FLEX_START"];

/// `None` for a machine whose quota is that of its accelerators alone.
pub fn of_cpus(machine_type: &str) -> Option<String> {
    match machine_types::series(machine_type) {
        _ if bundles_gpus(machine_type) || has_tpus(machine_type) => None,
        "n1" | "e2" | "f1" | "g1" => Some("CPUS".into()),
        series => Some(format!("{}_CPUS", series.to_uppercase())),
    }
}

/// `NVIDIA_T4_GPUS` for `nvidia-tesla-t4`.
pub fn of_gpus(model: &str) -> String {
    let is_memory = |part: &&str| part.ends_with("gb") && !model.contains("a100");
    let parts = model
        .split('-')
        .filter(|part| *part != "tesla" && !is_memory(part));
    format!("{}_GPUS", Vec::from_iter(parts).join("_").to_uppercase())
}

pub fn of_tpu_machine(machine_type: &str) -> String {
    match machine_types::series(machine_type) {
        "ct4p" => "TPU_PODSLICE_V4".into(),
        "ct5l" => "TPU_LITE_DEVICE_V5".into(),
        "ct5lp" => "TPU_LITE_PODSLICE_V5".into(),
        "ct5p" => "TPU_V5P".into(),
        "ct6e" => "TPU_V6E".into(),
        series => series.to_uppercase(),
    }
}

/// The TPU API's metric for a type such as `v5p-128`, and the cores that it counts.
pub fn of_tpu_type(name: &str, is_spot: bool) -> Option<(String, f64)> {
    let (generation, cores) = name.rsplit_once('-')?;
    let cores: f64 = cores.parse().ok()?;
    let own = match (generation, cores > 8.0) {
        ("v2" | "v3", false) => format!("{generation}s"),
        ("v2" | "v3", true) | ("v4", _) => format!("{generation}s-pod"),
        ("v5litepod", false) => "v5s-litepod-serving".into(),
        ("v5litepod", true) => "v5s-litepod".into(),
        _ => generation.into(),
    };
    let suffix = if is_spot { "-preemptible" } else { "" };
    Some((format!("tpu-{own}{suffix}"), cores))
}

/// Where Service Usage has a limit that regions do not report.
pub struct Listing<'a> {
    pub service: &'static str,
    pub metric: String,
    /// A dimension and its value, if the metric has a limit for each family.
    pub family: Option<(&'static str, &'a str)>,
}

pub fn listing(metric: &str) -> Option<Listing<'_>> {
    let own = |service| Listing {
        service,
        metric: format!("{service}/{}", metric.to_lowercase()),
        family: None,
    };
    let (shared, family) = match metric {
        _ if metric.starts_with("tpu-") => return Some(own("tpu.googleapis.com")),
        "TPU_V6E" => ("tpus_per_tpu_family", ("tpu_family", "CT6E")),
        "TPU7X" => ("tpus_per_tpu_family", ("tpu_family", metric)),
        "PREEMPTIBLE_CPUS" => return None,
        _ if metric.starts_with("PREEMPTIBLE_") || metric.starts_with("TPU") => {
            return Some(own(COMPUTE));
        }
        _ => match metric.rsplit_once('_')? {
            (model, "GPUS") => ("gpus_per_gpu_family", ("gpu_family", model)),
            (series, "CPUS") => ("cpus_per_vm_family", ("vm_family", series)),
            _ => return None,
        },
    };
    Some(Listing {
        service: COMPUTE,
        metric: format!("{COMPUTE}/{shared}"),
        family: Some(family),
    })
}

pub fn of_disk(disk_type: &str) -> Option<&'static str> {
    match disk_type {
        "pd-standard" => Some("DISKS_TOTAL_GB"),
        "pd-balanced" | "pd-ssd" => Some("SSD_TOTAL_GB"),
        "hyperdisk-balanced" => Some("HDB_TOTAL_GB"),
        _ => None,
    }
}

/// What Spot and flex-start VMs use in its place, where the project has been granted any.
pub fn preemptible(metric: &str) -> String {
    format!(
        "PREEMPTIBLE_{}",
        if metric.ends_with("CPUS") {
            "CPUS"
        } else {
            metric
        }
    )
}
