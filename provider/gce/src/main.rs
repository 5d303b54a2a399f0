//! The plugin process, as the Pulumi engine starts it.

use std::io::Write;

use anyhow::Result;
use google_client::Environment;
use pulumi_gce::Gce;
use pulumi_provider::provider::Provider;
use pulumi_provider::{engine, server};
use tokio::net::TcpListener;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[tokio::main]
async fn main() -> Result<()> {
    let environment = Environment::of_process();
    let logs_requests = environment.get("GCE_LOG") == Some("debug");
    let provider = Gce::new(environment, std::env::current_dir()?);
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let answer = match arguments.first().map(String::as_str) {
        Some("--schema") => Some(provider.schema()),
        Some("--version" | "-V") => Some(format!("pulumi-resource-gce {}\n", provider.version())),
        Some("--help" | "-h") => Some(help()),
        _ => None,
    };
    if let Some(answer) = answer {
        return Ok(std::io::stdout().write_all(answer.as_bytes())?);
    }
    if logs_requests {
        log_requests();
    }

    // The engine's address comes last, after any flags for logging and tracing.
    let engine_address = arguments
        .last()
        .filter(|last| !last.starts_with('-') && last.contains(':'));
    if engine_address.is_none() {
        eprintln!(
            "{}\nNo engine started it, so it waits for one on the port below. Ctrl-C ends it.",
            help()
        );
    }
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    writeln!(std::io::stdout(), "{}", listener.local_addr()?.port())?;
    if let Some(address) = engine_address.cloned() {
        tokio::spawn(async move {
            engine::gone(&address).await;
            // At once, so that the journal keeps what the engine did not record.
            std::process::exit(1);
        });
    }
    server::serve(provider, listener, engine_address.map(String::as_str)).await
}

fn help() -> String {
    include_str!("help.txt").replace("VERSION", env!("CARGO_PKG_VERSION"))
}

/// Only our own events: a dependency's may hold a token.
fn log_requests() {
    let lines = (tracing_subscriber::fmt::layer().with_writer(|| EngineLog))
        .without_time()
        .with_level(false)
        .with_target(false);
    let ours = Targets::new().with_target("google_client", Level::DEBUG);
    tracing_subscriber::registry().with(lines).with(ours).init();
}

struct EngineLog;

impl Write for EngineLog {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        engine::info(String::from_utf8_lossy(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
