//! The test rig: an emulator, and a stand-in for the Pulumi engine that drives the provider through
//! its gRPC surface. Tests run on a paused clock, so an hour of waiting takes a moment.

pub mod assumptions;
mod cloud;
mod comparison;
mod component;
mod engine_log;
mod entries;
mod every_input;
mod examples;
mod handmade;
mod marks;
mod monitor;
pub mod probes;
mod programs;
mod resource;
mod run;
mod stand_in;
mod sweep;

pub use cloud::{Cloud, PROJECT, REGION, ZONE};
pub use comparison::{compare, record};
pub use component::{COMPUTE_VM, Component, GPU_CLUSTER, SLURM_TEMPLATE, TPU_SLICE};
pub use entries::entries_of;
pub use every_input::{Subject, assert_every_input};
pub use examples::{add_what_examples_need, create_examples, example};
pub use handmade::plain_vm;
pub use programs::*;
pub use resource::{Op, Preview, Resource, Stored};
pub use run::{Refusal, Run};
pub use serde_json::{Value as Json, json};
pub use stand_in::stand_in;
pub use sweep::{Coverage, Swept, coverage, declared_steps, step_at, sweep, sweep_contradicted};

/// The root of the checkout.
pub fn root() -> &'static std::path::Path {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
}

pub fn on_paused_clock<T>(work: impl Future<Output = T>) -> T {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder
        .enable_all()
        .start_paused(true)
        .build()
        .unwrap()
        .block_on(work)
}

/// Runs each named case on a paused clock of its own, and reports all that fail. Returns how many ran.
/// The variable `CASE` picks those whose name contains it.
pub fn assert_each_passes<F: Future>(
    cases: impl Iterator<Item = (String, impl FnOnce() -> F)>,
) -> usize {
    let (mut count, mut failed) = (0, Vec::new());
    let chosen = std::env::var("CASE").unwrap_or_default();
    for (name, case) in cases.filter(|(name, _)| name.contains(&chosen)) {
        let run = std::panic::AssertUnwindSafe(|| on_paused_clock(case()));
        if std::panic::catch_unwind(run).is_err() {
            println!("that was the case {name}");
            failed.push(name);
        }
        count += 1;
    }
    assert!(
        count > 0 && failed.is_empty(),
        "of {count} cases these failed: {failed:#?}"
    );
    count
}

/// Asserts that the text holds each of the parts.
#[macro_export]
macro_rules! assert_says {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains(&*$part), "{:?} is not in:\n{text}", $part);)+
    }};
}
