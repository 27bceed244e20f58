//! The score of a model or formula, and the guards that limit the state that it can produce.

use emberwatch_formula::convert_log_odds_to_risk;

use super::state::{Source, State};
use super::thresholds::StateThresholds;
use crate::features::{Evidence, Feature, Modality};

/// An elevated state is kept until the score falls below this fraction of the state's threshold.
pub const RELEASE_RATIO: f32 = 0.8;

/// The risk from one model or formula, with the range of states that the safety rules allow it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    pub score: f32,
    pub source: Source,
    min_state: State,
    max_state: State,
    /// The highest state that may be kept once it has been reached.
    max_retained_state: State,
    pub(super) thresholds: StateThresholds,
}

impl Prediction {
    /// Scores `evidence` and applies the guards. `compute_risk(None)` must return the risk from all inputs, and
    /// `compute_risk(Some(modality))` the risk without the inputs of that modality.
    pub fn evaluate<E>(
        source: Source,
        thresholds: StateThresholds,
        evidence: &Evidence,
        compute_risk: impl Fn(Option<Modality>) -> Result<f32, E>,
    ) -> Result<Self, E> {
        let score = compute_risk(None)?;
        // Critical evacuates a building, and one nuisance source can trigger any single modality.
        let mut max_state = if evidence.is_corroborated() { State::Critical } else { State::Warning };
        let has_smoke_or_co = evidence.has_smoke_or_co_sensor();
        let mut max_retained_state = max_state;
        if score >= RELEASE_RATIO * thresholds.warning && has_smoke_or_co && evidence.healthy.contains(Modality::Gas) {
            // Hand gel, paint and frying all raise a gas reading more than an early fire does.
            let score_without_gas = compute_risk(Some(Modality::Gas))?;
            let min_score = if evidence.has_reference_gas_rise() { thresholds.watch } else { thresholds.warning };
            if score_without_gas < min_score {
                max_state = State::Watch;
            }
            if score_without_gas < RELEASE_RATIO * min_score {
                max_retained_state = State::Watch;
            }
        }
        Ok(Self { score, source, min_state: State::Normal, max_state, max_retained_state, thresholds })
    }

    /// Evaluates a formula on the value of each of `Feature::ALL`. A missing feature reads as 0. Returns `None` if the
    /// result is NaN.
    pub fn from_formula(compute_log_odds: impl Fn(&[f32; Feature::COUNT]) -> f32, evidence: &Evidence) -> Option<Self> {
        let compute_risk = |excluded: Option<Modality>| {
            let mut inputs = *evidence.feature_values();
            for feature in Feature::ALL.iter().filter(|feature| Some(feature.modality()) == excluded) {
                inputs[*feature as usize] = 0.0;
            }
            let risk = convert_log_odds_to_risk(compute_log_odds(&inputs));
            if risk.is_nan() { Err(()) } else { Ok(risk) }
        };
        Self::evaluate(Source::Formula, StateThresholds::FORMULA, evidence, compute_risk).ok()
    }

    /// `min_state` takes precedence over both the score and the guards.
    pub fn with_min_state(self, min_state: State) -> Self {
        Self { min_state, ..self }
    }

    /// Returns the state for `score` within the guards. States up to `current_state` use their thresholds multiplied
    /// by `RELEASE_RATIO`.
    pub fn compute_state(&self, current_state: State) -> State {
        let retained_state = self.thresholds.classify_risk(self.score / RELEASE_RATIO).min(current_state);
        let reached_state = self.thresholds.classify_risk(self.score).min(self.max_state);
        reached_state.max(retained_state.min(self.max_retained_state)).max(self.min_state)
    }
}
