//! The conventional smoke and CO alarms that sound in one zone, whether they are inputs or nodes.

use super::event::Event;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct SoundingAlarm {
    /// The name of the input or node.
    pub name: String,
    pub is_co: bool,
}

impl SoundingAlarm {
    fn to_event(&self, zone: &str, sounding: bool, lead_s: Option<u64>) -> Event {
        let name = self.name.clone();
        let zone = zone.to_owned();
        if self.is_co {
            Event::CoAlarm { name, zone, sounding }
        } else {
            Event::SmokeAlarm { name, zone, sounding, lead_s }
        }
    }
}

#[derive(Default)]
pub(crate) struct ConventionalAlarms {
    sounding: Vec<SoundingAlarm>,
    /// A sounder with the `smoke-alarm` trigger follows the zone, so these alarms can be silenced.
    pub(super) has_sounder: bool,
}

impl ConventionalAlarms {
    pub fn count_sounding(&self) -> usize {
        self.sounding.len()
    }

    pub fn has_smoke_alarm(&self) -> bool {
        self.sounding.iter().any(|alarm| !alarm.is_co)
    }

    pub fn has_co_alarm(&self) -> bool {
        self.sounding.iter().any(|alarm| alarm.is_co)
    }

    /// Appends an event for each alarm that starts or stops. Returns whether more alarms sound than before, which a
    /// rename does not cause. `lead_s` is how long `zone` has been at Warning or above.
    pub(super) fn replace(
        &mut self,
        sounding: Vec<SoundingAlarm>,
        zone: &str,
        lead_s: Option<u64>,
        events: &mut Vec<Event>,
    ) -> bool {
        let previous = std::mem::replace(&mut self.sounding, sounding);
        for alarm in self.sounding.iter().filter(|alarm| !previous.contains(alarm)) {
            events.push(alarm.to_event(zone, true, lead_s));
        }
        for alarm in previous.iter().filter(|alarm| !self.sounding.contains(alarm)) {
            events.push(alarm.to_event(zone, false, None));
        }
        self.sounding.len() > previous.len()
    }
}
