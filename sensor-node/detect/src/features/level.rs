//! Smoke and gas features: the level of a channel above the baseline that is learned for that sensor.

use emberwatch_quantities::{Millis, Quantity};

use super::evidence::{Evidence, Rise};
use super::level_parameters::{CO, ECO2, H2, IONIZATION, LevelParameters, SMOKE, TVOC};
use super::modality::Modality;
use crate::filter::{ConsecutiveSamples, EmaWeight, MedianFilter, update_ema};
use crate::limits::{CoLimit, SmokeLimit};
use crate::sampling::ReadingTiming;
use crate::smoke;

const SLOW_TIME_CONSTANT: Millis = Millis::from_mins(1);
const TREND_TIME_CONSTANT: Millis = Millis::from_mins(10);
/// No fire raises only a gas reading for this long.
const GAS_DRIFT_PERIOD: Millis = Millis::from_mins(120);
/// A baseline must rise much more slowly than a smouldering fire does. It may fall faster.
const BASELINE_RISE_TIME_CONSTANT: Millis = Millis::from_mins(120);
const BASELINE_FALL_TIME_CONSTANT: Millis = Millis::from_mins(10);
/// The maximum baseline of a gas resistance channel tracks the sensor's drift with this time constant.
const DRIFT_TIME_CONSTANT: Millis = Millis::from_mins(48 * 60);
/// A baseline has drifted once it is past this fraction of the range from clean air to its maximum.
const DRIFTED_BASELINE_FRACTION: f32 = 0.8;
/// The duration of a rise is measured from when it reached this fraction of the reference rise.
const RISE_ONSET_RATIO: f32 = 0.1;
/// This many first readings initialise the averages and the baseline.
const INITIAL_READING_COUNT: u8 = 3;
/// Gas resistance has no absolute scale, so its halving is treated as this TVOC rise. The value is an assumption,
/// because no recorded fire has both quantities.
pub const PPB_PER_HALVED_RESISTANCE: f32 = 500.0;
/// Sensirion's VOC index gives the room's recent average this value.
const AVERAGE_VOC_INDEX: f32 = 100.0;
/// Each point above `AVERAGE_VOC_INDEX` is treated as this TVOC rise. The value is an assumption too.
const PPB_PER_VOC_INDEX_POINT: f32 = 5.0;

/// Whether baselines adapt to new readings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaselineMode {
    Adaptive,
    Frozen,
}

/// The state of a channel that would take too long to learn again after a restart, in the unit of its feature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChannelCheckpoint {
    pub baseline: f32,
    pub slow_average: f32,
    /// 0 for a channel other than CO.
    pub co_dose: f32,
}

/// The rises of a channel above its baseline, in the unit of its feature. Any of them may be negative.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LevelRises {
    /// Smoothed over a few seconds.
    pub current: f32,
    /// The part of `current` that three readings confirm.
    pub confirmed: f32,
    /// The part of `current` that has lasted about a minute.
    pub sustained: f32,
    /// The average over about ten minutes.
    pub trend: f32,
    /// The baseline above clean air, or 0 for a sensor without an absolute scale.
    pub background: f32,
}

/// The weights of the averages that every channel has. The channels of one sample usually have the same `elapsed`, and
/// then compute them only once.
#[derive(Default)]
pub(crate) struct WeightCache {
    elapsed: Millis,
    slow: EmaWeight,
    trend: EmaWeight,
}

impl WeightCache {
    fn set_elapsed(&mut self, elapsed: Millis) {
        if elapsed != self.elapsed {
            self.elapsed = elapsed;
            self.slow = EmaWeight::new(elapsed, SLOW_TIME_CONSTANT);
            self.trend = EmaWeight::new(elapsed, TREND_TIME_CONSTANT);
        }
    }
}

#[derive(Clone, Debug)]
enum ChannelLimit {
    None,
    Smoke(SmokeLimit),
    Co(CoLimit),
}

/// The baseline, features and fixed limit of one smoke or gas channel.
#[derive(Clone, Debug)]
pub(crate) struct LevelTracker {
    quantity: Quantity,
    parameters: &'static LevelParameters,
    median_filter: MedianFilter,
    /// Counts from start-up. Unlike the count in `median_filter`, it is not reset by a gap.
    reading_count: u8,
    /// Equals `parameters.max_baseline`, except for gas resistance.
    max_baseline: f32,
    fast_average: f32,
    slow_average: f32,
    trend_average: f32,
    baseline: f32,
    above_onset: ConsecutiveSamples,
    /// The last two outputs of `median_filter`.
    recent_medians: [f32; 2],
    limit: ChannelLimit,
}

impl LevelTracker {
    /// Smoke comes before CO, whose context it is.
    pub const QUANTITIES: [Quantity; 12] = {
        use Quantity::*;
        [
            ObscurationPctFt,
            TransmittancePct,
            Pm25Ugm3,
            Pm1Ugm3,
            Pm10Ugm3,
            IonizationDropPct,
            CoPpm,
            TvocPpb,
            Eco2Ppm,
            GasResistanceOhm,
            H2Ppm,
            VocIndex,
        ]
    };

