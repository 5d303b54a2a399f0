//! A strict emulator of Compute Engine and Cloud TPU.
//!
//! A request passes through these layers:
//!
//! - `http` reads it, logs it and applies injected faults.
//! - `surface` finds its method and checks its parameters and body against Google's types.
//! - `operation` runs the method's handler, at once or as a long-running operation.
//! - `compute`, `tpu`, `iam` and `resource_manager` hold the handlers, which work on `state`.
//!
//! Nothing runs in the background. Whatever has fallen due happens when the next request arrives,
//! by Tokio's clock, so a test on a paused runtime controls all time.

mod assumptions;
mod call;
mod compute;
mod error;
mod faults;
mod http;
mod iam;
mod json;
mod listing;
mod operation;
mod rates;
mod resource_manager;
mod services;
mod state;
mod surface;
mod tpu;

use std::path::PathBuf;
use std::time::Duration;

pub use assumptions::Assumption;
pub use compute::catalog::images::AddedImage;
pub use http::{Tls, serve};
pub use rates::RateQuotas;
pub use surface::digests;

/// How an emulator behaves.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How long every operation takes.
    pub operation_time: Duration,
    /// A folder of Google's discovery documents. Requests are then checked against those in place
    /// of the built-in digests, and so are responses.
    pub discovery: Option<PathBuf>,
    /// The assumptions about Google to which the emulator gives the other answer.
    pub contradicted: Vec<Assumption>,
    /// Images that exist from the start, beside the usual public ones.
    pub images: Vec<AddedImage>,
    /// With this, calls and operations are limited as Compute Engine limits them.
    pub rate_quotas: Option<RateQuotas>,
    /// With this, the port also serves HTTP/2 over TLS.
    pub tls: Option<Tls>,
}
