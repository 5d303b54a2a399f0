//! The HTTP server: reading a request, logging it, and faults that strike on the wire.

mod connection;
mod control;
mod dispatch;
mod log;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame};
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use hyper::{Request, Response};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::connection::Connection;
pub use self::connection::Tls;
use self::log::RequestLog;
use crate::Options;
use crate::error::{Error, Result};
use crate::faults::Fault;
use crate::state::Cloud;
use crate::surface::Surfaces;

const LARGEST_BODY: usize = 4 << 20;
/// Well below the depth at which a stored resource could no longer be read back.
const DEEPEST_BODY: usize = 64;
const JSON: &str = "application/json; charset=UTF-8";

type Body = UnsyncBoxBody<Bytes, io::Error>;
/// An error closes the connection, or resets the stream, without a reply.
type Reply = io::Result<Response<Body>>;

struct Emulator {
    cloud: Mutex<Cloud>,
    log: Mutex<RequestLog>,
    /// The last answer to each GET, kept only while a rule may ask for it.
    last_answers: Mutex<HashMap<String, (u16, Value)>>,
    surfaces: &'static Surfaces,
    checks_responses: bool,
    started: tokio::time::Instant,
    faults_cleared: watch::Sender<()>,
}

/// A request that has been read to its end.
struct Incoming {
    verb: String,
    path: String,
    query: BTreeMap<String, String>,
    headers: BTreeMap<String, String>,
    /// Null if there was none.
    body: Result<Value>,
}

/// Serves a new, empty cloud until the future is dropped.
///
/// Fails only if the discovery documents cannot be read, or an image cannot be added.
pub async fn serve(listener: TcpListener, options: Options) -> io::Result<()> {
    let mut cloud = Cloud::new(options.operation_time);
    cloud.assumptions.contradicted.extend(options.contradicted);
    cloud
        .rates
        .set(options.rate_quotas)
        .map_err(|error| io::Error::other(error.message))?;
    for image in &options.images {
        crate::compute::catalog::images::add(&mut cloud, image)
            .map_err(|error| io::Error::other(error.message))?;
    }
    let emulator = Arc::new(Emulator {
        surfaces: match &options.discovery {
            Some(folder) => Surfaces::from_documents(folder)?,
            None => Surfaces::built_in(),
        },
        checks_responses: options.discovery.is_some(),
        cloud: Mutex::new(cloud),
        log: Mutex::default(),
        last_answers: Mutex::default(),
        started: tokio::time::Instant::now(),
        faults_cleared: watch::Sender::new(()),
    });
    let mut connections = JoinSet::new();
    for number in 0.. {
        let Ok((socket, _)) = listener.accept().await else {
            // Most likely out of file descriptors, which passes as connections close.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        // This fails only if the client has gone already.
        socket.set_nodelay(true).ok();
        connections.spawn(connection::serve(
            Arc::clone(&emulator),
            socket,
            number,
            options.tls.clone(),
        ));
        while connections.try_join_next().is_some() {}
    }
    Ok(())
}

impl Emulator {
    /// The cloud as it is at this moment.
    fn cloud(&self) -> MutexGuard<'_, Cloud> {
        let mut cloud = self.cloud.lock().unwrap_or_else(PoisonError::into_inner);
        cloud.catch_up();
        cloud
    }

    fn log(&self) -> MutexGuard<'_, RequestLog> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn last_answers(&self) -> MutexGuard<'_, HashMap<String, (u16, Value)>> {
        self.last_answers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    async fn answer(
        &self,
        request: Request<hyper::body::Incoming>,
        connection: &Connection,
    ) -> Reply {
        let protocol = format!("{:?}", request.version());
        let request = read(request).await?;
        if request.path.starts_with("/emulator/") {
            return match control::answer(self, &request) {
                Ok(body) => reply(200, JSON, body),
                Err(error) => refuse(&request, &error),
            };
        }
        let routed = self.surfaces.route(&request.verb, &request.path);
        let ticket = self.log().arrived(&json!({
            "method": routed.map_or("", |(route, _)| route.id),
            "arrived": self.started.elapsed().as_secs_f64(),
            "connection": connection.number,
            "protocol": protocol,
            "path": request.path,
            "query": request.query,
            "headers": request.headers,
            "body": request.body.as_ref().ok(),
        }));
        let response = match routed {
            Some((route, rest)) => {
                self.answer_with_faults(route, rest, &request, connection)
                    .await?
            }
            None => {
                let what = format!("{} {}", request.verb, request.path);
                refuse(&request, &Error::unimplemented(what))?
            }
        };
        self.log().answered(
            ticket,
            response.status().as_u16(),
            self.started.elapsed().as_secs_f64(),
        );
        Ok(response)
    }

    async fn answer_with_faults(
        &self,
        route: crate::surface::Route,
        rest: &str,
        request: &Incoming,
        connection: &Connection,
    ) -> Reply {
        let mut faults_cleared = self.faults_cleared.subscribe();
        let (latency, fault) = {
            let faults = &mut self.cloud().faults;
            (
                faults.latency(route.id),
                faults.on_arrival(route.id, request.token()),
            )
        };
        if let Some(latency) = latency {
            tokio::time::sleep(latency).await;
        }
        let (fault, resource) = (fault.as_ref(), route.resource(rest));
        if let Err(error) = self.cloud().rates.admit_call(route.id, resource) {
            return refuse(request, &error);
        }
        if let Some(Fault::GoAway { cut }) = fault {
            connection.going_away.send_replace(*cut);
        }
        if let Some(error) = fault.and_then(|fault| fault.refusal(route.id, resource)) {
            let mut response = refuse(request, &error)?;
            if let Some(seconds) = fault.and_then(Fault::retry_after) {
                response.headers_mut().insert(RETRY_AFTER, seconds.into());
            }
            return Ok(response);
        }
        let (status, body) = match fault {
            Some(Fault::DropBefore {} | Fault::HangBefore {}) => Default::default(),
            Some(Fault::EmptyPage {}) => (
                200,
                crate::listing::empty_page(request.query.get("pageToken")),
            ),
            Some(Fault::Lag {}) if request.verb == "GET" => {
                let nothing = match route.id.to_lowercase().ends_with("list") {
                    true => (200, json!({})),
                    false => (404, Error::not_found(resource).body(route.api.is_compute())),
                };
                self.last_answers()
                    .get(&request.address())
                    .cloned()
                    .unwrap_or(nothing)
            }
            _ => {
                let injected =
                    fault.and_then(|it| it.operation_failure(&self.cloud(), route.id, resource));
                match dispatch::dispatch(self, route, rest, request, injected).await {
                    Ok(body) => (200, body),
                    Err(error) => (error.status, error.body(route.api.is_compute())),
                }
            }
        };
        if request.verb == "GET" && status != 0 && self.cloud().faults.has_lag() {
            self.last_answers()
                .insert(request.address(), (status, body.clone()));
        }
        let dropped = || Err(io::ErrorKind::ConnectionAborted.into());
        match fault {
            Some(Fault::DropBefore {} | Fault::DropAfter {}) => dropped(),
            Some(Fault::HangBefore {} | Fault::HangAfter {} | Fault::GoAway { cut: true }) => {
                faults_cleared.changed().await.ok();
                dropped()
            }
            Some(Fault::Truncate {}) => truncated(status, body.to_string().into()),
            Some(Fault::Garbage {}) => {
                let page = "<html><body>A proxy answered in the server's place.</body></html>";
                reply(200, "text/html", page.to_owned())
            }
            _ => reply(status, JSON, body.to_string()),
        }
    }
}

impl Incoming {
    fn address(&self) -> String {
        format!("{} {:?}", self.path, self.query)
    }

    fn token(&self) -> &str {
        let header = self.headers.get("authorization");
        let token = header.and_then(|header| header.strip_prefix("Bearer "));
        token.unwrap_or_default()
    }
}

async fn read(request: Request<hyper::body::Incoming>) -> io::Result<Incoming> {
    let (head, mut frames) = request.into_parts();
    let mut bytes = Vec::new();
    // An oversized body is read to its end too, or the client would see a reset and not the error.
    while let Some(frame) = frames.frame().await {
        let frame = frame.map_err(io::Error::other)?;
        if let Some(data) = frame.data_ref().filter(|_| bytes.len() <= LARGEST_BODY) {
            bytes.extend_from_slice(data);
        }
    }
    let mut query = BTreeMap::<String, String>::new();
    for (name, value) in form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
        let repeated = |values: &mut String| *values = format!("{values},{value}");
        let entry = query.entry(name.into_owned()).and_modify(repeated);
        entry.or_insert_with(|| value.into_owned());
    }
    let headers = head.headers.iter().map(|(name, value)| {
        let value = String::from_utf8_lossy(value.as_bytes());
        (name.to_string(), value.into_owned())
    });
    Ok(Incoming {
        verb: head.method.to_string(),
        path: head.uri.path().to_owned(),
        query,
        headers: headers.collect(),
        body: parse_body(&bytes),
    })
}

