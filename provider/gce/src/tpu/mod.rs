//! Cloud TPU resources.

pub mod model;
pub mod vm;

use crate::kind::Kind;

pub const KINDS: &[&dyn Kind] = &[&vm::V2VmKind];
