use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use emberwatch_core::EntityKind;
use jiff::{SignedDuration, Timestamp};

use crate::record::{Record, is_same_zone};
use crate::renames::RenameHistory;

/// The longest time that a record of readings covers: normally one minute, but more on an overloaded gateway.
const MAX_READINGS_PERIOD_MS: u64 = 120_000;

/// Selects the records that satisfy all of its fields.
#[derive(Clone, Debug)]
pub struct RecordFilter {
    /// A zone's current name, ignoring case and surrounding spaces. `None` matches every zone.
    pub zone: Option<String>,
    pub time_range: RangeInclusive<Timestamp>,
    pub run_ms_range: RangeInclusive<u64>,
    pub number_range: RangeInclusive<u64>,
}

impl RecordFilter {
    pub const ALL: Self = Self {
        zone: None,
        time_range: Timestamp::MIN..=Timestamp::MAX,
        run_ms_range: 0..=u64::MAX,
        number_range: 0..=u64::MAX,
    };

    /// Extends the end of both time ranges, to match each record of readings whose first rows are within them.
    pub(crate) fn to_readings_filter(&self) -> Self {
        let margin = SignedDuration::from_millis(MAX_READINGS_PERIOD_MS as i64);
        let end_time = self.time_range.end().checked_add(margin).unwrap_or(Timestamp::MAX);
        let end_run_ms = self.run_ms_range.end().saturating_add(MAX_READINGS_PERIOD_MS);
        Self {
            time_range: *self.time_range.start()..=end_time,
            run_ms_range: *self.run_ms_range.start()..=end_run_ms,
            ..self.clone()
        }
    }
}

/// A filter whose zone has been resolved against the renames.
#[derive(Clone)]
pub(crate) struct RecordSelector<'a> {
    pub filter: RecordFilter,
    /// The normalised names under which the zone's records may be stored. `None` selects every zone.
    pub stored_zones: Option<BTreeSet<String>>,
    renames: &'a RenameHistory,
}

impl<'a> RecordSelector<'a> {
    pub fn new(filter: RecordFilter, renames: &'a RenameHistory) -> Self {
        let stored_zones = filter.zone.as_ref().map(|zone| renames.list_stored_zone_names(zone));
        Self { filter, stored_zones, renames }
    }

    /// Selects by the ranges of `filter` alone.
    pub fn from_ranges(filter: &RecordFilter) -> Self {
        Self::new(RecordFilter { zone: None, ..filter.clone() }, RenameHistory::EMPTY)
    }

    pub fn matches_record<B>(&self, record: &Record<B>) -> bool {
        let get_current_zone = || self.renames.get_current_name(EntityKind::Zone, &record.zone, record.number);
        self.filter.number_range.contains(&record.number)
            && self.filter.time_range.contains(&record.time)
            && self.filter.run_ms_range.contains(&record.run_ms)
            && self.filter.zone.as_ref().is_none_or(|zone| is_same_zone(zone, &get_current_zone()))
    }
}

pub(crate) fn has_overlap<T: PartialOrd>(left: &RangeInclusive<T>, right: &RangeInclusive<T>) -> bool {
    left.start() <= right.end() && right.start() <= left.end()
}
