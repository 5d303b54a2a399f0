//! `waitForStartup`. A VM whose script failed still reads RUNNING, so only its serial port can tell.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use google_client::{Api, Request, poll_until};
use pulumi_provider::diff::{Plan, Properties};
use pulumi_provider::model::Effect;
use pulumi_provider::rules::*;
use pulumi_provider::{Value, engine};
use schemars::JsonSchema;
use tokio::time::Instant;

use super::Step;
use super::power::{self, RUNNING};
use crate::lifecycle::Work;
use crate::lifecycle::notes::Notes;
use crate::wire::text::{self, Span};
use crate::wire::{self};

const PROPERTY: &str = "waitForStartup";
const SCRIPT_KEYS: [&str; 2] = ["startup-script", "startup-script-url"];
const SHOWN_LINES: usize = 20;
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

/// A corrected script runs only at the next boot.
pub fn modify_plan(props: &Properties, plan: &mut Plan) {
    let is_unproven = Notes::of(&props.state)
        .unfinished
        .is_some_and(|work| work.create);
    if is_unproven
        && !props.desired[PROPERTY].is_null()
        && props.desired["allowStoppingForUpdate"].is_true()
    {
        for change in plan.within("metadata") {
            if SCRIPT_KEYS
                .iter()
                .any(|key| change.path.is(&format!("metadata[\"{key}\"]")))
            {
                change.effect = Effect::stopped(Step::SetMetadata);
            }
        }
    }
}

/// Returns once the script of a new VM has succeeded.
pub async fn watch(work: &mut Work<'_>) -> Result<()> {
    if !work.is_creating() {
        return Ok(());
    }
    let now = work.now().await?;
    let settings = now.desired[PROPERTY].clone();
    let is_kept_off = now.inputs["desiredStatus"]
        .text()
        .is_some_and(|wanted| wanted != RUNNING);
    if settings.is_null() || (is_kept_off && power::settled_state(now.state) != RUNNING) {
        return Ok(());
    }
    engine::enter_phase("waiting for the startup script".into());
    let scripts = SCRIPT_KEYS
        .iter()
        .filter(|key| now.desired["metadata"][**key].is_set());
    let mut console = Console {
        has_one_script: scripts.count() == 1,
        ..Console::default()
    };
    let (started, timeout) = (Instant::now(), extra_timeout(now.desired));
    let is_running = poll_until((&mut *work, &mut console), move |(work, console)| {
        Box::pin(async move {
            if power::settled_state(work.now().await?.state) != RUNNING {
                return Ok(Some(false));
            }
            read_port(work, console).await?;
            Ok((console.verdict.is_some() || started.elapsed() >= timeout).then_some(true))
        })
    });
    let problem = match (is_running.await?, &console.verdict) {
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
    let id = &work.handle.id;
    bail!(
        "{problem}{log}To see the log, run `gcloud compute instances get-serial-port-output {} --zone {} --project {}`. \
         A script runs again at the next boot: restart the VM, or edit metadata with allowStoppingForUpdate set. To \
         accept the VM as it is, remove {PROPERTY}",
        id.name(),
        id.zone(),
        id.project()
    )
}

async fn read_port(work: &mut Work<'_>, console: &mut Console) -> Result<()> {
    let port = Request::get(Api::Compute, &format!("{}/serialPort", work.handle.id));
    let request = port.query("start", &console.next);
    match tokio::time::timeout(READ_TIME, work.handle.client().read(&request)).await {
        Ok(reply) => {
            let reply = reply.context("reading its serial port")?;
            console.read(wire::text(&reply["contents"]));
            console.next = reply["next"].as_str().unwrap_or("0").into();
        }
        Err(_) => work.expect_change(),
    }
    Ok(())
}

enum Verdict {
    Succeeded,
    NothingToRun,
    /// With `exit status 3`, or the like.
    Failed(String),
}

/// What the guest agent has said of the latest boot.
struct Console {
    has_one_script: bool,
    next: String,
    unfinished_line: String,
    output: VecDeque<String>,
    verdict: Option<Verdict>,
}

impl Default for Console {
    fn default() -> Console {
        Console {
            has_one_script: false,
            next: "0".into(),
            unfinished_line: String::new(),
            output: VecDeque::new(),
            verdict: None,
        }
    }
}

impl Console {
    fn read(&mut self, contents: &str) {
        let text = std::mem::take(&mut self.unfinished_line) + contents;
        let (lines, rest) = text.rsplit_once('\n').unwrap_or(("", &text));
        lines
            .lines()
            .for_each(|line| self.read_line(line.trim_end()));
        self.unfinished_line = rest.into();
    }

    fn read_line(&mut self, line: &str) {
        let Some((message, is_old_agent)) = agent_message(line) else {
            return;
        };
        let (first, rest) = message.split_once(' ').unwrap_or((message, ""));
        let is_about_script = first.contains("startup-script");
        let return_code = rest.strip_prefix("Return code ").filter(|_| is_old_agent);
        match return_code.or(rest
            .strip_prefix("exit status ")
            .filter(|_| !first.ends_with(':')))
        {
            Some(status) if is_about_script => self.script_ended(status.trim_end_matches('.')),
            // Whatever the script itself prints is only text.
            _ if is_about_script => {
                self.output.push_back(rest.chars().take(500).collect());
                if self.output.len() > SHOWN_LINES {
                    self.output.pop_front();
                }
            }
            _ if message.starts_with("Starting startup scripts") => {
                self.verdict = None;
                self.output.clear();
            }
            _ if message.starts_with("No startup scripts") => {
                self.verdict = Some(Verdict::NothingToRun)
            }
            _ if message.starts_with("Finished running startup scripts") => {
                self.verdict.get_or_insert(Verdict::Succeeded);
            }
            _ if first == "Script" && rest.contains("startup-script") => {
                if let Some((_, error)) = rest.split_once("failed with error: ") {
                    // Other errors may quote the script's URL.
                    let status = Some(error)
                        .filter(|it| it.starts_with("exit status") || it.starts_with("signal"));
                    self.verdict = Some(Verdict::Failed(status.unwrap_or("an error").into()));
                }
            }
            _ => {}
        }
    }

    fn script_ended(&mut self, status: &str) {
        if status != "0" {
            self.verdict = Some(Verdict::Failed(format!("exit status {status}")));
        } else if self.has_one_script {
            self.verdict.get_or_insert(Verdict::Succeeded);
        }
    }
}

/// What follows the log's own prefix, if the line is the agent's, and whether that is the old Python agent.
fn agent_message(line: &str) -> Option<(&str, bool)> {
    let (source, message) = line.split_once(": ")?;
    if source.contains("google_metadata_script_runner") || source.contains("GCEMetadataScripts") {
        return Some((message, false));
    }
    Some((
        message
            .strip_prefix("INFO ")
            .filter(|_| source.contains("startup-script"))?,
        true,
    ))
}
