//! Federation from an X.509 certificate. The token is its chain, and the TLS handshake proves that we hold its key.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::*;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value as Json;

use super::login::{expand_home, gcloud_folder};
use crate::environment::Environment;
use crate::http;
use crate::json::read_file;

/// A client that shows the certificate, if `settings` name one.
pub fn client(environment: &Environment, settings: &Json) -> Result<Option<reqwest::Client>> {
    if settings.is_null() {
        return Ok(None);
    }
    let mut pem = Vec::new();
    for key in ["cert_path", "key_path"] {
        let path = workload_file(environment, settings, key)?;
        pem.extend(
            std::fs::read(&path)
                .with_context(|| format!("reading {}, which {key} names", path.display()))?,
        );
        pem.push(b'\n');
    }
    let builder = http::builder(environment, true)?;
    let client =
        reqwest::Identity::from_pem(&pem).and_then(|identity| builder.identity(identity).build());
    client.map(Some).map_err(|_| anyhow!("cert_path and key_path must hold a certificate and its key, in PEM and without a passphrase"))
}

pub fn subject_token(environment: &Environment, settings: &Json) -> Result<String> {
    let mut chain = certificates(workload_file(environment, settings, "cert_path")?)?;
    chain.truncate(1);
    if let Some(path) = settings["trust_chain_path"]
        .as_str()
        .filter(|it| !it.is_empty())
    {
        let mut issuers = certificates(expand_home(path, environment))?;
        if issuers[0] == chain[0] {
            issuers.remove(0);
        }
        ensure!(
            !issuers.contains(&chain[0]),
            "the workload's certificate is not the first in {path}: move it to the top, or remove it"
        );
        chain.extend(issuers);
    }
    Ok(Json::from(chain).to_string())
}

/// At least one, each in Base64.
fn certificates(path: PathBuf) -> Result<Vec<String>> {
    let read =
        CertificateDer::pem_file_iter(&path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = read.ok().filter(|all| !all.is_empty());
    let all =
        all.with_context(|| format!("{} cannot be read as certificates in PEM", path.display()))?;
    Ok(all.iter().map(|it| BASE64_STANDARD.encode(it)).collect())
}

fn workload_file(environment: &Environment, settings: &Json, key: &str) -> Result<PathBuf> {
    let named = settings["certificate_config_location"]
        .as_str()
        .filter(|it| !it.is_empty());
    let path = match (named, settings["use_default_certificate_config"] == true) {
        (Some(path), false) => expand_home(path, environment),
        (None, true) => {
            let usual = gcloud_folder(environment)
                .unwrap_or_default()
                .join("certificate_config.json");
            environment
                .get("GOOGLE_API_CERTIFICATE_CONFIG")
                .map_or(usual, PathBuf::from)
        }
        _ => bail!(
            "credential_source.certificate needs either certificate_config_location or use_default_certificate_config"
        ),
    };
    let config = read_file(&path)
        .with_context(|| format!("reading the certificate's configuration {}", path.display()))?;
    let file = config["cert_configs"]["workload"][key].as_str();
    Ok(expand_home(
        file.with_context(|| format!("{} has no cert_configs.workload.{key}", path.display()))?,
        environment,
    ))
}
