//! The stateful classifier that both a node and a gateway's zone use.

use emberwatch_quantities::Millis;

use super::classification::{Classification, RoomUse, classify_evidence};
use super::hazard::Hazard;
use super::hazards::Hazards;
use super::hysteresis::{HOLD_PERIOD, Hysteresis};
use super::prediction::Prediction;
use super::state::State;
use crate::features::Evidence;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClassifierOutput {
    /// After confirmation and hysteresis.
    pub classification: Classification,
    /// After confirmation, and before hysteresis.
    pub instantaneous_state: State,
    /// The displayed risk: `score` clamped to the band of the state, or 1 when a fixed rule gives Critical.
    pub risk: Option<f32>,
    /// The prediction's own risk; `None` without a prediction or without data.
    pub score: Option<f32>,
    pub hazards: Hazards,
    /// Critical was reduced to Warning for lack of confirmation.
    pub is_unconfirmed: bool,
}

#[derive(Clone, Debug)]
pub struct Classifier {
    pub room_use: RoomUse,
    hysteresis: Hysteresis,
    state: State,
    hazards: Hazards,
    fire_hazard_until: Millis,
}

impl Default for Classifier {
    fn default() -> Self {
        Self {
            room_use: RoomUse::default(),
            hysteresis: Hysteresis::default(),
            state: State::Unknown,
            hazards: Hazards::default(),
            fire_hazard_until: Millis::ZERO,
        }
    }
}

impl Classifier {
    /// Combines the fixed rules with `prediction`, and applies hysteresis. If `lacks_confirmation`, only a fixed
    /// limit can give Critical.
    pub fn classify(
        &mut self,
        evidence: &Evidence,
        prediction: Option<&Prediction>,
        lacks_confirmation: bool,
        now: Millis,
    ) -> ClassifierOutput {
        let mut instantaneous = classify_evidence(evidence, prediction, self.room_use, self.state);
        let is_unconfirmed = lacks_confirmation && instantaneous.state == State::Critical && evidence.limit.is_none();
        if is_unconfirmed {
            instantaneous.state = State::Warning;
        }
        let mut classification = self.hysteresis.apply_hold(instantaneous, evidence, now);
        self.hold_fire_hazard(&mut classification, now);
        self.state = classification.state;
        self.hazards = self.hazards.accumulate(evidence, instantaneous.state, classification.state);
        let prediction = prediction.filter(|_| classification.state != State::Unknown);
        ClassifierOutput {
            classification,
            instantaneous_state: instantaneous.state,
            risk: classification.compute_risk(prediction),
            score: prediction.map(|prediction| prediction.score),
            hazards: self.hazards,
            is_unconfirmed,
        }
    }

    /// Keeps a Warning's hazard at fire for `HOLD_PERIOD`, so that a reading at a threshold does not alternate the advice.
    fn hold_fire_hazard(&mut self, classification: &mut Classification, now: Millis) {
        if classification.state != State::Warning {
            self.fire_hazard_until = Millis::ZERO;
        } else if classification.hazard == Some(Hazard::Fire) {
            self.fire_hazard_until = now + HOLD_PERIOD;
        } else if now < self.fire_hazard_until {
            classification.hazard = Some(Hazard::Fire);
        }
    }

    /// The state of the last classification.
    pub fn state(&self) -> State {
        self.state
    }

    /// The hazards of the last classification.
    pub fn hazards(&self) -> Hazards {
        self.hazards
    }

    /// Discards the held states, so that the next classification depends on its evidence alone.
    pub fn clear_hysteresis(&mut self) {
        self.hysteresis = Hysteresis::default();
    }

    /// Returns the first time after `now` at which a held state expires.
    pub fn get_next_expiry(&self, now: Millis) -> Millis {
        self.hysteresis.get_next_expiry(now)
    }
}
