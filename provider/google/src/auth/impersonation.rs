//! Trades one identity's token for a service account's, with IAM Credentials.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use super::Token;
use crate::endpoints::{Api, Endpoints};
use crate::error::ApiError;
use crate::{http, links};

const LIFETIME: Duration = Duration::from_secs(3600);

pub fn url(endpoints: &Endpoints, account: &str) -> String {
    format!(
        "{}projects/-/serviceAccounts/{}:generateAccessToken",
        endpoints.base(Api::IamCredentials),
        links::encode_segment(links::last_segment(account))
    )
}

pub fn account_in(url: &str) -> &str {
    links::last_segment(url).split(':').next().unwrap_or("")
}

pub async fn mint(
    http: &reqwest::Client,
    url: &str,
    base: &Token,
    delegates: &[String],
    scopes: &[String],
) -> Result<Token> {
    let delegates: Vec<String> = (delegates.iter())
        .map(|account| {
            format!(
                "projects/-/serviceAccounts/{}",
                links::last_segment(account)
            )
        })
        .collect();
    let body = json!({
        "delegates": delegates,
        "scope": scopes,
        "lifetime": format!("{}s", LIFETIME.as_secs()),
    });
    let request = http.post(url).bearer_auth(&base.value).json(&body);
    let reply = http::exchange(request.timeout(super::login::TOKEN_TIMEOUT)).await?;
    if reply.status != 200 {
        return Err(ApiError::from_reply(reply.status, &reply.body, url).into());
    }
    let minted: Json = serde_json::from_slice(&reply.body).unwrap_or_default();
    let value = minted["accessToken"]
        .as_str()
        .context("the reply held no access token")?;
    Ok(Token::lasting(value.into(), LIFETIME))
}
