//! Trading the token of an identity from outside Google for one of Google's.
//!
//! Google's own crate, google-cloud-auth 1.20, has no certificate source, and lacks most safeguards of the executable one.

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

use super::login::{TOKEN_TIMEOUT, granted};
use super::relay::ask_for_token;
use super::{Token, aws, certificate, executable};
use crate::environment::Environment;
use crate::error::ApiError;
use crate::http;
use crate::json::text;

/// `file` is credentials of the type `external_account`.
pub async fn token(
    http: &reqwest::Client,
    environment: &Environment,
    file: &Json,
    scopes: &[String],
) -> Result<Token> {
    let subject = subject_token(http, environment, file).await?;
    let scopes = scopes.join(" ");
    let mut form = vec![
        (
            "grant_type",
            "urn:ietf:params:oauth:grant-type:token-exchange",
        ),
        (
            "requested_token_type",
            "urn:ietf:params:oauth:token-type:access_token",
        ),
        ("audience", text(&file["audience"])),
        ("scope", &scopes),
        ("subject_token_type", text(&file["subject_token_type"])),
        ("subject_token", &subject),
    ];
    let mut request = http.post(text(&file["token_url"]));
    let options = json!({ "userProject": file["workforce_pool_user_project"] }).to_string();
    // A client has a project of its own.
    if let Some(client) = file["client_id"].as_str() {
        request = request.basic_auth(client, Some(text(&file["client_secret"])));
    } else if file["workforce_pool_user_project"].is_string() {
        form.push(("options", &options));
    }
    let reply = ask_for_token(request.form(&form)).await?;
    granted(reply.as_bytes()).context("the token server's reply held no token")
}

async fn subject_token(
    http: &reqwest::Client,
    environment: &Environment,
    file: &Json,
) -> Result<String> {
    let source = &file["credential_source"];
    let content = if !source["environment_id"].is_null() {
        return aws::subject_token(http, environment, file)
            .await
            .context("federation from AWS");
    } else if !source["executable"].is_null() {
        return executable::subject_token(environment, file)
            .await
            .context("federation from an executable");
    } else if !source["certificate"].is_null() {
        return certificate::subject_token(environment, &source["certificate"]);
    } else if let Some(token) = source["token"].as_str() {
        token.to_owned()
    } else if let Some(path) = source["file"].as_str() {
        std::fs::read_to_string(path)
            .with_context(|| format!("reading the identity token in {path}"))?
    } else {
        let url = source["url"]
            .as_str()
            .context("credential_source has no file, url, executable or certificate")?;
        let headers = source["headers"].as_object().into_iter().flatten();
        let request = headers.fold(http.get(url), |request, (name, value)| {
            request.header(name, text(value))
        });
        fetch_text(request)
            .await
            .context("fetching the identity token")?
    };
    let Some(field) = source["format"]["subject_token_field_name"].as_str() else {
        ensure!(!content.trim().is_empty(), "the identity token is empty");
        return Ok(content.trim().into());
    };
    let json: Json = serde_json::from_str(&content).unwrap_or_default();
    let token = json[field].as_str().map(String::from);
    token.with_context(|| format!("the identity token's JSON has no field {field}"))
}

pub async fn fetch_text(request: reqwest::RequestBuilder) -> Result<String, ApiError> {
    let reply = http::exchange(request.timeout(TOKEN_TIMEOUT)).await?;
    match reply.status {
        200 => Ok(String::from_utf8_lossy(&reply.body).into()),
        status => Err(ApiError::from_reply(status, &reply.body, "")),
    }
}
