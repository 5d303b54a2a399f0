//! The `gce-emulator` command.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use gce_emulator::Options;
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
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let listener = TcpListener::bind(&arguments.listen)
        .await
        .with_context(|| format!("listening on {}", arguments.listen))?;
    writeln!(std::io::stdout(), "http://{}", listener.local_addr()?)?;
    let options = Options {
        operation_time: arguments.operation_time,
        discovery: arguments.discovery,
    };
    Ok(gce_emulator::serve(listener, options).await?)
}
