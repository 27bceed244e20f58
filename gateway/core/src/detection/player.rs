//! Replays recorded samples through a zone, and reports its assessment for each second.

use std::ops::Range;

use emberwatch_quantities::{Millis, Sample};

use super::zone::ZoneDetector;

pub struct RecordingPlayer {
    zone: ZoneDetector,
    /// The first second that has not been reported.
    next_second: u64,
    last_sample_time: Option<Millis>,
}

impl RecordingPlayer {
    /// Only the first part of a longer gap between samples is reported.
    pub const MAX_REPORTED_GAP: Millis = Millis::from_mins(60);

    /// `zone` has one node, and time starts at zero.
    pub fn new(zone: ZoneDetector) -> Self {
        Self { zone, next_second: 0, last_sample_time: None }
    }

    /// Reports the seconds before `time`, then applies `sample` to the zone.
    ///
    /// `report` is called with each range of whole seconds over which the assessment is constant.
    pub fn push_sample(&mut self, time: Millis, sample: &Sample, mut report: impl FnMut(Range<u64>, &ZoneDetector)) {
        let gap_end = self.last_sample_time.map_or(time, |last_time| time.min(last_time + Self::MAX_REPORTED_GAP));
        self.report_until(gap_end.0.div_ceil(1000), &mut report);
        self.next_second = time.0.div_ceil(1000);
        self.last_sample_time = Some(time);
        self.zone.process_sample(0, sample, time);
    }

    /// Reports the second that contains the last sample.
    pub fn finish(mut self, mut report: impl FnMut(Range<u64>, &ZoneDetector)) {
        if self.last_sample_time.is_some() {
            self.report_until(self.next_second + 1, &mut report);
        }
    }

    fn report_until(&mut self, end_second: u64, report: &mut impl FnMut(Range<u64>, &ZoneDetector)) {
        while self.next_second < end_second {
            self.zone.evaluate(Millis::from_secs(self.next_second));
            let range_end = self.zone.assessment_expires_at().0.div_ceil(1000).clamp(self.next_second + 1, end_second);
            report(self.next_second..range_end, &self.zone);
            self.next_second = range_end;
        }
    }
}
