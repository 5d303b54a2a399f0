//! Carries yup-oauth2's requests over the shared HTTP client, so that they get its proxies and
//! certificates, and so that a failure is known by its status.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper::{Request, Response, Uri};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::DuplexStream;
use yup_oauth2::CustomHyperClientBuilder;

use super::login::TOKEN_TIMEOUT;
use crate::error::{ApiError, Cause};
use crate::http;

#[derive(Clone)]
pub struct Relay {
    pub http: reqwest::Client,
    /// Where to send requests instead of to the address that yup-oauth2 has built in.
    pub token_url: Option<String>,
    pub failure: Arc<OnceLock<(Cause, String)>>,
}

impl Relay {
    pub fn new(http: &reqwest::Client) -> Relay {
        Relay {
            http: http.clone(),
            token_url: None,
            failure: Arc::default(),
        }
    }

    pub fn client(&self) -> CustomHyperClientBuilder<Relay> {
        let builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        builder.build(self.clone()).into()
    }

    async fn forward(&self, origin: &Uri, request: Request<Incoming>) -> Result<String, ApiError> {
        let (mut head, body) = request.into_parts();
        let url = format!("{}{}", origin.to_string().trim_end_matches('/'), head.uri);
        head.headers.remove("host");
        let url = self.token_url.clone().unwrap_or(url);
        let body = body.collect().await.unwrap_or_default().to_bytes();
        ask_for_token(
            self.http
                .request(head.method, url)
                .headers(head.headers)
                .body(body),
        )
        .await
    }
}

/// The reply of an OAuth server, whose errors are not in Google's usual form.
pub async fn ask_for_token(request: reqwest::RequestBuilder) -> Result<String, ApiError> {
    let reply = http::exchange(request.timeout(TOKEN_TIMEOUT)).await?;
    if reply.status == 200 {
        return Ok(String::from_utf8_lossy(&reply.body).into());
    }
    let mut error = ApiError::from_reply(reply.status, &reply.body, "");
    let oauth: serde_json::Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    if let Some(code) = oauth["error"].as_str() {
        let description = oauth["error_description"].as_str().unwrap_or("refused");
        error.message = format!("{description} ({code})");
    }
    Err(error)
}

impl tower_service::Service<Uri> for Relay {
    type Response = Pipe;
    type Error = Infallible;
    type Future = Ready<Result<Pipe, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, origin: Uri) -> Self::Future {
        let (near, far) = tokio::io::duplex(16 << 10);
        let relay = self.clone();
        let service = hyper::service::service_fn(move |request| {
            let (relay, origin) = (relay.clone(), origin.clone());
            async move {
                let forwarded = relay.forward(&origin, request).await;
                forwarded.map(Response::new).inspect_err(|error| {
                    relay
                        .failure
                        .get_or_init(|| (error.cause, error.message.clone()));
                })
            }
        });
        let server = hyper::server::conn::http1::Builder::new();
        tokio::spawn(server.serve_connection(TokioIo::new(far), service));
        ready(Ok(Pipe(TokioIo::new(near))))
    }
}

/// An in-memory connection.
pub struct Pipe(TokioIo<DuplexStream>);

impl Connection for Pipe {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl Read for Pipe {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl Write for Pipe {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