fn parse_body(bytes: &[u8]) -> Result<Value> {
    fn depth(value: &Value) -> usize {
        let inner = match value {
            Value::Array(items) => items.iter().map(depth).max(),
            Value::Object(fields) => fields.values().map(depth).max(),
            _ => None,
        };
        1 + inner.unwrap_or(0)
    }
    if bytes.len() > LARGEST_BODY {
        let message = format!("Request payload size exceeds the limit: {LARGEST_BODY} bytes.");
        return Err(Error::bad_request(message));
    }
    if bytes.is_empty() {
        return Ok(Value::Null);
    }
    let why = match serde_json::from_slice(bytes) {
        Ok(body) if depth(&body) <= DEEPEST_BODY => return Ok(body),
        Ok(_) => "Message too deep.".to_owned(),
        Err(error) => error.to_string(),
    };
    let message = format!("Invalid JSON payload received. {why}");
    Err(Error::new(400, "parseError", message))
}

fn refuse(request: &Incoming, error: &Error) -> Reply {
    let body = error.body(request.path.starts_with("/compute/"));
    reply(error.status, JSON, body.to_string())
}

fn reply(status: u16, content_type: &str, body: String) -> Reply {
    let body = Full::from(body).map_err(|never| match never {});
    let head = Response::builder()
        .status(status)
        .header(CONTENT_TYPE, content_type);
    head.body(body.boxed_unsync()).map_err(io::Error::other)
}

/// Promises the whole body, sends half, and closes the connection.
fn truncated(status: u16, body: Bytes) -> Reply {
    let half = stream::iter([Ok(Frame::data(body.slice(..body.len() / 2)))]);
    let cut = stream::once(async {
        // Lets the server flush the first half.
        tokio::task::yield_now().await;
        Err(io::ErrorKind::ConnectionAborted.into())
    });
    let head = Response::builder()
        .status(status)
        .header(CONTENT_TYPE, JSON);
    let head = head.header(CONTENT_LENGTH, body.len());
    let body = StreamBody::new(half.chain(cut)).boxed_unsync();
    head.body(body).map_err(io::Error::other)
}
