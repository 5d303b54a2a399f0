//! Rules that make chosen requests go wrong. docs/emulator.md describes each kind.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, Result, ensure};
use crate::json::{Fields, prune};
use crate::state::time::seconds;
use crate::surface::Surfaces;

#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "kind", deny_unknown_fields)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Fault {
    Error {
        status: u16,
        reason: Option<String>,
        message: Option<String>,
        retry_after: Option<u32>,
    },
    RateLimit {
        retry_after: Option<u32>,
    },
    Quota {
        #[serde(default)]
        in_operation: bool,
    },
    Permission {},
    DropBefore {},
    DropAfter {},
    Truncate {},
    Garbage {},
    HangBefore {},
    HangAfter {},
    FailOperation {
        code: Option<OperationCode>,
        message: Option<String>,
    },
    Latency {
        seconds: f64,
    },
    RequireToken {
        tokens: Vec<String>,
    },
    Stockout {
        zone: Option<String>,
        machine_type: Option<String>,
        zones_available: Option<Zones>,
    },
    /// An insert that fails leaves what it began to make.
    Leftover {},
    /// A VM is made on demand, whatever provisioning model it asked for.
    OnDemand {},
    Queue {
        seconds: Option<f64>,
        #[serde(default)]
        fail: bool,
    },
    SlowServiceAccount {
        seconds: f64,
        status: Option<u16>,
    },
    StartupScript(Script),
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged)]
pub enum OperationCode {
    Canonical(usize),
    Compute(String),
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Zones {
    List(Vec<String>),
    CommaSeparated(String),
}

/// How a VM's startup script goes.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Script {
    pub exit_status: u8,
    pub seconds: f64,
    pub output: Vec<String>,
    pub old_agent: bool,
}

#[derive(Serialize)]
struct Rule {
    method: Option<String>,
    skip: u64,
    /// Absent for a rule that never runs out.
    count: Option<u64>,
    fired: u64,
    #[serde(flatten)]
    fault: Fault,
    #[serde(skip)]
    matched: u64,
}

#[derive(Default)]
pub struct Faults(Vec<Rule>);

impl Faults {
    pub fn add(&mut self, mut rule: Value) -> Result {
        fn read<T: serde::de::DeserializeOwned>(value: Value) -> Result<T> {
            let malformed = |error| Error::bad_request(format!("Invalid fault rule: {error}"));
            serde_json::from_value(value).map_err(malformed)
        }
        let method: Option<String> = read(rule.unset("method"))?;
        let skip: Option<u64> = read(rule.unset("skip"))?;
        let count: Option<u64> = read(rule.unset("count"))?;
        let fault: Fault = read(rule)?;
        if let Some(method) = &method {
            let message = format!("Invalid fault rule: {method} is not a served method");
            let served = Surfaces::built_in().serves(method);
            ensure!(served, Error::bad_request(message));
        }
        if let Fault::Error { status, .. }
        | Fault::SlowServiceAccount {
            status: Some(status),
            ..
        } = fault
        {
            let message = "Invalid fault rule: status must be from 400 to 599";
            ensure!((400..600).contains(&status), Error::bad_request(message));
        }
        let standing = matches!(fault, Fault::Latency { .. } | Fault::RequireToken { .. });
        self.0.push(Rule {
            method,
            skip: skip.unwrap_or(0),
            count: count.or((!standing).then_some(1)),
            fired: 0,
            fault,
            matched: 0,
        });
        Ok(())
    }

    pub fn list(&self) -> Value {
        let mut rules = json!(self.0);
        prune(&mut rules);
        json!({"faults": rules})
    }

    /// Counts a request against every rule that `applies` to it, and fires the first that is due.
    pub fn fire(&mut self, method: &str, applies: impl Fn(&Fault) -> bool) -> Option<Fault> {
        let mut fired = None;
        for rule in &mut self.0 {
            if rule.method.as_ref().is_some_and(|only| only != method) || !applies(&rule.fault) {
                continue;
            }
            rule.matched += 1;
            let spent = rule.count.is_some_and(|count| rule.fired >= count);
            if fired.is_none() && rule.matched > rule.skip && !spent {
                rule.fired += 1;
                fired = Some(rule.fault.clone());
            }
        }
        fired
    }

    pub fn latency(&mut self, method: &str) -> Option<Duration> {
        match self.fire(method, |fault| matches!(fault, Fault::Latency { .. })) {
            Some(Fault::Latency { seconds: count }) => Some(seconds(count)),
            _ => None,
        }
    }

    /// The fault that strikes a request as it arrives, if any.
    pub fn on_arrival(&mut self, method: &str, token: &str) -> Option<Fault> {
        self.fire(method, |fault| match fault {
            Fault::RequireToken { tokens } => !tokens.iter().any(|known| known == token),
            Fault::Latency { .. }
            | Fault::Stockout { .. }
            | Fault::Queue { .. }
            | Fault::Leftover {}
            | Fault::OnDemand {}
            | Fault::SlowServiceAccount { .. }
            | Fault::StartupScript(_) => false,
            _ => true,
        })
    }

    /// The error with which a request for this shape in this zone ends, if there is no capacity.
    pub fn stockout(&mut self, method: &str, zone: &str, shape: &str) -> Option<Error> {
        let allows = |only: &Option<String>, value| only.as_ref().is_none_or(|only| only == value);
        let fault = self.fire(method, |fault| {
            matches!(fault, Fault::Stockout { zone: only_zone, machine_type, .. }
                if allows(only_zone, zone) && allows(machine_type, shape))
        })?;
        let elsewhere = match fault {
            Fault::Stockout {
                zones_available: Some(zones),
                ..
            } => Some(match zones {
                Zones::List(zones) => zones.join(","),
                Zones::CommaSeparated(zones) => zones,
            }),
            _ => None,
        };
        Some(no_capacity(method, zone, shape, elsewhere))
    }
}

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

const QUOTA_METRIC: &str = "compute.googleapis.com/cpus";
const QUOTA_LIMIT: &str = "CPUS-per-project-region";

fn quota_message(region: &str) -> String {
    format!("Quota 'CPUS' exceeded.  Limit: 24.0 in region {region}.")
}

fn error_info(reason: &str, metadata: Value) -> Value {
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
    pub fn operation_failure(&self, method: &str, resource: &str) -> Option<Error> {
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
