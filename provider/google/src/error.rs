//! Google's errors, immediate or from an operation, classed by their documented reasons.

use std::fmt;
use std::time::Duration;

use serde_json::Value as Json;

use crate::json::items;
use crate::links;

const ZONES_AVAILABLE: &str = "zones with capacity";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// The resource that was asked for does not exist. A 404 about anything else is not this.
    NotFound,
    AlreadyExists,
    /// A fingerprint or etag is out of date.
    Stale,
    InUse,
    /// Another operation has the resource.
    NotReady,
    RateLimit,
    Quota,
    Stockout,
    /// A machine was taken back while it was being made or started.
    Preempted,
    Permission,
    Unauthenticated,
    /// A server error, or a reply that was lost or unreadable. The call may have taken effect.
    Transient,
    /// No connection could be made.
    Unreachable,
    Other,
}

/// A limit that all the calls of a project share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Limit {
    CallsPerMinute,
    OperationsAtOnce,
}

#[derive(Debug)]
pub struct ApiError {
    pub cause: Cause,
    pub message: String,
    /// Google's code or reason, for the message.
    pub code: String,
    pub retry_after: Option<Duration>,
    /// For a stockout: whether a lack of quota would have looked the same.
    pub may_be_quota: bool,
    /// Whether the client left it to the caller to try this write again.
    pub(crate) may_rebuild: bool,
    /// The limit that kept the call from being taken at all.
    pub(crate) limit: Option<Limit>,
    /// What the details add: the permission, the quota, the zones that have capacity.
    facts: Vec<String>,
}

/// The cause of the Google error inside `error`, if there is one.
pub fn cause_of(error: &anyhow::Error) -> Option<Cause> {
    error.downcast_ref::<ApiError>().map(|error| error.cause)
}

/// Whether it is a 404 of any kind. Just after a write, that may be only Google's lag.
pub fn is_404(error: &anyhow::Error) -> bool {
    (error.downcast_ref::<ApiError>()).is_some_and(|error| error.code.starts_with("404"))
}

/// Whether Google refused because the API is not enabled in the project that the call counts against.
pub fn is_api_off(error: &anyhow::Error) -> bool {
    (error.downcast_ref::<ApiError>()).is_some_and(|error| {
        ["403 accessNotConfigured", "403 SERVICE_DISABLED"].contains(&error.code.as_str())
    })
}

/// Context on an error: an attempt may have taken effect, though no reply said so.
#[derive(Debug)]
pub struct OutcomeUnknown;

impl fmt::Display for OutcomeUnknown {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("no reply said whether the call took effect")
    }
}

/// Google accepted a write, and then refused to say how its operation went.
#[derive(Debug)]
pub struct LostOperation(pub(crate) String);

impl fmt::Display for LostOperation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "waiting for the operation: {}", self.0)
    }
}

impl ApiError {
    pub(crate) fn new(cause: Cause, message: impl Into<String>) -> ApiError {
        ApiError {
            cause,
            message: message.into(),
            code: String::new(),
            retry_after: None,
            may_be_quota: false,
            may_rebuild: false,
            limit: None,
            facts: Vec::new(),
        }
    }

    /// For a write that waited for quota so long that what it was built from may have changed.
    pub(crate) fn outdated() -> ApiError {
        ApiError {
            may_rebuild: true,
            limit: Some(Limit::CallsPerMinute),
            ..ApiError::new(Cause::RateLimit, "the project's rate quota was used up")
        }
    }

    /// Whether another zone may serve the request. The TPU API has been seen to call a stockout an internal error.
    pub fn may_be_stockout(&self) -> bool {
        match self.cause {
            Cause::Stockout | Cause::Preempted => true,
            Cause::Other => ["code 8", "code 13"].contains(&self.code.as_str()),
            _ => false,
        }
    }

    /// The zones that Google says have the capacity that this one lacks.
    pub fn zones_available(&self) -> impl Iterator<Item = &str> {
        let lists = (self.facts.iter()).filter_map(|fact| fact.strip_prefix(ZONES_AVAILABLE));
        lists
            .flat_map(|list| list.split([':', ',', ' ']))
            .filter(|zone| !zone.is_empty())
    }

