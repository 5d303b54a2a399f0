//! A Pulumi provider for Compute Engine VMs and Cloud TPUs.
//!
//! Each resource is a [`lifecycle::Kind`]: a struct that declares its properties, and hooks for what the
//! declaration cannot say. [`lifecycle`] does the rest, in the same way for all of them.
//!
//! Each module imports only those above it in this list, and a test holds that.
//!
//! 1. [`wire`] is how Google spells things.
//! 2. [`cloud`] is what one run shares.
//! 3. [`lifecycle`] is the engine's calls, for any kind.
//! 4. [`resources`] has the kinds.
//! 5. [`functions`] has the look-ups.
//! 6. [`components`] has the resources that are made of others.
//! 7. [`preflight`] sets a preview against the project's quota.
//! 8. [`discovery`] finds what exists.
//! 9. [`package`] is what is served.
//! 10. [`commands`] has what people run by hand.

pub mod cloud;
pub mod commands;
pub mod components;
pub mod discovery;
pub mod functions;
pub mod lifecycle;
pub mod package;
pub mod preflight;
pub mod resources;
pub mod wire;

pub use cloud::Role;
pub use package::Gce;