    /// Returns the index of `quantity` in `QUANTITIES`.
    pub fn find_index(quantity: Quantity) -> Option<usize> {
        static INDICES: [Option<u8>; Quantity::COUNT] = {
            let mut indices = [None; Quantity::COUNT];
            let mut index = 0;
            while index < LevelTracker::QUANTITIES.len() {
                indices[LevelTracker::QUANTITIES[index] as usize] = Some(index as u8);
                index += 1;
            }
            indices
        };
        INDICES[quantity as usize].map(usize::from)
    }

    /// `quantity` must be one of `QUANTITIES`.
    pub fn new(quantity: Quantity) -> Self {
        let (parameters, limit) = match quantity {
            Quantity::IonizationDropPct => (&IONIZATION, ChannelLimit::None),
            Quantity::CoPpm => (&CO, ChannelLimit::Co(CoLimit::default())),
            Quantity::TvocPpb | Quantity::GasResistanceOhm | Quantity::VocIndex => (&TVOC, ChannelLimit::None),
            Quantity::Eco2Ppm => (&ECO2, ChannelLimit::None),
            Quantity::H2Ppm => (&H2, ChannelLimit::None),
            _ => (&SMOKE, ChannelLimit::Smoke(SmokeLimit::default())),
        };
        Self {
            quantity,
            parameters,
            median_filter: MedianFilter::default(),
            reading_count: 0,
            max_baseline: parameters.max_baseline,
            fast_average: parameters.clean_level,
            slow_average: parameters.clean_level,
            trend_average: parameters.clean_level,
            baseline: parameters.clean_level,
            above_onset: ConsecutiveSamples::default(),
            recent_medians: [parameters.clean_level; 2],
            limit,
        }
    }

    pub fn quantity(&self) -> Quantity {
        self.quantity
    }

    pub fn process_reading(
        &mut self,
        value: f32,
        timing: &ReadingTiming,
        baseline_mode: BaselineMode,
        weights: &mut WeightCache,
    ) {
        let level = self.convert_to_level(value);
        if !timing.is_continuous {
            // The baseline and the limit keep their state across a gap, because a fire may have started during it.
            self.median_filter = MedianFilter::default();
        }
        let elapsed = timing.get_elapsed().unwrap_or(Millis::ZERO);
        let median = self.median_filter.filter_value(level, self.fast_average, timing.is_new_sample);
        match &mut self.limit {
            ChannelLimit::None => {}
            ChannelLimit::Smoke(limit) => limit.process_reading(level, timing),
            ChannelLimit::Co(limit) => limit.process_reading(level, timing),
        }

        self.reading_count = self.reading_count.saturating_add(timing.is_new_sample.into());
        if self.quantity == Quantity::GasResistanceOhm {
            self.update_max_baseline(median, elapsed);
        }
        // A level above `max_baseline` at start-up may be a fire, so it never initialises the baseline.
        if self.reading_count <= INITIAL_READING_COUNT && median <= self.max_baseline {
            self.baseline = median.max(self.parameters.clean_level);
            self.fast_average = self.baseline;
            self.slow_average = self.baseline;
            self.trend_average = self.baseline;
        }
        update_ema(&mut self.fast_average, median, elapsed, self.parameters.fast_time_constant);
        weights.set_elapsed(elapsed);
        weights.slow.update_average(&mut self.slow_average, median);
        weights.trend.update_average(&mut self.trend_average, median);
        if baseline_mode == BaselineMode::Adaptive {
            self.update_baseline(elapsed);
        }
        let onset_rise = RISE_ONSET_RATIO * self.parameters.rise_feature.reference_rise();
        self.above_onset.record_sample(self.compute_rise(self.fast_average) >= onset_rise, timing.now);
        self.recent_medians = [self.recent_medians[usize::from(timing.is_new_sample)], median];
    }

    /// Returns `None` until the baseline has been initialised.
    pub fn to_checkpoint(&self) -> Option<ChannelCheckpoint> {
        let co_dose = if let ChannelLimit::Co(limit) = &self.limit { limit.dose_ppm } else { 0.0 };
        let checkpoint = ChannelCheckpoint { baseline: self.baseline, slow_average: self.slow_average, co_dose };
        (self.reading_count >= INITIAL_READING_COUNT).then_some(checkpoint)
    }

    /// `checkpoint` comes from a file, so it is ignored if any value is not finite, and its baseline is clamped.
    pub fn restore_checkpoint(&mut self, checkpoint: ChannelCheckpoint) {
        let ChannelCheckpoint { baseline, slow_average, co_dose } = checkpoint;
        if ![baseline, slow_average, co_dose].iter().all(|value| value.is_finite()) {
            return;
        }
        if self.quantity == Quantity::GasResistanceOhm {
            self.update_max_baseline(baseline.max(0.0), Millis::ZERO);
        }
        self.baseline = baseline.clamp(self.parameters.clean_level, self.max_baseline);
        self.fast_average = self.baseline;
        self.slow_average = slow_average;
        self.trend_average = slow_average;
        self.reading_count = INITIAL_READING_COUNT;
        if let ChannelLimit::Co(limit) = &mut self.limit {
            limit.dose_ppm = co_dose.max(0.0);
        }
    }

