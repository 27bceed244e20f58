use serde::{Deserialize, Serialize};

use super::hazard::Hazard;
use super::state::State;
use crate::features::Evidence;
use crate::limits::Limit;

/// The causes of a Critical state. All are false below Critical.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Hazards {
    pub fire: bool,
    /// A fixed limit on heat or smoke has been reached.
    pub fire_limit: bool,
    /// The fixed limit on carbon monoxide has been reached.
    pub co: bool,
}

impl Hazards {
    /// Returns the union of `self` and the hazards in `evidence` while `held_state` is Critical, and no hazards
    /// otherwise. `instantaneous_state` is the state before hysteresis, and `held_state` the state after it.
    pub fn accumulate(self, evidence: &Evidence, instantaneous_state: State, held_state: State) -> Self {
        if held_state != State::Critical {
            return Self::default();
        }
        let fire_limit = evidence.limit.is_some_and(|limit| limit != Limit::CoDose);
        let co = evidence.co_alarm;
        let fire = instantaneous_state == State::Critical && (!co || fire_limit || evidence.is_corroborated());
        self.union(Self { fire, fire_limit, co })
    }

    /// Returns the hazards that come from fixed limits alone, independently of any model.
    pub fn to_limits_only(self) -> Self {
        Self { fire: self.fire_limit, ..self }
    }

    pub fn union(self, other: Self) -> Self {
        Self { fire: self.fire || other.fire, fire_limit: self.fire_limit || other.fire_limit, co: self.co || other.co }
    }

    /// Returns the hazard that takes precedence, or `None` below Critical.
    pub fn to_hazard(self) -> Option<Hazard> {
        if self.fire { Some(Hazard::Fire) } else { self.co.then_some(Hazard::Co) }
    }
}
