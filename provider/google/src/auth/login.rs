//! Finds the credentials to use, and gets a token with them.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use yup_oauth2::authenticator::Authenticator;
use yup_oauth2::{AuthorizedUserAuthenticator, ServiceAccountAuthenticator};

use super::relay::{Relay, ask_for_token};
use super::{CLOUD_PLATFORM_SCOPE, Source, Token, certificate, federation, impersonation};
use crate::client::Settings;
use crate::endpoints::Api;
use crate::environment::Environment;
use crate::error::{ApiError, Cause};
use crate::http;
use crate::json::{read_file, text};

pub const TOKEN_TIMEOUT: Duration = Duration::from_secs(30);
/// Off Google Cloud nothing answers at the metadata address, and the user is waiting.
const METADATA_TIMEOUT: Duration = Duration::from_secs(5);
const HOW_TO_LOG_IN: &str = "no Google credentials were found. Run `gcloud auth application-default \
    login`, or set GOOGLE_APPLICATION_CREDENTIALS, GOOGLE_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN. To \
    work without an account, start gce-emulator and set GCE_EMULATOR_HOST";

pub enum Login {
    AccessToken(String),
    /// The JSON of a credentials file.
    File(Json),
    MetadataServer,
}

impl Login {
    pub fn find(settings: &Settings) -> Result<Login> {
        let environment = &settings.environment;
        let file = match &settings.credentials.source {
            Source::AccessToken(token) => return Ok(Login::AccessToken(token.trim().into())),
            Source::Key(key) if without_mark(key).starts_with('{') => parse(without_mark(key))?,
            // What is not a path may be a mangled key, so the message does not repeat it.
            Source::Key(path) => read_file(&expand_home(path, environment))
                .context("`credentials` is neither JSON nor the path of a credentials file")?,
            Source::External {
                audience,
                service_account,
                identity_token,
            } => json!({
                "type": "external_account",
                "audience": audience,
                "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
                "token_url": settings.endpoints.base(Api::SecurityToken) + "token",
                "service_account_impersonation_url": impersonation::url(&settings.endpoints, service_account),
                "credential_source": { "token": identity_token },
            }),
            Source::ApplicationDefault => match environment.get("GOOGLE_APPLICATION_CREDENTIALS") {
                Some(path) => read_file(Path::new(path))
                    .context("GOOGLE_APPLICATION_CREDENTIALS does not name a credentials file")?,
                None => match gcloud_file(environment).filter(|path| path.exists()) {
                    Some(path) => read_file(&path).with_context(|| path.display().to_string())?,
                    None => return Ok(Login::MetadataServer),
                },
            },
        };
        let wanted = settings.endpoints.universe_domain();
        let given = file["universe_domain"].as_str().unwrap_or("googleapis.com");
        ensure!(
            given == wanted || matches!(settings.credentials.source, Source::External { .. }),
            "the credentials belong to {given}, but universeDomain is {wanted}: make them agree"
        );
        Ok(Login::File(file))
    }

    /// What sort of login it is.
    pub fn sort(&self) -> &'static str {
        match self {
            Login::AccessToken(_) => "an access token",
            Login::MetadataServer => "this machine's service account",
            Login::File(file) => match text(&file["type"]) {
                "service_account" => "a service account key",
                "authorized_user" => "a person's login",
                "external_account_authorized_user" => {
                    "a person's login from another identity provider"
                }
                "external_account" => "a federation file",
                "impersonated_service_account" => "a login that impersonates a service account",
                _ => "a file of an unknown type",
            },
        }
    }

    /// Whose tokens it gives, if it says so.
    pub fn account(&self) -> Option<&str> {
        let Login::File(file) = self else { return None };
        let impersonated = file["service_account_impersonation_url"]
            .as_str()
            .map(impersonation::account_in);
        [
            impersonated,
            file["client_email"].as_str(),
            file["account"].as_str(),
        ]
        .into_iter()
        .flatten()
        .find(|it| !it.is_empty())
    }

    pub(super) fn identity(&self) -> &str {
        self.account().unwrap_or(self.sort())
    }

    pub(super) async fn token(
        &self,
        http: &reqwest::Client,
        settings: &Settings,
        scopes: &[String],
    ) -> Result<Token> {
        match self {
            Login::AccessToken(value) => Ok(Token {
                value: value.clone(),
                quota_project: None,
                renew_at: None,
            }),
            Login::MetadataServer => metadata_token(http, &settings.environment, scopes).await,
            Login::File(file) => (file_token(http, &settings.environment, file, scopes).await)
                .with_context(|| format!("getting a token for {}", self.identity())),
        }
    }
}

fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_start()
}

fn parse(text: &str) -> Result<Json> {
    serde_json::from_str(text).context("the credentials are not valid JSON")
}

