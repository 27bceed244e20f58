//! Guards: a reset, a hush and the end of a test need evidence about the air, or an operator's explicit `force`.

use std::fmt;

use emberwatch_detect::{Reason, State};
use emberwatch_quantities::Millis;

use super::last_readings::LastReading;
use super::zone::ZoneController;

/// The time that the slowest fire limit needs after a start to detect a fire again.
const REDETECTION_PERIOD: Millis = Millis::from_secs(45);
/// A zone can have hundreds of nodes, and a message quotes only this many.
const MAX_QUOTED_NODES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardedAction {
    Reset,
    Hush,
    EndTest,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GuardFinding {
    /// A sensor is missing, or has not yet given enough readings.
    NoEvidence,
    AirNotClear {
        state: State,
        reason: Reason,
    },
}

/// Why a guard refuses a command that is not forced.
#[derive(Clone, Debug, PartialEq)]
pub struct GuardViolation {
    pub zone: String,
    pub action: GuardedAction,
    pub finding: GuardFinding,
    pub last_readings: Vec<LastReading>,
}

impl fmt::Display for GuardViolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = &self.zone;
        match &self.finding {
            GuardFinding::NoEvidence => {
                write!(f, "{zone} has sensors that are not reporting, so nothing shows that its air is clear")?
            }
            GuardFinding::AirNotClear { state: State::Normal, .. } => write!(f, "{zone} does not read clear air")?,
            GuardFinding::AirNotClear { state, reason: Reason::None } => write!(f, "{zone} still reads {state}")?,
            GuardFinding::AirNotClear { state, reason } => write!(f, "{zone} still reads {state}: {reason}")?,
        }
        if self.action == GuardedAction::EndTest && self.finding != GuardFinding::NoEvidence {
            f.write_str(". Ending the test would trip its outputs")?;
        }
        for reading in self.last_readings.iter().take(MAX_QUOTED_NODES) {
            write!(f, ". {reading}")?;
        }
        Ok(())
    }
}

/// Returns what stands against `action` in `zone`, if anything does.
pub(super) fn check_guard(action: GuardedAction, zone: &ZoneController, now: Millis) -> Option<GuardViolation> {
    let finding = match action {
        GuardedAction::Reset => check_reset(zone, now),
        GuardedAction::Hush => (zone.live.state == State::Unknown).then_some(GuardFinding::NoEvidence),
        GuardedAction::EndTest => check_end_of_test(zone),
    }?;
    let mut last_readings = zone.last_readings.list_readings(now);
    // The nodes that have been silent longest are the ones that matter.
    last_readings.sort_by_key(|reading| std::cmp::Reverse(reading.age.unwrap_or(Millis::NEVER).as_secs()));
    Some(GuardViolation { zone: zone.name.clone(), action, finding, last_readings })
}

/// Whether the readings of `zone` are evidence of clear air, as a reset requires.
pub(crate) fn is_air_clear(zone: &ZoneController, now: Millis) -> bool {
    check_reset(zone, now).is_none()
}

fn check_reset(zone: &ZoneController, now: Millis) -> Option<GuardFinding> {
    let live = &zone.live;
    let is_redetecting = now - zone.created_at < REDETECTION_PERIOD;
    // A Watch that rests only on a model's memory of the fire is clear air, except while the limits are restarting.
    let is_air_not_clear = live.state >= State::Warning
        || (live.state == State::Watch && (live.has_fire_sign || is_redetecting))
        || zone.sensors.has_smoke_or_co_reading;
    if is_air_not_clear {
        return Some(GuardFinding::AirNotClear { state: live.state, reason: live.reason });
    }
    let has_removed_sensor = zone.latch().is_some_and(|latch| latch.has_removed_sensor);
    let has_evidence = zone.has_all_sensors() && live.has_enough_samples && !has_removed_sensor;
    (!has_evidence).then_some(GuardFinding::NoEvidence)
}

fn check_end_of_test(zone: &ZoneController) -> Option<GuardFinding> {
    let live = &zone.live;
    // The end of a test clears the hysteresis, so only the current readings count.
    if live.instantaneous_state >= State::Warning {
        return Some(GuardFinding::AirNotClear { state: live.instantaneous_state, reason: live.reason });
    }
    (live.state == State::Unknown || zone.has_unresolved_sensor_loss()).then_some(GuardFinding::NoEvidence)
}
