//! `waitForStartup`. A VM whose script failed still reads RUNNING, so only its serial port can tell.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use google_client::{Api, Request, poll_until};
use pulumi_provider::diff::Properties;
use pulumi_provider::rules::*;
use pulumi_provider::{Value, engine};
use schemars::JsonSchema;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::console::{Console, Verdict};
use super::metadata;
use super::power::{self, RUNNING};
use crate::lifecycle::notes::Notes;
use crate::lifecycle::{Handle, Work};
use crate::wire;
use crate::wire::text::{self, Span};

const PROPERTY: &str = "waitForStartup";
/// Google calls a stopped VM's port "not ready", which the client would wait out for ever.
const READ_TIME: Duration = Duration::from_secs(15);

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct WaitForStartup {
    /// How long the script may take once the VM runs, such as `10m`.
    #[schemars(transform = default("20m"))]
    pub timeout: Option<Span>,
    /// Put the script's last 20 lines into the error. They may hold secrets, and Pulumi stores errors in
    /// clear text.
    pub show_log: Option<bool>,
}

pub fn extra_timeout(inputs: &Value) -> Duration {
    text::span(inputs[PROPERTY]["timeout"].str()).unwrap_or_default()
}

fn scripts(metadata: &Value) -> impl Iterator<Item = (&str, &str)> {
    let is_script = |key: &str| {
        key.trim_start_matches("windows-")
            .starts_with("startup-script")
    };
    (metadata.entries().map(|(key, value)| (key, value.str())))
        .filter(move |(key, _)| is_script(key))
}

/// Short, as a script may be secret and the note is not.
fn digest(metadata: &Value) -> String {
    let mut scripts: Vec<_> = scripts(metadata).collect();
    scripts.sort();
    format!(
        "{:.6x}",
        Sha256::digest(serde_json::json!(scripts).to_string())
    )
}

/// Notes that the VM has booted with the scripts that it has now.
pub async fn note_boot(work: &mut Work<'_>) -> Result<()> {
    if work.is_creating() {
        let now = work.now().await?;
        if !now.desired[PROPERTY].is_null() {
            let scripts = digest(&metadata::read(now.raw));
            work.note_boot(scripts);
        }
    }
    Ok(())
}

pub fn warn_of_reset(handle: &Handle, props: &Properties) {
    let Some(unfinished) = Notes::unfinished(&props.state).filter(|work| work.create) else {
        return;
    };
    let booted = unfinished
        .booted_scripts
        .unwrap_or(digest(&props.state["metadata"]));
    if !props.desired[PROPERTY].is_null()
        && !props.desired["allowStoppingForUpdate"].is_zero()
        && booted != digest(&props.desired["metadata"])
    {
        engine::warn(format!(
            "the corrected startup script resets {handle}, which loses its memory and keeps its hardware"
        ));
    }
}

/// Returns once the script of a new VM has succeeded.
pub async fn watch(work: &mut Work<'_>) -> Result<()> {
    if !work.is_creating() {
        return Ok(());
    }
    let booted = work.booted_scripts().map(String::from);
    let now = work.now().await?;
    let settings = now.desired[PROPERTY].clone();
    let is_on = power::settled_state(now.state) == RUNNING;
    let is_kept_off = now.inputs["desiredStatus"]
        .text()
        .is_some_and(|wanted| wanted != RUNNING);
    if settings.is_null() || (is_kept_off && !is_on) {
        return Ok(());
    }
    engine::enter_phase("waiting for the startup script".into());
    let mut port = Port {
        console: Console::new(scripts(&now.desired["metadata"]).count() == 1),
        next: 0,
        skipped: String::new(),
    };
    let timeout = extra_timeout(now.desired);
    let mut is_outdated = booted != Some(digest(&metadata::read(now.raw)));
    if is_outdated && is_on && now.desired["allowStoppingForUpdate"].is_true() {
        port.skipped = read_port(work, 0)
            .await?
            .map_or(String::new(), |reply| tail(&reply));
        work.send_as_is(work.handle.post("reset"))
            .await
            .context("resetting it")?;
        note_boot(work).await?;
        is_outdated = false;
    }
    let started = Instant::now();
    let is_running = poll_until((&mut *work, &mut port), move |(work, port)| {
        Box::pin(async move {
            if power::settled_state(work.now().await?.state) != RUNNING {
                return Ok(Some(false));
            }
            port.follow(work).await?;
            Ok((port.console.verdict.is_some() || started.elapsed() >= timeout).then_some(true))
        })
    });
    let (is_running, console) = (is_running.await?, port.console);
    let problem = match (is_running, &console.verdict) {
        (false, _) => "it stopped before its startup script was seen to finish".into(),
        (_, Some(Verdict::Succeeded)) => return Ok(()),
        (_, Some(Verdict::NothingToRun)) => {
            engine::warn(format!(
                "{PROPERTY} is set, but {} has no startup script",
                work.handle
            ));
            return Ok(());
        }
        (_, Some(Verdict::Failed(status))) => format!("its startup script failed with {status}"),
        (_, None) => format!(
            "its startup script did not finish within {} ({PROPERTY}.timeout)",
            humantime::format_duration(timeout)
        ),
    };
    let log = match settings["showLog"].is_true() {
        true => format!(
            ". Its last lines were:\n{}\n",
            Vec::from(console.output).join("\n")
        ),
        false => ". ".into(),
    };
    let cure = match is_outdated {
        true => {
            "The corrected script has not run unless you restarted the VM: set allowStoppingForUpdate to have it reset"
        }
        false => {
            "A script runs again at the next boot: restart the VM, or correct it in metadata with allowStoppingForUpdate set"
        }
    };
    let id = &work.handle.id;
    bail!(
        "{problem}{log}To see the log, run `gcloud compute instances get-serial-port-output {} --zone {} --project {}`. \
         {cure}. To accept the VM as it is, remove {PROPERTY}",
        id.name(),
        id.zone(),
        id.project()
    )
}

struct Port {
    console: Console,
    next: u64,
    /// The last lines from before a reset. Google may keep the log or begin it anew, so an offset would not do.
    skipped: String,
}

impl Port {
    async fn follow(&mut self, work: &mut Work<'_>) -> Result<()> {
        if let Some(reply) = read_port(work, self.next).await? {
            let (contents, skipped) = (
                wire::text(&reply["contents"]),
                std::mem::take(&mut self.skipped),
            );
            let unseen = contents
                .split_once(&skipped)
                .filter(|_| !skipped.is_empty());
            self.console.read(unseen.map_or(contents, |(_, rest)| rest));
            self.next = wire::text(&reply["next"]).parse().unwrap_or(0);
        }
        Ok(())
    }
}

/// Long enough to hold times that no other boot has.
fn tail(reply: &Json) -> String {
    let lines: Vec<&str> = wire::text(&reply["contents"])
        .split_inclusive('\n')
        .collect();
    lines[lines.len().saturating_sub(10)..].concat()
}

async fn read_port(work: &mut Work<'_>, start: u64) -> Result<Option<Json>> {
    let request =
        Request::get(Api::Compute, &format!("{}/serialPort", work.handle.id)).query("start", start);
    let reply = tokio::time::timeout(READ_TIME, work.handle.client().read(&request))
        .await
        .ok();
    if reply.is_none() {
        work.expect_change();
    }
    reply.transpose().context("reading its serial port")
}
