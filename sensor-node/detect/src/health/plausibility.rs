//! Decides whether a value is a measurement, from its quantity's range and the table in `sensor_facts`.

use emberwatch_quantities::{Quantity, Reading, ReadingError};

use super::sensor_facts::{ERROR_CODES, SensorFacts, Sentinel, SuspectStep, get_sensor_facts};

/// Absorbs the rounding of a conversion from another unit, relative to the sentinel's value.
const SENTINEL_TOLERANCE: f32 = 1e-6;
/// This many consecutive sentinels are a failure at once, before the last measurement is stale.
const MIN_FAILED_SENTINEL_COUNT: u8 = 2;
/// Each erratic value adds this to the score, and each other possible value subtracts 1. So a channel in which fewer
/// than one value in seven is erratic stays usable.
const ERRATIC_VALUE_SCORE: u8 = 6;
/// A channel is unreliable from this score until the score is back at 0.
const MIN_UNRELIABLE_SCORE: u8 = 9;
const MAX_ERRATIC_SCORE: u8 = 30;

#[derive(Clone, Debug)]
pub(super) struct PlausibilityFilter {
    /// The last possible value, or NaN before the first.
    previous_value: f32,
    /// The change that led to `previous_value`, or NaN if that was the first.
    previous_change: f32,
    /// The end of a suspect step, or NaN if there is none.
    suspect_value: f32,
    /// The last value that was out of range, or NaN before the first.
    out_of_range_value: f32,
    sentinel_count: u8,
    erratic_score: u8,
    is_unreliable: bool,
    /// The channel rose gradually out of ordinary air and is still above it. A fire can drive a sensor to erratic
    /// values, so they no longer make it unreliable.
    has_gradual_onset: bool,
}

impl PlausibilityFilter {
    pub const INITIAL: Self = Self {
        previous_value: f32::NAN,
        previous_change: f32::NAN,
        suspect_value: f32::NAN,
        out_of_range_value: f32::NAN,
        sentinel_count: 0,
        erratic_score: 0,
        is_unreliable: false,
        has_gradual_onset: false,
    };

    /// Records `value`, and returns it if it is a measurement of `quantity`.
    pub fn validate_value(&mut self, quantity: Quantity, value: f32) -> Reading {
        if !quantity.is_plausible(value) {
            self.record_out_of_range(value);
            return Err(ReadingError::Implausible);
        }
        let facts = get_sensor_facts(quantity);
        if let Some(sentinel) = facts.sentinels.iter().find(|sentinel| self.matches_sentinel(sentinel, value)) {
            self.sentinel_count = self.sentinel_count.saturating_add(1);
            return Err(sentinel.error);
        }
        self.sentinel_count = 0;
        if value == self.suspect_value {
            return Err(ReadingError::Implausible);
        }
        self.record_possible_value(facts, value);
        if self.is_unreliable { Err(ReadingError::Implausible) } else { Ok(value) }
    }

    /// Whether the sensor has failed since its last measurement, even if that is not stale yet.
    pub fn has_failed(&self) -> bool {
        self.is_unreliable || self.sentinel_count >= MIN_FAILED_SENTINEL_COUNT
    }

    fn matches_sentinel(&self, sentinel: &Sentinel, value: f32) -> bool {
        let is_approached = || {
            sentinel.approach_range.contains(&self.previous_value) || self.previous_change >= sentinel.min_approach_rise
        };
        (value - sentinel.value).abs() <= SENTINEL_TOLERANCE * sentinel.value.abs() && !is_approached()
    }

    /// An error code, or any value that repeats, marks one failed read. Values that vary are arithmetic on noise, which
    /// also produces values within the range.
    fn record_out_of_range(&mut self, value: f32) {
        if value.is_finite() && value != self.out_of_range_value && !ERROR_CODES.contains(&value) {
            self.out_of_range_value = value;
            self.record_erratic_value();
        }
    }

    fn record_possible_value(&mut self, facts: &SensorFacts, value: f32) {
        let mut is_ordinary = true;
        if let Some(step) = &facts.suspect_step
            && value >= step.max_ordinary_value
        {
            is_ordinary = false;
            self.has_gradual_onset |= self.erratic_score == 0
                && self.previous_value < step.max_ordinary_value
                && value < step.max_onset_value;
            // The first such value still counts, so that a limit is no slower for a fire.
            self.suspect_value = if self.is_suspect_step(step, value) { value } else { f32::NAN };
        }
        self.has_gradual_onset &= !is_ordinary;
        self.previous_change = value - self.previous_value;
        self.previous_value = value;
        // A fall to ordinary air is a dropout, or the end of an outlier.
        if !is_ordinary && self.previous_change < -facts.max_fall {
            self.record_erratic_value();
        } else {
            self.erratic_score = self.erratic_score.saturating_sub(1);
            self.is_unreliable &= self.erratic_score > 0;
        }
    }

    fn is_suspect_step(&self, step: &SuspectStep, value: f32) -> bool {
        let is_from_ordinary_air = self.previous_value.is_nan() || self.previous_value < step.max_ordinary_value;
        if value < step.min_value || !is_from_ordinary_air {
            return false;
        }
        let integer = value as u32;
        if integer as f32 == value { !integer.is_multiple_of(step.full_scale_multiple) } else { !step.is_integer }
    }

    fn record_erratic_value(&mut self) {
        if self.has_gradual_onset {
            return;
        }
        self.erratic_score = (self.erratic_score + ERRATIC_VALUE_SCORE).min(MAX_ERRATIC_SCORE);
        self.is_unreliable |= self.erratic_score >= MIN_UNRELIABLE_SCORE;
    }
}
