//! The interface between the layouts of a file and the reader that orders and merges their records.

use emberwatch_quantities::{Quantity, Sample};

use super::row::Alarms;
use crate::error::ParseError;
use crate::time::{ParsedTime, TimeParser};

/// The number of leading records from which the decimal mark, the row order and the sample interval are inferred.
pub(super) const LOOKAHEAD_RECORDS: usize = 1000;
/// The limit for a file that must be reordered in memory.
pub(super) const MAX_BUFFERED_ROWS: usize = 1_000_000;

pub(super) struct DecodedRecord {
    pub line_number: u64,
    pub time: ParsedTime,
    pub sample: Sample,
    pub alarms: Alarms,
}

impl DecodedRecord {
    pub fn new(line_number: u64, time: ParsedTime, sample: Sample) -> Self {
        Self { line_number, time, sample, alarms: Alarms::default() }
    }
}

/// What a source has read and skipped so far.
#[derive(Clone, Default)]
pub(super) struct SourceSummary {
    pub quantities: Vec<Quantity>,
    /// The name of each column for which neither the header nor a cell has given a unit.
    pub unitless_columns: Vec<(Quantity, String)>,
    /// The quoted names of the columns, series or labels that are not read.
    pub ignored_names: Vec<String>,
    /// The name of the time column, if its values are numbers without a unit.
    pub unitless_time_column: Option<String>,
    pub skipped_rows: SkipCount,
    pub skipped_cells: SkipCount,
}

#[derive(Clone, Copy, Default)]
pub(super) struct SkipCount {
    count: u64,
    first_line_number: u64,
}

impl SkipCount {
    pub fn record_line(&mut self, line_number: u64) {
        if self.count == 0 {
            self.first_line_number = line_number;
        }
        self.count += 1;
    }

    /// Returns a phrase such as `3 rows without a number (from line 7)`, or `None` if the count is zero.
    pub fn describe_count(self, noun: &str, reason: &str) -> Option<String> {
        let Self { count, first_line_number } = self;
        match count {
            0 => None,
            1 => Some(format!("1 {noun} {reason} (line {first_line_number})")),
            _ => Some(format!("{count} {noun}s {reason} (from line {first_line_number})")),
        }
    }
}

pub(super) trait RecordSource: Send {
    /// Returns `None` at the end of the file.
    fn read_record(&mut self) -> Result<Option<DecodedRecord>, ParseError>;

    fn get_time_parser(&self) -> &TimeParser;

    fn build_summary(&self) -> SourceSummary;
}
