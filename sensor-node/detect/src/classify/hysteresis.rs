//! A state rises immediately, and falls only after it has not been classified for `HOLD_PERIOD`.

use emberwatch_quantities::Millis;

use super::classification::Classification;
use super::state::State;
use crate::features::Evidence;

/// How long an elevated state is held after the instantaneous state has fallen below it.
pub const HOLD_PERIOD: Millis = Millis::from_secs(30);

#[derive(Clone, Copy, Debug)]
struct Hold {
    classification: Classification,
    expires_at: Millis,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Hysteresis {
    /// The last instantaneous classification.
    previous: Option<Classification>,
    /// The latest hold of each state in `State::ELEVATED`, which may have expired.
    holds: [Option<Hold>; State::ELEVATED.len()],
}

impl Hysteresis {
    /// Records `instantaneous`, which applies from `now`, and returns the most severe of it and the unexpired holds.
    /// Returns `Classification::NO_DATA` instead if `instantaneous` is Normal and no sensor is healthy.
    pub fn apply_hold(&mut self, instantaneous: Classification, evidence: &Evidence, now: Millis) -> Classification {
        if evidence.healthy.is_empty() && instantaneous.state == State::Normal {
            // Holding a state through a loss of sensors is left to the latch, which reports that it does so.
            *self = Self::default();
            return Classification::NO_DATA;
        }
        if let Some(previous) = self.previous.replace(instantaneous)
            && let Some(index) = State::ELEVATED.iter().position(|state| *state == previous.state)
            && previous.state > instantaneous.state
        {
            self.holds[index] = Some(Hold { classification: previous, expires_at: now + HOLD_PERIOD });
        }
        self.holds
            .iter()
            .flatten()
            .rfind(|hold| hold.classification.state > instantaneous.state && now < hold.expires_at)
            .map_or(instantaneous, |hold| hold.classification)
    }

    /// Returns the first time after `now` at which a hold expires.
    pub fn get_next_expiry(&self, now: Millis) -> Millis {
        let expiries = self.holds.iter().flatten().map(|hold| hold.expires_at);
        expiries.filter(|expires_at| *expires_at > now).min().unwrap_or(Millis::NEVER)
    }
}
