//! The plugin process, as the Pulumi engine starts it.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use google_client::Environment;
use pulumi_gce::package::official::STARTED_AS_OFFICIAL;
use pulumi_gce::package::setup;
use pulumi_gce::{Gce, Role};
use pulumi_provider::provider::Provider;
use pulumi_provider::{engine, server};
use tokio::net::TcpListener;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

// A thousand resources keep one core far from busy, and a second thread costs memory and start-up time.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let environment = Environment::of_process();
    let mut arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let role = Role::of_program(Path::new(&arguments.next().unwrap_or_default()));
    let arguments: Vec<String> = arguments.collect();
    ensure!(
        environment.get(STARTED_AS_OFFICIAL).is_none(),
        "this is pulumi-gce, and was started in place of the official pulumi-gcp plugin: install that, or correct gcp:officialPlugin"
    );
    let logs_requests = environment.get("GCE_LOG") == Some("debug");
    let provider = Gce::new(role, environment, std::env::current_dir()?);
    if let Some(answer) = command(&provider, &arguments)? {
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
    let mut status = 0;
    let end = async {
        tokio::select! {
            Ok(()) = tokio::signal::ctrl_c() => {}
            () = engine::gone(engine_address.map_or("", String::as_str)), if engine_address.is_some() => status = 1,
        }
    };
    server::serve(provider, listener, engine_address.map(String::as_str), end).await?;
    // At once, so that the journal keeps what the engine did not record.
    std::process::exit(status)
}

/// The output of a command for people, if the arguments are one.
fn command(provider: &Gce, arguments: &[String]) -> Result<Option<String>> {
    let project = || Path::new(arguments.get(2).map_or(".", String::as_str));
    Ok(Some(
        match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["--schema"] => provider.schema(),
            ["--version" | "-V"] => format!("pulumi-resource-gce {}\n", Role::Gce.version()),
            [.., "--help" | "-h"] => help(),
            ["drop-in", "enable"] | ["drop-in", "enable", _] => setup::enable(project())?,
            ["drop-in", "disable"] | ["drop-in", "disable", _] => setup::disable(project())?,
            [first, ..] if !first.starts_with('-') && !first.contains(':') => {
                bail!("`{}` is not a command: see --help", arguments.join(" "))
            }
            _ => return Ok(None),
        },
    ))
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
