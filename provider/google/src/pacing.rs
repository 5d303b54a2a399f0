//! Pacing calls by what Google refuses, so that a thousand resources do not each find a limit for themselves.
//!
//! Google counts calls by project, region and group of methods, and refills each group once a minute. So after a
//! refusal the group's calls queue up, and one goes now and then. Once one is taken, the rest follow quickly.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::Method;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::endpoints::Api;
use crate::error::{ApiError, Limit};
use crate::links;
use crate::request::Request;
use crate::retry::LONGEST_RETRY_AFTER;

const LONGEST_GAP: Duration = Duration::from_secs(3);
/// A burst overshoots a limit by all the calls that are on their way. So this gap stays until [`CALM`] has passed.
const SHORTEST_GAP: Duration = Duration::from_millis(5);
const CALM: Duration = Duration::from_secs(120);
/// A write that has queued for longer is built again.
const FRESH: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Quota {
    api: Api,
    limit: Limit,
    /// The project and the region.
    place: String,
    /// The group of methods, or for operations the one method.
    methods: String,
}

impl Quota {
    fn of(request: &Request, limit: Limit) -> Quota {
        let path = request.path.as_str();
        let after = |word| links::segment_after(path, word);
        let region = after("zones").map(links::region_of).or(after("regions"));
        // What follows the project, or its zone or region: a collection, a name and a method.
        let skipped = if path.contains("/global/") { 3 } else { 4 };
        let rest: Vec<&str> = path.split('/').skip(skipped).collect();
        let methods = match (limit, &rest[..]) {
            (Limit::OperationsAtOnce, _) => {
                let unnamed = Vec::from_iter(rest.iter().step_by(2).copied());
                format!("{} {}", request.method, unnamed.join("."))
            }
            _ if request.mutates => "writes".into(),
            _ if request.api != Api::Compute => "reads".into(),
            _ if request.is_long_poll || path.contains("/aggregated/") => "heavy reads".into(),
            _ if request.method != Method::GET => "writes".into(),
            (_, ["operations", _]) => "operation reads".into(),
            (_, [_]) => "lists".into(),
            _ => "reads".into(),
        };
        let place = format!(
            "{} {}",
            after("projects").unwrap_or(""),
            region.unwrap_or("")
        );
        Quota {
            api: request.api,
            limit,
            place,
            methods,
        }
    }

    /// The gap after a first refusal, and the longest one after a success.
    fn gaps(&self) -> (Duration, Duration) {
        match self.limit {
            Limit::CallsPerMinute => (Duration::from_millis(500), Duration::from_millis(10)),
            // Room for operations comes back little by little.
            Limit::OperationsAtOnce => (Duration::from_millis(50), Duration::from_millis(20)),
        }
    }
}

struct Pace {
    gap: Duration,
    last_turn: Instant,
    /// What Google asked for with Retry-After.
    not_before: Instant,
    /// Only a call that was sent after this says anything new.
    slowed_at: Instant,
    queue: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
pub(crate) struct Pacing {
    paces: Mutex<HashMap<Quota, Pace>>,
    quickened: Notify,
    /// The paths of writes that have had their turn, and are being built again.
    passes: Mutex<Vec<String>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pacing {
    fn quotas_in_force(&self, request: &Request) -> Vec<Quota> {
        let paces = locked(&self.paces);
        let limits = [Limit::CallsPerMinute, Limit::OperationsAtOnce]
            .into_iter()
            .filter(|_| !paces.is_empty());
        limits
            .map(|limit| Quota::of(request, limit))
            .filter(|quota| paces.contains_key(quota))
            .collect()
    }

    /// With `must_be_fresh`, a long wait ends in an error that has the caller build the request again.
    pub async fn wait_turn(&self, request: &Request, must_be_fresh: bool) -> Result<(), ApiError> {
        if must_be_fresh && self.take_pass(request) {
            return Ok(());
        }
        let arrived = Instant::now();
        for quota in self.quotas_in_force(request) {
            Box::pin(self.queue_for(&quota)).await;
        }
        if must_be_fresh && arrived.elapsed() > FRESH {
            locked(&self.passes).push(request.path.clone());
            return Err(ApiError::outdated());
        }
        Ok(())
    }

    fn take_pass(&self, request: &Request) -> bool {
        let mut passes = locked(&self.passes);
        let position = passes.iter().position(|path| *path == request.path);
        position.map(|at| passes.swap_remove(at)).is_some()
    }

    async fn queue_for(&self, quota: &Quota) -> Option<()> {
        let queue = locked(&self.paces).get(quota)?.queue.clone();
        let _first = queue.lock().await;
        loop {
            let quickened = self.quickened.notified();
            let turn = {
                let mut paces = locked(&self.paces);
                let pace = paces.get_mut(quota)?;
                let turn = pace.not_before.max(pace.last_turn + pace.gap);
                if turn <= Instant::now() {
                    pace.last_turn = Instant::now();
                    return Some(());
                }
                turn
            };
            let _ = tokio::time::timeout_at(turn, quickened).await;
        }
    }

    pub fn note_refusal(&self, request: &Request, sent: Instant, error: &ApiError) {
        let Some(limit) = error.limit else { return };
        let (quota, now) = (Quota::of(request, limit), Instant::now());
        let (first_gap, _) = quota.gaps();
        let mut paces = locked(&self.paces);
        let pace = paces.entry(quota).or_insert(Pace {
            gap: Duration::ZERO,
            last_turn: now,
            not_before: now,
            slowed_at: sent,
            queue: Arc::default(),
        });
        if sent >= pace.slowed_at {
            (pace.gap, pace.slowed_at) = ((pace.gap * 2).clamp(first_gap, LONGEST_GAP), now);
        }
        let asked = error.retry_after.unwrap_or_default();
        pace.not_before = pace.not_before.max(now + asked.min(LONGEST_RETRY_AFTER));
    }

    pub fn note_success(&self, request: &Request, sent: Instant) {
        for quota in self.quotas_in_force(request) {
            let mut paces = locked(&self.paces);
            let Some(pace) = paces.get_mut(&quota).filter(|pace| sent > pace.slowed_at) else {
                continue;
            };
            let has_reopened = pace.gap > quota.gaps().1;
            pace.gap = pace.gap.min(quota.gaps().1).mul_f32(0.95).max(SHORTEST_GAP);
            if pace.slowed_at.elapsed() > CALM && pace.not_before <= Instant::now() {
                paces.remove(&quota);
            }
            // The groups are refilled together, so each of the others tries one call now.
            if has_reopened && quota.limit == Limit::CallsPerMinute {
                for (_, other) in paces.iter_mut().filter(|(other, _)| **other != quota) {
                    other.last_turn = other
                        .last_turn
                        .checked_sub(other.gap)
                        .unwrap_or(other.last_turn);
                }
            }
            self.quickened.notify_waiters();
        }
    }
}
