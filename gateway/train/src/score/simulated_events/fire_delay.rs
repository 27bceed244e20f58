//! Measures how much later a recorded fire is detected if it starts during an everyday event than in clean air.

use emberwatch_core::{Profile, State};
use emberwatch_quantities::{Millis, Quantity};
use rand::RngExt;
use serde::Serialize;

use super::outcome::{Outcome, Scenario};
use crate::corpus::LabelledRecording;
use crate::progress;
use crate::score::replay::EvaluationCase;
use crate::simulation::{
    EverydayEvent, RandomStream, SensorModel, add_particle_sizes, overlay_fire, retain_quantities,
};
use crate::statistics::compute_median;

/// The latest start of a fire after the onset of an event. It limits the cost of the events that last for days.
const MAX_FIRE_OFFSET: Millis = Millis::from_mins(12 * 60);
/// The sample interval during such an event.
const LONG_EVENT_INTERVAL: Millis = Millis::from_secs(10);
/// The ratio of PM10 to PM2.5 in the smoke of the fires.
const SMOKE_SIZE_RATIO: f32 = 1.2;

/// The result on one event with one profile. Each `usize` is a number of fires.
#[derive(Serialize)]
pub struct FireDelayResult {
    pub event: &'static str,
    pub profile: Option<Profile>,
    /// Warning, or Critical if the event itself may reach Warning.
    pub compared_state: State,
    /// The fires that reached `compared_state` in clean air without a profile. The other fields describe only these.
    #[serde(rename = "fires")]
    pub fire_count: usize,
    /// The zone was already in `compared_state` at ignition. These fires count in no delay.
    pub raised_before_ignition: usize,
    /// The zone did not reach `compared_state` before the fire's recording ended.
    pub not_found: usize,
    /// A fire that was not found counts as an infinite delay.
    pub median_delay_s: f64,
    /// Among the fires that were found.
    pub max_delay_s: Option<f64>,
}

/// The responses to one fire, from its ignition.
struct Comparison {
    in_clean_air: Outcome,
    /// One for each scenario of the event.
    during_event: Vec<Outcome>,
}

/// Returns the result of each scenario of `event`, or none if `cases` has no fire.
pub(super) fn evaluate_event(event: EverydayEvent, cases: &[EvaluationCase], seed: u64) -> Vec<FireDelayResult> {
    let mut fires: Vec<&EvaluationCase> = cases.iter().filter(|(recording, ..)| recording.is_fire()).collect();
    if fires.is_empty() {
        return Vec::new();
    }
    // A fire gets the same draw with and without cross-validation, which orders `cases` by fold.
    fires.sort_by_key(|(recording, ..)| &recording.name);
    let indexed_fires: Vec<_> = (0..).zip(fires).collect();
    let scenarios = Scenario::list_for_event(event);
    let comparisons: Vec<Comparison> =
        progress::map_in_parallel("Overlaying fires", &indexed_fires, |(fire_index, case)| {
            compare_fire(event, &scenarios, case, *fire_index, seed)
        });
    let results = scenarios.iter().enumerate().map(|(scenario_index, scenario)| {
        let outcomes =
            comparisons.iter().map(|comparison| (comparison.in_clean_air, comparison.during_event[scenario_index]));
        FireDelayResult::from_outcomes(event, scenario, outcomes)
    });
    results.collect()
}

/// Starts the fire of `case` at a random time of one draw of `event`, and at the same time in the air before its onset.
/// The sensors and their noise are the same in both.
fn compare_fire(
    event: EverydayEvent,
    scenarios: &[Scenario],
    case: &EvaluationCase,
    fire_index: u32,
    seed: u64,
) -> Comparison {
    let (fire, model, _) = case;
    let mut rng = RandomStream::FireDuringEvent(event).create_rng(seed, fire_index);
    let draw = event.simulate(&mut rng);
    let mut sensors = SensorModel::draw(&mut rng);
    if event.is_long() {
        sensors.interval = Some(LONG_EVENT_INTERVAL);
    }
    let latest_start = draw.decay_start.min(draw.onset + MAX_FIRE_OFFSET);
    let ignition = Millis::from_secs(rng.random_range(draw.onset.as_secs()..=latest_start.as_secs()));
    let lead_in = ignition - Millis::from_secs(get_ignition_s(fire));

    let without_ionization = retain_quantities(fire, |quantity| quantity != Quantity::IonizationDropPct);
    let fire = add_particle_sizes(&without_ionization, SMOKE_SIZE_RATIO);
    let measure_fire = |air| sensors.apply(&overlay_fire(&fire, air, Millis::ZERO, lead_in), &mut rng.clone());
    let replay_fire = |readings, profile| Outcome::from_replay(readings, model, profile, get_ignition_s(readings));
    let clean_air = draw.air.with_samples(draw.air.iter_samples().take(1));
    let [in_clean_air, during_event] = [&clean_air, &draw.air].map(measure_fire);
    Comparison {
        in_clean_air: replay_fire(&in_clean_air, None),
        during_event: scenarios.iter().map(|scenario| replay_fire(&during_event, scenario.profile)).collect(),
    }
}

fn get_ignition_s(fire: &LabelledRecording) -> u64 {
    fire.fire.map_or(0, |times| times.ignition_s as u64)
}

impl FireDelayResult {
    /// `outcomes` has the outcome in clean air and the outcome during the event for each fire.
    fn from_outcomes(
        event: EverydayEvent,
        scenario: &Scenario,
        outcomes: impl Iterator<Item = (Outcome, Outcome)>,
    ) -> Self {
        let may_warn = scenario.max_state.is_none_or(|max_state| max_state >= State::Warning);
        let compared_state = if may_warn { State::Critical } else { State::Warning };
        let times_s: Vec<(u64, Option<u64>)> = outcomes
            .filter_map(|(in_clean_air, during_event)| {
                Some((in_clean_air.get_time_to_s(compared_state)?, during_event.get_time_to_s(compared_state)))
            })
            .collect();
        let delays_s: Vec<f64> = times_s
            .iter()
            .filter(|(_, event_s)| *event_s != Some(0))
            .map(|(clean_s, event_s)| event_s.map_or(f64::INFINITY, |event_s| event_s as f64 - *clean_s as f64))
            .collect();
        Self {
            event: event.name(),
            profile: scenario.profile,
            compared_state,
            fire_count: times_s.len(),
            raised_before_ignition: times_s.len() - delays_s.len(),
            not_found: delays_s.iter().filter(|delay_s| delay_s.is_infinite()).count(),
            max_delay_s: delays_s.iter().copied().filter(|delay_s| delay_s.is_finite()).reduce(f64::max),
            median_delay_s: compute_median(delays_s),
        }
    }
}