    /// An HTTP error in reply to a request for `path`.
    pub(crate) fn from_reply(status: u16, body: &[u8], path: &str) -> ApiError {
        let reply: Json = serde_json::from_slice(body).unwrap_or_default();
        let error = &reply["error"];
        let Some(message) = error["message"].as_str() else {
            let cause = match status {
                404 | 409 | 412 => Cause::Other,
                _ => cause_of_status(status),
            };
            let message = format!("HTTP {status} with a body that is not one of Google's errors");
            return ApiError::new(cause, message);
        };
        let details = items(&error["details"]);
        let reasons = (items(&error["errors"]).iter().chain(details))
            .filter_map(|entry| entry["reason"].as_str())
            .chain(error["status"].as_str());
        let mut error = ApiError::classed(status, message, reasons.collect(), details);
        if error.cause == Cause::NotFound && !is_about(message, path) {
            error.cause = Cause::Other;
        }
        error
    }

    /// Which shared limit an immediate refusal is about. That on changing one resource is none.
    pub(crate) fn limit_in(&self, body: &[u8]) -> Option<Limit> {
        let body = String::from_utf8_lossy(body)
            .replace('_', "")
            .to_lowercase();
        match self.cause {
            Cause::RateLimit if body.contains("concurrentoperations") => {
                Some(Limit::OperationsAtOnce)
            }
            Cause::RateLimit if !body.contains("resourceoperationrate") => {
                Some(Limit::CallsPerMinute)
            }
            _ => None,
        }
    }

    /// The error of a finished operation, in Compute's form or as a `google.rpc.Status`.
    pub(crate) fn from_operation(operation: &Json) -> ApiError {
        let error = &operation["error"];
        let mut failure = match items(&error["errors"]) {
            [] => ApiError::from_rpc_status(error),
            errors => {
                let texts = |key| errors.iter().filter_map(move |e| e[key].as_str());
                let details = (errors.iter().flat_map(|e| items(&e["errorDetails"])))
                    .filter_map(Json::as_object)
                    .flat_map(|detail| detail.values().cloned());
                ApiError::classed(
                    operation["httpErrorStatusCode"].as_u64().unwrap_or(0) as u16,
                    &texts("message").collect::<Vec<_>>().join("; "),
                    texts("code").collect(),
                    &details.collect::<Vec<_>>(),
                )
            }
        };
        failure.may_rebuild = true;
        // The outcome is known: it failed. And what is missing is something that it refers to.
        if matches!(failure.cause, Cause::Transient | Cause::NotFound) {
            failure.cause = Cause::Other;
        }
        failure
    }

    pub fn from_rpc_status(status: &Json) -> ApiError {
        let code = status["code"].as_u64().unwrap_or(0);
        let message = status["message"].as_str().unwrap_or("the operation failed");
        let cause = match code {
            6 => Cause::AlreadyExists,
            7 => Cause::Permission,
            8 if message.to_lowercase().contains("quota") || is_about_limit(message) => {
                Cause::Quota
            }
            8 if message.contains("capacity") => Cause::Stockout,
            3 if message.contains("while in state PREEMPTED") => Cause::Preempted,
            _ => Cause::Other,
        };
        ApiError {
            code: format!("code {code}"),
            facts: items(&status["details"]).iter().flat_map(facts).collect(),
            ..ApiError::new(cause, message)
        }
    }

    fn classed(status: u16, message: &str, reasons: Vec<&str>, details: &[Json]) -> ApiError {
        let by_reason = reasons
            .iter()
            .find_map(|reason| cause_of_reason(reason, message));
        ApiError {
            code: format!("{status} {}", reasons.first().unwrap_or(&""))
                .trim()
                .into(),
            facts: details.iter().flat_map(facts).collect(),
            ..ApiError::new(by_reason.unwrap_or(cause_of_status(status)), message)
        }
    }
}

