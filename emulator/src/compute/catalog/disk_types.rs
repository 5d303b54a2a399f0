//! Disk types, with their sizes and the performance that can be provisioned.

use std::ops::RangeInclusive;

use serde_json::Value;

use crate::error::{Result, valid};
use crate::json::Fields;

pub struct DiskType {
    pub name: &'static str,
    pub smallest_gb: i64,
    pub default_gb: i64,
}

const fn sized(name: &'static str, smallest_gb: i64, default_gb: i64) -> DiskType {
    DiskType {
        name,
        smallest_gb,
        default_gb,
    }
}

pub static ALL: [DiskType; 10] = [
    sized("hyperdisk-balanced", 4, 100),
    sized("hyperdisk-balanced-high-availability", 4, 100),
    sized("hyperdisk-extreme", 64, 1000),
    sized("hyperdisk-ml", 4, 100),
    sized("hyperdisk-throughput", 2048, 2048),
    sized("local-ssd", 375, 375),
    sized("pd-balanced", 1, 100),
    sized("pd-extreme", 1, 1000),
    sized("pd-ssd", 1, 100),
    sized("pd-standard", 1, 500),
];

pub fn find(name: &str) -> Option<&'static DiskType> {
    ALL.iter().find(|it| it.name == name)
}

/// What may be provisioned, and what is if nothing is asked for.
type Allowance = Option<(RangeInclusive<i64>, i64)>;

impl DiskType {
    pub fn is_hyperdisk(&self) -> bool {
        self.name.starts_with("hyperdisk")
    }

    fn iops(&self, size: i64) -> Allowance {
        match self.name {
            "pd-extreme" => Some((2500..=120_000, 100_000)),
            "hyperdisk-extreme" => Some((2 * size..=350_000, 100 * size)),
            name if name.starts_with("hyperdisk-balanced") => {
                let most = (500 * size).min(160_000);
                Some((most.min(3000)..=most, 3000 + 6 * size))
            }
            _ => None,
        }
    }

    /// In MB/s.
    fn throughput(&self, size: i64, iops: i64) -> Allowance {
        match self.name {
            "hyperdisk-ml" => Some((400..=1_200_000, 24 * size)),
            "hyperdisk-throughput" => Some((20..=2400, 90 * size / 1024)),
            name if name.starts_with("hyperdisk-balanced") => Some((
                (iops / 256).max(140)..=(iops / 4).min(2400),
                140 + 3 * size / 2,
            )),
            _ => None,
        }
    }

    pub fn fill_performance(&self, disk: &mut Value, size: i64) {
        let usual = |allowance: Allowance| {
            allowance.map(|(range, usual)| usual.min(*range.end()).max(*range.start()).to_string())
        };
        disk.fill("provisionedIops", usual(self.iops(size)));
        let iops = disk.int("provisionedIops").unwrap_or(0);
        disk.fill("provisionedThroughput", usual(self.throughput(size, iops)));
    }

    pub fn check_performance(&self, disk: &Value, size: i64) -> Result {
        let iops = disk.int("provisionedIops").unwrap_or(0);
        for (name, allowance) in [
            ("provisionedIops", self.iops(size)),
            ("provisionedThroughput", self.throughput(size, iops)),
        ] {
            let (field, value) = (format!("resource.{name}"), disk.int(name).unwrap_or(0));
            match allowance {
                Some((range, _)) => valid!(
                    range.contains(&value),
                    field,
                    value,
                    "Must be from {} to {} for this disk.",
                    range.start(),
                    range.end()
                ),
                None => valid!(
                    value == 0,
                    field,
                    value,
                    "Cannot be set for a disk of type {}.",
                    self.name
                ),
            }
        }
        Ok(())
    }
}
