//! Measures how long a limit has been exceeded, across gaps and single dropouts.

use emberwatch_quantities::Millis;

use super::limit::Limit;
use crate::filter::ConsecutiveSamples;
use crate::sampling::{MIN_SAMPLE_SPACING, ReadingTiming};

/// The latest run of samples above a limit. Only two consecutive samples below the limit end it; no gap does.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Exceedance {
    samples: ConsecutiveSamples,
    /// The time without samples just before the run, during which the limit may already have been exceeded.
    missed_before: Millis,
    /// The time of the first reading below the limit since the last one above it.
    dropout_at: Option<Millis>,
}

impl Exceedance {
    pub fn record_reading(&mut self, is_above_limit: bool, timing: &ReadingTiming) {
        if is_above_limit {
            if !self.is_open() {
                self.missed_before = timing.missed;
            }
            self.dropout_at = None;
            self.samples.record_sample(true, timing.now);
        } else if timing.now - *self.dropout_at.get_or_insert(timing.now) >= MIN_SAMPLE_SPACING {
            self.end_run();
        }
    }

    pub fn end_run(&mut self) {
        self.samples = ConsecutiveSamples::default();
    }

    /// Whether a run has started and not ended. Its latest sample may be a dropout.
    pub fn is_open(&self) -> bool {
        self.samples.is_active()
    }

    /// Whether the latest reading was above the limit.
    pub fn is_active(&self) -> bool {
        self.is_open() && self.dropout_at.is_none()
    }

    /// Whether the run is active, and has `Limit::MIN_CONSECUTIVE_READINGS` samples that span `min_duration`.
    pub fn has_lasted(&self, min_duration: Millis) -> bool {
        self.is_active() && self.samples.has_lasted(Limit::MIN_CONSECUTIVE_READINGS, min_duration)
    }

    pub fn missed_before(&self) -> Millis {
        self.missed_before
    }
}
