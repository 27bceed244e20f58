//! Detects and corrects the order of a file whose rows are not oldest first.

use super::source::DecodedRecord;

/// Fewer decreases in time than this are an error in the file or a restart, not a property of the export.
const MIN_DECREASE_COUNT: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RowOrder {
    OldestFirst,
    NewestFirst,
    Unsorted,
}

impl RowOrder {
    /// Newest first means that 90% of the changes in time are decreases, and unsorted that 25% are.
    pub fn detect_order(records: &[DecodedRecord]) -> Self {
        let steps_s = records.array_windows().map(|[previous, next]| next.time.seconds - previous.time.seconds);
        let change_count = steps_s.clone().filter(|step_s| *step_s != 0.0).count();
        let decrease_count = steps_s.filter(|step_s| *step_s < 0.0).count();
        if decrease_count < MIN_DECREASE_COUNT || decrease_count * 4 < change_count {
            Self::OldestFirst
        } else if decrease_count * 10 >= change_count * 9 {
            Self::NewestFirst
        } else {
            Self::Unsorted
        }
    }

    /// Puts `records` oldest first. If `is_time_relative`, their times then count from the oldest.
    pub fn reorder_records(self, records: &mut [DecodedRecord], is_time_relative: bool) {
        match self {
            Self::OldestFirst => return,
            // Sorting would interleave the hour that repeats when daylight saving time ends.
            Self::NewestFirst => records.reverse(),
            Self::Unsorted => records.sort_unstable_by(|left, right| {
                left.time.seconds.total_cmp(&right.time.seconds).then(left.line_number.cmp(&right.line_number))
            }),
        }
        if is_time_relative && let Some(start_s) = records.first().map(|record| record.time.seconds) {
            for record in records {
                record.time.seconds -= start_s;
            }
        }
    }
}
