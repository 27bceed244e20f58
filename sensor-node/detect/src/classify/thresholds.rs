use core::fmt;

use serde::{Deserialize, Serialize};

use super::state::State;

/// The resolution at which a risk is displayed.
const RISK_RESOLUTION: f32 = 0.001;

/// The minimum risk of each elevated state.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateThresholds {
    pub watch: f32,
    pub warning: f32,
    pub critical: f32,
}

/// Holds thresholds that do not satisfy `0 < watch < warning < critical <= 1`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ThresholdOrderError(pub StateThresholds);

impl fmt::Display for ThresholdOrderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let StateThresholds { watch, warning, critical } = self.0;
        write!(
            f,
            "state boundaries must rise as 0 < watch < warning < critical <= 1, \
             but watch = {watch}, warning = {warning} and critical = {critical}"
        )
    }
}

impl core::error::Error for ThresholdOrderError {}

impl StateThresholds {
    /// A formula is not calibrated. It is evolved to fit these thresholds.
    pub const FORMULA: Self = Self { watch: 0.3, warning: 0.5, critical: 0.85 };

    pub fn validate(self) -> Result<(), ThresholdOrderError> {
        let Self { watch, warning, critical } = self;
        let is_ordered = 0.0 < watch && watch < warning && warning < critical && critical <= 1.0;
        if is_ordered { Ok(()) } else { Err(ThresholdOrderError(self)) }
    }

    pub fn get_min_risk(self, state: State) -> f32 {
        match state {
            State::Normal | State::Unknown => 0.0,
            State::Watch => self.watch,
            State::Warning => self.warning,
            State::Critical => self.critical,
        }
    }

    /// Returns the highest risk, to three decimal places, that is classified as `state`.
    pub fn get_max_risk(self, state: State) -> f32 {
        let next_state = State::ELEVATED.into_iter().find(|candidate| *candidate > state);
        next_state.map_or(1.0, |next_state| self.get_min_risk(next_state) - RISK_RESOLUTION)
    }

    pub fn classify_risk(self, risk: f32) -> State {
        State::ELEVATED.into_iter().rfind(|state| risk >= self.get_min_risk(*state)).unwrap_or(State::Normal)
    }
}
