//! The oracle's record of each node and zone.

use std::collections::BTreeSet;

use emberwatch_core::{Hazards, State};

use super::channel::{Channel, SECOND};
use crate::air::Sensor;
use crate::site::Node;

/// From the manual: three intervals plus 3 s. Returns `None` if the gateway learns the interval.
pub fn compute_timeout(node: &Node) -> Option<u64> {
    node.is_interval_configured.then_some(3 * node.interval_ms + 3 * SECOND)
}

#[derive(Clone)]
pub struct BoardRecord {
    pub id: String,
    pub serial_number: u64,
    pub sequence: u32,
    pub press_count: u8,
    pub reboot_count: u32,
}

#[derive(Clone)]
pub struct NodeRecord {
    /// In the order of `Sensor::ALL`.
    pub channels: [Channel; 5],
    /// The sensors that have reported, in any run, and have not been removed from the config since.
    pub known_sensors: BTreeSet<Sensor>,
    /// Until this time, a channel may be missing without a fault.
    pub grace_ends_at: u64,
    pub has_link_error: bool,
    /// Another node's board has reported on this node's port in this run.
    pub had_wrong_board: bool,
    pub board: Option<BoardRecord>,
    pub had_fault: bool,
}

impl NodeRecord {
    pub fn new(node: &Node, now: u64) -> Self {
        let mut record = Self {
            channels: Sensor::ALL.map(|sensor| Channel::new(sensor, compute_timeout(node))),
            known_sensors: BTreeSet::new(),
            grace_ends_at: 0,
            has_link_error: false,
            had_wrong_board: false,
            board: None,
            had_fault: false,
        };
        record.reset_channels(node, now);
        record
    }

    pub fn reset_channels(&mut self, node: &Node, now: u64) {
        for channel in &mut self.channels {
            channel.reset_history(compute_timeout(node));
        }
        self.grace_ends_at = now + compute_timeout(node).unwrap_or(0).max(10 * SECOND);
    }

    /// Forgets each known sensor that is missing from a non-empty `sensors` list. Returns whether there was any.
    pub fn forget_unlisted_sensors(&mut self, node: &Node) -> bool {
        let known_count = self.known_sensors.len();
        self.known_sensors.retain(|sensor| node.listed_sensors.is_empty() || node.listed_sensors.contains(sensor));
        self.known_sensors.len() < known_count
    }
}

/// The part of a zone's status that the next step is compared with.
#[derive(Clone)]
pub struct ZoneSnapshot {
    pub state: State,
    pub live_state: State,
    pub hazards: Hazards,
    pub is_latched: bool,
    pub is_isolated: bool,
    pub has_faults: bool,
    pub sensor_fault_count: usize,
    pub alarm: Alarm,
}

/// A zone's alarm as its outputs must show it.
#[derive(Clone, Copy, Default)]
pub struct Alarm {
    pub is_active: bool,
    pub hazards: Hazards,
}

#[derive(Clone, Default)]
pub struct ZoneRecord {
    pub name: String,
    /// The hazards of each Critical since the last reset, outside isolation.
    pub latched_hazards: Hazards,
    pub is_warning_held: bool,
    /// A sensor left the config during the current alarm.
    pub has_removed_sensor: bool,
    /// A sensor has left the config since the last reset, whatever the state was.
    pub may_have_removed_sensor: bool,
    /// The live state has been Warning or above since the last reset.
    pub may_be_latched: bool,
    /// The last step at which a sensor was missing.
    pub last_degraded_at: u64,
    /// The first step since then.
    pub complete_since: Option<u64>,
    pub last_reset_at: Option<u64>,
    /// The last step at which the zone's model always returned 1.
    pub last_constant_model_at: Option<u64>,
    pub previous: Option<ZoneSnapshot>,
}

impl ZoneRecord {
    pub fn is_critical(&self) -> bool {
        self.latched_hazards != Hazards::default()
    }

    pub fn must_be_latched(&self) -> bool {
        self.is_critical() || self.is_warning_held
    }

    pub fn get_live_state(&self) -> State {
        self.previous.as_ref().map_or(State::Unknown, |previous| previous.live_state)
    }

    pub fn hold_live_warning(&mut self) {
        let is_isolated = self.previous.as_ref().is_some_and(|previous| previous.is_isolated);
        self.is_warning_held |= self.get_live_state() >= State::Warning && !is_isolated;
    }

    pub fn record_sensor_removal(&mut self) {
        self.hold_live_warning();
        self.has_removed_sensor |= self.must_be_latched();
        self.may_have_removed_sensor = true;
    }
}
