//! Polling with a timeout.

use std::thread::sleep;
use std::time::{Duration, Instant};

const POLL_TIMEOUT: Duration = Duration::from_secs(75);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Returns the first value that `poll` yields. Panics with `description` after `POLL_TIMEOUT`.
#[track_caller]
pub fn wait_for_value<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let started_at = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(started_at.elapsed() < POLL_TIMEOUT, "timed out after {POLL_TIMEOUT:?} waiting until {description}");
        sleep(POLL_INTERVAL);
    }
}

/// Returns once `condition` is true. Panics with `description` after `POLL_TIMEOUT`.
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    wait_for_value(description, || condition().then_some(()));
}
