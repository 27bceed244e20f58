//! Plain thresholds: the rule that a careful person would write for a home-automation system. Every result of a model
//! is reported beside this rule's result on the same recordings.
//!
//! The rule is defined on readings that are held until the next one and sampled once a second. It has no health checks,
//! no baselines and no Critical state.

use std::iter;
use std::ops::Range;

use emberwatch_detect::smoke;
use emberwatch_quantities::Quantity;

use crate::corpus::LabelledRecording;

const MIN_OBSCURATION_PCT_FT: f32 = 1.0;
const SMOKE_DURATION_S: u64 = 20;
const MIN_CO_PPM: f32 = 5.0;
const CO_DURATION_S: u64 = 30;
const MIN_TVOC_PPB: f32 = 1500.0;
const TVOC_DURATION_S: u64 = 20;
const MIN_HEAT_RISE_C: f32 = 4.0;
const HEAT_RISE_WINDOW_S: u64 = 30;
/// Makes a rise of exactly `MIN_HEAT_RISE_C` between two decimal readings count, however they were rounded to `f32`.
const ROUNDING_TOLERANCE_C: f32 = 1e-4;

/// Returns a sentence that states the rule, for reports.
pub fn describe_rule() -> String {
    format!(
        "Plain thresholds warn at {MIN_OBSCURATION_PCT_FT} %/ft of smoke for {SMOKE_DURATION_S} s, {MIN_CO_PPM} ppm of \
         CO for {CO_DURATION_S} s, {MIN_TVOC_PPB} ppb of TVOC for {TVOC_DURATION_S} s, or a rise of {MIN_HEAT_RISE_C} \
         °C in {HEAT_RISE_WINDOW_S} s."
    )
}

/// Returns the spans of seconds in which the rule warns, sorted by their start. Spans may overlap.
pub(super) fn find_warning_spans(recording: &LabelledRecording) -> Vec<Range<u64>> {
    let has_particle_counter = recording.columns().any(|(quantity, _)| quantity == Quantity::Pm25Ugm3);
    let smoke_condition = if has_particle_counter {
        (Quantity::Pm25Ugm3, smoke::obscuration_to_mass(MIN_OBSCURATION_PCT_FT), SMOKE_DURATION_S)
    } else {
        (Quantity::ObscurationPctFt, MIN_OBSCURATION_PCT_FT, SMOKE_DURATION_S)
    };
    let conditions = [
        smoke_condition,
        (Quantity::CoPpm, MIN_CO_PPM, CO_DURATION_S),
        (Quantity::TvocPpb, MIN_TVOC_PPB, TVOC_DURATION_S),
    ];
    let mut spans = find_heat_rises(recording);
    for (quantity, min_value, duration_s) in conditions {
        spans.extend(find_sustained_levels(recording, quantity, min_value, duration_s));
    }
    spans.sort_by_key(|span| span.start);
    spans
}

/// Returns the seconds that end a run of `duration_s` seconds in which `quantity` is at least `min_value`.
fn find_sustained_levels(
    recording: &LabelledRecording,
    quantity: Quantity,
    min_value: f32,
    duration_s: u64,
) -> impl Iterator<Item = Range<u64>> {
    let mut runs = Vec::new();
    for (seconds, value) in iter_held_values(recording, quantity) {
        if value >= min_value {
            push_or_extend_span(&mut runs, seconds);
        }
    }
    runs.into_iter().map(move |run| run.start + duration_s - 1..run.end).filter(|span| !span.is_empty())
}

/// Returns the seconds whose temperature is at least `MIN_HEAT_RISE_C` above that of `HEAT_RISE_WINDOW_S` earlier.
fn find_heat_rises(recording: &LabelledRecording) -> Vec<Range<u64>> {
    let mut current_values = iter_held_values(recording, Quantity::TemperatureC).peekable();
    let mut delayed_values = iter_held_values(recording, Quantity::TemperatureC)
        .map(|(seconds, value)| (seconds.start + HEAT_RISE_WINDOW_S..seconds.end + HEAT_RISE_WINDOW_S, value))
        .peekable();
    let mut spans = Vec::new();
    while let (Some((current, current_c)), Some((delayed, delayed_c))) = (current_values.peek(), delayed_values.peek())
    {
        let overlap = current.start.max(delayed.start)..current.end.min(delayed.end);
        if !overlap.is_empty() && current_c - delayed_c >= MIN_HEAT_RISE_C - ROUNDING_TOLERANCE_C {
            push_or_extend_span(&mut spans, overlap);
        }
        if current.end <= delayed.end {
            current_values.next();
        } else {
            delayed_values.next();
        }
    }
    spans
}

