//! Cloud TPU resources.

pub mod model;
mod node;
pub mod queued;
mod shape;
pub mod vm;

use crate::lifecycle::Kind;

pub const KINDS: &[&dyn Kind] = &[&vm::V2VmKind, &queued::QueuedResourceKind];
