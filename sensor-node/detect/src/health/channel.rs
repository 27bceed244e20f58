//! The health of one channel of one node.

use emberwatch_quantities::{Millis, Quantity, Reading, ReadingError};

use super::interval::IntervalEstimator;
use super::plausibility::PlausibilityFilter;
use super::saturation::SaturationDetector;
use crate::filter::ConsecutiveSamples;
use crate::sampling::{MIN_SAMPLE_SPACING, ReadingTiming, SampleInterval};

/// A channel is stuck once its value has been constant for this long. Even a low-resolution thermometer in a still
/// room changes within this time.
const STUCK_TIMEOUT: Millis = Millis::from_mins(24 * 60);
const MIN_STUCK_READINGS: u32 = 3;
/// The resistance of a heated gas sensor is inaccurate for this long after it starts.
const GAS_HEATER_WARM_UP_PERIOD: Millis = Millis::from_secs(30);
/// A sensor that reports `WarmingUp` for this long has failed.
const WARM_UP_TIMEOUT: Millis = Millis::from_mins(3);

pub(crate) struct AcceptedReading {
    pub value: f32,
    pub timing: ReadingTiming,
}

/// When the source first and last reported `WarmingUp`, since its last plausible reading.
#[derive(Clone, Copy, Debug)]
struct WarmUpReports {
    first_at: Millis,
    last_at: Millis,
}

#[derive(Clone, Debug)]
pub(crate) struct ChannelHealth {
    quantity: Quantity,
    interval_estimator: IntervalEstimator,
    stale_timeout: Millis,
    /// The time and value of the last plausible reading.
    last_plausible: Option<(Millis, f32)>,
    /// The time of the last plausible reading that was not a copy of the one before it.
    last_accepted_at: Millis,
    /// The time of the first reading of the latest sample.
    sample_started_at: Millis,
    /// The error to report when there is no fresh value.
    pending_error: ReadingError,
    warm_up_reports: Option<WarmUpReports>,
    /// The time of the first reading since an outage last made the channel stale.
    continuous_since: Millis,
    unchanged_samples: ConsecutiveSamples,
    saturation: SaturationDetector,
    plausibility: PlausibilityFilter,
}

impl ChannelHealth {
    pub fn new(quantity: Quantity, interval: SampleInterval) -> Self {
        let interval_estimator = IntervalEstimator::new(interval.expected);
        Self {
            quantity,
            stale_timeout: interval_estimator.compute_stale_timeout(interval),
            interval_estimator,
            last_plausible: None,
            last_accepted_at: Millis::ZERO,
            sample_started_at: Millis::ZERO,
            pending_error: ReadingError::NotReported,
            warm_up_reports: None,
            continuous_since: Millis::ZERO,
            unchanged_samples: ConsecutiveSamples::default(),
            saturation: SaturationDetector::default(),
            plausibility: PlausibilityFilter::INITIAL,
        }
    }

    /// Restarts the interval estimate. The new timeout also applies to the last reading.
    pub fn set_interval(&mut self, interval: SampleInterval) {
        self.interval_estimator = IntervalEstimator::new(interval.expected);
        self.stale_timeout = self.interval_estimator.compute_stale_timeout(interval);
    }

    /// Records `reading`, and returns it if it is plausible, is not a copy of the previous one, and the sensor has
    /// warmed up.
    pub fn process_reading(
        &mut self,
        reading: Reading,
        interval: SampleInterval,
        now: Millis,
    ) -> Option<AcceptedReading> {
        let value = match reading.and_then(|value| self.plausibility.validate_value(self.quantity, value)) {
            Ok(value) => value,
            Err(error) => {
                self.record_error(error, now);
                return None;
            }
        };
        let was_stale = now >= self.get_stale_time();
        let previous_value = self.last_plausible.replace((now, value)).map(|(_, previous)| previous);
        self.pending_error = ReadingError::Stale;
        self.warm_up_reports = None;
        if previous_value == Some(value) && now - self.last_accepted_at < MIN_SAMPLE_SPACING {
            return None;
        }

        let timing = self.record_timing(previous_value.is_none(), now);
        self.stale_timeout = self.interval_estimator.compute_stale_timeout(interval);
        if was_stale && !timing.is_continuous {
            self.continuous_since = now;
        }
        if !timing.is_continuous || previous_value != Some(value) {
            self.unchanged_samples = ConsecutiveSamples::default();
        }
        self.unchanged_samples.record_sample(true, now);
        self.saturation.process_reading(self.quantity, value, now);
        if self.is_gas_heater_warming_up() { None } else { Some(AcceptedReading { value, timing }) }
    }

