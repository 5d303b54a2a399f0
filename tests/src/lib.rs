//! The test rig: an emulator, and a stand-in for the Pulumi engine that drives the provider through
//! its gRPC surface. Tests run on a paused clock, so an hour of waiting takes a moment.

mod cloud;
mod engine_log;
mod programs;
mod resource;
mod run;

pub use cloud::{Cloud, PROJECT, REGION, ZONE};
pub use programs::*;
pub use resource::{Op, Preview, Resource};
pub use run::{Refusal, Run};
pub use serde_json::{Value as Json, json};

/// The root of the checkout.
pub fn root() -> &'static std::path::Path {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
}

/// Asserts that the text holds each of the parts.
#[macro_export]
macro_rules! assert_says {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains(&*$part), "{:?} is not in:\n{text}", $part);)+
    }};
}
