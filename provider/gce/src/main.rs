//! The process: a plugin when the Pulumi engine starts it, and a command when a person does.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use google_client::Environment;
use pulumi_gce::commands::{self, Arguments};
use pulumi_gce::package::official::STARTED_AS_OFFICIAL;
use pulumi_gce::{Gce, Role};
use pulumi_provider::{engine, server};
use tokio::net::TcpListener;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Each waits for the disk to take a journal entry.
const BLOCKING_THREADS: usize = 32;

fn main() -> ExitCode {
    // A thousand resources keep one core far from busy, and a second thread costs memory and start-up time.
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder
        .enable_all()
        .max_blocking_threads(BLOCKING_THREADS)
        .build();
    let ended = runtime
        .map_err(Into::into)
        .and_then(|it| it.block_on(run()));
    ended.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run() -> Result<ExitCode> {
    let environment = Environment::of_process();
    let mut arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let role = Role::of_program(Path::new(&arguments.next().unwrap_or_default()));
    let arguments: Vec<String> = arguments.collect();
    ensure!(
        environment.get(STARTED_AS_OFFICIAL).is_none(),
        "this is pulumi-gce, and was started in place of the official pulumi-gcp plugin: install that, or correct gcp:officialPlugin"
    );
    if environment.get("GCE_LOG") == Some("debug") {
        log_requests();
    }
    let engine_address = engine_address(&arguments);
    if engine_address.is_some() || arguments.is_empty() {
        let provider = Gce::new(role, environment, std::env::current_dir()?);
        return serve(provider, engine_address).await;
    }
    let report = engine::printing(Box::pin(Arguments::parse().run(role, &environment))).await?;
    std::io::stdout().write_all(report.result.as_bytes())?;
    eprint!("{}", report.remarks);
    Ok(report.status.into())
}

/// The engine gives it last, after any flags for logging and tracing.
fn engine_address(arguments: &[String]) -> Option<&str> {
    let (last, flags) = arguments.split_last()?;
    let is_address = last.rsplit_once(':')?.1.parse::<u16>().is_ok();
    (is_address && flags.first().is_none_or(|first| first.starts_with('-'))).then_some(last)
}

async fn serve(provider: Gce, engine_address: Option<&str>) -> Result<ExitCode> {
    if engine_address.is_none() {
        eprintln!(
            "{}\nNo engine started it, so it waits for one on the port below. Ctrl-C ends it.",
            commands::help()
        );
    }
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    writeln!(std::io::stdout(), "{}", listener.local_addr()?.port())?;
    let mut status = 0;
    let end = async {
        tokio::select! {
            Ok(()) = tokio::signal::ctrl_c() => {}
            () = engine::gone(engine_address.unwrap_or_default()), if engine_address.is_some() => status = 1,
        }
    };
    server::serve(provider, listener, engine_address, end).await?;
    // At once, so that the journal keeps what the engine did not record.
    std::process::exit(status)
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
