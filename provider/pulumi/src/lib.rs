//! The Pulumi provider protocol, driven by a typed model. This crate knows nothing of Google.
//!
//! A resource is declared as a struct whose fields carry [`rules`]. The [`Model`] read from it
//! guides [`check`], [`diff`], [`outputs`] and the [`schema`], which all work on [`Value`] trees,
//! because only a tree can hold an unknown at any depth.

pub mod check;
pub mod component;
pub mod diff;
pub mod engine;
mod example;
mod map;
pub mod model;
pub mod naming;
pub mod outputs;
pub mod path;
pub mod protobuf;
pub mod provider;
pub mod rpc;
pub mod rules;
pub mod schema;
mod secrets;
pub mod server;
pub mod unseen;
pub mod value;
pub mod withdrawn;

pub use model::Model;
pub use path::Path;
pub use value::Value;
