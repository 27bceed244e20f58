//! The zone latch, which holds an alarm after the live state has fallen.
//!
//! ```text
//!         sensor lost or removed, or restart, at Warning     live Critical
//!   no latch ─────────────────────────────────────► Warning ────────────────► Critical ─┐ additional
//!      ▲  ▲   all sensors healthy for 30 s, or reset   │   (also from no latch)  │   ▲  │ hazard
//!      │  └────────────────────────────────────────────┘                         │   └──┘
//!      └───────────────── reset, once the live state is not Critical ────────────┘
//! ```
//!
//! A sensor that is slower than 15 s must also have given three samples, since fewer cannot show a fire.

use emberwatch_detect::{HOLD_PERIOD, Hazard, Hazards, Source, State};
use emberwatch_quantities::Millis;
use serde::{Deserialize, Serialize};

use crate::detection::ZoneAssessment;

/// This is a stored format: add optional fields only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latch {
    pub state: State,
    pub source: Source,
    pub reason: String,
    pub hazards: Hazards,
    /// The hazard of a latched Warning. `None` at Critical, and in the latches of release 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning_hazard: Option<Hazard>,
    /// A sensor has left the zone's config during this alarm. It cannot come back to show clear air, so only a forced
    /// reset clears the latch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_removed_sensor: bool,
}

/// Why a Warning, which normally follows the live state, is latched.
#[derive(Clone, Copy)]
pub(super) enum WarningHoldCause {
    SensorLost,
    SensorRemoved,
    Restart,
}

impl Latch {
    pub(super) fn from_warning(warning: &ZoneAssessment, cause: WarningHoldCause) -> Self {
        let cause = match cause {
            WarningHoldCause::SensorLost => "a sensor was lost",
            WarningHoldCause::SensorRemoved => "a sensor was removed",
            WarningHoldCause::Restart => "the gateway restarted",
        };
        Self {
            state: State::Warning,
            source: warning.source,
            reason: format!("{}; then {cause}", warning.reason),
            hazards: Hazards::default(),
            warning_hazard: warning.hazard,
            has_removed_sensor: false,
        }
    }
}

pub(super) struct ZoneLatch {
    latch: Option<Latch>,
    /// A sensor was lost at Warning or above, and the zone has not had all its sensors since.
    pub has_unresolved_sensor_loss: bool,
    /// `sensor_loss_count` of the previous assessment.
    sensor_loss_count: u32,
    /// The last assessment at Warning or above, which supplies the reason of a latched Warning.
    last_warning: Option<ZoneAssessment>,
    /// When a sensor was last missing.
    last_degraded_at: Millis,
}

impl ZoneLatch {
    pub fn new(latch: Option<Latch>, now: Millis) -> Self {
        Self {
            latch,
            has_unresolved_sensor_loss: false,
            sensor_loss_count: 0,
            last_warning: None,
            last_degraded_at: now,
        }
    }

    pub fn get(&self) -> Option<&Latch> {
        self.latch.as_ref()
    }

    pub fn get_hazards(&self) -> Hazards {
        self.latch.as_ref().map_or(Hazards::default(), |latch| latch.hazards)
    }

    /// Applies one transition of the module's diagram. An isolated zone keeps its latch, but gains no new one.
    pub fn update(&mut self, live: &ZoneAssessment, has_all_sensors: bool, is_isolated: bool, now: Millis) {
        let has_lost_sensor = self.sensor_loss_count != live.sensor_loss_count;
        self.sensor_loss_count = live.sensor_loss_count;
        self.has_unresolved_sensor_loss = has_lost_sensor || (self.has_unresolved_sensor_loss && !has_all_sensors);
        if live.state >= State::Warning {
            self.last_warning = Some(*live);
        }
        if has_lost_sensor || !has_all_sensors {
            self.last_degraded_at = now;
        }

        if !is_isolated && self.latch_hazards(live, || live.reason.to_string()) {
            return;
        }
        if self.latch.is_none() && has_lost_sensor && !is_isolated {
            self.latch = self.last_warning.map(|warning| Latch::from_warning(&warning, WarningHoldCause::SensorLost));
        } else if now - self.last_degraded_at >= HOLD_PERIOD && live.has_enough_samples {
            self.latch.take_if(|latch| latch.state == State::Warning && !latch.has_removed_sensor);
        }
    }

    /// Latches Critical if `live` has a hazard that the latch lacks. Returns whether it did.
    pub fn latch_hazards(&mut self, live: &ZoneAssessment, get_reason: impl FnOnce() -> String) -> bool {
        let hazards = self.get_hazards().union(live.hazards);
        if hazards == self.get_hazards() {
            return false;
        }
        self.latch = Some(Latch {
            state: State::Critical,
            source: live.source,
            reason: get_reason(),
            hazards,
            warning_hazard: None,
            has_removed_sensor: self.latch.as_ref().is_some_and(|latch| latch.has_removed_sensor),
        });
        true
    }

    /// Records that a sensor has left the zone's config while the zone was at `live`.
    pub fn record_sensor_removal(&mut self, live: &ZoneAssessment, is_isolated: bool) {
        if self.latch.is_none() && live.state >= State::Warning && !is_isolated {
            self.latch = Some(Latch::from_warning(live, WarningHoldCause::SensorRemoved));
        }
        if let Some(latch) = &mut self.latch {
            latch.has_removed_sensor = true;
        }
    }

    pub fn reset(&mut self) {
        self.latch = None;
    }
}
