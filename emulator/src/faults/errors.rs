//! The error that Google gives for each fault.

use serde_json::{Value, json};

use super::{Fault, OperationCode};
use crate::Assumption;
use crate::error::Error;
use crate::state::Cloud;

pub fn no_capacity(method: &str, zone: &str, shape: &str, elsewhere: Option<String>) -> Error {
    if !method.starts_with("compute.") {
        return Error::rpc(
            8,
            format!("There is no more capacity in the zone \"{zone}\"."),
        );
    }
    let message = format!(
        "The zone '{zone}' does not have enough resources available to fulfill the request."
    );
    let Some(elsewhere) = elsewhere else {
        return Error::new(503, "ZONE_RESOURCE_POOL_EXHAUSTED", message);
    };
    let detail = json!({"errorInfo": {
        "domain": "compute.googleapis.com",
        "reason": "resource_availability",
        "metadatas": {"zone": zone, "vmType": shape, "zonesAvailable": elsewhere},
    }});
    Error::new(503, "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS", message).with_detail(detail)
}

/// In the words that users' programs look for.
pub fn preempted(method: &str) -> Error {
    match method.starts_with("compute.") {
        true => Error::failed(
            "UNSUPPORTED_OPERATION",
            "Instance failed to start due to preemption.",
        ),
        false => Error::rpc(3, "update is not supported while in state PREEMPTED"),
    }
}

const QUOTA_METRIC: &str = "compute.googleapis.com/cpus";
const QUOTA_LIMIT: &str = "CPUS-per-project-region";

fn quota_message(region: &str) -> String {
    format!("Quota 'CPUS' exceeded.  Limit: 24.0 in region {region}.")
}

pub fn error_info(reason: &str, metadata: Value) -> Value {
    json!({
        "@type": "type.googleapis.com/google.rpc.ErrorInfo",
        "domain": "googleapis.com",
        "reason": reason,
        "metadata": metadata,
    })
}

/// The IAM permission that a method needs. Most have the method's own name.
fn permission(method: &str) -> String {
    let method = method.replace(".projects.locations.", ".");
    let method = method.replace("iam.projects.", "iam.");
    (method
        .replace(".insert", ".create")
        .replace(".patch", ".update"))
    .replace(".wait", ".get")
}

impl Fault {
    /// The error with which this fault refuses a request for `resource`, before any effect.
    pub fn refusal(&self, method: &str, resource: &str) -> Option<Error> {
        // Compute reports exhausted limits as 403.
        let compute = method.starts_with("compute.");
        let exhausted = if compute { 403 } else { 429 };
        let region = crate::state::path::region(resource).unwrap_or("global");
        Some(match self {
            Self::Error {
                status,
                reason,
                message,
                ..
            } => {
                let usual = match status {
                    401 => "authError",
                    403 => "forbidden",
                    404 => "notFound",
                    412 => "conditionNotMet",
                    429 => "rateLimitExceeded",
                    500.. => "backendError",
                    _ => "badRequest",
                };
                let message = message.as_deref().unwrap_or("Injected by gce-emulator.");
                Error::new(*status, reason.as_deref().unwrap_or(usual), message)
            }
            Self::RateLimit { .. } => {
                let message =
                    "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'.";
                let metadata = json!({"quota_limit": "QueriesPerMinutePerProject"});
                Error::new(exhausted, "rateLimitExceeded", message)
                    .with_detail(error_info("RATE_LIMIT_EXCEEDED", metadata))
            }
            Self::Quota {
                in_operation: false,
            } if compute => {
                let metadata = json!({"metricName": QUOTA_METRIC, "limitName": QUOTA_LIMIT});
                Error::new(exhausted, "quotaExceeded", quota_message(region))
                    .with_detail(error_info("QUOTA_EXCEEDED", metadata))
            }
            Self::Quota {
                in_operation: false,
            } => Error::new(exhausted, "quotaExceeded", tpu_quota_message(region)),
            Self::Permission {} => {
                let permission = permission(method);
                let message = match compute {
                    true => format!("Required '{permission}' permission for '{resource}'"),
                    false => format!("Permission '{permission}' denied on '{resource}'"),
                };
                Error::new(403, "forbidden", message)
            }
            Self::RequireToken { .. } => {
                let message = "Request had invalid authentication credentials.";
                Error::new(401, "authError", message)
            }
            _ => return None,
        })
    }

    pub fn retry_after(&self) -> Option<u32> {
        match self {
            Self::Error { retry_after, .. } | Self::RateLimit { retry_after } => *retry_after,
            _ => None,
        }
    }

    /// The error with which this fault ends the operation of a request for `resource`.
    pub fn operation_failure(&self, cloud: &Cloud, method: &str, resource: &str) -> Option<Error> {
        let region = crate::state::path::region(resource).unwrap_or("global");
        Some(match self {
            Self::FailOperation { code, message } => {
                let message = message.as_deref().unwrap_or("Injected by gce-emulator.");
                match code {
                    Some(OperationCode::Canonical(code)) => Error::rpc(*code, message),
                    Some(OperationCode::Compute(code)) => {
                        Error::new(status_of(code), code, message)
                    }
                    None => Error::new(500, "INTERNAL_ERROR", message),
                }
            }
            Self::Quota { in_operation: true } if method.starts_with("compute.") => {
                let detail = json!({"quotaInfo": {
                    "metricName": QUOTA_METRIC,
                    "limitName": QUOTA_LIMIT,
                    "limit": 24,
                    "dimensions": {"region": region},
                }});
                Error::new(403, "QUOTA_EXCEEDED", quota_message(region)).with_detail(detail)
            }
            Self::Quota { in_operation: true } if !cloud.holds(Assumption::TpuQuotaWording) => {
                Error::rpc(8, "You have reached IN_USE_ADDRESSES limit.")
            }
            Self::Quota { in_operation: true } => Error::rpc(8, tpu_quota_message(region)),
            _ => return None,
        })
    }
}

fn tpu_quota_message(region: &str) -> String {
    format!("Quota limit 'TPUsPerProjectPerZone' has been exceeded. Limit: 16 in {region}.")
}

/// The HTTP status that goes with a Compute operation's code.
fn status_of(code: &str) -> u16 {
    match code {
        "QUOTA_EXCEEDED" | "PERMISSIONS_ERROR" | "RATE_LIMIT_EXCEEDED" => 403,
        "RESOURCE_NOT_FOUND" => 404,
        "RESOURCE_ALREADY_EXISTS" => 409,
        "CONDITION_NOT_MET" => 412,
        "INTERNAL_ERROR" => 500,
        _ if code.starts_with("ZONE_RESOURCE_POOL_EXHAUSTED") => 503,
        _ => 400,
    }
}
