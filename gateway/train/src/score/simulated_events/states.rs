//! Counts the states that a zone reaches during random draws of an everyday event.

use std::collections::BTreeMap;

use emberwatch_core::{Profile, SharedModel, State};
use serde::Serialize;

use super::outcome::{Outcome, Scenario};
use crate::corpus::LabelledRecording;
use crate::progress;
use crate::score::plain_thresholds;
use crate::simulation::{EverydayEvent, ParticleCeiling, RandomStream, SensorModel};

/// The draws use these ceilings in turn.
const CEILINGS: [ParticleCeiling; 3] =
    [ParticleCeiling::Flat1000, ParticleCeiling::Noisy3300, ParticleCeiling::Flat6553];

/// The result on one event with one profile. Both sets of counts are of the same draws.
#[derive(Serialize)]
pub struct StateResult {
    pub event: &'static str,
    pub profile: Option<Profile>,
    /// `None` if the event requires its profile.
    pub allowed_state: Option<State>,
    /// The time from the onset within which the zone must reach Warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline_s: Option<u64>,
    pub unlimited_counter: DrawCounts,
    pub counter_with_ceiling: DrawCounts,
}

/// Each `usize` is a number of draws.
#[derive(Serialize)]
pub struct DrawCounts {
    /// `None` if no state is specified.
    pub within_allowed_state: Option<usize>,
    /// The draws by the highest state that they reached.
    pub highest_state: BTreeMap<State, usize>,
    /// For an event that is a CO hazard: the draws that reached Warning, and had no other hazard at Warning or above.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warned_as_co_hazard: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warned_before_deadline: Option<usize>,
    pub plain_thresholds: ThresholdCounts,
}

#[derive(Serialize)]
pub struct ThresholdCounts {
    pub within_allowed_state: Option<usize>,
}

/// The responses to one draw, as one particle counter measured it.
#[derive(Clone)]
struct Measurement {
    /// One for each scenario of the event.
    outcomes: Vec<Outcome>,
    /// The seconds from the start of the recording to the onset of the event.
    onset_s: u64,
    /// The highest state of plain thresholds.
    threshold_state: State,
}

/// Returns the result of each scenario of `event`.
pub(super) fn evaluate_event(
    event: EverydayEvent,
    models: &[SharedModel],
    draw_count: u32,
    seed: u64,
) -> Vec<StateResult> {
    let scenarios = Scenario::list_for_event(event);
    let draw_indices: Vec<u32> = (0..draw_count).collect();
    let (unlimited, limited): (Vec<_>, Vec<_>) =
        progress::map_in_parallel("Simulating an event", &draw_indices, |draw_index| {
            measure_draw(event, &scenarios, models, *draw_index, seed)
        });
    let results = scenarios.iter().enumerate().map(|(scenario_index, scenario)| StateResult {
        event: event.name(),
        profile: scenario.profile,
        allowed_state: scenario.max_state,
        deadline_s: scenario.deadline.map(|deadline| deadline.as_secs()),
        unlimited_counter: DrawCounts::from_measurements(&unlimited, event, scenario, scenario_index),
        counter_with_ceiling: DrawCounts::from_measurements(&limited, event, scenario, scenario_index),
    });
    results.collect()
}

/// Returns the measurement of one draw with an unlimited particle counter, and the one with a ceiling.
fn measure_draw(
    event: EverydayEvent,
    scenarios: &[Scenario],
    models: &[SharedModel],
    draw_index: u32,
    seed: u64,
) -> (Measurement, Measurement) {
    let mut rng = RandomStream::Event(event).create_rng(seed, draw_index);
    let draw = event.simulate(&mut rng);
    let sensors =
        SensorModel { particle_counter: Some(ParticleCeiling::Unlimited), ..event.draw_sensor_model(&mut rng) };
    let readings = sensors.apply(&draw.air, &mut rng);
    let ceiling = CEILINGS[draw_index as usize % CEILINGS.len()];
    let clipped = SensorModel { particle_counter: Some(ceiling), ..SensorModel::IDEAL }.apply(&readings, &mut rng);

    // Dividing first gives each model every ceiling, even if the number of models is a multiple of 3.
    let model = &models[draw_index as usize / CEILINGS.len() % models.len()];
    let measure = |recording: &LabelledRecording| Measurement {
        outcomes: scenarios
            .iter()
            .map(|scenario| Outcome::from_replay(recording, model, scenario.profile, 0))
            .collect(),
        onset_s: draw.onset.as_secs(),
        threshold_state: if plain_thresholds::find_warning_spans(recording).is_empty() {
            State::Normal
        } else {
            State::Warning
        },
    };
    let unlimited = measure(&readings);
    let limited = if clipped.columns().eq(readings.columns()) { unlimited.clone() } else { measure(&clipped) };
    (unlimited, limited)
}

impl DrawCounts {
    /// Returns the number of draws that reached `min_state` or a higher one.
    pub fn count_reaching(&self, min_state: State) -> usize {
        self.highest_state.range(min_state..).map(|(_, count)| count).sum()
    }

    fn from_measurements(
        measurements: &[Measurement],
        event: EverydayEvent,
        scenario: &Scenario,
        scenario_index: usize,
    ) -> Self {
        let count_draws = |predicate: &dyn Fn(&Outcome, &Measurement) -> bool| {
            measurements
                .iter()
                .filter(|measurement| predicate(&measurement.outcomes[scenario_index], measurement))
                .count()
        };
        let states = [State::Normal].into_iter().chain(State::ELEVATED);
        Self {
            within_allowed_state: scenario
                .max_state
                .map(|max_state| count_draws(&|outcome, _| outcome.highest_state <= max_state)),
            highest_state: states
                .map(|state| (state, count_draws(&|outcome, _| outcome.highest_state == state)))
                .collect(),
            warned_as_co_hazard: event.is_co_hazard().then(|| {
                count_draws(&|outcome, _| outcome.highest_state >= State::Warning && outcome.is_always_co_hazard)
            }),
            warned_before_deadline: scenario.deadline.map(|deadline| {
                count_draws(&|outcome, measurement| {
                    let allowed_s = measurement.onset_s..=measurement.onset_s + deadline.as_secs();
                    outcome.get_time_to_s(State::Warning).is_some_and(|warning_s| allowed_s.contains(&warning_s))
                })
            }),
            plain_thresholds: ThresholdCounts {
                within_allowed_state: scenario
                    .max_state
                    .map(|max_state| count_draws(&|_, measurement| measurement.threshold_state <= max_state)),
            },
        }
    }
}
