//! What can be told from a machine type's name, without a call.

use google_client::links::last_segment;

/// `n2` for `n2-standard-2`. A custom type without a series is an N1.
pub fn series(machine_type: &str) -> &str {
    match last_segment(machine_type).split('-').next() {
        Some("custom") => "n1",
        series => series.unwrap_or(""),
    }
}

/// Only N1 takes GPUs of the user's choice; any other series has its own, or none.
pub fn takes_gpus(machine_type: &str) -> bool {
    series(machine_type) == "n1"
}

pub fn bundles_gpus(machine_type: &str) -> bool {
    ["a2", "a3", "a4", "a4x", "g2", "g4"].contains(&series(machine_type))
}

/// Also true for accelerator series that are newer than this code.
pub fn may_bundle_gpus(machine_type: &str) -> bool {
    series(machine_type).starts_with(['a', 'g'])
}

pub fn bundles_local_ssds(machine_type: &str) -> bool {
    let name = last_segment(machine_type);
    name.contains("lssd")
        || name.starts_with("a2-ultragpu")
        || ["a3", "a4", "a4x", "z3"].contains(&series(name))
}

/// Google renames a custom type that has the shape of a predefined one.
pub fn same(a: &str, b: &str) -> bool {
    last_segment(a) == last_segment(b) || (shape(a).is_some() && shape(a) == shape(b))
}

/// The series, vCPUs and MiB of memory.
fn shape(machine_type: &str) -> Option<(&str, u32, u32)> {
    let series = series(machine_type);
    let name = last_segment(machine_type);
    let parts: Vec<&str> = name
        .strip_prefix(series)
        .unwrap_or(name)
        .trim_start_matches('-')
        .split('-')
        .collect();
    let (class, cpus) = match parts[..] {
        ["custom", cpus, memory] => {
            return Some((series, cpus.parse().ok()?, memory.parse().ok()?));
        }
        [class, cpus] => (class, cpus.parse::<u32>().ok()?),
        _ => return None,
    };
    let memory_per_cpu = match (series, class) {
        ("n1", "standard") => 3840,
        ("n1", "highmem") => 6656,
        ("n2" | "n2d" | "e2" | "n4" | "g2", "standard") => 4096,
        ("n2" | "n2d" | "e2" | "n4", "highmem") => 8192,
        ("n2" | "n2d" | "e2", "highcpu") => 1024,
        ("n4", "highcpu") => 2048,
        _ => return None,
    };
    Some((series, cpus, cpus.checked_mul(memory_per_cpu)?))
}
