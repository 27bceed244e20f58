//! Evaluates models on simulated everyday events, and on recorded fires that start during those events.

mod fire_delay;
mod outcome;
mod states;

use emberwatch_core::SharedModel;
use serde::Serialize;

pub use self::fire_delay::FireDelayResult;
pub use self::states::{DrawCounts, StateResult};
use super::replay::EvaluationCase;
use crate::simulation::EverydayEvent;

/// The result of `evaluate --events`.
#[derive(Serialize)]
pub struct SimulatedEvents {
    #[serde(rename = "draws")]
    pub draw_count: u32,
    pub seed: u64,
    /// One entry for each event without a profile, followed by one with its profile if it has one.
    #[serde(rename = "events")]
    pub state_results: Vec<StateResult>,
    /// In the same order as `state_results`. It is empty if there is no fire.
    #[serde(rename = "fires_during_events", skip_serializing_if = "Vec::is_empty")]
    pub fire_delay_results: Vec<FireDelayResult>,
}

impl SimulatedEvents {
    /// Assigns `draw_count` draws of each event to `models` in turn, and overlays each fire of `cases` on one more
    /// draw. `models` must not be empty.
    pub fn evaluate(models: &[SharedModel], cases: &[EvaluationCase], draw_count: u32, seed: u64) -> Self {
        let events = EverydayEvent::ALL.into_iter();
        Self {
            draw_count,
            seed,
            state_results: events
                .clone()
                .flat_map(|event| states::evaluate_event(event, models, draw_count, seed))
                .collect(),
            fire_delay_results: events.flat_map(|event| fire_delay::evaluate_event(event, cases, seed)).collect(),
        }
    }
}
