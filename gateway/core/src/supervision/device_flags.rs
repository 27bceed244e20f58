//! The alarm, battery and fault flags of a node that is itself a smoke or CO alarm.

use std::collections::BTreeSet;

use emberwatch_quantities::Millis;

use crate::diagnostics::Fault;

/// For each kind. Further active keys would not change what the node reports.
const MAX_ACTIVE_KEYS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceFlagKind {
    SmokeAlarm,
    CoAlarm,
    BatteryLow,
    Fault,
}

impl DeviceFlagKind {
    pub(crate) const ALARMS: [Self; 2] = [Self::SmokeAlarm, Self::CoAlarm];
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceFlag {
    pub kind: DeviceFlagKind,
    /// The device's name for the flag.
    pub key: String,
    pub is_active: bool,
}

/// A flag stays active until the device reports it inactive, even if the device falls silent.
#[derive(Default)]
pub(crate) struct DeviceFlags {
    active: BTreeSet<(DeviceFlagKind, String)>,
    /// The device has reported the state of a smoke or CO alarm.
    pub is_alarm_device: bool,
    /// Retained messages do not count.
    pub last_received_at: Option<Millis>,
}

impl DeviceFlags {
    /// A key that `flags` has both active and inactive, as for two sensors in one payload, is active.
    pub fn record_flags(&mut self, flags: &[DeviceFlag], is_retained: bool, now: Millis) {
        for flag in flags {
            self.is_alarm_device |= DeviceFlagKind::ALARMS.contains(&flag.kind);
            self.active.remove(&(flag.kind, flag.key.clone()));
        }
        for flag in flags.iter().filter(|flag| flag.is_active) {
            if self.active.iter().filter(|(kind, _)| *kind == flag.kind).count() < MAX_ACTIVE_KEYS {
                self.active.insert((flag.kind, flag.key.clone()));
            }
        }
        if !is_retained {
            self.last_received_at = Some(now);
        }
    }

    pub fn is_active(&self, kind: DeviceFlagKind) -> bool {
        self.active.iter().any(|(active_kind, _)| *active_kind == kind)
    }

    pub fn iter_faults(&self, node: &str) -> impl Iterator<Item = Fault> {
        self.active.iter().filter_map(move |(kind, key)| match kind {
            DeviceFlagKind::BatteryLow => Some(Fault::NodeBatteryLow { node: node.to_owned() }),
            DeviceFlagKind::Fault => Some(Fault::NodeDeviceFault { node: node.to_owned(), key: key.clone() }),
            DeviceFlagKind::SmokeAlarm | DeviceFlagKind::CoAlarm => None,
        })
    }
}
