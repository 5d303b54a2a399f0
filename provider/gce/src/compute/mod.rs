//! Compute Engine resources.

pub mod images;
pub mod instance;
pub mod machine_types;
