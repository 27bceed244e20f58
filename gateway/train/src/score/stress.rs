//! Stress tests: evaluates the same models on transformed recordings.

use emberwatch_detect::Modality;
use emberwatch_quantities::{Millis, Quantity};
use serde::Serialize;

use super::events::{EventMetrics, FalseAlarmMetrics, LeadMetrics};
use super::replay::{EvaluationCase, replay_cases};
use crate::corpus::LabelledRecording;
use crate::corpus::sensor_subset::SensorSubset;
use crate::corpus::transform::{convert_gas_to_resistance, offset_temperature, restrict_to_subset, retain_quantities};
use crate::simulation::{ChannelModel, ParticleCeiling, RandomStream, SensorModel, draw_fire_variant, overlay_fire};

/// The duration of the background readings before a fire in the test with a long lead-in.
const LONG_LEAD_IN: Millis = Millis::from_mins(6 * 60);
const IDEAL_PARTICLE_COUNTER: SensorModel =
    SensorModel { particle_counter: Some(ParticleCeiling::Unlimited), ..SensorModel::IDEAL };
/// Typical time constants of an electrochemical CO cell and of a thermometer in a housing.
const CO_LAG_S: f32 = 20.0;
const HEAT_LAG_S: f32 = 30.0;
const VARIANTS_PER_FIRE: usize = 5;

/// The event metrics after one transformation of the recordings.
#[derive(Serialize)]
pub struct StressResult {
    pub name: String,
    pub fires: LeadMetrics,
    #[serde(rename = "everyday")]
    pub background: FalseAlarmMetrics,
}

/// Evaluates `cases` with the sensors of each subset only.
pub(super) fn evaluate_sensor_subsets(cases: &[EvaluationCase]) -> Vec<StressResult> {
    let mut results = Vec::new();
    for subset in SensorSubset::ALL {
        results.push(evaluate_transform(subset.name, cases, |recording| {
            let restricted = restrict_if_representative(recording, subset)?;
            Some(if subset.has_particle_counter {
                apply_sensors(IDEAL_PARTICLE_COUNTER, &restricted)
            } else {
                restricted
            })
        }));
        if subset.get_primary_modality() == Modality::Gas {
            results.push(evaluate_transform("gas resistance + heat (assumed scale)", cases, |recording| {
                Some(convert_gas_to_resistance(&restrict_if_representative(recording, subset)?))
            }));
        }
    }
    results
}

/// Restricts `recording` to `subset`. Returns `None` if no reading remains, or if it is a fire whose remaining readings
/// include neither the subset's primary modality nor gas.
fn restrict_if_representative(recording: &LabelledRecording, subset: SensorSubset) -> Option<LabelledRecording> {
    let restricted = restrict_to_subset(recording, subset)?;
    let has_relevant_modality = restricted
        .columns()
        .filter_map(|(quantity, _)| Modality::from_quantity(quantity))
        .any(|modality| modality == subset.get_primary_modality() || modality == Modality::Gas);
    (has_relevant_modality || !recording.is_fire()).then_some(restricted)
}

/// Evaluates the fires of `cases` with other sensors, sample intervals and room conditions.
pub(super) fn evaluate_transforms(cases: &[EvaluationCase]) -> Vec<StressResult> {
    let fires: Vec<EvaluationCase> = cases.iter().filter(|(recording, ..)| recording.is_fire()).cloned().collect();
    let evaluate_fires = |name, transform: &dyn Fn(&LabelledRecording) -> LabelledRecording| {
        evaluate_transform(name, &fires, |fire| Some(transform(fire)))
    };
    let mut results = vec![
        evaluate_fires("as recorded", &LabelledRecording::clone),
        evaluate_fires("smoke as particle mass", &|fire| apply_sensors(IDEAL_PARTICLE_COUNTER, fire)),
        evaluate_fires("held readings sent every second", &|fire| resample_recording(fire, 1)),
        evaluate_fires("sampled every 10 s", &|fire| resample_recording(fire, 10)),
        evaluate_fires("room 10 °C colder", &|fire| offset_temperature(fire, -10.0)),
        evaluate_fires("room 10 °C warmer", &|fire| offset_temperature(fire, 10.0)),
        evaluate_fires("thermometer lagging 10 s", &|fire| add_thermal_lag(fire, 10.0)),
        evaluate_fires("thermometer lagging 30 s", &|fire| add_thermal_lag(fire, 30.0)),
    ];
    let lead_ins = select_lead_ins(cases);
    if !lead_ins.is_empty() {
        results.push(evaluate_fires("after 6 h of everyday air", &|fire| {
            // Round-robin assignment gives consecutive fires different background readings.
            let fire_index = fires.iter().position(|(recording, ..)| recording.name == fire.name).unwrap_or(0);
            overlay_fire(fire, lead_ins[fire_index % lead_ins.len()], Millis::ZERO, LONG_LEAD_IN)
        }));
    }
    results.extend(evaluate_particle_counters(&fires));
    results.extend(evaluate_drawn_variants(&fires, cases));
    results
}

