use emberwatch_quantities::Millis;

use super::exceedance::Exceedance;
use super::limit::{Limit, LimitStatus};
use crate::filter::{MedianFilter, update_ema};
use crate::sampling::ReadingTiming;

const UPTAKE_TIME_CONSTANT: Millis = Millis::from_mins(70);
const DOSE_LIMIT_PPM: f32 = 50.0;
/// The dose decays over hours, so the limit also clears once the concentration falls to this value.
const MAX_SAFE_CONCENTRATION_PPM: f32 = 30.0;
/// A concentration that was measured on only one side of a gap is assumed for at most this much of the gap. It is
/// UL 2034's longest response time at 400 ppm.
const MAX_EXTRAPOLATION_PERIOD: Millis = Millis::from_mins(15);

/// A gap that is in the dose at `assumed_ppm`, and that the samples after it may show to have been worse.
#[derive(Clone, Copy, Debug)]
struct UnconfirmedGap {
    duration: Millis,
    assumed_ppm: f32,
}

/// The fixed limit on time-weighted CO exposure, which models uptake by the blood as a first-order lag.
///
/// It trips after 88 min at 70 ppm, 28 min at 150 ppm and 9 min at 400 ppm, and never at 30 ppm. Each of these is
/// within its response window in UL 2034. A gap counts at the higher of the concentrations before and after it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CoLimit {
    pub dose_ppm: f32,
    concentration_ppm: f32,
    /// Keeps one outlier out of the dose. Unlike the features' filter, it continues across an outage.
    median_filter: MedianFilter,
    above_safe_level: Exceedance,
    unconfirmed_gap: Option<UnconfirmedGap>,
}

impl CoLimit {
    pub fn process_reading(&mut self, reading_ppm: f32, timing: &ReadingTiming) {
        let median_ppm = self.median_filter.filter_value(reading_ppm, 0.0, timing.is_new_sample).max(0.0);
        self.above_safe_level.record_reading(reading_ppm > MAX_SAFE_CONCENTRATION_PPM, timing);
        // After an outage, the median alone may describe air that has long since cleared.
        self.concentration_ppm = if timing.is_continuous { median_ppm } else { median_ppm.min(reading_ppm.max(0.0)) };

        update_ema(&mut self.dose_ppm, median_ppm, timing.gap.min(MAX_EXTRAPOLATION_PERIOD), UPTAKE_TIME_CONSTANT);
        if timing.gap > MAX_EXTRAPOLATION_PERIOD {
            let remainder = timing.gap - MAX_EXTRAPOLATION_PERIOD;
            update_ema(&mut self.dose_ppm, self.concentration_ppm, remainder, UPTAKE_TIME_CONSTANT);
        }
        self.confirm_gap(median_ppm, timing.missed);
    }

    pub fn get_status(&self) -> LimitStatus {
        LimitStatus {
            limit: Limit::CoDose,
            is_reached: self.dose_ppm >= DOSE_LIMIT_PPM && self.concentration_ppm > MAX_SAFE_CONCENTRATION_PPM,
            is_near: self.concentration_ppm >= DOSE_LIMIT_PPM,
        }
    }

    /// Adds the dose that a gap lacks, once several samples have confirmed a higher concentration after it.
    fn confirm_gap(&mut self, median_ppm: f32, missed: Millis) {
        if !self.above_safe_level.is_open() {
            self.unconfirmed_gap = None;
        } else if missed > Millis::ZERO {
            let duration = missed.min(MAX_EXTRAPOLATION_PERIOD);
            self.unconfirmed_gap.get_or_insert(UnconfirmedGap { duration, assumed_ppm: median_ppm });
        } else if self.above_safe_level.has_lasted(Millis::ZERO)
            && let Some(gap) = self.unconfirmed_gap.take()
        {
            let mut missing_dose_ppm = 0.0;
            let excess_ppm = (median_ppm - gap.assumed_ppm).max(0.0);
            update_ema(&mut missing_dose_ppm, excess_ppm, gap.duration, UPTAKE_TIME_CONSTANT);
            self.dose_ppm += missing_dose_ppm;
        }
    }
}
