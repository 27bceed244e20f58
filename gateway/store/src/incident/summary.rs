use std::ops::RangeInclusive;

use emberwatch_core::{Command, Event, IncidentEvidence, IncidentLabel, PeakRises, State};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::filter::RecordFilter;
use crate::partition::Partition;
use crate::record::Record;

/// An incident's readings begin this long before it. It ends once its zone has been clear for this long.
pub(super) const MARGIN_MS: u64 = 600_000;
/// Limits the readings that one incident retains, so that a sensor that is stuck high cannot fill the disk.
const MAX_RETAINED_DURATION_MS: u64 = 24 * 3_600_000;
/// The timeline of an incident includes at most this many late labels and resets: the newest.
const MAX_FOLLOW_UP_COUNT: usize = 100;

/// A period in which a zone is at Warning or above, or its smoke alarm sounds. Each `*_ms` field is a run time.
///
/// This is a stored format: add optional fields only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    /// The record number of the event that started it.
    pub number: u64,
    /// A query returns the zone's current name. The index stores the name at the start of the incident.
    pub zone: String,
    pub start_time: Timestamp,
    pub start_ms: u64,
    /// `None` while the incident is active.
    pub clear_since_ms: Option<u64>,
    pub peak_state: State,
    pub reason: String,
    /// Whether it started while the zone was disabled or in test.
    pub isolated: bool,
    /// When the zone first reached Warning or above.
    pub warning_ms: Option<u64>,
    pub critical_ms: Option<u64>,
    pub smoke_alarm_ms: Option<u64>,
    /// The highest rises while the zone was at Warning or above, and neither disabled nor in test.
    #[serde(default, skip_serializing_if = "PeakRises::is_zero")]
    pub peak_rises: PeakRises,
    /// A person's classification of the incident.
    pub label: Option<IncidentLabel>,
    pub note: Option<String>,
    /// The record numbers of its labels and of the reset that cleared its latch, in order.
    pub(crate) follow_up_numbers: Vec<u64>,
}

impl Incident {
    pub(super) fn from_first_event(record: &Record<Event>) -> Self {
        Self {
            number: record.number,
            zone: record.zone.clone(),
            start_time: record.time,
            start_ms: record.run_ms,
            clear_since_ms: None,
            peak_state: State::Normal,
            reason: record.body.to_string(),
            isolated: matches!(record.body, Event::State { isolated: true, .. }),
            warning_ms: None,
            critical_ms: None,
            smoke_alarm_ms: None,
            peak_rises: PeakRises::ZERO,
            label: None,
            note: None,
            follow_up_numbers: Vec::new(),
        }
    }

    /// Merges the peak rises of `event`, unless the zone was isolated: test smoke is not the room's own.
    pub(super) fn merge_peak_rises(&mut self, event: &Event) {
        if let Event::State { isolated: false, peak_rises, .. } = event {
            self.peak_rises = self.peak_rises.merge_peaks(*peak_rises);
        }
    }

    /// Applies a label of this incident, or the reset that cleared its latch.
    pub(super) fn apply_follow_up(&mut self, record: &Record<Event>) {
        if let Event::IncidentLabelled { label, note, .. } = &record.body {
            self.label = *label;
            self.note.clone_from(note);
        }
        if self.follow_up_numbers.len() == MAX_FOLLOW_UP_COUNT {
            self.follow_up_numbers.remove(0);
        }
        self.follow_up_numbers.push(record.number);
    }

    /// Returns a filter for the incidents whose `to_filter` may overlap `run_ms_range`, or end just before it.
    pub(crate) fn build_overlap_filter(run_ms_range: &RangeInclusive<u64>) -> RecordFilter {
        let first_start_ms = run_ms_range.start().saturating_sub(MAX_RETAINED_DURATION_MS + MARGIN_MS);
        let last_start_ms = run_ms_range.end().saturating_add(MARGIN_MS);
        RecordFilter { run_ms_range: first_start_ms..=last_start_ms, ..RecordFilter::ALL }
    }

    pub(crate) fn into_record(self) -> Record<Self> {
        let (number, time, run_ms) = (self.number, self.start_time, self.start_ms);
        Record { number, time, run_ms, partition: Partition::Events, zone: String::new(), body: self }
    }

    /// Returns the filter for the incident's zone, from ten minutes before its start until its end.
    pub fn to_filter(&self) -> RecordFilter {
        let end_ms = self.clear_since_ms.map_or(u64::MAX, |clear_since_ms| clear_since_ms + MARGIN_MS);
        let end_ms = end_ms.min(self.start_ms + MAX_RETAINED_DURATION_MS);
        RecordFilter {
            zone: Some(self.zone.clone()),
            run_ms_range: self.start_ms.saturating_sub(MARGIN_MS)..=end_ms,
            ..RecordFilter::ALL
        }
    }

    /// Returns the command that gives the incident `label`, or removes its label if that is `None`.
    pub fn to_label_command(&self, label: Option<IncidentLabel>, note: Option<String>) -> Command {
        let evidence = IncidentEvidence { zone: self.zone.clone(), peak_rises: self.peak_rises };
        Command::LabelIncident { incident: self.number, label, note, evidence: Some(evidence) }
    }

    /// Returns the alarm time to use as a training label, if a person labelled the incident as a fire.
    ///
    /// A smoke alarm alone is not a label, because the gateway's own relay may have triggered it.
    pub fn get_fire_label_ms(&self) -> Option<u64> {
        self.smoke_alarm_ms.or(self.critical_ms).or(self.warning_ms).filter(|_| self.label == Some(IncidentLabel::Fire))
    }

    /// Returns `None` while the incident is active.
    pub fn get_duration_s(&self) -> Option<u64> {
        Some(self.clear_since_ms?.saturating_sub(self.start_ms) / 1000)
    }

    /// Returns the time from the first Warning to the smoke alarm, which is negative if the smoke alarm was first.
    pub fn get_lead_s(&self) -> Option<i64> {
        Some((self.smoke_alarm_ms? as i64 - self.warning_ms? as i64) / 1000)
    }
}
