//! Times and durations, as Google's APIs write them.

use std::time::Duration;

use chrono::{DateTime, FixedOffset, SecondsFormat, TimeDelta, Utc};

pub type Time = DateTime<Utc>;

/// Longer spans are cut to this, so that adding one to a time cannot overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub fn after(time: Time, span: Duration) -> Time {
    time + TimeDelta::from_std(span.min(LONGEST)).unwrap_or_default()
}

pub fn seconds(count: f64) -> Duration {
    let span = Duration::try_from_secs_f64(count.max(0.0));
    span.unwrap_or(LONGEST).min(LONGEST)
}

/// Compute gives its times in Pacific time.
pub fn compute_time(time: Time) -> String {
    let pacific = FixedOffset::west_opt(8 * 3600).expect("eight hours is a valid offset");
    (time.with_timezone(&pacific)).to_rfc3339_opts(SecondsFormat::Millis, false)
}

pub fn utc_time(time: Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}

pub fn parse_time(text: &str) -> Option<Time> {
    Some(DateTime::parse_from_rfc3339(text).ok()?.to_utc())
}

/// Reads a duration such as `3.5s`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.strip_suffix('s')?.parse().ok()?).ok()
}