/// Immediate errors spell reasons in camelCase, and operations in UPPER_SNAKE.
fn cause_of_reason(reason: &str, message: &str) -> Option<Cause> {
    let is_per_minute = message.contains("per minute") || message.contains("PerMinute");
    Some(match reason.replace('_', "").to_lowercase().as_str() {
        // Google reports rate limits as 403, not 429.
        "ratelimitexceeded"
        | "userratelimitexceeded"
        | "resourceoperationrateexceeded"
        | "concurrentoperationsquotaexceeded" => Cause::RateLimit,
        "quotaexceeded" | "resourceexhausted" if is_per_minute => Cause::RateLimit,
        "quotaexceeded" => Cause::Quota,
        "resourceexhausted"
            if message.to_lowercase().contains("quota limit") || is_about_limit(message) =>
        {
            Cause::Quota
        }
        "unsupportedoperation" if message.contains("due to preemption") => Cause::Preempted,
        "resourceexhausted" if message.contains("capacity") => Cause::Stockout,
        "zoneresourcepoolexhausted" | "zoneresourcepoolexhaustedwithdetails" => Cause::Stockout,
        "resourcenotready" | "operationinprogress" => Cause::NotReady,
        // Terraform's provider waits these out too.
        _ if message.contains("peering operation in progress")
            || message.contains("activation is in progress") =>
        {
            Cause::NotReady
        }
        "aborted" if message.contains("policy") => Cause::Stale,
        "aborted" => Cause::NotReady,
        "resourceinusebyanotherresource" => Cause::InUse,
        "alreadyexists" | "resourcealreadyexists" => Cause::AlreadyExists,
        "conditionnotmet" if message.contains("autoscaled") => Cause::Other,
        "conditionnotmet" => Cause::Stale,
        _ => return None,
    })
}

/// How the TPU API reports a quota of Compute's, such as that of addresses.
fn is_about_limit(message: &str) -> bool {
    message.contains("You have reached") && message.contains("limit")
}

fn cause_of_status(status: u16) -> Cause {
    match status {
        401 => Cause::Unauthenticated,
        403 => Cause::Permission,
        404 => Cause::NotFound,
        412 => Cause::Stale,
        429 => Cause::RateLimit,
        408 | 500 | 502..=504 => Cause::Transient,
        _ => Cause::Other,
    }
}

/// Only a 404 that names the resource says that it is gone. Others are about the project, a method or a proxy.
fn is_about(message: &str, path: &str) -> bool {
    // IAM's recorded answer, which names nothing.
    if message.starts_with("Unknown service account") {
        return path.contains("/serviceAccounts/");
    }
    if message.starts_with("Service account key ") {
        return message.contains(links::last_segment(path));
    }
    let words = message.split([' ', '\'', '"', '`']);
    let mut named = words.map(|word| word.trim_end_matches(['.', ',']));
    named.any(|link| {
        let name = links::encode_segment(links::last_segment(link));
        let is_resource = (link.starts_with("projects/") || link.starts_with("tagBindings/"))
            && link.split('/').count() > 2;
        (is_resource || link.contains('@'))
            && path
                .rsplit('/')
                .take(2)
                .any(|part| part.split(':').next() == Some(&name))
    })
}

fn facts(detail: &Json) -> Vec<String> {
    let lookup = |keys: &[&str]| {
        let places = [detail, &detail["metadatas"], &detail["metadata"]];
        let mut values = keys.iter().flat_map(|key| places.map(|place| &place[key]));
        match values.find(|value| !value.is_null() && *value != "")? {
            Json::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        }
    };
    let labelled = [
        ("permission", lookup(&["permission"])),
        ("metric", lookup(&["metricName", "quota_metric"])),
        ("limit", lookup(&["limit", "quota_limit_value"])),
        (ZONES_AVAILABLE, lookup(&["zonesAvailable"])),
    ];
    (labelled.into_iter())
        .filter_map(|(label, value)| Some(format!("{label}: {}", value?)))
        .collect()
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message.trim().trim_end_matches('.'))?;
        let notes = std::iter::once(&self.code).chain(&self.facts);
        let notes: Vec<&str> = notes
            .map(String::as_str)
            .filter(|n| !n.is_empty())
            .collect();
        if !notes.is_empty() {
            write!(f, " ({})", notes.join("; "))?;
        }
        f.write_str(match self.cause {
            Cause::Stockout if self.may_be_quota => {
                ". It waited for both capacity and quota: check the quota, or try later"
            }
            Cause::Preempted => ". It was preempted before it ran",
            Cause::Stockout => {
                ". The zone lacks capacity; this is not quota. Try another zone, or try later"
            }
            Cause::Quota => ". Free some of this quota, or ask Google to raise it",
            Cause::Permission => {
                ". Check that the API is enabled and that the identity in use has the permission"
            }
            Cause::Unauthenticated => {
                ". The credentials are invalid or have expired: log in again, or pass a fresh token"
            }
            _ => "",
        })
    }
}

impl std::error::Error for ApiError {}