    /// Whether the baseline is close to its maximum, or would be if a persistently high level had not frozen it.
    pub fn has_drifted(&self) -> bool {
        let clean_level = self.parameters.clean_level;
        self.baseline - clean_level > DRIFTED_BASELINE_FRACTION * (self.max_baseline - clean_level)
            || self.is_persistently_high()
    }

    /// Whether this is a gas channel that has been well above its baseline for `GAS_DRIFT_PERIOD`.
    pub fn is_persistently_high(&self) -> bool {
        self.parameters.rise_feature.modality() == Modality::Gas && self.above_onset.get_duration() >= GAS_DRIFT_PERIOD
    }

    pub fn compute_rises(&self) -> LevelRises {
        let current = self.compute_rise(self.fast_average);
        let is_relative = self.quantity == Quantity::GasResistanceOhm;
        LevelRises {
            current,
            // A rise in two consecutive medians takes three readings, so a short spike of any height is not confirmed.
            confirmed: self.compute_rise(self.recent_medians[0].min(self.recent_medians[1])).min(current),
            // Without the cap at `current`, the slow average would stay high for minutes after the air has cleared.
            sustained: self.compute_rise(self.slow_average).min(current),
            trend: self.compute_rise(self.trend_average),
            background: if is_relative { 0.0 } else { self.baseline - self.parameters.clean_level },
        }
    }

    pub fn report_limit(&self, evidence: &mut Evidence) {
        match &self.limit {
            ChannelLimit::None => {}
            ChannelLimit::Smoke(limit) => evidence.merge_limit_status(limit.get_status()),
            ChannelLimit::Co(limit) => evidence.merge_limit_status(limit.get_status()),
        }
    }

    /// Merges the features without context into `evidence`. `rises` is the result of [`Self::compute_rises`].
    pub fn report_features(&self, rises: LevelRises, evidence: &mut Evidence) {
        evidence.merge_feature(self.parameters.rise_feature, rises.current);
        if let Some(sustained_feature) = self.parameters.sustained_feature {
            evidence.merge_feature(sustained_feature, rises.sustained);
        }
        let reference_rise = self.parameters.rise_feature.reference_rise();
        evidence.merge_rise(Rise {
            quantity: self.quantity,
            amount: rises.current,
            duration: self.above_onset.get_duration(),
            normalized_level: rises.current / reference_rise,
        });
        evidence.merge_normalized_level(self.quantity, rises.confirmed / reference_rise);
    }

    fn update_baseline(&mut self, elapsed: Millis) {
        let time_constant =
            if self.slow_average > self.baseline { BASELINE_RISE_TIME_CONSTANT } else { BASELINE_FALL_TIME_CONSTANT };
        update_ema(&mut self.baseline, self.slow_average, elapsed, time_constant);
        self.baseline = self.baseline.clamp(self.parameters.clean_level, self.max_baseline);
    }

    /// Gas resistance has no absolute scale, so its maximum baseline is initially a multiple of `level`, and then
    /// tracks the same multiple of the baseline as the sensor drifts.
    fn update_max_baseline(&mut self, level: f32, elapsed: Millis) {
        let max_ratio = 1.0 + self.parameters.max_baseline / PPB_PER_HALVED_RESISTANCE;
        if self.reading_count <= INITIAL_READING_COUNT {
            self.max_baseline = max_ratio * level;
        } else {
            update_ema(&mut self.max_baseline, max_ratio * self.baseline, elapsed, DRIFT_TIME_CONSTANT);
        }
    }

    /// Converts `value` from the unit of the quantity to that of the feature, or gas resistance to conductance.
    fn convert_to_level(&self, value: f32) -> f32 {
        match self.quantity {
            Quantity::Pm1Ugm3 | Quantity::Pm25Ugm3 | Quantity::Pm10Ugm3 => smoke::mass_to_obscuration(value),
            Quantity::TransmittancePct => smoke::transmittance_to_obscuration(value),
            // In nanosiemens, which gives at least 1 for any plausible resistance.
            Quantity::GasResistanceOhm => 1e9 / value,
            Quantity::VocIndex => PPB_PER_VOC_INDEX_POINT * (value - AVERAGE_VOC_INDEX).max(0.0),
            _ => value,
        }
    }

    /// Returns the rise of `level` above the baseline, in the unit of the feature.
    fn compute_rise(&self, level: f32) -> f32 {
        if self.quantity == Quantity::GasResistanceOhm {
            // Only the ratio to the sensor's own baseline is meaningful.
            PPB_PER_HALVED_RESISTANCE * (level / self.baseline.max(1.0) - 1.0)
        } else {
            level - self.baseline
        }
    }
}
