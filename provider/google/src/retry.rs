//! When to try again, and how long to wait first.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

use crate::error::{ApiError, Cause};

/// A server may ask for any pause; the caller's own timeout is usually shorter than this.
pub(crate) const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// The retries of one call.
pub struct Retries {
    delays: ExponentialBackoff,
    /// How many were for a cause that allows only so many.
    counted: usize,
}

impl Default for Retries {
    fn default() -> Retries {
        let delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(Duration::from_secs(8))
            .with_jitter()
            .without_max_times();
        Retries {
            delays: delays.build(),
            counted: 0,
        }
    }
}

impl Retries {
    /// The pause before the next attempt, or `None` if there should be none.
    pub(crate) fn after(&mut self, error: &ApiError) -> Option<Duration> {
        // Its quota's queue says when to go on.
        if error.limit.is_some() {
            return Some(Duration::ZERO);
        }
        let limit = match error.cause {
            // These pass by themselves, so only the caller's timeout ends them.
            Cause::RateLimit | Cause::NotReady => None,
            Cause::Transient => Some(10),
            // Each means that another writer has made progress.
            Cause::Stale => Some(30),
            // More often a wrong address than an outage.
            Cause::Unreachable => Some(5),
            _ => Some(0),
        };
        self.counted += usize::from(limit.is_some());
        if limit.is_some_and(|limit| self.counted > limit) {
            return None;
        }
        let asked = error.retry_after.unwrap_or_default();
        Some(self.delays.next()?.max(asked.min(LONGEST_RETRY_AFTER)))
    }
}

/// Google's other services may deny for this long that a new service account exists.
const PROPAGATION: Duration = Duration::from_secs(7 * 60);

/// How long a grant waits for an account that another program may just have made. A mistyped one fails after it.
const BENEFIT_OF_DOUBT: Duration = Duration::from_secs(60);

/// The service accounts that are or may be new, each with the time until which Google may deny it.
#[derive(Default)]
pub(crate) struct NewAccounts(Mutex<Vec<(String, Instant)>>);

impl NewAccounts {
    pub fn add(&self, email: &str) {
        let mut accounts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        accounts.push((email.into(), Instant::now() + PROPAGATION));
    }

    /// Turns "there is no such account" into "not ready", if the account is one of these.
    pub(crate) fn excuse(&self, mut error: ApiError, path: &str) -> ApiError {
        let mut accounts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let denied = (error.message.strip_prefix("Service account "))
            .and_then(|rest| Some(rest.split_once(" does not exist")?.0))
            .filter(|email| {
                path.ends_with("setIamPolicy") && accounts.iter().all(|(known, _)| known != email)
            });
        if let Some(email) = denied {
            accounts.push((email.into(), Instant::now() + BENEFIT_OF_DOUBT));
        }
        let is_absence = error.cause == Cause::NotFound
            || ["not exist", "not found"]
                .iter()
                .any(|words| error.message.contains(words));
        let is_about = |email: &str| error.message.contains(email) || path.contains(email);
        if is_absence
            && accounts
                .iter()
                .any(|(email, until)| Instant::now() < *until && is_about(email))
        {
            error.cause = Cause::NotReady;
        }
        error
    }
}
