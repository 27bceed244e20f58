//! Derives incidents from events, one event at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use emberwatch_core::{EntityKind, Event, State};
use serde::{Deserialize, Serialize};

use super::summary::{Incident, MARGIN_MS};
use crate::record::Record;
use crate::renames::apply_renames;

/// A reset is added to the timelines of at most this many incidents of its zone: the newest.
const MAX_LATCHED_INCIDENT_COUNT: usize = 100;

/// What a run of events has changed, relative to the stored pages of the index.
#[derive(Default)]
pub(crate) struct IncidentChanges {
    /// New and updated incidents, by number.
    pub incidents: BTreeMap<u64, Incident>,
    /// The labels and resets of incidents that are only in a page, by incident number.
    pub follow_ups: BTreeMap<u64, Vec<Record<Event>>>,
}

impl IncidentChanges {
    /// Applies the changes within `number_range` to `page`, which holds stored incidents by number.
    pub fn apply_to_page(&self, page: &mut BTreeMap<u64, Incident>, number_range: RangeInclusive<u64>) {
        for (number, records) in self.follow_ups.range(number_range.clone()) {
            if let Some(incident) = page.get_mut(number) {
                for record in records {
                    incident.apply_follow_up(record);
                }
            }
        }
        page.extend(self.incidents.range(number_range).map(|(number, incident)| (*number, incident.clone())));
    }

    pub fn has_change_in(&self, number_range: RangeInclusive<u64>) -> bool {
        self.incidents.range(number_range.clone()).next().is_some()
            || self.follow_ups.range(number_range).next().is_some()
    }
}

/// The state that determines the effect of the next event, by current zone name. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct IncidentTracker {
    zones: BTreeMap<String, ZoneTracker>,
}

impl IncidentTracker {
    pub fn apply_event(&mut self, record: &Record<Event>, changes: &mut IncidentChanges) {
        match &record.body {
            Event::Started { .. } => {
                for tracker in self.zones.values_mut() {
                    tracker.is_warning_or_above = false;
                    tracker.sounding_alarms.clear();
                    tracker.update_incident(record, changes);
                }
                self.zones.retain(|_, tracker| tracker.incident.is_some() || !tracker.latched_numbers.is_empty());
            }
            Event::State { zone, live_state, .. } => {
                let tracker = self.zones.entry(zone.clone()).or_default();
                tracker.is_warning_or_above = *live_state >= State::Warning;
                tracker.update_incident(record, changes);
            }
            Event::SmokeAlarm { name, zone, sounding, .. } => {
                let tracker = self.zones.entry(zone.clone()).or_default();
                if *sounding {
                    tracker.sounding_alarms.insert(name.clone());
                } else {
                    tracker.sounding_alarms.remove(name);
                }
                tracker.update_incident(record, changes);
            }
            Event::Renamed { renames } => {
                let zones = std::mem::take(&mut self.zones).into_iter();
                self.zones =
                    zones.map(|(name, tracker)| (apply_renames(renames, EntityKind::Zone, name), tracker)).collect();
            }
            Event::IncidentLabelled { incident, .. } => self.apply_follow_up(*incident, record, changes),
            Event::Reset { zone: Some(zone), .. } => {
                let numbers = self.zones.get_mut(zone).map(|tracker| std::mem::take(&mut tracker.latched_numbers));
                for number in numbers.unwrap_or_default() {
                    self.apply_follow_up(number, record, changes);
                }
            }
            _ => {}
        }
    }

    fn apply_follow_up(&mut self, number: u64, record: &Record<Event>, changes: &mut IncidentChanges) {
        let mut open_incidents = self.zones.values_mut().filter_map(|tracker| tracker.incident.as_mut());
        if let Some(incident) = open_incidents.find(|incident| incident.number == number) {
            incident.apply_follow_up(record);
            changes.incidents.insert(number, incident.clone());
        } else if let Some(incident) = changes.incidents.get_mut(&number) {
            incident.apply_follow_up(record);
        } else {
            changes.follow_ups.entry(number).or_default().push(record.clone());
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct ZoneTracker {
    is_warning_or_above: bool,
    /// The names of the smoke alarm inputs that are active.
    sounding_alarms: BTreeSet<String>,
    /// The zone's incident that is active or can still resume.
    incident: Option<Incident>,
    /// The numbers of the incidents that have latched the zone since its last reset.
    latched_numbers: BTreeSet<u64>,
}

impl ZoneTracker {
    /// Starts, updates or clears the zone's incident, after `record` has been applied to the tracker.
    fn update_incident(&mut self, record: &Record<Event>, changes: &mut IncidentChanges) {
        let now_ms = record.run_ms;
        self.incident.take_if(|incident| incident.clear_since_ms.is_some_and(|since_ms| now_ms > since_ms + MARGIN_MS));
        if !self.is_warning_or_above && self.sounding_alarms.is_empty() {
            if let Some(incident) = self.incident.as_mut().filter(|incident| incident.clear_since_ms.is_none()) {
                incident.clear_since_ms = Some(now_ms);
                incident.merge_peak_rises(&record.body);
                changes.incidents.insert(incident.number, incident.clone());
            }
            return;
        }
        let incident = self.incident.get_or_insert_with(|| Incident::from_first_event(record));
        incident.clear_since_ms = None;
        incident.merge_peak_rises(&record.body);
        if let Event::State { live_state, reason, .. } = &record.body {
            if *live_state > incident.peak_state.max(State::Watch) {
                incident.peak_state = *live_state;
                incident.reason = reason.clone();
            }
            if *live_state == State::Critical && !incident.isolated {
                self.latched_numbers.insert(incident.number);
            }
        }
        if self.latched_numbers.len() > MAX_LATCHED_INCIDENT_COUNT {
            self.latched_numbers.pop_first();
        }
        if self.is_warning_or_above {
            incident.warning_ms.get_or_insert(now_ms);
        }
        if incident.peak_state == State::Critical {
            incident.critical_ms.get_or_insert(now_ms);
        }
        if !self.sounding_alarms.is_empty() {
            incident.smoke_alarm_ms.get_or_insert(now_ms);
        }
        changes.incidents.insert(incident.number, incident.clone());
    }
}
