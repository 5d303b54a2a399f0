//! Access tokens: fetched on first use, once for all concurrent calls, and renewed before they end.

mod aws;
mod certificate;
mod executable;
mod federation;
mod impersonation;
mod login;
mod relay;

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::client::Settings;
use crate::error::ApiError;
use crate::retry::Retries;
pub use login::{Login, gcloud_file};

pub const CLOUD_PLATFORM_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// Calls that queued up behind a failed fetch share its error instead of each trying again.
const FAILURE_MEMORY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Credentials {
    pub source: Source,
    pub impersonate: Option<Impersonation>,
    pub scopes: Vec<String>,
}

#[derive(Default)]
pub enum Source {
    /// `GOOGLE_APPLICATION_CREDENTIALS`, then gcloud's file, then the metadata server.
    #[default]
    ApplicationDefault,
    AccessToken(String),
    /// A credentials file's path, or its JSON.
    Key(String),
    /// An identity token from outside Google, to be exchanged for a service account's.
    External {
        audience: String,
        service_account: String,
        identity_token: String,
    },
}

pub struct Impersonation {
    pub target: String,
    pub delegates: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Token {
    pub value: String,
    /// The project that a user's login names for quota.
    pub quota_project: Option<String>,
    /// `None` for a token that cannot be renewed.
    renew_at: Option<Instant>,
}

impl Token {
    fn lasting(value: String, lifetime: Duration) -> Token {
        let lifetime = lifetime.min(Duration::from_secs(24 * 3600));
        let margin = (lifetime / 2).min(Duration::from_secs(180));
        Token {
            value,
            quota_project: None,
            renew_at: Some(Instant::now() + lifetime - margin),
        }
    }
}

#[derive(Default)]
enum Held {
    #[default]
    Nothing,
    Token(Token),
    Failure(String, Instant),
}

#[derive(Default)]
pub(crate) struct Tokens(Mutex<Held>);

impl Tokens {
    pub async fn get(&self, http: &reqwest::Client, settings: &Settings) -> Result<Token> {
        let mut held = self.0.lock().await;
        match &*held {
            Held::Token(token) if token.renew_at.is_none_or(|time| Instant::now() < time) => {
                return Ok(token.clone());
            }
            Held::Failure(message, at) if at.elapsed() < FAILURE_MEMORY => {
                anyhow::bail!("{message}")
            }
            _ => {}
        }
        match fetch_with_retries(http, settings).await {
            Ok(token) => {
                *held = Held::Token(token.clone());
                Ok(token)
            }
            Err(error) => {
                // As text, so that a token server's 404 cannot pass for a resource's.
                let message = format!("{error:#}");
                *held = Held::Failure(message.clone(), Instant::now());
                anyhow::bail!("{message}")
            }
        }
    }

    /// Forgets a token that Google rejected. Returns whether another can be had.
    pub async fn discard(&self, rejected: &Token) -> bool {
        let mut held = self.0.lock().await;
        if matches!(&*held, Held::Token(token) if token.value == rejected.value) {
            *held = Held::Nothing;
        }
        rejected.renew_at.is_some()
    }
}

async fn fetch_with_retries(http: &reqwest::Client, settings: &Settings) -> Result<Token> {
    let mut retries = Retries::default();
    loop {
        let result = fetch(http, settings).await;
        let error = result
            .as_ref()
            .err()
            .and_then(|error| error.downcast_ref::<ApiError>());
        match error.and_then(|error| retries.after(error)) {
            Some(delay) => tokio::time::sleep(delay).await,
            None => return result,
        }
    }
}

async fn fetch(http: &reqwest::Client, settings: &Settings) -> Result<Token> {
    let credentials = &settings.credentials;
    let login = Login::find(settings)?;
    let Some(impersonation) = &credentials.impersonate else {
        return login.token(http, settings, &credentials.scopes).await;
    };
    let base = login
        .token(http, settings, &[CLOUD_PLATFORM_SCOPE.into()])
        .await?;
    let url = impersonation::url(&settings.endpoints, &impersonation.target);
    impersonation::mint(
        http,
        &url,
        &base,
        &impersonation.delegates,
        &credentials.scopes,
    )
    .await
    .with_context(|| {
        format!(
            "{} could not impersonate {}, for which it needs roles/iam.serviceAccountTokenCreator",
            login.identity(),
            impersonation.target
        )
    })
}
