//! The retry policy of notifications and the ping.

use std::time::Duration;

/// The number of consecutive failed deliveries that raises a fault.
pub(crate) const MIN_FAILURES_FOR_FAULT: u32 = 3;

/// Returns 1 s for a `failure_count` of 1, doubled for each further failure, up to `max_delay`.
pub(crate) fn compute_retry_delay(failure_count: u32, max_delay: Duration) -> Duration {
    Duration::from_secs(1 << failure_count.saturating_sub(1).min(16)).min(max_delay)
}
