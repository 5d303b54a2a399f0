//! Cloud TPU resources.

pub mod model;
pub mod vm;
