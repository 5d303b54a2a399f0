//! Federation from AWS. The token is a signed call of GetCallerIdentity, which Google then sends.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use ring::{digest, hmac};
use serde_json::{Value as Json, json};

use super::federation::fetch_text;
use crate::environment::Environment;
use crate::json::text;
use crate::links::encode_segment;

const METADATA_HOSTS: [&str; 2] = ["169.254.169.254", "fd00:ec2::254"];
const ALGORITHM: &str = "AWS4-HMAC-SHA256";

struct Key {
    id: String,
    secret: String,
    session: Option<String>,
}

pub async fn subject_token(
    http: &reqwest::Client,
    environment: &Environment,
    file: &Json,
) -> Result<String> {
    let source = &file["credential_source"];
    ensure!(
        source["environment_id"] == "aws1",
        "environment_id is {}, and only \"aws1\" is known: upgrade this provider",
        source["environment_id"]
    );
    let mut metadata = Metadata {
        http,
        source,
        session: None,
    };
    let region = match environment.first(&["AWS_REGION", "AWS_DEFAULT_REGION"]) {
        Some(region) => region.into(),
        None => metadata.region().await.context("AWS_REGION is not set")?,
    };
    ensure!(
        !region.is_empty()
            && region
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'-'),
        "the region is not a name such as us-east-1: set AWS_REGION"
    );
    let key = match environment
        .get("AWS_ACCESS_KEY_ID")
        .zip(environment.get("AWS_SECRET_ACCESS_KEY"))
    {
        Some((id, secret)) => Key {
            id: id.into(),
            secret: secret.into(),
            session: environment.get("AWS_SESSION_TOKEN").map(String::from),
        },
        None => metadata
            .key()
            .await
            .context("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are not both set")?,
    };
    let address = text(&source["regional_cred_verification_url"]).replace("{region}", &region);
    let url = Url::parse(&address)
        .ok()
        .filter(|url| url.scheme() == "https");
    let url = url.context("regional_cred_verification_url is not an https URL")?;
    let headers = signed_headers(&url, &region, &key, text(&file["audience"]));
    let headers: Vec<Json> = headers
        .iter()
        .map(|(name, value)| json!({ "key": name, "value": value }))
        .collect();
    Ok(encode_segment(
        &json!({ "url": address, "method": "POST", "headers": headers }).to_string(),
    ))
}

/// The metadata server of an EC2 instance.
struct Metadata<'a> {
    http: &'a reqwest::Client,
    source: &'a Json,
    session: Option<String>,
}

impl Metadata<'_> {
    /// A credentials file must not be able to send the session's token elsewhere.
    fn url(&self, key: &str) -> Result<&str> {
        let given = self.source[key]
            .as_str()
            .with_context(|| format!("credential_source has no {key}"))?;
        let is_allowed = |url: Url| {
            let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            METADATA_HOSTS.contains(&host) || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        };
        ensure!(
            Url::parse(given).is_ok_and(is_allowed),
            "credential_source.{key} is not on AWS's metadata server: make the file anew with gcloud"
        );
        Ok(given)
    }

    async fn get(&mut self, key: &str, ending: &str) -> Result<String> {
        const SESSION_URL: &str = "imdsv2_session_token_url";
        let mut request = self.http.get(format!("{}{ending}", self.url(key)?));
        if self.session.is_none() && !self.source[SESSION_URL].is_null() {
            let begin = self
                .http
                .put(self.url(SESSION_URL)?)
                .header("x-aws-ec2-metadata-token-ttl-seconds", 300);
            self.session = Some(
                fetch_text(begin.header("content-length", 0))
                    .await
                    .context("beginning a session with the metadata server")?,
            );
        }
        if let Some(session) = &self.session {
            request = request.header("x-aws-ec2-metadata-token", session.trim());
        }
        let answer = fetch_text(request).await.context(
            "asking the metadata server. If it needs IMDSv2, make the file with --enable-imdsv2",
        )?;
        Ok(answer.trim().into())
    }

    async fn region(&mut self) -> Result<String> {
        let zone = self.get("region_url", "").await?;
        Ok(zone
            .trim_end_matches(|last: char| last.is_ascii_alphabetic())
            .into())
    }

    async fn key(&mut self) -> Result<Key> {
        let role = self.get("url", "").await?;
        let answer: Json =
            serde_json::from_str(&self.get("url", &format!("/{role}")).await?).unwrap_or_default();
        let field = |name: &str| answer[name].as_str().map(String::from);
        let (id, secret) = field("AccessKeyId")
            .zip(field("SecretAccessKey"))
            .context("the metadata server gave no key: attach a role to the instance")?;
        Ok(Key {
            id,
            secret,
            session: field("Token"),
        })
    }
}

/// Signature version 4 of a POST with no body. The audience is signed too, so that the token serves only this pool.
fn signed_headers(
    url: &Url,
    region: &str,
    key: &Key,
    audience: &str,
) -> BTreeMap<&'static str, String> {
    let hex = |bytes: &[u8]| {
        bytes
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
    };
    let hash = |text: &str| hex(digest::digest(&digest::SHA256, text.as_bytes()).as_ref());
    let time = humantime::format_rfc3339_seconds(SystemTime::now())
        .to_string()
        .replace(['-', ':'], "");
    let mut headers = BTreeMap::from([
        ("host", url.authority().to_owned()),
        ("x-amz-date", time.clone()),
        ("x-goog-cloud-target-resource", audience.into()),
    ]);
    headers.extend(key.session.clone().map(|it| ("x-amz-security-token", it)));
    let names = Vec::from_iter(headers.keys().copied()).join(";");
    let lines: String = headers
        .iter()
        .map(|(name, value)| format!("{name}:{value}\n"))
        .collect();
    let mut query = Vec::from_iter(url.query().unwrap_or_default().split('&'));
    query.sort();
    let request = format!(
        "POST\n{}\n{}\n{lines}\n{names}\n{}",
        url.path(),
        query.join("&"),
        hash("")
    );
    let scope = format!("{time:.8}/{region}/sts/aws4_request");
    let statement = format!("{ALGORITHM}\n{time}\n{scope}\n{}", hash(&request));
    let signature = scope.split('/').chain([statement.as_str()]).fold(
        format!("AWS4{}", key.secret).into_bytes(),
        |key, part| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes())
                .as_ref()
                .into()
        },
    );
    let authorization = format!(
        "{ALGORITHM} Credential={}/{scope}, SignedHeaders={names}, Signature={}",
        key.id,
        hex(&signature)
    );
    headers.insert("Authorization", authorization);
    headers
}
