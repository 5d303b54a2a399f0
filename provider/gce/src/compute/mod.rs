//! Compute Engine resources.

pub mod images;
pub mod instance;
pub mod machine_types;
pub mod networking;
pub mod storage;

use crate::kind::Kind;

pub const KINDS: &[&dyn Kind] = &[&instance::InstanceKind];
