//! Random variants of a recorded fire: of another size, in another room, and measured by other sensors.

use emberwatch_detect::Modality;
use emberwatch_quantities::{Millis, Quantity};
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::overlay::{overlay_fire, scale_rises};
use super::sensor::SensorModel;
use crate::corpus::LabelledRecording;
use crate::corpus::sensor_subset::SensorSubset;
use crate::corpus::transform::{convert_smoke_to_particles, restrict_to_subset, retain_quantities};

const MIN_LEAD_IN_S: u64 = 5 * 60;
const MAX_LEAD_IN_S: u64 = 30 * 60;
const DURATION_AFTER_ALARM_S: f64 = 600.0;
/// Applies to a fire without an alarm time.
const DURATION_AFTER_IGNITION_S: f64 = 300.0;
const ALL_CHANNELS_PROBABILITY: f64 = 0.4;
/// The probability that smoke is measured as particle mass, unless the sensor subset requires that.
const PARTICLE_COUNTER_PROBABILITY: f64 = 0.7;
/// The probability that a particle counter also reports PM10.
const PM10_PROBABILITY: f64 = 0.5;
/// The largest ratio of PM10 to PM2.5 in smoke.
const MAX_SMOKE_SIZE_RATIO: f32 = 1.4;
/// The probability that a thermometer also reports humidity.
const HYGROMETER_PROBABILITY: f64 = 0.8;
/// The probability that a gas sensor reports only one of TVOC and eCO2.
const SINGLE_GAS_PROBABILITY: f64 = 0.6;
/// The probability that this one is TVOC.
const TVOC_PROBABILITY: f64 = 0.6;
/// The probability that a node with a gas sensor also has a thermometer.
const GAS_NODE_THERMOMETER_PROBABILITY: f64 = 0.6;

/// Draws the readings of `fire` with random gains, a random sensor subset or all channels, and a random
/// [`SensorModel`], overlaid on a random part of one of `backgrounds`.
///
/// `spread` is the geometric standard deviation of the gains. Returns `None` if no background is long enough.
pub fn draw_fire_variant(
    fire: &LabelledRecording,
    backgrounds: &[&LabelledRecording],
    spread: f32,
    rng: &mut impl Rng,
) -> Option<LabelledRecording> {
    let mut variant = scale_rises(&truncate_fire(fire), draw_gains(spread, rng));
    let subset = draw_sensor_subset(fire, rng);
    if let Some(subset) = subset {
        variant = restrict_to_subset(&variant, subset)?;
    }

    let mut sensors = SensorModel::draw(rng);
    if !subset.is_some_and(|subset| subset.has_particle_counter) && !rng.random_bool(PARTICLE_COUNTER_PROBABILITY) {
        sensors.particle_counter = None;
    } else if rng.random_bool(PM10_PROBABILITY) {
        variant = add_particle_sizes(&variant, rng.random_range(1.0..MAX_SMOKE_SIZE_RATIO));
    }

    variant = draw_overlay(&variant, backgrounds, rng)?;
    if !rng.random_bool(HYGROMETER_PROBABILITY) {
        variant = retain_quantities(&variant, |quantity| quantity != Quantity::HumidityPct);
    }
    let has_both_gases = [Quantity::TvocPpb, Quantity::Eco2Ppm]
        .iter()
        .all(|gas| variant.columns().any(|(quantity, _)| quantity == *gas));
    if has_both_gases && rng.random_bool(SINGLE_GAS_PROBABILITY) {
        let removed = if rng.random_bool(TVOC_PROBABILITY) { Quantity::Eco2Ppm } else { Quantity::TvocPpb };
        variant = retain_quantities(&variant, |quantity| quantity != removed);
    }
    if has_both_gases && !rng.random_bool(GAS_NODE_THERMOMETER_PROBABILITY) {
        variant = retain_quantities(&variant, |quantity| quantity != Quantity::TemperatureC);
    }
    Some(sensors.apply(&variant, rng))
}

/// Removes the rows of `fire` later than 10 minutes after its reference alarm, or than 5 minutes after ignition if it
/// has no alarm time.
pub fn truncate_fire(fire: &LabelledRecording) -> LabelledRecording {
    let end_s = fire.fire.map_or(f64::INFINITY, |times| match times.alarms {
        Some(alarms) => alarms.get_reference_s() + DURATION_AFTER_ALARM_S,
        None => times.ignition_s + DURATION_AFTER_IGNITION_S,
    });
    fire.with_samples(fire.iter_samples().take_while(|(time, _)| time.0 as f64 <= end_s * 1000.0))
}

/// Draws a log-normal gain for each of [`Modality::ALL`], with the geometric standard deviation `spread`.
pub fn draw_gains(spread: f32, rng: &mut impl Rng) -> [f32; Modality::ALL.len()] {
    Modality::ALL.map(|_| spread.powf(rng.sample(StandardNormal)))
}

/// Draws one of the subsets whose primary modality `fire` has, or `None` for all channels.
pub fn draw_sensor_subset(fire: &LabelledRecording, rng: &mut impl Rng) -> Option<SensorSubset> {
    if rng.random_bool(ALL_CHANNELS_PROBABILITY) {
        return None;
    }
    SensorSubset::ALL.into_iter().filter(|subset| subset.has_primary_modality_in(fire)).choose(rng)
}

/// Converts the smoke of `fire` to PM2.5 mass, and adds a PM10 of `size_ratio` times that mass unless it has one.
///
/// An overlay of the result keeps the PM10 of the background, which distinguishes dust from smoke.
pub fn add_particle_sizes(fire: &LabelledRecording, size_ratio: f32) -> LabelledRecording {
    let converted = convert_smoke_to_particles(fire);
    converted.with_samples(converted.iter_samples().map(|(time, mut sample)| {
        let derived_pm10 = sample.get(Quantity::Pm25Ugm3).map(|mass| mass * size_ratio);
        sample.set(Quantity::Pm10Ugm3, sample.get(Quantity::Pm10Ugm3).or(derived_pm10));
        (time, sample)
    }))
}

/// Overlays `fire` on a random part of one of `backgrounds`, after a lead-in of 5 to 30 minutes. Each background that
/// is long enough is equally likely. Returns `None` if there is none.
pub fn draw_overlay(
    fire: &LabelledRecording,
    backgrounds: &[&LabelledRecording],
    rng: &mut impl Rng,
) -> Option<LabelledRecording> {
    let lead_in_s = rng.random_range(MIN_LEAD_IN_S..=MAX_LEAD_IN_S);
    let duration_s = lead_in_s as f64 + fire.get_duration_s();
    let candidates: Vec<_> = backgrounds.iter().filter(|recording| recording.get_duration_s() >= duration_s).collect();
    let background = candidates.choose(rng)?;
    let start_s = rng.random_range(0..=(background.get_duration_s() - duration_s) as u64);
    Some(overlay_fire(fire, background, Millis::from_secs(start_s), Millis::from_secs(lead_in_s)))
}
