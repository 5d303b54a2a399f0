//! Federation from a program that prints the token. What it prints may be secret, so no error quotes it.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value as Json;
use tokio::process::Command;

use super::impersonation::account_in;
use crate::environment::Environment;
use crate::json::{from_saved, text};

const PERMISSION: &str = "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES";

pub async fn subject_token(environment: &Environment, file: &Json) -> Result<String> {
    ensure!(
        environment.get(PERMISSION) == Some("1"),
        "the credentials would run a program: if you trust them, export {PERMISSION}=1"
    );
    let settings = &file["credential_source"]["executable"];
    let limit = match &settings["timeout_millis"] {
        Json::Null => Some(30_000),
        given => given.as_u64().or(text(given).parse().ok()),
    };
    let limit = limit
        .filter(|it| (5_000..=120_000).contains(it))
        .context("timeout_millis must be from 5000 to 120000")?;
    let cache = settings["output_file"].as_str();
    let cached = cache.and_then(|path| std::fs::read(path).ok());
    if let Some(content) = cached.filter(|it| !it.trim_ascii().is_empty()) {
        let answer = Answer::parse(&content).context("its output_file is damaged: delete it")?;
        if answer.succeeded() && answer.has_expired() == Some(false) {
            return answer.token();
        }
    }

    let running = command(environment, file)?.output();
    let output = tokio::time::timeout(Duration::from_millis(limit), running).await;
    let output = output
        .map_err(|_| anyhow!("it was ended after {limit} ms: raise timeout_millis"))?
        .context("starting it")?;
    let answer = Answer::parse(&output.stdout);
    if let Some(Answer(refusal)) = answer.as_ref().ok().filter(|it| !it.succeeded()) {
        bail!(
            "it reports the error {}: {}",
            text(&refusal["code"]),
            text(&refusal["message"])
        );
    }
    ensure!(
        output.status.success(),
        "it ended with {}: run it by hand to see why",
        output.status
    );
    let answer = answer?;
    match answer.has_expired() {
        Some(true) => bail!("its token has expired"),
        None if cache.is_some() => {
            bail!("its answer needs an expiration_time, as there is an output_file")
        }
        _ => answer.token(),
    }
}

/// No shell sees the command.
fn command(environment: &Environment, file: &Json) -> Result<Command> {
    let settings = &file["credential_source"]["executable"];
    let line = text(&settings["command"]);
    let words = match cfg!(windows) {
        true => shlex::split(&line.replace('\\', r"\\")),
        false => shlex::split(line),
    };
    let words = words.context("its command has a quote that is not closed")?;
    let (program, arguments) = words
        .split_first()
        .filter(|(it, _)| Path::new(it).is_absolute())
        .context("its command must begin with an absolute path")?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&environment.0);
    for (name, value) in [
        ("AUDIENCE", file["audience"].as_str()),
        ("TOKEN_TYPE", file["subject_token_type"].as_str()),
        ("INTERACTIVE", Some("0")),
        (
            "IMPERSONATED_EMAIL",
            file["service_account_impersonation_url"]
                .as_str()
                .map(account_in),
        ),
        ("OUTPUT_FILE", settings["output_file"].as_str()),
    ] {
        command.envs(value.map(|value| (format!("GOOGLE_EXTERNAL_ACCOUNT_{name}"), value)));
    }
    command.stdin(Stdio::null()).kill_on_drop(true);
    Ok(command)
}

struct Answer(Json);

impl Answer {
    fn parse(content: &[u8]) -> Result<Answer> {
        let json = from_saved(content).map_err(|_| anyhow!("its answer is not JSON"))?;
        ensure!(
            json["version"] == 1,
            "its answer does not have \"version\": 1"
        );
        ensure!(
            json["success"].is_boolean(),
            "its answer has no \"success\""
        );
        Ok(Answer(json))
    }

    fn succeeded(&self) -> bool {
        self.0["success"] == true
    }

    fn has_expired(&self) -> Option<bool> {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        Some(self.0["expiration_time"].as_f64()? <= now)
    }

    fn token(&self) -> Result<String> {
        let field =
            match text(&self.0["token_type"]).strip_prefix("urn:ietf:params:oauth:token-type:") {
                Some("jwt" | "id_token") => "id_token",
                Some("saml2") => "saml_response",
                _ => bail!("its token_type is not that of a JWT, an ID token or SAML 2"),
            };
        let token = self.0[field].as_str().filter(|it| !it.is_empty());
        Ok(token
            .with_context(|| format!("its answer has no {field}"))?
            .into())
    }
}