/// Returns each reading of `quantity` with the whole seconds at which it is the latest one, if there are any.
fn iter_held_values(recording: &LabelledRecording, quantity: Quantity) -> impl Iterator<Item = (Range<u64>, f32)> {
    let column = recording.columns().find(|(column_quantity, _)| *column_quantity == quantity);
    let values = column.map_or(&[][..], |(_, values)| values);
    let end_s = recording.get_duration_s().ceil() as u64 + 1;
    let mut readings = iter::zip(recording.times(), values)
        .filter(|(_, value)| !value.is_nan())
        .map(|(time, value)| (time.0.div_ceil(1000), *value))
        .peekable();
    let held_values = iter::from_fn(move || {
        let (start_s, value) = readings.next()?;
        let next_start_s = readings.peek().map_or(end_s, |(next_start_s, _)| *next_start_s);
        Some((start_s..next_start_s, value))
    });
    held_values.filter(|(seconds, _)| !seconds.is_empty())
}

fn push_or_extend_span(spans: &mut Vec<Range<u64>>, span: Range<u64>) {
    match spans.last_mut() {
        Some(last) if last.end == span.start => last.end = span.end,
        _ => spans.push(span),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use emberwatch_quantities::{Millis, Sample};
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::simulation::SensorModel;

    /// Returns irregular rows with missing readings, whose values are below, at or above each threshold.
    fn generate_recording(seed: u64) -> LabelledRecording {
        let levels = [
            (Quantity::ObscurationPctFt, [0.0, 0.9, 1.0]),
            (Quantity::CoPpm, [0.0, 4.9, 5.0]),
            (Quantity::TvocPpb, [0.0, 1499.0, 1500.0]),
            (Quantity::TemperatureC, [28.1, 31.9, 32.1]),
        ];
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut samples = Vec::new();
        let mut time = Millis(0);
        while time < Millis::from_secs(600) {
            let readings = levels.map(|(quantity, values)| (quantity, values[rng.random_range(0..values.len())]));
            samples.push((time, readings.into_iter().filter(|_| rng.random_bool(0.7)).collect()));
            time = time + Millis(250 * rng.random_range(1..60));
        }
        samples.push((Millis::from_secs(600), Sample::EMPTY));
        LabelledRecording::default().with_samples(samples)
    }

    /// Applies the rule's definition to each second of `recording`.
    fn find_warning_seconds(recording: &LabelledRecording) -> BTreeSet<u64> {
        let resampled = SensorModel { interval: Some(Millis::from_secs(1)), ..SensorModel::IDEAL }
            .apply(recording, &mut ChaCha8Rng::seed_from_u64(0));
        let rows: Vec<Sample> = resampled.iter_samples().map(|(_, sample)| sample).collect();
        let get_value = |second: usize, quantity| rows[second].get(quantity).unwrap_or(f32::NAN);
        let is_warning = |second: usize| {
            let is_sustained = |quantity, min_value: f32, duration_s: usize| {
                second + 1 >= duration_s && (0..duration_s).all(|age| get_value(second - age, quantity) >= min_value)
            };
            let get_decidegrees = |second| (10.0 * get_value(second, Quantity::TemperatureC)).round();
            is_sustained(Quantity::ObscurationPctFt, 1.0, 20)
                || is_sustained(Quantity::CoPpm, 5.0, 30)
                || is_sustained(Quantity::TvocPpb, 1500.0, 20)
                || (second >= 30 && get_decidegrees(second) - get_decidegrees(second - 30) >= 40.0)
        };
        (0..rows.len()).filter(|second| is_warning(*second)).map(|second| second as u64).collect()
    }

    #[test]
    fn spans_equal_the_rule_applied_to_each_second() {
        for seed in 0..20 {
            let recording = generate_recording(seed);
            let actual: BTreeSet<u64> = find_warning_spans(&recording).into_iter().flatten().collect();
            assert!((1..600).contains(&actual.len()), "seed {seed}");
            assert_eq!(actual, find_warning_seconds(&recording), "seed {seed}");
        }
    }
}
