//! How often a source is expected to report, and how each reading relates in time to the previous one.

use emberwatch_quantities::Millis;

/// Readings that are closer together than this may be copies of one measurement, so they count as one sample.
pub const MIN_SAMPLE_SPACING: Millis = Millis(400);
pub(crate) const DEFAULT_INTERVAL: Millis = Millis::from_secs(2);

/// Selects the interval from which a channel's stale timeout is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeoutPolicy {
    /// The expected interval, at whatever rate the source reports.
    Configured,
    /// The channel's recent interval, but never longer than one that it has sustained, so that a node that slows down
    /// cannot extend its own timeout.
    Learned,
    /// The channel's recent interval. It suits a recording, whose logger may change its rate.
    Adaptive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleInterval {
    /// Unless `policy` is `Configured`, this is only the initial estimate.
    pub expected: Millis,
    pub policy: TimeoutPolicy,
}

/// The timing of one plausible reading of a channel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReadingTiming {
    pub now: Millis,
    /// The time since the previous reading, or zero if there is none.
    pub gap: Millis,
    /// The part of `gap` in which samples were due and did not arrive.
    pub missed: Millis,
    /// False for the first reading, and for the first after an outage.
    pub is_continuous: bool,
    /// False if the reading only revises the value of a sample that began less than `MIN_SAMPLE_SPACING` ago.
    pub is_new_sample: bool,
}

impl ReadingTiming {
    /// Returns the time since the previous reading, or `None` at the start and after an outage.
    pub fn get_elapsed(&self) -> Option<Millis> {
        self.is_continuous.then_some(self.gap)
    }
}
