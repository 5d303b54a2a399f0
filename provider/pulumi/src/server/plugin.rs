//! Another provider's process, to which we are the engine.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rpc::resource_provider_client::ResourceProviderClient;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tonic::transport::Channel;
use tonic::{Code, Request, Response, Status};

use super::sealing::{self, Carries};
use super::{CANCEL_TIME, MAX_MESSAGE_BYTES, rpc};

const START_TIME: Duration = Duration::from_secs(60);
/// A connection breaks a moment before its process is seen to be gone.
const EXIT_TIME: Duration = Duration::from_secs(1);

pub(super) type Client = ResourceProviderClient<Channel>;

pub(super) struct Plugin {
    file: PathBuf,
    process: Mutex<Child>,
    client: Client,
    accepts_secrets: AtomicBool,
}

impl Plugin {
    /// It logs straight to the engine, and shares our standard error and our process group.
    pub async fn start(
        file: &Path,
        variables: Vec<(String, String)>,
        mut handshake: rpc::ProviderHandshakeRequest,
    ) -> Result<Plugin> {
        let mut command = Command::new(file);
        command.arg(&handshake.engine_address).envs(variables);
        let mut process = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut lines = BufReader::new(process.stdout.take().context("it has no output")?).lines();
        let first = timeout(START_TIME, lines.next_line())
            .await
            .context("it printed no port")??;
        let port: u16 = first
            .context("it ended at once")?
            .trim()
            .parse()
            .context("its first line is not a port")?;
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                let _ = writeln!(std::io::stdout(), "{line}");
            }
        });
        let mut client = Client::connect(format!("http://127.0.0.1:{port}"))
            .await?
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        let folder = file.parent().map(|folder| folder.display().to_string());
        (handshake.root_directory, handshake.program_directory) = (folder.clone(), folder);
        let accepts_secrets = match client.handshake(handshake).await {
            Ok(answer) => answer.get_ref().accept_secrets,
            Err(status) if status.code() == Code::Unimplemented => false,
            Err(status) => return Err(anyhow!("{}", status.message())),
        };
        Ok(Plugin {
            file: file.into(),
            process: process.into(),
            client,
            accepts_secrets: accepts_secrets.into(),
        })
    }

    pub async fn configure(&self, request: rpc::ConfigureRequest) -> Result<()> {
        let answer = self.client.clone().configure(request).await;
        let answer = answer.map_err(|status| {
            anyhow!("configuring {}: {}", self.file.display(), status.message())
        })?;
        self.accepts_secrets
            .fetch_or(answer.get_ref().accept_secrets, Ordering::Relaxed);
        Ok(())
    }

    pub async fn forward<Q: Carries>(
        &self,
        request: Request<Q>,
        call: impl AsyncFnOnce(&mut Client, Q) -> Result<Response<Q::Answer>, Status>,
    ) -> Result<Response<Q::Answer>, Status> {
        let mut request = request.into_inner();
        let sealed =
            (!self.accepts_secrets.load(Ordering::Relaxed)).then(|| sealing::open(&mut request));
        match (call(&mut self.client.clone(), request).await, sealed) {
            (Ok(answer), None) => Ok(Response::new(answer.into_inner())),
            (Ok(answer), Some(sealed)) => Ok(Response::new(sealed.close::<Q>(answer.into_inner()))),
            // A status that has a source was made on our side of a broken connection.
            (Err(status), _) if std::error::Error::source(&status).is_some() => {
                Err(self.loss(status).await)
            }
            (Err(status), None) => Err(status),
            (Err(status), Some(sealed)) => Err(sealed.close_error(status)),
        }
    }

    async fn loss(&self, status: Status) -> Status {
        let how = match timeout(EXIT_TIME, async { self.process.lock().await.wait().await }).await {
            Ok(Ok(exit)) => format!("has ended ({exit})"),
            _ => format!("does not answer ({})", status.message()),
        };
        Status::unknown(format!(
            "{} {how}. What it was doing may or may not have happened: run `pulumi refresh`",
            self.file.display()
        ))
    }

    /// Its failure to answer is no failure of ours.
    pub async fn cancel(&self) {
        let _ = timeout(CANCEL_TIME, self.client.clone().cancel(())).await;
    }

    pub async fn stop(&self) {
        let _ = self.process.lock().await.kill().await;
    }
}
