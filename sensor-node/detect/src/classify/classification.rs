//! Stateless classification, which combines a prediction with the fixed rules.

use emberwatch_quantities::Millis;

use super::expected_air::find_state_cap;
use super::hazard::Hazard;
use super::prediction::Prediction;
use super::reason::Reason;
use super::state::{Source, State};
use crate::features::{Evidence, Feature};
use crate::profile::Profile;

/// A smoke sensor that is saturated for longer than a burst of cooking smoke could be hiding a growing fire.
const SMOKE_SATURATION_TIMEOUT: Millis = Millis::from_secs(90);
/// More CO than a gas cooker gives, which needs attention whatever its source.
const CO_WARNING_VALUES: [(Feature, f32); 1] = [(Feature::CoSustained, 25.0)];
/// Where gas is the only sign of smouldering. Few recorded fires have a gas channel, so a model may be unsure of it.
const SOLE_GAS_WARNING_VALUES: [(Feature, f32); 2] = [(Feature::TvocSurge, 2000.0), (Feature::Eco2Surge, 2000.0)];
/// A venting battery gives ten times this within two minutes.
const BATTERY_WARNING_VALUES: [(Feature, f32); 4] = [
    (Feature::TvocSurge, 800.0),
    (Feature::Eco2Surge, 800.0),
    (Feature::H2Surge, 20.0),
    (Feature::H2Rise, Feature::H2Rise.reference_rise()),
];
/// These outlast a surge, so that a charger stays off while the gas remains.
const BATTERY_WATCH_VALUES: [(Feature, f32); 3] =
    [(Feature::TvocRise, 2000.0), (Feature::Eco2Rise, 2000.0), (Feature::H2Rise, 20.0)];

/// What a zone is used for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RoomUse {
    pub profile: Option<Profile>,
    /// Rises that cooking explains stop at Watch.
    pub is_cooking: bool,
}

/// A state, the layer that determined it, and the reason.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Classification {
    pub state: State,
    pub source: Source,
    pub reason: Reason,
    /// `None` below Watch.
    pub hazard: Option<Hazard>,
}

impl Classification {
    pub const NO_DATA: Self =
        Self { state: State::Unknown, source: Source::Limit, reason: Reason::NoReadings, hazard: None };

    /// Returns the displayed risk: 1 when a fixed rule gives Critical, or else the score of `prediction` clamped to
    /// the band of `state`.
    pub fn compute_risk(&self, prediction: Option<&Prediction>) -> Option<f32> {
        if self.state == State::Critical && self.source == Source::Limit {
            return Some(1.0);
        }
        let Prediction { score, thresholds, .. } = prediction?;
        Some(score.min(thresholds.get_max_risk(self.state)).max(thresholds.get_min_risk(self.state)))
    }
}

/// Returns the more severe of the classifications by `prediction` and by the fixed rules. In a tie, `prediction` is
/// the source unless a fixed limit has been reached. Below Critical, air that is expected in the room caps both.
pub(super) fn classify_evidence(
    evidence: &Evidence,
    prediction: Option<&Prediction>,
    room_use: RoomUse,
    current_state: State,
) -> Classification {
    let state_cap = find_state_cap(evidence, room_use.profile, room_use.is_cooking).unwrap_or(State::Critical);
    let apply_cap = |state: State| if state == State::Critical { state } else { state.min(state_cap) };
    let (rule_state, rule_reason) = apply_fixed_rules(evidence, prediction.is_some());
    let has_battery_gas = |min_values| room_use.profile == Some(Profile::Battery) && evidence.reaches_any(min_values);
    let (rule_state, rule_reason) = match apply_cap(rule_state) {
        state if state < State::Warning && has_battery_gas(&BATTERY_WARNING_VALUES) => {
            (State::Warning, Reason::from_rises(evidence))
        }
        State::Normal if has_battery_gas(&BATTERY_WATCH_VALUES) => (State::Watch, Reason::from_rises(evidence)),
        State::Normal => (State::Normal, Reason::None),
        state => (state, rule_reason),
    };
    let predicted =
        prediction.map(|prediction| (apply_cap(prediction.compute_state(current_state)), prediction.source));
    let (state, source, reason) = match predicted {
        Some((State::Normal | State::Unknown, source)) if rule_state == State::Normal => {
            (rule_state, source, rule_reason)
        }
        Some((predicted_state, source)) if predicted_state >= rule_state && evidence.limit.is_none() => {
            (predicted_state, source, Reason::from_rises(evidence))
        }
        _ => (rule_state, Source::Limit, rule_reason),
    };
    Classification { state, source, reason, hazard: Hazard::identify(evidence, state) }
}

fn apply_fixed_rules(evidence: &Evidence, has_prediction: bool) -> (State, Reason) {
    let is_corroborated = evidence.is_corroborated();
    if let Some(limit) = evidence.limit {
        (State::Critical, Reason::Limit(limit))
    } else if is_corroborated && evidence.has_saturated_fire_sign {
        (State::Critical, Reason::from_rises(evidence))
    } else if evidence.smoke_saturation >= SMOKE_SATURATION_TIMEOUT
        || evidence.reaches_any(&CO_WARNING_VALUES)
        || (!evidence.has_smoke_or_co_sensor() && evidence.reaches_any(&SOLE_GAS_WARNING_VALUES))
        || (is_corroborated && !has_prediction)
    {
        (State::Warning, Reason::from_rises(evidence))
    } else if let Some(limit) = evidence.near_limit {
        (State::Watch, Reason::NearLimit(limit))
    } else if evidence.has_reference_rise() {
        (State::Watch, Reason::from_rises(evidence))
    } else {
        (State::Normal, Reason::None)
    }
}