    /// Returns the last value if it is usable at `now`, or else the reason that it is not.
    pub fn get_reading(&self, now: Millis) -> Reading {
        match self.last_plausible {
            Some(_) if now >= self.get_stale_time() || self.plausibility.has_failed() => Err(self.get_error(now)),
            Some(_) if self.is_gas_heater_warming_up() => Err(ReadingError::WarmingUp),
            Some((_, value)) if self.is_stuck_at(value) => Err(ReadingError::Stuck),
            Some((_, value)) => Ok(value),
            None => Err(self.get_error(now)),
        }
    }

    /// Returns the time at which the last plausible reading becomes stale, or zero if there is none.
    pub fn get_stale_time(&self) -> Millis {
        self.last_plausible.map_or(Millis::ZERO, |(received_at, _)| received_at + self.stale_timeout)
    }

    /// Returns how long the sensor has been saturated, or `None` if it is not. A saturated reading is a lower bound on
    /// the true value.
    pub fn get_saturation_duration(&self) -> Option<Millis> {
        let (_, value) = self.last_plausible?;
        self.saturation.get_duration(self.quantity, value, self.unchanged_samples)
    }

    /// Whether the sensor is saturated at an exact full scale, and has not merely levelled off.
    pub fn is_clipped(&self) -> bool {
        self.get_saturation_duration().is_some() && !self.saturation.is_at_noisy_ceiling()
    }

    pub fn full_scale(&self) -> Option<f32> {
        self.saturation.configured_full_scale
    }

    pub fn set_full_scale(&mut self, full_scale: Option<f32>) {
        self.saturation.configured_full_scale = full_scale;
    }

    fn record_error(&mut self, error: ReadingError, now: Millis) {
        if error == ReadingError::WarmingUp {
            let first_at = self.warm_up_reports.map_or(now, |reports| reports.first_at);
            self.warm_up_reports = Some(WarmUpReports { first_at, last_at: now });
        }
        self.pending_error = error;
    }

    /// Records that a reading was accepted at `now`, and returns its timing.
    fn record_timing(&mut self, is_first_reading: bool, now: Millis) -> ReadingTiming {
        let gap = if is_first_reading { Millis::ZERO } else { now - self.last_accepted_at };
        let sample_age = now - self.sample_started_at;
        let timing = ReadingTiming {
            now,
            gap,
            missed: self.interval_estimator.compute_missed_time(gap),
            is_continuous: !is_first_reading && !self.interval_estimator.is_outage(gap),
            is_new_sample: is_first_reading || sample_age >= MIN_SAMPLE_SPACING,
        };
        self.last_accepted_at = now;
        if timing.is_new_sample {
            self.sample_started_at = now;
            if !is_first_reading {
                self.interval_estimator.record_gap(sample_age);
            }
        }
        timing
    }

    /// Returns why there is no fresh value. `WarmingUp` raises no fault, so it becomes `Stale` if the node stops
    /// reporting, and `SensorError` after `WARM_UP_TIMEOUT`.
    fn get_error(&self, now: Millis) -> ReadingError {
        match self.warm_up_reports.filter(|_| self.pending_error == ReadingError::WarmingUp) {
            Some(reports) if now >= reports.last_at + self.stale_timeout => ReadingError::Stale,
            Some(reports) if now >= reports.first_at + WARM_UP_TIMEOUT => ReadingError::SensorError,
            _ => self.pending_error,
        }
    }

    fn is_stuck_at(&self, value: f32) -> bool {
        self.unchanged_samples.has_lasted(MIN_STUCK_READINGS, STUCK_TIMEOUT)
            && !is_clean_air_value(self.quantity, value)
    }

    fn is_gas_heater_warming_up(&self) -> bool {
        self.quantity == Quantity::GasResistanceOhm
            && self
                .last_plausible
                .is_some_and(|(received_at, _)| received_at - self.continuous_since < GAS_HEATER_WARM_UP_PERIOD)
    }
}

/// Whether `value` is at the clean-air end of a sensor's range, where a constant reading is normal.
fn is_clean_air_value(quantity: Quantity, value: f32) -> bool {
    use Quantity::*;
    match quantity {
        Pm1Ugm3 | Pm25Ugm3 | Pm10Ugm3 | Nc05Cm3 | Nc1Cm3 | Nc25Cm3 => value <= 10.0,
        CoPpm | IonizationDropPct => value <= 1.0,
        ObscurationPctFt => value <= 0.01,
        TransmittancePct => value >= 99.9,
        H2Ppm => value <= 5.0,
        TvocPpb => value <= 125.0,
        Eco2Ppm | Co2Ppm => value <= 500.0,
        VocIndex => value <= 105.0,
        NoxIndex => value <= 1.0,
        TemperatureC | HumidityPct | PressureHpa | H2Raw | EthanolRaw | GasResistanceOhm => false,
    }
}
