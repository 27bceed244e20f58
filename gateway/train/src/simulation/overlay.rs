//! Moves the rises of a recorded fire onto other air.

use emberwatch_detect::{Modality, smoke};
use emberwatch_quantities::{Millis, Quantity, Sample};

use super::air::{compute_humidity_pct, compute_vapour_pressure_hpa};
use crate::corpus::LabelledRecording;
use crate::corpus::simulated::{CLEAN_AIR, QUANTITIES};
use crate::corpus::transform::iter_valid_values;
use crate::statistics::compute_median;

/// The number of readings whose median is a channel's initial level. One reading would offset the whole fire by its
/// noise, and more would include the rise of a fast fire.
const INITIAL_READING_COUNT: usize = 3;
/// A smoke or CO channel is already a rise if one of this many first readings is not positive.
const ZEROED_READING_COUNT: usize = 7;
const CLEAN_HUMIDITY_PCT: f32 = 45.0;

/// The valid readings of one channel in chronological order. It is never empty.
struct Series(Vec<(Millis, f32)>);

/// Adds the rises of `fire` over its initial levels to `background`, which continues during the fire.
///
/// Time 0 of the result is `start` in `background`, and the first row of `fire` is at `lead_in`. The result has the
/// interval and the channels of `fire`, and also humidity if `fire` has a temperature. `background` is interpolated
/// linearly and holds its last readings after its end. A channel that it lacks has the level of clean air.
pub fn overlay_fire(
    fire: &LabelledRecording,
    background: &LabelledRecording,
    start: Millis,
    lead_in: Millis,
) -> LabelledRecording {
    let initial = estimate_initial_levels(fire);
    let clean_air = create_clean_air(&initial);
    let end = start + lead_in + fire.times().last().copied().unwrap_or_default();
    let channels = extract_series(background, start, end);

    let lead_in_times = (0..lead_in.0).step_by(fire.interval.0.max(1) as usize).map(Millis);
    let fire_rows = fire.iter_samples().map(|(time, row)| (time + lead_in, row));
    let rows = lead_in_times.map(|time| (time, initial)).chain(fire_rows);
    let mut overlaid = fire.with_samples(rows.map(|(time, row)| {
        let base = interpolate_air(&channels, &clean_air, start + time);
        (time, transfer_rises(&row, &initial, &base, [1.0; _], true))
    }));
    let lead_in_s = lead_in.0 as f64 / 1000.0;
    overlaid.fire = fire.fire.map(|times| times.with_offset(lead_in_s));
    overlaid.start_s = fire.start_s - lead_in_s;
    overlaid
}

/// Multiplies each rise of `fire` over its initial level by the gain of its modality. `gains` is in the order of
/// [`Modality::ALL`].
pub fn scale_rises(fire: &LabelledRecording, gains: [f32; Modality::ALL.len()]) -> LabelledRecording {
    let initial = estimate_initial_levels(fire);
    let rows = fire.iter_samples();
    fire.with_samples(rows.map(|(time, row)| (time, transfer_rises(&row, &initial, &initial, gains, false))))
}

/// Returns `base` plus the rises of `row` over `initial`, each multiplied by one of `gains`, for the quantities of
/// `row`. With `adds_humidity`, a fire without a humidity channel gets one.
fn transfer_rises(
    row: &Sample,
    initial: &Sample,
    base: &Sample,
    gains: [f32; Modality::ALL.len()],
    adds_humidity: bool,
) -> Sample {
    let mut result = Sample::EMPTY;
    for (quantity, value) in iter_valid_values(row) {
        let (Ok(initial_level), Ok(base_level)) = (initial.get(quantity), base.get(quantity)) else { continue };
        let gain = Modality::from_quantity(quantity).map_or(1.0, |modality| gains[modality as usize]);
        let level = match quantity {
            // These fall by a factor in a fire, and cannot be negative.
            Quantity::GasResistanceOhm | Quantity::TransmittancePct => {
                base_level * (value / initial_level).max(0.0).powf(gain)
            }
            Quantity::TvocPpb => (base_level + gain * (value - initial_level)).max(0.0),
            _ => base_level + gain * (value - initial_level),
        };
        result.set(quantity, Ok(level));
    }

    let added_vapour_hpa = match get_vapour_pressure_hpa(initial) {
        Some(initial_hpa) => get_vapour_pressure_hpa(row).map(|vapour_hpa| vapour_hpa - initial_hpa),
        None => adds_humidity.then_some(0.0),
    };
    if let Some(added_hpa) = added_vapour_hpa
        && let Some(base_hpa) = get_vapour_pressure_hpa(base)
        && let Ok(temperature_c) = result.get(Quantity::TemperatureC)
    {
        result.set(Quantity::HumidityPct, Ok(compute_humidity_pct(temperature_c, base_hpa + added_hpa)));
    }
    result
}

