//! Recognises that a sensor is at the top of its range, where its reading is only a lower bound on the true value.

use emberwatch_quantities::{Millis, Quantity};

use crate::filter::ConsecutiveSamples;

const MIN_SATURATION_PERIOD: Millis = Millis::from_secs(10);
const MIN_SATURATED_READINGS: u32 = 3;
/// A reading may differ from a known full scale by this fraction, because drivers round it differently.
const FULL_SCALE_TOLERANCE: f32 = 0.002;
/// A reading is saturated from this fraction of a configured full scale.
const CONFIGURED_FULL_SCALE_RATIO: f32 = 0.98;
/// Saturation ends after two consecutive readings below this fraction of the full scale.
const RELEASE_RATIO: f32 = 0.85;

/// The full scales of common sensors, in ascending order.
const PARTICLE_FULL_SCALES_UGM3: [f32; 5] = [999.9, 1999.9, 6553.5, 9999.0, 65_535.0];
const GAS_FULL_SCALES: [f32; 5] = [29_206.0, 32_768.0, 57_330.0, 60_000.0, 65_535.0];
const CO_FULL_SCALES_PPM: [f32; 7] = [200.0, 300.0, 500.0, 1000.0, 2000.0, 5000.0, 10_000.0];

/// Some particle counters do not clip, but level off with noise in this band.
const NOISY_CEILING_UGM3: core::ops::Range<f32> = 3130.0..3470.0;
/// A counter that has read this much has no ceiling in `NOISY_CEILING_UGM3`.
const MIN_PEAK_ABOVE_NOISY_CEILING_UGM3: f32 = 4000.0;
/// The weight of the latest reading in the average that is compared with `NOISY_CEILING_UGM3`.
const SMOOTHING_FACTOR: f32 = 0.25;
/// A level that climbs by more than this is passing through `NOISY_CEILING_UGM3`.
const MAX_NOISY_CEILING_CLIMB_UGM3: f32 = 150.0;
const MIN_NOISY_CEILING_PERIOD: Millis = Millis::from_secs(45);

/// Real air never holds one high value for this long, so such a value is the full scale of an unknown sensor.
const MIN_UNKNOWN_FULL_SCALE_PERIOD: Millis = Millis::from_mins(5);

#[derive(Clone, Debug, Default)]
pub(super) struct SaturationDetector {
    pub configured_full_scale: Option<f32>,
    smoothed_value: f32,
    exceeds_noisy_ceiling: bool,
    /// The value, or at a noisy ceiling the smoothed value, at which `samples` began.
    initial_value: f32,
    has_dropout: bool,
    samples: ConsecutiveSamples,
}

impl SaturationDetector {
    pub fn process_reading(&mut self, quantity: Quantity, value: f32, now: Millis) {
        let was_saturated = self.is_saturated();
        let is_noisy = self.configured_full_scale.is_none() && self.update_noisy_ceiling(quantity, value);
        let is_at_full_scale = match self.configured_full_scale {
            Some(full_scale) => value >= CONFIGURED_FULL_SCALE_RATIO * full_scale,
            None => is_noisy || is_known_full_scale(quantity, value),
        };
        if is_at_full_scale {
            let is_climbing = is_noisy && self.smoothed_value > self.initial_value + MAX_NOISY_CEILING_CLIMB_UGM3;
            if !self.samples.is_active() || (is_climbing && !was_saturated) {
                self.samples = ConsecutiveSamples::default();
                self.initial_value = if is_noisy { self.smoothed_value } else { value };
            }
        }
        // Smoke at the top of the range flickers below it, which must not restart the time that it has lasted.
        let is_below = value < self.initial_value;
        let is_dropout = value < RELEASE_RATIO * self.initial_value;
        let is_continued = was_saturated && is_below && !(is_dropout && self.has_dropout);
        self.has_dropout = is_dropout;
        self.samples.record_sample(is_at_full_scale || is_continued, now);
    }

    fn is_saturated(&self) -> bool {
        let min_period = if self.is_at_noisy_ceiling() { MIN_NOISY_CEILING_PERIOD } else { MIN_SATURATION_PERIOD };
        self.samples.has_lasted(MIN_SATURATED_READINGS, min_period)
    }

    /// Returns how long the sensor has been saturated, or `None` if it is not. `unchanged_samples` are the latest
    /// samples that equal `value`.
    pub fn get_duration(
        &self,
        quantity: Quantity,
        value: f32,
        unchanged_samples: ConsecutiveSamples,
    ) -> Option<Millis> {
        if self.is_saturated() {
            return Some(self.samples.get_duration());
        }
        let is_unknown_full_scale = unchanged_samples.has_lasted(MIN_SATURATED_READINGS, MIN_UNKNOWN_FULL_SCALE_PERIOD)
            && self.configured_full_scale.is_none()
            && get_known_full_scales(quantity).first().is_some_and(|lowest| value >= *lowest);
        is_unknown_full_scale.then(|| unchanged_samples.get_duration())
    }

    /// Whether the latest run of saturated samples began at a noisy ceiling, and not at an exact full scale.
    pub fn is_at_noisy_ceiling(&self) -> bool {
        self.configured_full_scale.is_none() && NOISY_CEILING_UGM3.contains(&self.initial_value)
    }

    /// Records `value`, and returns whether a particle counter has levelled off at its noisy ceiling.
    fn update_noisy_ceiling(&mut self, quantity: Quantity, value: f32) -> bool {
        if !is_particle_mass(quantity) {
            return false;
        }
        // The clamp keeps a single outlier from carrying the average past the ceiling.
        self.smoothed_value += SMOOTHING_FACTOR * (value.min(1.5 * NOISY_CEILING_UGM3.end) - self.smoothed_value);
        self.exceeds_noisy_ceiling |= self.smoothed_value >= MIN_PEAK_ABOVE_NOISY_CEILING_UGM3;
        !self.exceeds_noisy_ceiling && NOISY_CEILING_UGM3.contains(&self.smoothed_value)
    }
}

fn is_particle_mass(quantity: Quantity) -> bool {
    matches!(quantity, Quantity::Pm1Ugm3 | Quantity::Pm25Ugm3 | Quantity::Pm10Ugm3)
}

fn get_known_full_scales(quantity: Quantity) -> &'static [f32] {
    match quantity {
        Quantity::TvocPpb | Quantity::Eco2Ppm => &GAS_FULL_SCALES,
        Quantity::VocIndex => &[500.0],
        Quantity::CoPpm => &CO_FULL_SCALES_PPM,
        _ if is_particle_mass(quantity) => &PARTICLE_FULL_SCALES_UGM3,
        _ => &[],
    }
}

fn is_known_full_scale(quantity: Quantity, value: f32) -> bool {
    let full_scales = get_known_full_scales(quantity).iter();
    let mut reached = full_scales.take_while(|full_scale| value >= (1.0 - FULL_SCALE_TOLERANCE) * **full_scale);
    reached.any(|full_scale| value <= (1.0 + FULL_SCALE_TOLERANCE) * full_scale)
}
