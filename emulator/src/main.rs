//! The `gce-emulator` command.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use gce_emulator::{AddedImage, Assumption, Options, RateQuotas, Tls};
use tokio::net::TcpListener;

/// A strict emulator of Compute Engine and Cloud TPU. Prints its URL as the first line.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Address to listen on. Port 0 picks a free one.
    #[arg(long, default_value = "127.0.0.1:0", value_name = "HOST:PORT")]
    listen: String,

    /// How long every operation takes, such as 0s, 500ms or 3s.
    #[arg(long, default_value = "0s", value_parser = humantime::parse_duration)]
    operation_time: Duration,

    /// Check every request and response against the discovery documents in this folder.
    #[arg(long, value_name = "DIR")]
    discovery: Option<PathBuf>,

    /// Give the other answer to these assumptions about Google.
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    contradict: Vec<Assumption>,

    /// Add an image, which becomes the newest of its family. May be repeated.
    #[arg(long, value_name = "PROJECT/FAMILY/NAME")]
    image: Vec<AddedImage>,

    /// Enforce Compute Engine's rate quotas, refilled this often, and its limit on concurrent operations.
    #[arg(long, value_name = "MINUTE", num_args = 0..=1, default_missing_value = "60s", value_parser = humantime::parse_duration)]
    rate_quotas: Option<Duration>,

    /// Also serve HTTP/2 over TLS, with a new certificate that is written to this file.
    #[arg(long, value_name = "FILE")]
    tls_certificate: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let listener = TcpListener::bind(&arguments.listen)
        .await
        .with_context(|| format!("listening on {}", arguments.listen))?;
    let tls = arguments
        .tls_certificate
        .as_deref()
        .map(Tls::writing_certificate_to)
        .transpose()?;
    writeln!(std::io::stdout(), "http://{}", listener.local_addr()?)?;
    let options = Options {
        operation_time: arguments.operation_time,
        discovery: arguments.discovery,
        contradicted: arguments.contradict,
        images: arguments.image,
        rate_quotas: arguments.rate_quotas.map(RateQuotas::with_minute),
        tls,
    };
    Ok(gce_emulator::serve(listener, options).await?)
}