pub(super) fn expand_home(path: &str, environment: &Environment) -> PathBuf {
    match path.strip_prefix("~/").zip(environment.home()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}

pub(super) fn gcloud_folder(environment: &Environment) -> Option<PathBuf> {
    let usual = match cfg!(windows) {
        true => environment
            .get("APPDATA")
            .map(|it| Path::new(it).join("gcloud")),
        false => environment.home().map(|it| it.join(".config/gcloud")),
    };
    environment
        .get("CLOUDSDK_CONFIG")
        .map(PathBuf::from)
        .or(usual)
}

pub fn gcloud_file(environment: &Environment) -> Option<PathBuf> {
    Some(gcloud_folder(environment)?.join("application_default_credentials.json"))
}

/// yup-oauth2 reaches its own version of this only when `GOOGLE_APPLICATION_CREDENTIALS` is absent,
/// and CI systems often export it empty.
async fn metadata_token(
    http: &reqwest::Client,
    environment: &Environment,
    scopes: &[String],
) -> Result<Token> {
    let host = environment
        .get("GCE_METADATA_HOST")
        .unwrap_or("metadata.google.internal");
    let url = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token");
    let request = (http.get(url).query(&[("scopes", scopes.join(","))]))
        .header("metadata-flavor", "Google")
        .timeout(METADATA_TIMEOUT);
    let reply = http::exchange(request)
        .await
        .map_err(|_| anyhow!(HOW_TO_LOG_IN))?;
    if matches!(reply.status, 429 | 500 | 503) {
        return Err(ApiError::from_reply(reply.status, &reply.body, ""))
            .context("the metadata server failed");
    }
    granted(&reply.body).context(HOW_TO_LOG_IN)
}

async fn file_token(
    http: &reqwest::Client,
    environment: &Environment,
    file: &Json,
    scopes: &[String],
) -> Result<Token> {
    let mint_url = file["service_account_impersonation_url"].as_str();
    let own_scopes = match mint_url {
        Some(_) => &[CLOUD_PLATFORM_SCOPE.into()],
        None => scopes,
    };
    let base = match text(&file["type"]) {
        "impersonated_service_account" => &file["source_credentials"],
        _ => file,
    };
    let certified = certificate::client(environment, &base["credential_source"]["certificate"])?;
    let http = certified.as_ref().unwrap_or(http);
    let mut token = exchange(http, environment, base, own_scopes).await?;
    if let Some(url) = mint_url {
        let delegates: Vec<String> = decode(&file["delegates"]).unwrap_or_default();
        let account = impersonation::account_in(url);
        token = (impersonation::mint(http, url, &token, &delegates, scopes).await)
            .with_context(|| format!("impersonating {account}"))?;
    }
    token.quota_project = file["quota_project_id"].as_str().map(String::from);
    Ok(token)
}

async fn exchange(
    http: &reqwest::Client,
    environment: &Environment,
    file: &Json,
    scopes: &[String],
) -> Result<Token> {
    let mut relay = Relay::new(http);
    let authenticator: Authenticator<Relay> = match file["type"].as_str() {
        Some("service_account") => {
            ensure_url(file, "token_uri")?;
            let builder = ServiceAccountAuthenticator::with_client(decode(file)?, relay.client());
            builder
                .build()
                .await
                .context("the key's private_key cannot be read")?
        }
        Some("authorized_user") => {
            let url = file["token_uri"]
                .as_str()
                .unwrap_or("https://oauth2.googleapis.com/token");
            relay.token_url = Some(url.into());
            AuthorizedUserAuthenticator::with_client(decode(file)?, relay.client())
                .build()
                .await?
        }
        Some("external_account_authorized_user") => {
            return workforce_token(http, decode(file)?).await;
        }
        Some("external_account") => {
            ensure_url(file, "token_url")?;
            return federation::token(http, environment, file, scopes).await;
        }
        other => bail!(
            "credentials of type {:?} are not supported: use a service account key, a user login, \
             a federation file, or a token in GOOGLE_OAUTH_ACCESS_TOKEN",
            other.unwrap_or("")
        ),
    };
    let token = authenticator
        .token(scopes)
        .await
        .map_err(|_| match relay.failure.get() {
            Some((cause, message)) => ApiError::new(*cause, message),
            None => ApiError::new(Cause::Other, "the token server's reply held no token"),
        })?;
    let lifetime = token
        .expiration_time()
        .map_or(Duration::from_secs(3600), |end| {
            SystemTime::from(end)
                .duration_since(SystemTime::now())
                .unwrap_or_default()
        });
    let value = token
        .token()
        .context("the token server's reply held no token")?;
    Ok(Token::lasting(value.into(), lifetime))
}

/// What gcloud stores for a person who logged in through an outside identity provider.
#[derive(Deserialize)]
struct WorkforceLogin {
    token_url: String,
    client_id: String,
    client_secret: String,
    refresh_token: String,
}

async fn workforce_token(http: &reqwest::Client, login: WorkforceLogin) -> Result<Token> {
    let grant = [
        ("grant_type", "refresh_token"),
        ("refresh_token", &login.refresh_token),
    ];
    let request = http
        .post(&login.token_url)
        .basic_auth(&login.client_id, Some(&login.client_secret));
    let reply = ask_for_token(request.form(&grant)).await?;
    granted(reply.as_bytes()).context("the token server's reply held no token")
}

pub(super) fn granted(reply: &[u8]) -> Option<Token> {
    let token: Json = serde_json::from_slice(reply).ok()?;
    let lifetime = Duration::from_secs(token["expires_in"].as_u64().unwrap_or(0));
    Some(Token::lasting(
        token["access_token"].as_str()?.into(),
        lifetime,
    ))
}

/// yup-oauth2 panics on an address that it cannot parse.
fn ensure_url(file: &Json, key: &str) -> Result<()> {
    let url = file[key]
        .as_str()
        .and_then(|url| url.parse::<hyper::Uri>().ok());
    ensure!(
        url.is_some_and(|url| url.scheme().is_some()),
        "the credentials' {key} is not a URL"
    );
    Ok(())
}

/// serde quotes a value of the wrong type, and here that may be a secret.
fn decode<T: DeserializeOwned>(file: &Json) -> Result<T> {
    T::deserialize(file).map_err(|error| match error.to_string() {
        missing if missing.starts_with("missing field") => {
            anyhow!("the credentials have a {missing}")
        }
        _ => anyhow!("a field of the credentials has the wrong type"),
    })
}
