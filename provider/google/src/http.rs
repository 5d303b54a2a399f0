//! The one HTTP client that all calls share, token requests included.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{Certificate, NoProxy, Proxy};

use crate::environment::Environment;
use crate::error::{ApiError, Cause};

/// As with Google's own tools, this machine and its metadata server are never behind a proxy.
const NEVER_PROXIED: &str =
    "localhost,127.0.0.0/8,::1,metadata.google.internal,169.254.169.254,fd00:ec2::254";

/// Loading the system's certificates takes most of the time, and plain HTTP needs none.
pub(crate) fn builder(
    environment: &Environment,
    needs_certificates: bool,
) -> Result<reqwest::ClientBuilder> {
    // yup-oauth2 signs with ring too, and aws-lc would add minutes to a build. Installing fails
    // only if it has been done already.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        // Google compresses only for a client that has the word in its name.
        .user_agent(concat!("pulumi-gce/", env!("CARGO_PKG_VERSION"), " (gzip)"))
        // A connection that has died in silence would otherwise get every retry.
        .http2_keep_alive_interval(Duration::from_secs(31))
        .connect_timeout(Duration::from_secs(30))
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy();
    if !needs_certificates {
        builder = builder.tls_certs_only([]);
    } else if let Some(file) = environment.get("SSL_CERT_FILE") {
        let bundle = std::fs::read(file)
            .with_context(|| format!("reading {file}, which SSL_CERT_FILE names"))?;
        builder = builder.tls_certs_only(
            Certificate::from_pem_bundle(&bundle).context("SSL_CERT_FILE holds no certificates")?,
        );
    }
    let exempt = environment.first(&["NO_PROXY", "no_proxy"]).unwrap_or("");
    let exempt = NoProxy::from_string(&format!("{NEVER_PROXIED},{exempt}"));
    let proxies = [
        ("HTTPS_PROXY", Proxy::https as fn(String) -> _),
        ("HTTP_PROXY", Proxy::http),
        ("ALL_PROXY", Proxy::all),
    ];
    for (variable, proxy) in proxies {
        if let Some(address) = environment.first(&[variable, &variable.to_lowercase()]) {
            // The address may hold a password, so the cause is left out.
            let proxy = proxy(address.into()).ok();
            let proxy = proxy.with_context(|| format!("{variable} is not the URL of a proxy"))?;
            builder = builder.proxy(proxy.no_proxy(exempt.clone()));
        }
    }
    Ok(builder)
}

pub(crate) struct Reply {
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub body: Vec<u8>,
}

pub(crate) async fn exchange(request: reqwest::RequestBuilder) -> Result<Reply, ApiError> {
    let response = request.send().await.map_err(transport_error)?;
    let retry_after = (response.headers().get("retry-after"))
        .and_then(|seconds| seconds.to_str().ok()?.parse().ok())
        .map(Duration::from_secs);
    Ok(Reply {
        status: response.status().as_u16(),
        retry_after,
        body: response.bytes().await.map_err(transport_error)?.into(),
    })
}

fn transport_error(error: reqwest::Error) -> ApiError {
    let host = (error.url()).map_or("the server".into(), |url| {
        url.origin().ascii_serialization()
    });
    let (cause, what) = match &error {
        error if error.is_builder() => (Cause::Other, "cannot make a request to"),
        error if error.is_connect() => (Cause::Unreachable, "cannot connect to"),
        _ => (Cause::Transient, "no complete reply from"),
    };
    let error = anyhow::Error::from(error.without_url());
    ApiError::new(cause, format!("{what} {host}: {}", error.root_cause()))
}
