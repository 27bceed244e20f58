//! Model failover: the active model is the first that works and has at least one input from a healthy sensor.

use emberwatch_detect::{Evidence, Modality, Prediction, RELEASE_RATIO, Source, State};
use emberwatch_quantities::Millis;

use crate::risk_model::{InferenceError, ModelInput, SharedModel, Tolerances};

/// A failed model is used again after this long without a failure.
const RECOVERY_PERIOD: Millis = Millis::from_mins(1);
const MAX_FAILOVER_HOLD: Millis = Millis::from_mins(10);

#[derive(Default)]
pub(super) struct ModelChain {
    models: Vec<MonitoredModel>,
    /// Reused between predictions, to avoid an allocation for each.
    row: Vec<f32>,
    last_prediction: Option<Prediction>,
    failover_hold: Option<FailoverHold>,
}

struct MonitoredModel {
    model: SharedModel,
    failure: Option<ModelFailure>,
}

struct ModelFailure {
    /// The first error since the model last worked.
    error: InferenceError,
    recovers_at: Millis,
}

/// Keeps the previous model's state after a failover, until the new model reaches that state, its score falls below
/// `RELEASE_RATIO` times `initial_score`, or the hold expires.
struct FailoverHold {
    state: State,
    initial_score: f32,
    expires_at: Millis,
}

impl ModelChain {
    pub fn replace_models(&mut self, models: &[SharedModel]) {
        self.models = models.iter().map(|model| MonitoredModel { model: model.clone(), failure: None }).collect();
    }

    /// Returns the prediction of the first usable model. `current_state` is the zone's state before this evaluation.
    pub fn predict(
        &mut self,
        read_input: impl Fn(ModelInput) -> Option<f32>,
        tolerances: &Tolerances,
        evidence: &Evidence,
        current_state: State,
        now: Millis,
    ) -> Option<Prediction> {
        let prediction = self.models.iter_mut().find_map(|monitored| {
            self.row.clear();
            self.row.extend(monitored.model.inputs().iter().enumerate().map(|(index, input)| {
                let tolerance = tolerances.get_capped(input.modality(), monitored.model.get_tolerance(index));
                read_input(*input).map_or(f32::NAN, |value| input.scale_value(value, tolerance))
            }));
            monitored.predict(&self.row, evidence, now)
        });
        self.last_prediction = prediction.map(|prediction| self.apply_failover_hold(prediction, current_state, now));
        self.last_prediction
    }

    fn apply_failover_hold(&mut self, prediction: Prediction, current_state: State, now: Millis) -> Prediction {
        if self.last_prediction.is_none_or(|last| last.source != prediction.source) {
            self.failover_hold = Some(FailoverHold {
                state: self.last_prediction.map_or(State::Normal, |last| last.compute_state(current_state)),
                initial_score: prediction.score,
                expires_at: now + MAX_FAILOVER_HOLD,
            });
        }
        self.failover_hold.take_if(|hold| {
            prediction.compute_state(State::Normal) >= hold.state
                || prediction.score < RELEASE_RATIO * hold.initial_score
                || now >= hold.expires_at
        });
        prediction.with_min_state(self.failover_hold.as_ref().map_or(State::Normal, |hold| hold.state))
    }

    /// Returns the model that made the last prediction, or the first model if there was none.
    pub fn get_active_model(&self) -> Option<&SharedModel> {
        let last_source = self.last_prediction.map(|prediction| prediction.source);
        let active = self.models.iter().find(|monitored| Some(monitored.model.source()) == last_source);
        active.or(self.models.first()).map(|monitored| &monitored.model)
    }

    /// Yields the source and error of each model that has failed, and has not recovered at a later prediction.
    pub fn iter_failures(&self) -> impl Iterator<Item = (Source, &InferenceError)> {
        self.models.iter().filter_map(|monitored| {
            let failure = monitored.failure.as_ref()?;
            Some((monitored.model.source(), &failure.error))
        })
    }
}

impl MonitoredModel {
    /// Returns `None` if the model fails, is recovering, or has no input from a healthy sensor.
    fn predict(&mut self, row: &[f32], evidence: &Evidence, now: Millis) -> Option<Prediction> {
        self.failure.take_if(|failure| now >= failure.recovers_at);
        if row.iter().all(|value| value.is_nan()) {
            return None;
        }
        let compute_risk = |excluded| self.compute_checked_risk(row, excluded);
        match Prediction::evaluate(self.model.source(), self.model.thresholds(), evidence, compute_risk) {
            Ok(prediction) => self.failure.is_none().then_some(prediction),
            Err(error) => {
                let failure = self.failure.get_or_insert(ModelFailure { error, recovers_at: now });
                failure.recovers_at = now + RECOVERY_PERIOD;
                None
            }
        }
    }

    /// Runs the model with the inputs of the `excluded` modality masked, and checks that the risk is from 0 to 1.
    fn compute_checked_risk(&self, row: &[f32], excluded: Option<Modality>) -> Result<f32, InferenceError> {
        let risk = match excluded {
            None => self.model.compute_risk(row)?,
            Some(excluded) => {
                let masked_row: Vec<f32> = std::iter::zip(self.model.inputs(), row)
                    .map(|(input, value)| if input.modality() == excluded { f32::NAN } else { *value })
                    .collect();
                self.model.compute_risk(&masked_row)?
            }
        };
        if (0.0..=1.0).contains(&risk) { Ok(risk) } else { Err(InferenceError::RiskOutOfRange { risk }) }
    }
}
