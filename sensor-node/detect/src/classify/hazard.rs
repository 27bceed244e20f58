//! Names the danger that an elevated state stands for.

use serde::{Deserialize, Serialize};

use super::state::State;
use crate::features::{Evidence, Feature, Modality};
use crate::limits::Limit;

/// The smallest values that make a hazard a fire. The fumes of a hob or a car stay below all of them.
const MIN_FIRE_VALUES: [(Feature, f32); 4] = [
    (Feature::FineSmoke, 0.08),
    (Feature::IonizationRise, 2.0),
    (Feature::HeatExcess20s, 2.0),
    (Feature::HeatExcess5min, 5.0),
];
const MIN_CO_VALUES: [(Feature, f32); 1] = [(Feature::CoRise, 3.0)];
const MIN_GAS_VALUES: [(Feature, f32); 3] =
    [(Feature::TvocRise, 300.0), (Feature::Eco2Rise, 300.0), (Feature::H2Rise, 10.0)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Hazard {
    Fire,
    /// Carbon monoxide, with no sign of smoke or heat.
    Co,
    /// Volatile compounds or hydrogen, with no sign of smoke, heat or carbon monoxide.
    Gas,
}

impl Hazard {
    /// Returns the hazard that `evidence` shows at `state`, or `None` below Watch.
    pub(super) fn identify(evidence: &Evidence, state: State) -> Option<Self> {
        let reaches_any = |min_values: &[(Feature, f32)]| evidence.reaches_any(min_values);
        let is_near_fire_limit = evidence.near_limit.is_some_and(|limit| limit != Limit::CoDose);
        Some(match state {
            State::Normal | State::Unknown => return None,
            State::Critical if evidence.limit == Some(Limit::CoDose) && !evidence.is_corroborated() => Self::Co,
            State::Critical => Self::Fire,
            _ if reaches_any(&MIN_FIRE_VALUES) || evidence.saturated.contains(Modality::Smoke) => Self::Fire,
            _ if reaches_any(&MIN_CO_VALUES) && !is_near_fire_limit => Self::Co,
            _ if reaches_any(&MIN_GAS_VALUES) && !is_near_fire_limit && !evidence.has_reference_rise_besides_gas() => {
                Self::Gas
            }
            _ => Self::Fire,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Fire => "fire",
            Self::Co => "co",
            Self::Gas => "gas",
        }
    }

    /// Returns the advice that is shown to people for this hazard at `state`.
    pub fn get_recommendation(self, state: State) -> &'static str {
        match (self, state) {
            (Self::Co, State::Watch) => "Carbon monoxide is rising. Ventilate the room, and check any flame or engine.",
            (Self::Co, State::Warning) => {
                "Carbon monoxide: ventilate, switch off any flame or engine, and leave if anyone feels unwell."
            }
            (Self::Co, State::Critical) => {
                "Carbon monoxide: get everyone into fresh air and call the emergency services."
            }
            (Self::Gas, State::Watch) => "Fumes are rising. Ventilate the room if you do not know the cause.",
            (Self::Gas, State::Warning) => {
                "Strong fumes: look for something overheating, and keep away from a battery that is hot or hissing."
            }
            _ => state.get_recommendation(),
        }
    }
}
