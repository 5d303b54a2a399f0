//! Rules that make chosen requests go wrong. docs/emulator.md describes each kind.

mod errors;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::errors::{error_info, no_capacity, preempted};
use crate::Assumption;
use crate::error::{Error, Result, ensure};
use crate::json::{Fields, prune};
use crate::state::Cloud;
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
    /// An HTTP/2 connection is told to end. The calls on it are finished, or else cut off.
    GoAway {
        #[serde(default)]
        cut: bool,
    },
    /// A read answers as it last did, or as if there were nothing.
    Lag {},
    /// A list gives a page with no entries, and a token that leads on.
    EmptyPage {},
    /// A list of all places lacks this zone or region, and says so.
    Unreachable {
        place: String,
    },
    /// `testIamPermissions` leaves these out.
    Lacks {
        permissions: Vec<String>,
    },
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
    /// A machine is preempted while it is being made.
    Preempted {
        zone: Option<String>,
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
    /// A managed group's VMs fail their health check, if their template's name starts so.
    Unhealthy {
        template: Option<String>,
    },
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
    /// The Python agent.
    pub old_agent: bool,
    /// The script runner that was the default until June 2025.
    pub legacy_runner: bool,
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
        let standing = matches!(
            fault,
            Fault::Latency { .. }
                | Fault::RequireToken { .. }
                | Fault::Unhealthy { .. }
                | Fault::Unreachable { .. }
                | Fault::Lacks { .. }
        );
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
        self.fire_among(|rule| {
            rule.method.as_ref().is_none_or(|only| only == method) && applies(&rule.fault)
        })
    }

    /// For work that no request asked for, which only a rule that names its method strikes.
    pub fn fire_named(&mut self, method: &str, applies: impl Fn(&Fault) -> bool) -> Option<Fault> {
        self.fire_among(|rule| rule.method.as_deref() == Some(method) && applies(&rule.fault))
    }

    fn fire_among(&mut self, matches: impl Fn(&Rule) -> bool) -> Option<Fault> {
        let mut fired = None;
        for rule in self.0.iter_mut().filter(|rule| matches(rule)) {
            rule.matched += 1;
            let spent = rule.count.is_some_and(|count| rule.fired >= count);
            if fired.is_none() && rule.matched > rule.skip && !spent {
                rule.fired += 1;
                fired = Some(rule.fault.clone());
            }
        }
        fired
    }

    pub fn has_lag(&self) -> bool {
        self.0
            .iter()
            .any(|rule| matches!(rule.fault, Fault::Lag {}))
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
            | Fault::Preempted { .. }
            | Fault::Queue { .. }
            | Fault::Leftover {}
            | Fault::OnDemand {}
            | Fault::SlowServiceAccount { .. }
            | Fault::Unhealthy { .. }
            | Fault::Unreachable { .. }
            | Fault::Lacks { .. }
            | Fault::StartupScript(_) => false,
            Fault::EmptyPage {} => {
                method.to_lowercase().ends_with("list") && !method.ends_with(".keys.list")
            }
            _ => true,
        })
    }
}

/// The error with which a request for this shape in this zone ends, if there is no capacity.
pub fn stockout(cloud: &mut Cloud, method: &str, zone: &str, shape: &str) -> Option<Error> {
    let allows = |only: &Option<String>, value| only.as_ref().is_none_or(|only| only == value);
    let fault = cloud.faults.fire(method, |fault| match fault {
        Fault::Stockout {
            zone: only_zone,
            machine_type,
            ..
        } => allows(only_zone, zone) && allows(machine_type, shape),
        Fault::Preempted { zone: only_zone } => {
            allows(only_zone, zone) && !method.ends_with(".update")
        }
        _ => false,
    })?;
    let elsewhere = match fault {
        Fault::Preempted { .. } => return Some(preempted(method)),
        Fault::Stockout {
            zones_available: Some(zones),
            ..
        } => Some(match zones {
            Zones::List(zones) => zones.join(","),
            Zones::CommaSeparated(zones) => zones,
        }),
        _ => None,
    };
    if method.starts_with("tpu.") && !cloud.holds(Assumption::TpuStockoutCode) {
        return Some(Error::rpc(13, "an internal error has occurred"));
    }
    Some(no_capacity(method, zone, shape, elsewhere))
}