/// Evaluates those of `fires` that have smoke and an alarm time, as measured by a particle counter and lagging sensors.
fn evaluate_particle_counters(fires: &[EvaluationCase]) -> Vec<StressResult> {
    let evaluate_kit = |name: &str, ceiling, has_co: bool| {
        let sensors = SensorModel {
            heat: ChannelModel::from_lag(HEAT_LAG_S),
            co: ChannelModel::from_lag(CO_LAG_S),
            particle_counter: Some(ceiling),
            ..SensorModel::IDEAL
        };
        evaluate_transform(name, fires, |fire| {
            fire.get_alarms()?;
            let measured = retain_quantities(&apply_sensors(sensors, fire), |quantity| {
                matches!(quantity, Quantity::Pm25Ugm3 | Quantity::TemperatureC)
                    || (has_co && quantity == Quantity::CoPpm)
            });
            let has_smoke = measured.columns().any(|(quantity, _)| quantity == Quantity::Pm25Ugm3);
            has_smoke.then_some(measured)
        })
    };
    let name = format!("particles + CO lagging {CO_LAG_S} s + heat lagging {HEAT_LAG_S} s");
    let mut results = vec![evaluate_kit(&name, ParticleCeiling::Unlimited, true)];
    for ceiling in ParticleCeiling::ALL {
        let name = format!("particles + heat lagging {HEAT_LAG_S} s, {}", ceiling.name());
        results.push(evaluate_kit(&name, ceiling, false));
    }
    results.retain(|result| result.fires.fire_count > 0);
    results
}

/// Evaluates random variants of `fires` over the background recordings of `cases`, or returns `None` if it has none.
fn evaluate_drawn_variants(fires: &[EvaluationCase], cases: &[EvaluationCase]) -> Option<StressResult> {
    let backgrounds: Vec<&LabelledRecording> =
        cases.iter().map(|(recording, ..)| *recording).filter(|recording| !recording.is_fire()).collect();
    let repeated_fires: Vec<EvaluationCase> = (0..VARIANTS_PER_FIRE).flat_map(|_| fires).cloned().collect();
    let mut rng = RandomStream::StressTest.create_rng(0, 1);
    (!backgrounds.is_empty()).then(|| {
        // The spread is 1, because a gain on the rises would invalidate the recorded alarm times.
        evaluate_transform("drawn sensors over everyday air", &repeated_fires, |fire| {
            draw_fire_variant(fire, &backgrounds, 1.0, &mut rng)
        })
    })
}

fn resample_recording(recording: &LabelledRecording, interval_s: u64) -> LabelledRecording {
    apply_sensors(SensorModel { interval: Some(Millis::from_secs(interval_s)), ..SensorModel::IDEAL }, recording)
}

fn add_thermal_lag(recording: &LabelledRecording, lag_s: f32) -> LabelledRecording {
    apply_sensors(SensorModel { heat: ChannelModel::from_lag(lag_s), ..SensorModel::IDEAL }, recording)
}

/// Applies `sensors` with a constant seed, so that the result does not depend on the other recordings.
fn apply_sensors(sensors: SensorModel, recording: &LabelledRecording) -> LabelledRecording {
    sensors.apply(recording, &mut RandomStream::StressTest.create_rng(0, 0))
}

/// Returns the recordings with the most quantities among those of `cases` that are usable as a lead-in.
fn select_lead_ins<'a>(cases: &[EvaluationCase<'a>]) -> Vec<&'a LabelledRecording> {
    let mut lead_ins: Vec<&LabelledRecording> = cases
        .iter()
        .map(|(recording, ..)| *recording)
        .filter(|recording| !recording.is_fire() && recording.times().last() >= Some(&LONG_LEAD_IN))
        .collect();
    let max_column_count = lead_ins.iter().map(|recording| recording.columns().count()).max();
    lead_ins.retain(|recording| Some(recording.columns().count()) == max_column_count);
    lead_ins
}

/// Evaluates `cases` after applying `transform` to each recording, omitting those for which it returns `None`.
fn evaluate_transform(
    name: &str,
    cases: &[EvaluationCase],
    mut transform: impl FnMut(&LabelledRecording) -> Option<LabelledRecording>,
) -> StressResult {
    let transformed: Vec<_> =
        cases.iter().filter_map(|(recording, model, profile)| Some((transform(recording)?, model, *profile))).collect();
    let cases: Vec<EvaluationCase> =
        transformed.iter().map(|(recording, model, profile)| (recording, (*model).clone(), *profile)).collect();
    let events = EventMetrics::from_replays(&replay_cases(&cases));
    StressResult { name: name.into(), fires: events.all_fires, background: events.background }
}
