//! Messages to the engine. Each goes to the row of the resource whose call is being served, with
//! that call's secrets scrubbed.

use std::cell::RefCell;
use std::collections::HashSet;
use std::hash::BuildHasher;
use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use crate::rpc::engine_client::EngineClient;
use crate::rpc::{LogRequest, LogSeverity, RequirePulumiVersionRequest};
use tokio::sync::mpsc;
use tonic::Code;
use tonic::transport::{Channel, Endpoint};

use crate::secrets::Secrets;

/// A slow engine must not hold up an answer for long.
const LOG_TIMEOUT: Duration = Duration::from_secs(5);
const LIVENESS_INTERVAL: Duration = Duration::from_secs(1);
/// A longer line might wrap, and could then not be wiped.
const STATUS_WIDTH: usize = 79;

struct Row {
    urn: String,
    secrets: Arc<Secrets>,
    /// Boxed, as each channel holds room for 32.
    outbox: mpsc::UnboundedSender<Box<LogRequest>>,
    phase: RefCell<Option<String>>,
    last_obstacle: RefCell<Option<String>>,
}

impl Row {
    fn new(
        urn: &str,
        secrets: Arc<Secrets>,
        outbox: mpsc::UnboundedSender<Box<LogRequest>>,
    ) -> Row {
        Row {
            urn: urn.into(),
            secrets,
            outbox,
            phase: RefCell::default(),
            last_obstacle: RefCell::default(),
        }
    }
}

tokio::task_local! {
    static ROW: Row;
}

pub fn warn(message: impl AsRef<str>) {
    log(LogSeverity::Warning, message.as_ref(), false);
}

pub fn info(message: impl AsRef<str>) {
    log(LogSeverity::Info, message.as_ref(), false);
}

/// Sets the row's status line.
pub fn status(message: impl AsRef<str>) {
    log(LogSeverity::Info, message.as_ref(), true);
}

/// Shows why a call is taking long, and remembers that for the error if it times out.
pub fn report_obstacle(message: &str) {
    status(message);
    note_obstacle(message);
}

/// The same, without showing it.
pub fn note_obstacle(message: &str) {
    let _ = ROW.try_with(|row| row.last_obstacle.replace(Some(message.into())));
}

pub(crate) fn last_obstacle() -> Option<String> {
    ROW.try_with(|row| row.last_obstacle.take()).ok()?
}

/// Sets a status that lasts, such as what the resource is waiting for. A repeat is not sent.
pub fn enter_phase(phase: String) {
    if current_phase().as_ref() != Some(&phase) {
        status(&phase);
        let _ = ROW.try_with(|row| row.phase.replace(Some(phase)));
    }
}

pub fn current_phase() -> Option<String> {
    ROW.try_with(|row| row.phase.borrow().clone()).ok()?
}

/// A message without the secrets of the call that is being served.
pub fn scrubbed(message: &str) -> String {
    ROW.try_with(|row| row.secrets.scrub(message))
        .unwrap_or_default()
}

/// Runs a command for a person, whose messages go to standard error. On a terminal, each status takes the place of the last.
pub async fn printing<T>(command: impl Future<Output = T>) -> T {
    let (outbox, mut messages) = mpsc::unbounded_channel();
    let row = Row::new("", Arc::default(), outbox);
    let print = async {
        let mut out = std::io::stderr();
        let mut shown = 0;
        let wipe = |width: usize| {
            if width == 0 {
                String::new()
            } else {
                format!("\r{:width$}\r", "")
            }
        };
        while let Some(entry) = messages.recv().await {
            let LogRequest {
                message, ephemeral, ..
            } = *entry;
            let _ = write!(out, "{}", wipe(std::mem::take(&mut shown)));
            let _ = if ephemeral && out.is_terminal() {
                shown = message.len().min(STATUS_WIDTH);
                write!(out, "{message:.STATUS_WIDTH$}")
            } else {
                writeln!(out, "{message}")
            };
        }
        let _ = write!(out, "{}", wipe(shown));
    };
    tokio::join!(async { ROW.scope(row, command).await }, print).0
}

/// Runs `work` with nobody listening.
pub(crate) fn silently<T>(work: impl FnOnce() -> T) -> T {
    let outbox = mpsc::unbounded_channel().0;
    ROW.sync_scope(Row::new("", Arc::default(), outbox), work)
}

fn log(severity: LogSeverity, message: &str, ephemeral: bool) {
    // Outside a call there is nobody to tell.
    let _ = ROW.try_with(|row| {
        row.outbox.send(Box::new(LogRequest {
            severity: severity.into(),
            message: row.secrets.scrub(message),
            urn: row.urn.clone(),
            ephemeral,
            ..Default::default()
        }))
    });
}

#[derive(Default)]
pub(crate) struct Engine {
    client: OnceLock<EngineClient<Channel>>,
    pub address: OnceLock<String>,
    said: Mutex<HashSet<u64>>,
}

impl Engine {
    pub fn connect(&self, address: &str) {
        if let Ok(endpoint) = Endpoint::from_shared(format!("http://{address}")) {
            let connect = || EngineClient::new(endpoint.timeout(LOG_TIMEOUT).connect_lazy());
            self.client.get_or_init(connect);
            self.address.get_or_init(|| address.into());
        }
    }

    /// False also for a CLI that is too old to be asked.
    pub async fn has_version(&self, range: &str) -> bool {
        let request = RequirePulumiVersionRequest {
            pulumi_version_range: range.into(),
        };
        let Some(mut client) = self.client.get().cloned() else {
            return true;
        };
        // An engine that is too busy to answer has not said no.
        let answer = client.require_pulumi_version(request).await;
        answer
            .err()
            .is_none_or(|status| [Code::Cancelled, Code::Unavailable].contains(&status.code()))
    }

    /// The engine may ask for one diff twice, and would print its warnings twice.
    fn is_repeat(&self, message: &LogRequest) -> bool {
        let mut said = self.said.lock().unwrap_or_else(PoisonError::into_inner);
        let digest = said.hasher().hash_one((&message.urn, &message.message));
        !message.ephemeral && !said.insert(digest)
    }

    async fn deliver(&self, message: LogRequest) {
        if let Some(client) = self.client.get().filter(|_| !self.is_repeat(&message)) {
            // A lost message is no reason to fail the work that it describes.
            let _ = Box::pin(client.clone().log(message)).await;
        }
    }

    /// Runs one call, and returns once all that it logged has been delivered.
    pub async fn serve<T>(
        &self,
        urn: &str,
        secrets: Arc<Secrets>,
        call: impl Future<Output = T>,
    ) -> T {
        let (outbox, mut messages) = mpsc::unbounded_channel();
        let row = Row::new(urn, secrets, outbox);
        let deliver = async {
            let mut has_status = false;
            while let Some(message) = messages.recv().await {
                has_status |= message.ephemeral;
                self.deliver(*message).await;
            }
            // The row would go on showing the last one.
            if has_status {
                let (severity, urn) = (LogSeverity::Info.into(), urn.into());
                self.deliver(LogRequest {
                    severity,
                    urn,
                    ephemeral: true,
                    ..Default::default()
                })
                .await;
            }
        };
        // The block drops the row when the call ends, which closes the outbox.
        tokio::join!(async { ROW.scope(row, call).await }, deliver).0
    }
}

/// Returns when nothing listens at the engine's address any more.
pub async fn gone(address: &str) {
    loop {
        tokio::time::sleep(LIVENESS_INTERVAL).await;
        let attempt = tokio::net::TcpStream::connect(address).await;
        if attempt.is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionRefused) {
            return;
        }
    }
}
