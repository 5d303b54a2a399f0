//! A Pulumi provider for Compute Engine VMs and Cloud TPUs.
//!
//! Each resource is a [`kind::Kind`]: a struct that declares its properties, and hooks for what the
//! declaration cannot say. [`lifecycle`] does the rest, in the same way for all of them.

pub mod clock;
pub mod cloud;
pub mod common;
pub mod components;
pub mod compute;
pub mod config;
mod fleet;
pub mod functions;
pub mod iam;
pub mod id;
pub mod journal;
pub mod kind;
pub mod labels;
pub mod lifecycle;
pub mod peer;
pub mod provider;
mod schema;
pub mod steps;
pub mod text;
pub mod tpu;
pub mod wire;

pub use peer::Role;
pub use provider::Gce;
