//! Estimates the sample interval of a channel, and derives its timeouts.

use emberwatch_quantities::Millis;

use crate::sampling::{DEFAULT_INTERVAL, MIN_SAMPLE_SPACING, SampleInterval, TimeoutPolicy};

/// A timeout is this many sample intervals plus `TIMEOUT_MARGIN`.
const TIMEOUT_INTERVAL_COUNT: u64 = 3;
/// Covers the reset of a board.
const TIMEOUT_MARGIN: Millis = Millis::from_secs(3);
const MAX_INTERVAL: Millis = Millis::from_mins(15);
const MAX_CONFIGURED_INTERVAL: Millis = Millis::from_mins(24 * 60);
/// Gaps push these placeholders out from the right. Until then they make the median the lower median of the recorded
/// gaps, and keep the maximum at `u32::MAX` for the first three, which may be a burst from a slow node.
const PLACEHOLDER_GAPS_MS: [u32; 5] = [0, u32::MAX, 0, u32::MAX, 0];

/// The fields are `u32`, not `Millis`, to save RAM: a node has one estimator for each quantity.
#[derive(Clone, Debug)]
pub(super) struct IntervalEstimator {
    /// Newest first.
    gaps_ms: [u32; 5],
    /// The median of `gaps_ms`, on which a single outage has no effect.
    median_ms: u32,
    /// The lowest value that the maximum of `gaps_ms` has had: the fastest rate that the channel has sustained.
    steady_ms: u32,
}

impl IntervalEstimator {
    /// `expected_interval` counts as the first gap, so that an outage at start-up does not become the estimate.
    pub fn new(expected_interval: Millis) -> Self {
        let mut estimator = Self { gaps_ms: PLACEHOLDER_GAPS_MS, median_ms: 0, steady_ms: u32::MAX };
        estimator.record_gap(expected_interval);
        estimator
    }

    /// Records the time between two distinct samples.
    pub fn record_gap(&mut self, gap: Millis) {
        let [first, second, third, fourth, _] = self.gaps_ms;
        self.gaps_ms = [gap.max(MIN_SAMPLE_SPACING).min(MAX_INTERVAL).0 as u32, first, second, third, fourth];
        self.median_ms = find_median(self.gaps_ms);
        self.steady_ms = self.steady_ms.min(self.gaps_ms[0].max(first).max(second).max(third).max(fourth));
    }

    /// Returns the age at which a reading becomes stale.
    pub fn compute_stale_timeout(&self, interval: SampleInterval) -> Millis {
        compute_timeout(match interval.policy {
            TimeoutPolicy::Configured => interval.expected,
            TimeoutPolicy::Learned => self.get_median().min(Millis(self.steady_ms.into()).max(DEFAULT_INTERVAL)),
            TimeoutPolicy::Adaptive => self.get_median(),
        })
    }

    /// Whether `gap` is so long that the features cannot continue across it. That depends on the channel's recent
    /// rate alone, so the features are the same under every `TimeoutPolicy`.
    pub fn is_outage(&self, gap: Millis) -> bool {
        gap >= compute_timeout(self.get_median())
    }

    /// Returns the part of `gap` after the next sample was due, or zero if that sample was only late.
    pub fn compute_missed_time(&self, gap: Millis) -> Millis {
        let overdue = gap - self.get_median();
        if overdue.0 > u64::from(self.median_ms / 2) { overdue } else { Millis::ZERO }
    }

    fn get_median(&self) -> Millis {
        Millis(self.median_ms.into())
    }
}

fn compute_timeout(interval: Millis) -> Millis {
    Millis(interval.min(MAX_CONFIGURED_INTERVAL).0 * TIMEOUT_INTERVAL_COUNT) + TIMEOUT_MARGIN
}

/// Uses a selection network, because a sort takes 5 KB of flash.
fn find_median([first, second, third, fourth, fifth]: [u32; 5]) -> u32 {
    // The two middle values of the first four, in either order.
    let left = first.min(second).max(third.min(fourth));
    let right = first.max(second).min(third.max(fourth));
    left.min(right).max(left.max(right).min(fifth))
}