fn get_vapour_pressure_hpa(sample: &Sample) -> Option<f32> {
    let temperature_c = sample.get(Quantity::TemperatureC).ok()?;
    Some(compute_vapour_pressure_hpa(temperature_c, sample.get(Quantity::HumidityPct).ok()?))
}

fn estimate_initial_levels(fire: &LabelledRecording) -> Sample {
    let estimate_level = |quantity, values: &[f32]| {
        let readings = values.iter().copied().filter(|value| !value.is_nan());
        let is_zeroed = matches!(Modality::from_quantity(quantity), Some(Modality::Smoke | Modality::Co))
            && readings.clone().take(ZEROED_READING_COUNT).any(|value| value <= 0.0);
        if is_zeroed { 0.0 } else { compute_median(readings.take(INITIAL_READING_COUNT).map(f64::from)) as f32 }
    };
    fire.columns().map(|(quantity, values)| (quantity, estimate_level(quantity, values))).collect()
}

/// Returns the levels of clean air, and those of `initial` for the quantities that have no standard level.
fn create_clean_air(initial: &Sample) -> Sample {
    let standard_levels = QUANTITIES.into_iter().zip(CLEAN_AIR).chain([(Quantity::HumidityPct, CLEAN_HUMIDITY_PCT)]);
    iter_valid_values(initial).chain(standard_levels).collect()
}

/// Returns the channels of `recording` that have a reading from `start` to `end`, or in the row before or after.
fn extract_series(recording: &LabelledRecording, start: Millis, end: Millis) -> Vec<(Quantity, Series)> {
    let times = recording.times();
    let first_row = times.partition_point(|time| *time <= start).saturating_sub(1);
    let end_row = (times.partition_point(|time| *time < end) + 1).min(times.len());
    let channels = recording.columns().filter_map(|(quantity, values)| {
        let rows = (first_row..end_row).map(|row_index| (times[row_index], values[row_index]));
        let readings: Vec<_> = rows.filter(|(_, value)| quantity.is_plausible(*value)).collect();
        (!readings.is_empty()).then_some((quantity, Series(readings)))
    });
    channels.collect()
}

/// Returns the values of `channels` at `time`. A missing smoke quantity is converted from another one, and any other
/// missing quantity has its level in `clean_air`.
fn interpolate_air(channels: &[(Quantity, Series)], clean_air: &Sample, time: Millis) -> Sample {
    let measured: Sample = channels.iter().map(|(quantity, series)| (*quantity, series.interpolate(time))).collect();
    let mass_ugm3 = measured
        .get(Quantity::Pm25Ugm3)
        .or_else(|_| measured.get(Quantity::ObscurationPctFt).map(smoke::obscuration_to_mass))
        .or(clean_air.get(Quantity::Pm25Ugm3));
    let mut air = *clean_air;
    for quantity in [Quantity::Pm1Ugm3, Quantity::Pm25Ugm3, Quantity::Pm10Ugm3] {
        air.set(quantity, mass_ugm3);
    }
    let obscuration = mass_ugm3.map(smoke::mass_to_obscuration);
    air.set(Quantity::ObscurationPctFt, obscuration);
    air.set(Quantity::TransmittancePct, obscuration.map(smoke::obscuration_to_transmittance));
    for (quantity, _) in channels {
        air.set(*quantity, measured.get(*quantity));
    }
    air
}

impl Series {
    /// Interpolates linearly, and returns the nearest reading for a `time` outside the series.
    fn interpolate(&self, time: Millis) -> f32 {
        let next_index = self.0.partition_point(|(reading_time, _)| *reading_time <= time);
        let (previous_time, previous_value) = self.0[next_index.saturating_sub(1)];
        match self.0.get(next_index) {
            Some((next_time, next_value)) if next_index > 0 => {
                let fraction = (time - previous_time).as_secs_f32() / (*next_time - previous_time).as_secs_f32();
                previous_value + (next_value - previous_value) * fraction
            }
            _ => previous_value,
        }
    }
}
