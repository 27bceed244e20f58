//! Replays one simulated recording in a zone with or without the profile for its event.

use emberwatch_core::{Profile, SharedModel, State, ZoneDetector};
use emberwatch_detect::Hazard;
use emberwatch_quantities::Millis;

use crate::corpus::LabelledRecording;
use crate::simulation::EverydayEvent;

/// The configuration of a zone, and the behaviour that is expected of it during one event.
#[derive(Clone, Copy)]
pub(super) struct Scenario {
    pub profile: Option<Profile>,
    /// `None` if no state is specified.
    pub max_state: Option<State>,
    /// With `Some`, the zone must reach Warning within this time from the onset.
    pub deadline: Option<Millis>,
}

/// The detector's response from a given second to the end of a recording.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    /// Normal if the zone stayed below Watch, although it is Unknown at start-up.
    pub highest_state: State,
    warning_s: Option<u64>,
    critical_s: Option<u64>,
    /// Whether the hazard was CO in every second at Warning or above.
    pub is_always_co_hazard: bool,
}

impl Scenario {
    /// Returns the scenario without a profile, followed by the one with the profile for `event` if it has one.
    pub fn list_for_event(event: EverydayEvent) -> Vec<Self> {
        let without_profile = Self { profile: None, max_state: event.get_max_state(), deadline: None };
        let with_profile = event.get_profile_expectation().map(|expectation| Self {
            profile: Some(expectation.profile),
            max_state: Some(expectation.max_state),
            deadline: expectation.deadline,
        });
        [without_profile].into_iter().chain(with_profile).collect()
    }
}

impl Outcome {
    /// Replays all of `recording`, and ignores the states before `start_s`.
    pub fn from_replay(
        recording: &LabelledRecording,
        model: &SharedModel,
        profile: Option<Profile>,
        start_s: u64,
    ) -> Self {
        let mut outcome =
            Self { highest_state: State::Normal, warning_s: None, critical_s: None, is_always_co_hazard: true };
        let mut detector = ZoneDetector::new([recording.interval], std::slice::from_ref(model));
        detector.set_profile(profile);
        recording.replay(detector, |seconds, detector| {
            if seconds.end > start_s {
                let assessment = detector.assessment();
                outcome.record_state(assessment.state, assessment.hazard, seconds.start.saturating_sub(start_s));
            }
        });
        outcome
    }

    /// Returns the seconds from `start_s` to Critical if `state` is Critical, and otherwise to Warning or above.
    pub fn get_time_to_s(&self, state: State) -> Option<u64> {
        if state == State::Critical { self.critical_s } else { self.warning_s }
    }

    fn record_state(&mut self, state: State, hazard: Option<Hazard>, elapsed_s: u64) {
        if state >= State::Watch {
            self.highest_state = self.highest_state.max(state);
        }
        if state >= State::Warning {
            self.warning_s.get_or_insert(elapsed_s);
            self.is_always_co_hazard &= hazard == Some(Hazard::Co);
        }
        if state == State::Critical {
            self.critical_s.get_or_insert(elapsed_s);
        }
    }
}
