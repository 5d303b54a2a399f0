//! The time of day.

use std::time::Instant;

use time::OffsetDateTime;

use crate::wire::text::parse_timestamp;

/// It follows Tokio's clock, so that deadlines and waits never disagree, paused or not.
pub fn now() -> OffsetDateTime {
    let lead = (tokio::time::Instant::now().into_std()).saturating_duration_since(Instant::now());
    OffsetDateTime::now_utc() + lead
}

/// False for text that is not a time.
pub fn has_passed(timestamp: &str) -> bool {
    parse_timestamp(timestamp).is_some_and(|time| time <= now())
}
