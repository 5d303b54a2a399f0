//! Compute Engine's quotas on calls per minute and on operations at once. They are off unless asked for.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::error::{Error, Result, ensure};
use crate::faults::error_info;
use crate::state::path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Group {
    Default,
    ReadRequests,
    ListRequests,
    OperationReadRequests,
    HeavyWeightReadRequests,
}

impl Group {
    /// As Google's refusals name it. Terraform's provider reads their words.
    fn title(self) -> &'static str {
        match self {
            Group::Default => "Queries",
            Group::ReadRequests => "Read requests",
            Group::ListRequests => "List requests",
            Group::OperationReadRequests => "Operation read requests",
            Group::HeavyWeightReadRequests => "Heavy-weight read requests",
        }
    }

    fn of(method: &str) -> Group {
        match path::name(&method.replace('.', "/")) {
            "wait" | "aggregatedList" => Group::HeavyWeightReadRequests,
            "get" if method.contains("Operations.") => Group::OperationReadRequests,
            "get" | "getFromFamily" | "getIamPolicy" => Group::ReadRequests,
            "list" | "listInstances" => Group::ListRequests,
            _ => Group::Default,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RateQuotas {
    minute_seconds: f64,
    /// In place of Google's defaults.
    limits: BTreeMap<Group, u64>,
    /// For each method, in each region.
    concurrent_operations: u64,
}

impl Default for RateQuotas {
    fn default() -> Self {
        RateQuotas::with_minute(Duration::from_secs(60))
    }
}

impl RateQuotas {
    /// Google's defaults, refilled that often.
    pub fn with_minute(minute: Duration) -> Self {
        RateQuotas {
            minute_seconds: minute.as_secs_f64(),
            limits: BTreeMap::new(),
            concurrent_operations: 500,
        }
    }

    fn limit(&self, group: Group) -> u64 {
        let usual = if group == Group::HeavyWeightReadRequests {
            750
        } else {
            1500
        };
        self.limits.get(&group).copied().unwrap_or(usual)
    }
}

#[derive(Default)]
struct Count {
    minute: u64,
    in_minute: u64,
    taken: u64,
    refused: u64,
}

#[derive(Default)]
pub struct Rates {
    quotas: Option<RateQuotas>,
    /// The first minute begins with the first call, so that a run can be repeated.
    started: Option<Instant>,
    counts: BTreeMap<(String, Group), Count>,
    running: HashMap<(String, &'static str), u64>,
}

fn refusal(message: &str, reason: &str, metadata: Value) -> Error {
    Error::new(403, "rateLimitExceeded", message).with_detail(error_info(reason, metadata))
}

impl Rates {
    pub fn set(&mut self, quotas: Option<RateQuotas>) -> Result {
        let is_valid = quotas.as_ref().is_none_or(|it| it.minute_seconds > 0.0);
        ensure!(
            is_valid,
            Error::bad_request("The minute must be longer than zero.")
        );
        (self.quotas, self.started, self.counts) = (quotas, None, BTreeMap::new());
        Ok(())
    }

    pub fn report(&self) -> Value {
        let entry = |((scope, group), count): (&(String, Group), &Count)| {
            let limit = self.quotas.as_ref().map(|it| it.limit(*group));
            json!({"scope": scope, "group": group, "limit": limit, "taken": count.taken, "refused": count.refused})
        };
        json!({"groups": Value::from_iter(self.counts.iter().map(entry))})
    }

    pub fn admit_call(&mut self, method: &str, resource: &str) -> Result {
        let Some(quotas) = self
            .quotas
            .as_ref()
            .filter(|_| method.starts_with("compute."))
        else {
            return Ok(());
        };
        let elapsed = self.started.get_or_insert_with(Instant::now).elapsed();
        let (minute, group) = (
            (elapsed.as_secs_f64() / quotas.minute_seconds) as u64,
            Group::of(method),
        );
        let count = self.counts.entry((scope(resource), group)).or_default();
        if count.minute != minute {
            (count.minute, count.in_minute) = (minute, 0);
        }
        if count.in_minute < quotas.limit(group) {
            count.in_minute += 1;
            count.taken += 1;
            return Ok(());
        }
        count.refused += 1;
        let ending = path::region(resource).map_or("", |_| "_per_region");
        let metric = format!(
            "compute.googleapis.com/{}{ending}",
            json!(group).as_str().unwrap_or_default()
        );
        let (title, reach) = (group.title(), ending.replace('_', " "));
        let message = format!(
            "Quota exceeded for quota metric '{title}' and limit '{title} per minute{reach}' of service 'compute.googleapis.com' for consumer 'project:{}'.",
            path::project(resource)
        );
        let metadata =
            json!({"quota_metric": metric, "quota_limit_value": quotas.limit(group).to_string()});
        Err(refusal(&message, "RATE_LIMIT_EXCEEDED", metadata))
    }

    pub fn admit_operation(&self, method: &'static str, target: &str) -> Result {
        let Some(quotas) = self
            .quotas
            .as_ref()
            .filter(|_| method.starts_with("compute."))
        else {
            return Ok(());
        };
        let running = self
            .running
            .get(&(scope(target), method))
            .copied()
            .unwrap_or(0);
        let reach = path::region(target).map_or("global", |_| "regional");
        let metadata =
            json!({"quotaMetric": format!("compute.googleapis.com/{reach}_concurrent_operations")});
        ensure!(
            running < quotas.concurrent_operations,
            refusal(
                "Rate Limit Exceeded",
                "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED",
                metadata
            )
        );
        Ok(())
    }

    pub fn running(&mut self, method: &'static str, target: &str) -> &mut u64 {
        self.running.entry((scope(target), method)).or_default()
    }
}

fn scope(resource: &str) -> String {
    format!(
        "{}/{}",
        path::project(resource),
        path::region(resource).unwrap_or("global")
    )
}
