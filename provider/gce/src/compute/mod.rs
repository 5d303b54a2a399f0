//! Compute Engine resources.

pub mod attached_disk;
mod disk_size;
pub mod images;
pub mod instance;
pub mod machine_types;
pub mod networking;
pub mod policy_attachment;
pub mod storage;
pub mod template;

use crate::kind::Kind;

pub const KINDS: &[&dyn Kind] = &[
    &instance::PLAIN,
    &instance::FROM_TEMPLATE,
    &template::TemplateKind,
    &attached_disk::AttachedDiskKind,
    &policy_attachment::ZONAL,
    &policy_attachment::REGIONAL,
];
