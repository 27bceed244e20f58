//! The smoke peaks of the last 14 observed days, and the smoke tolerance that they allow.

use std::collections::VecDeque;

use emberwatch_detect::{Evidence, Feature};
use emberwatch_quantities::Millis;
use serde::{Deserialize, Serialize};

use crate::risk_model::Tolerances;

/// The observed time whose peaks count, and that must pass before the tolerance falls.
pub(super) const OBSERVATION_WINDOW: Millis = Millis::from_mins(14 * 24 * 60);
/// So much of the window may be missing, so that warm-up and a few lost readings do not delay a zone past 14 days.
const OBSERVATION_ALLOWANCE: Millis = Millis::from_mins(30);
/// One peak is kept for each such period of observed time. A peak raises the tolerance only after the next period has
/// ended too, so a fire has between one and two periods to grow at the existing sensitivity.
const PEAK_PERIOD: Millis = Millis::from_mins(6 * 60);
const PERIOD_COUNT: usize = (OBSERVATION_WINDOW.0 / PEAK_PERIOD.0) as usize;
/// The rise at which smoke is a clear sign of fire.
const FIRE_RISE_PCT_FT: f32 = 0.6;
/// The room's highest peak, divided by the tolerance, stays this many times below `FIRE_RISE_PCT_FT`. A peak of about
/// 80 µg/m³ then gives `Tolerances::MIN`, and one of about 400 µg/m³ gives 1.
const PEAK_MARGIN: f32 = 5.5;
/// The tolerance is rounded up to a multiple of the reciprocal of this, so that it seldom changes.
const TOLERANCE_STEPS_PER_UNIT: f32 = 20.0;
/// Peaks are stored as integers, with this many units for each %/ft.
const STORED_UNITS_PER_PCT_FT: f32 = 10_000.0;

pub(super) struct CleanRoom {
    /// The peak of each of the last `PERIOD_COUNT` complete periods in %/ft, oldest first.
    past_peaks: VecDeque<f32>,
    current_peak: f32,
    /// The observed time in the current period.
    period_elapsed: Millis,
    /// From `Tolerances::MIN` to 1.
    tolerance: f32,
}

/// This is a stored format: add optional fields only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredCleanRoom {
    /// Oldest first. The last is that of the current period.
    peaks: Vec<u16>,
    period_elapsed_s: u64,
    tolerance: f32,
}

/// Returns the rise that counts towards a peak in %/ft, or `None` without a healthy smoke sensor. The smoke tolerance
/// scales an ionization sensor too, so its rise counts in proportion to its reference rise.
pub(super) fn measure_smoke_rise(evidence: &Evidence) -> Option<f32> {
    let ionization_rise = evidence
        .get_feature(Feature::IonizationRise)
        .map(|rise| rise / Feature::IonizationRise.reference_rise() * FIRE_RISE_PCT_FT);
    evidence.get_feature(Feature::FineSmokeSustained).into_iter().chain(ionization_rise).reduce(f32::max)
}

fn compute_tolerance(peak_pct_ft: f32) -> f32 {
    let step_count = (peak_pct_ft * PEAK_MARGIN / FIRE_RISE_PCT_FT * TOLERANCE_STEPS_PER_UNIT).ceil();
    (step_count / TOLERANCE_STEPS_PER_UNIT).clamp(Tolerances::MIN, 1.0)
}

impl Default for CleanRoom {
    fn default() -> Self {
        Self { past_peaks: VecDeque::new(), current_peak: 0.0, period_elapsed: Millis::ZERO, tolerance: 1.0 }
    }
}

impl CleanRoom {
    pub fn tolerance(&self) -> f32 {
        self.tolerance
    }

    /// Returns the observed time, which is `OBSERVATION_WINDOW` once the observation is complete.
    pub fn get_observed_time(&self) -> Millis {
        let observed_time = Millis(PEAK_PERIOD.0 * self.past_peaks.len() as u64) + self.period_elapsed;
        if observed_time + OBSERVATION_ALLOWANCE >= OBSERVATION_WINDOW { OBSERVATION_WINDOW } else { observed_time }
    }

    pub fn is_observation_complete(&self) -> bool {
        self.get_observed_time() == OBSERVATION_WINDOW
    }

    /// Adds `elapsed` to the observed time.
    pub fn advance_time(&mut self, elapsed: Millis) {
        self.period_elapsed = self.period_elapsed + elapsed.min(PEAK_PERIOD);
        if self.period_elapsed >= PEAK_PERIOD {
            self.period_elapsed = self.period_elapsed - PEAK_PERIOD;
            if self.past_peaks.len() == PERIOD_COUNT {
                self.past_peaks.pop_front();
            }
            self.past_peaks.push_back(std::mem::take(&mut self.current_peak));
        }
    }

    pub fn record_rise(&mut self, rise_pct_ft: f32) {
        self.current_peak = self.current_peak.max(rise_pct_ft);
    }

    /// Lowers the tolerance as far as every peak allows. Raises it only for peaks that are at least a period old, and
    /// only while `rise_pct_ft`, the current rise, is that of clean air: a fire may take longer than a period to grow.
    pub fn update_tolerance(&mut self, rise_pct_ft: Option<f32>) {
        if !self.is_observation_complete() {
            return;
        }
        let highest_peak = self.past_peaks.iter().copied().fold(self.current_peak, f32::max);
        self.tolerance = self.tolerance.min(compute_tolerance(highest_peak));
        if rise_pct_ft.is_some_and(|rise| compute_tolerance(rise) == Tolerances::MIN) {
            let highest_old_peak = self.past_peaks.iter().rev().skip(1).copied().fold(0.0, f32::max);
            self.tolerance = self.tolerance.max(compute_tolerance(highest_old_peak));
        }
    }

    pub fn to_stored(&self) -> StoredCleanRoom {
        let peaks = self.past_peaks.iter().chain([&self.current_peak]);
        StoredCleanRoom {
            peaks: peaks.map(|peak| (peak * STORED_UNITS_PER_PCT_FT).round() as u16).collect(),
            period_elapsed_s: self.period_elapsed.as_secs(),
            tolerance: self.tolerance,
        }
    }

    /// `stored` comes from a file, so each value is clamped to its range.
    pub fn from_stored(stored: &StoredCleanRoom) -> Self {
        let newest_peaks = &stored.peaks[stored.peaks.len().saturating_sub(PERIOD_COUNT + 1)..];
        let mut past_peaks: VecDeque<f32> =
            newest_peaks.iter().map(|peak| f32::from(*peak) / STORED_UNITS_PER_PCT_FT).collect();
        let current_peak = past_peaks.pop_back().unwrap_or(0.0);
        let period_elapsed = Millis::from_secs(stored.period_elapsed_s.min(PEAK_PERIOD.as_secs() - 1));
        let mut clean_room = Self { past_peaks, current_peak, period_elapsed, tolerance: 1.0 };
        if clean_room.is_observation_complete() {
            clean_room.tolerance = stored.tolerance.clamp(Tolerances::MIN, 1.0);
        }
        clean_room
    }
}
