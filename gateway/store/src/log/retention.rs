//! Deletes old segments. Age is measured in run time, so a jump of the wall clock deletes nothing.

use serde::Deserialize;

use super::journal::MAX_JOURNAL_BYTES;
use super::segment_store::SegmentStore;
use crate::error::StoreError;
use crate::filter::{RecordFilter, RecordSelector};
use crate::incident::{Incident, IndexHead};
use crate::partition::Partition;
use crate::query::LogReader;
use crate::segment::Segment;

const HOUR_MS: u64 = 3_600_000;
/// No younger segment is deleted, because its readings may still become the ten minutes before an incident.
const MIN_DELETION_AGE_MS: u64 = HOUR_MS / 4;
/// These limit one pass, so that new events are not delayed behind it.
const MAX_DELETIONS_PER_PASS: usize = 100;
const MAX_INCIDENT_COPIES_PER_PASS: usize = 2;

/// The config's `[log]` section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Retention {
    pub events_days: u32,
    pub history_days: u32,
    pub readings_hours: u32,
    #[serde(rename = "most_mb")]
    pub max_mb: u32,
}

impl Default for Retention {
    fn default() -> Self {
        Self { events_days: 36_500, history_days: 366, readings_hours: 24, max_mb: 1000 }
    }
}

/// Deletes the segments that have expired at `now_run_ms`. Returns false if it left some for another pass.
///
/// While the log exceeds `max_mb`, it also deletes the oldest readings and then the oldest history. The size limit
/// never deletes events or incidents.
pub(super) fn apply_retention(
    store: &mut SegmentStore,
    retention: Retention,
    now_run_ms: u64,
) -> Result<bool, StoreError> {
    let max_bytes = u64::from(retention.max_mb) * 1_000_000;
    let mut protected_bytes = sum_disk_bytes(&IndexHead::load(&store.data_dir)?.list_pages(&store.data_dir));
    let mut total_bytes = MAX_JOURNAL_BYTES + protected_bytes;
    for partition in Partition::ALL {
        let partition_bytes = sum_disk_bytes(&store.list_segments(partition)?);
        total_bytes += partition_bytes;
        if matches!(partition, Partition::Events | Partition::Incidents) {
            protected_bytes += partition_bytes;
        }
    }
    let history_hours = 24 * u64::from(retention.history_days);
    let mut due_segments = Vec::new();
    for (partition, max_age_hours) in [
        (Partition::Readings, u64::from(retention.readings_hours)),
        (Partition::Minutes, history_hours),
        (Partition::Hours, history_hours),
        (Partition::Days, history_hours),
        (Partition::Events, 24 * u64::from(retention.events_days)),
    ] {
        for segment in store.list_segments(partition)? {
            let age_ms = get_age_ms(&segment, now_run_ms);
            let is_expired = age_ms > max_age_hours * HOUR_MS;
            let is_evictable = total_bytes > max_bytes && partition != Partition::Events;
            if (is_expired || is_evictable) && age_ms > MIN_DELETION_AGE_MS {
                total_bytes = total_bytes.saturating_sub(get_disk_bytes(&segment));
                due_segments.push((partition, segment));
            }
        }
    }
    let is_complete = delete_segments(store, &due_segments)?;
    if is_complete && protected_bytes > max_bytes {
        return Err(StoreError::SizeLimitExceeded { max_mb: retention.max_mb });
    }
    Ok(is_complete)
}

/// Deletes first what needs no write, so that a full disk gets the space for the readings of incidents.
///
/// Returns false if the limits of a pass left some of `segments`.
fn delete_segments(store: &mut SegmentStore, segments: &[(Partition, Segment)]) -> Result<bool, StoreError> {
    let readings = segments.iter().filter(|(partition, _)| *partition == Partition::Readings);
    let incident_filters = read_incident_filters(store, readings.map(|(_, segment)| segment))?;
    let (incident_segments, other_segments): (Vec<_>, Vec<_>) = segments.iter().partition(|(partition, segment)| {
        *partition == Partition::Readings && incident_filters.iter().any(|filter| segment.may_match(filter))
    });
    let mut first_error = None;
    for (partition, segment) in other_segments.iter().take(MAX_DELETIONS_PER_PASS) {
        match store.repair_segment(*partition, segment) {
            Ok(true) => segment.remove()?,
            Ok(false) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    for (_, segment) in incident_segments.iter().take(MAX_INCIDENT_COPIES_PER_PASS) {
        // `Partition::Incidents` only accepts records in order, so the later segments wait for a repaired one.
        if !store.repair_segment(Partition::Readings, segment)? {
            break;
        }
        preserve_incident_readings(store, segment, &incident_filters)?;
        segment.remove()?;
    }
    let is_complete =
        other_segments.len() <= MAX_DELETIONS_PER_PASS && incident_segments.len() <= MAX_INCIDENT_COPIES_PER_PASS;
    first_error.map_or(Ok(is_complete), Err)
}

fn sum_disk_bytes(segments: &[Segment]) -> u64 {
    segments.iter().map(get_disk_bytes).sum()
}

/// Returns 0 if the manifest is damaged.
fn get_disk_bytes(segment: &Segment) -> u64 {
    segment.get_summary().map_or(0, |summary| summary.disk_bytes)
}

/// Returns the age of the segment's last record, or 0 if the manifest is damaged.
fn get_age_ms(segment: &Segment, now_run_ms: u64) -> u64 {
    segment.get_summary().map_or(0, |summary| now_run_ms.saturating_sub(*summary.run_ms_range.end()))
}

/// Returns a filter for the readings of each incident that may overlap one of `segments`.
fn read_incident_filters<'a>(
    store: &SegmentStore,
    segments: impl Iterator<Item = &'a Segment>,
) -> Result<Vec<RecordFilter>, StoreError> {
    let ranges = segments.filter_map(Segment::get_summary).map(|summary| summary.run_ms_range.clone());
    let span = ranges.reduce(|left, right| *left.start().min(right.start())..=*left.end().max(right.end()));
    let mut filters = Vec::new();
    if let Some(span) = span {
        LogReader::new(&store.data_dir).visit_incidents(&Incident::build_overlap_filter(&span), |incident| {
            filters.push(incident.to_filter().to_readings_filter());
            Ok::<(), StoreError>(())
        })?;
    }
    Ok(filters)
}

/// Copies the records of `segment` that match one of `filters` to `Partition::Incidents`.
fn preserve_incident_readings(
    store: &SegmentStore,
    segment: &Segment,
    filters: &[RecordFilter],
) -> Result<(), StoreError> {
    let renames = LogReader::new(&store.data_dir).get_renames()?;
    let filters = filters.iter().filter(|filter| segment.may_match(filter));
    let selectors: Vec<RecordSelector> = filters.map(|filter| RecordSelector::new(filter.clone(), &renames)).collect();
    let mut records = segment.read_all_records()?.content;
    records.retain(|record| selectors.iter().any(|selector| selector.matches_record(record)));
    store.append_to_partition(Partition::Incidents, records)
}
