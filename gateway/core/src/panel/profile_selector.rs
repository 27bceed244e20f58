//! Selects a zone's active profile from its base profile and its schedule.

use emberwatch_detect::{Profile, State};
use jiff::civil::DateTime;

use crate::config::ZoneConfig;
use crate::schedule::Schedule;

#[derive(Default)]
pub(crate) struct ProfileSelector {
    base_profile: Option<Profile>,
    schedule: Schedule,
    /// The profile of the period that is in force.
    scheduled_profile: Option<Profile>,
}

impl ProfileSelector {
    /// Keeps the period in force, unless `config` has another schedule.
    pub(super) fn apply_config(&mut self, config: &ZoneConfig) {
        self.base_profile = config.profile;
        if self.schedule != config.schedule {
            self.schedule = config.schedule.clone();
            self.scheduled_profile = None;
        }
    }

    /// Selects the period that contains `local_time`, and returns whether the active profile changed. Nothing changes
    /// while `live_state` is Warning or above, so that the clock cannot end an alarm.
    pub(super) fn apply_schedule(&mut self, local_time: Option<DateTime>, live_state: State) -> bool {
        let previous_profile = self.get_active_profile();
        if live_state < State::Warning {
            self.scheduled_profile = local_time.and_then(|local_time| self.schedule.find_profile(local_time));
        }
        self.get_active_profile() != previous_profile
    }

    pub fn get_active_profile(&self) -> Option<Profile> {
        self.scheduled_profile.or(self.base_profile)
    }

    pub fn is_scheduled(&self) -> bool {
        self.scheduled_profile.is_some()
    }
}
