//! The reader for recordings. For a file that is oldest first, its memory use does not grow with the file.

use std::collections::VecDeque;
use std::path::Path;

use emberwatch_quantities::{Millis, Quantity};

use super::median::compute_median;
use super::open::open_source;
use super::options::ReadOptions;
use super::order::RowOrder;
use super::row::Row;
use super::source::{DecodedRecord, LOOKAHEAD_RECORDS, MAX_BUFFERED_ROWS, RecordSource};
use super::unit_check::UnitCheck;
use crate::error::{ParseError, ReadError, ReadErrorKind};

const MIN_SAMPLE_INTERVAL: Millis = Millis(10);
/// Times without a unit that step by at least this much may be milliseconds.
const MIN_AMBIGUOUS_STEP: u64 = 100;
/// A decrease in time of at least `MIN_RESTART_DECREASE_S`, after at least `MIN_SEGMENT_ROWS` rows, starts a new
/// segment: another recording was appended. Any other decrease means that the rows are out of order.
const MIN_RESTART_DECREASE_S: f64 = 600.0;
const MIN_SEGMENT_ROWS: u64 = 60;
/// More records than this with one time mean that the time column is too coarse, or is the wrong column.
const MAX_RECORDS_PER_TIME: u32 = 200;

/// An iterator over the rows of a recording.
pub struct Recording {
    file: String,
    source: Box<dyn RecordSource>,
    unit_check: UnitCheck,
    lookahead: VecDeque<DecodedRecord>,
    interval: Option<Millis>,
    segment: Option<Segment>,
}

/// A run of rows with increasing times.
struct Segment {
    start_s: f64,
    latest_s: f64,
    row_count: u64,
}

impl Recording {
    /// Opens a table or a capture of a serial line, either of which may be gzipped.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, ReadError> {
        let file = path.display().to_string();
        open_source(path, options)
            .and_then(|source| Self::from_source(&file, source))
            .map_err(|error| error.with_file(&file))
    }

    fn from_source(file: &str, mut source: Box<dyn RecordSource>) -> Result<Self, ParseError> {
        let mut records = Vec::new();
        read_records(&mut *source, &mut records, LOOKAHEAD_RECORDS)?;
        let first_line_number = records.first().ok_or(ReadErrorKind::NoReadings)?.line_number;
        let order = RowOrder::detect_order(&records);
        if order != RowOrder::OldestFirst {
            read_records(&mut *source, &mut records, MAX_BUFFERED_ROWS)?;
            if let Some(record) = source.read_record()? {
                return Err(
                    ReadErrorKind::TooManyRowsToSort { max_rows: MAX_BUFFERED_ROWS }.with_line(record.line_number)
                );
            }
            order.reorder_records(&mut records, source.get_time_parser().is_relative());
        }
        let summary = source.build_summary();
        let leading_records = &records[..records.len().min(LOOKAHEAD_RECORDS)];
        let interval =
            summary.quantities.iter().filter_map(|quantity| estimate_interval(leading_records, *quantity)).max();
        if let Some(interval) = interval {
            validate_interval(interval, summary.unitless_time_column)
                .map_err(|kind| kind.with_line(first_line_number))?;
        }
        let unit_check = UnitCheck::new(summary.unitless_columns);
        Ok(Self { file: file.to_owned(), source, unit_check, lookahead: records.into(), interval, segment: None })
    }

    /// The median sample interval of the slowest channel, or `None` if no channel has two readings.
    pub fn interval(&self) -> Option<Millis> {
        self.interval
    }

    /// The quantities that have a column. For a capture, they are those of the lines that have been read so far.
    pub fn quantities(&self) -> impl Iterator<Item = Quantity> + use<> {
        self.source.build_summary().quantities.into_iter()
    }

    /// Returns a note for the user that lists the columns which are not read, or `None` if there are none.
    pub fn describe_ignored_columns(&self) -> Option<String> {
        let names = self.source.build_summary().ignored_names.join(", ");
        (!names.is_empty()).then(|| format!("{}: ignored {names} (--map COLUMN=LABEL reads a column)", self.file))
    }

    /// Returns a note for the user that counts the rows and cells skipped so far, or `None` if there are none.
    pub fn describe_skipped_input(&self) -> Option<String> {
        let summary = self.source.build_summary();
        let counts = [
            summary.skipped_rows.describe_count("row", "with no usable time or reading"),
            summary.skipped_cells.describe_count("cell", "without a number"),
        ];
        let phrases: Vec<String> = counts.into_iter().flatten().collect();
        (!phrases.is_empty()).then(|| format!("{}: skipped {}", self.file, phrases.join(" and ")))
    }

    /// Decodes the next record if `lookahead` is empty. It stays empty only at the end of the file.
    fn fill_lookahead(&mut self) -> Result<(), ParseError> {
        if self.lookahead.is_empty() {
            self.lookahead.extend(self.source.read_record()?);
        }
        Ok(())
    }

    /// Merges the next record with those after it that have the same time, so that a duplicated row does not count as
    /// a second reading.
    fn read_merged_record(&mut self) -> Result<Option<DecodedRecord>, ParseError> {
        self.fill_lookahead()?;
        let Some(mut merged) = self.lookahead.pop_front() else {
            return Ok(None);
        };
        let time_s = merged.time.seconds;
        let mut record_count = 1;
        loop {
            self.fill_lookahead()?;
            let Some(next) = self.lookahead.pop_front_if(|next| next.time.seconds == time_s) else {
                return Ok(Some(merged));
            };
            record_count += 1;
            let has_conflict = next
                .sample
                .iter_reported()
                .any(|(quantity, reading)| merged.sample.get(quantity).is_ok_and(|value| Ok(value) != reading));
            if (next.time.lacks_seconds && has_conflict) || record_count > MAX_RECORDS_PER_TIME {
                return Err(ReadErrorKind::DuplicateTime { time_s }.with_line(next.line_number));
            }
            for (quantity, reading) in next.sample.iter_reported() {
                merged.sample.set(quantity, reading);
            }
            merged.alarms = next.alarms;
        }
    }

    fn read_row(&mut self) -> Result<Option<Row>, ParseError> {
        let Some(record) = self.read_merged_record()? else {
            return Ok(None);
        };
        self.unit_check.validate_record(&record)?;
        let time_s = record.time.seconds;
        if let Some(ended) = self.segment.take_if(|segment| time_s < segment.latest_s) {
            let decrease_s = ended.latest_s - time_s;
            if decrease_s < MIN_RESTART_DECREASE_S || ended.row_count < MIN_SEGMENT_ROWS {
                let decrease_s = (decrease_s * 1000.0).round() / 1000.0;
                return Err(ReadErrorKind::TimeDecreases { decrease_s }.with_line(record.line_number));
            }
        }
        let segment = self.segment.get_or_insert(Segment { start_s: time_s, latest_s: time_s, row_count: 0 });
        segment.latest_s = time_s;
        segment.row_count += 1;
        Ok(Some(Row {
            line_number: record.line_number,
            segment_start_s: (segment.row_count == 1).then_some(time_s),
            elapsed: to_millis(time_s - segment.start_s),
            sample: record.sample,
            alarms: record.alarms,
        }))
    }
}

impl Iterator for Recording {
    type Item = Result<Row, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_row().map_err(|error| error.with_file(&self.file)).transpose()
    }
}

/// Appends records from `source` until `records` has `max_count` of them or the file ends.
fn read_records(
    source: &mut dyn RecordSource,
    records: &mut Vec<DecodedRecord>,
    max_count: usize,
) -> Result<(), ParseError> {
    while records.len() < max_count
        && let Some(record) = source.read_record()?
    {
        records.push(record);
    }
    Ok(())
}

fn to_millis(seconds: f64) -> Millis {
    Millis((seconds * 1000.0).round() as u64)
}

/// Returns the median of the positive intervals between the readings of `quantity` in `records`.
fn estimate_interval(records: &[DecodedRecord], quantity: Quantity) -> Option<Millis> {
    let times_s: Vec<f64> =
        records.iter().filter(|record| record.sample.get(quantity).is_ok()).map(|record| record.time.seconds).collect();
    let intervals_s = times_s.array_windows().map(|[previous_s, next_s]| next_s - previous_s);
    compute_median(intervals_s.filter(|interval_s| *interval_s > 0.0)).map(to_millis)
}

/// Rejects a sample `interval` which suggests that the time column is in days or milliseconds instead of seconds.
fn validate_interval(interval: Millis, unitless_time_column: Option<String>) -> Result<(), ReadErrorKind> {
    if interval < MIN_SAMPLE_INTERVAL {
        return Err(ReadErrorKind::IntervalTooShort { min_interval_ms: MIN_SAMPLE_INTERVAL.0 });
    }
    let step = interval.as_secs();
    // A slow logger samples at whole minutes (within 2 s, up to 15 minutes); a sketch that prints `millis()` does not.
    let is_whole_minutes = step <= 900 && (step + 2) % 60 <= 4;
    if let Some(column) = unitless_time_column
        && step >= MIN_AMBIGUOUS_STEP
        && !is_whole_minutes
    {
        return Err(ReadErrorKind::AmbiguousTimeUnit { column, step });
    }
    Ok(())
}
