//! Reads a capture of a serial line: each line is a timestamp, followed by what the node printed.

use std::collections::BTreeSet;

use emberwatch_quantities::{Quantity, Sample};

use super::options::ReadOptions;
use super::source::{DecodedRecord, RecordSource, SkipCount, SourceSummary};
use crate::column_role::ColumnMapping;
use crate::error::{ParseError, ReadErrorKind};
use crate::line::{LineReader, NodeMap};
use crate::number::DecimalMark;
use crate::table::LineSource;
use crate::time::{TimeError, TimeFormat, TimeParser, split_leading_timestamp};

const MAX_IGNORED_LABELS: usize = 32;
/// What the Arduino IDE and PlatformIO put after a timestamp. No table has it.
const MONITOR_MARKERS: [&str; 2] = ["->", ">"];
/// The other text that may precede the node's output.
const SEPARATORS: [&str; 7] = ["- ", ",", ";", "|", ":", "INFO", "DEBUG"];

pub(super) struct CaptureSource {
    lines: LineSource,
    line_buffer: Vec<u8>,
    line_reader: LineReader,
    time_parser: TimeParser,
    quantities: BTreeSet<Quantity>,
    ignored_labels: BTreeSet<String>,
    skipped_rows: SkipCount,
}

/// Returns whether any of `lines` has a timestamp that is followed by a reading or by a serial monitor's marker.
pub(super) fn is_capture(lines: &[String], mappings: &[ColumnMapping]) -> bool {
    // With names for its positions, a table without a header would also give readings.
    let mut line_reader = create_line_reader(build_node_map(mappings, false).unwrap_or_default());
    lines.iter().filter_map(|line| split_leading_timestamp(line)).any(|(_, remainder)| {
        MONITOR_MARKERS.iter().any(|marker| remainder.trim_start().starts_with(marker))
            || !parse_message(&mut line_reader, remainder).0.is_empty()
    })
}

impl CaptureSource {
    pub fn new(lines: LineSource, options: &ReadOptions) -> Result<Self, ParseError> {
        Ok(Self {
            lines,
            line_buffer: Vec::new(),
            line_reader: create_line_reader(build_node_map(&options.mappings, true)?),
            time_parser: TimeParser::new(TimeFormat::Auto, options.date_order),
            quantities: BTreeSet::new(),
            ignored_labels: BTreeSet::new(),
            skipped_rows: SkipCount::default(),
        })
    }

    /// Returns `None` if `line_buffer` has no timestamp or no reading.
    fn decode_line(&mut self, line_number: u64) -> Result<Option<DecodedRecord>, ParseError> {
        let line = String::from_utf8_lossy(&self.line_buffer);
        let Some((timestamp, remainder)) = split_leading_timestamp(&line) else {
            return Ok(None);
        };
        let (sample, unknown_labels) = parse_message(&mut self.line_reader, remainder);
        self.ignored_labels.extend(unknown_labels.into_iter().take(MAX_IGNORED_LABELS - self.ignored_labels.len()));
        if sample.is_empty() {
            return Ok(None);
        }
        self.quantities.extend(sample.iter_reported().map(|(quantity, _)| quantity));
        match self.time_parser.parse_cell(&timestamp, Some(DecimalMark::Point)) {
            Ok(time) => Ok(Some(DecodedRecord::new(line_number, time, sample))),
            Err(TimeError::InvalidDateTime { .. }) => Ok(None),
            Err(cause) => Err(ReadErrorKind::InvalidTimestamp { cause }.with_line(line_number)),
        }
    }
}

impl RecordSource for CaptureSource {
    fn read_record(&mut self) -> Result<Option<DecodedRecord>, ParseError> {
        while let Some(line_number) = self.lines.read_line(&mut self.line_buffer)? {
            if let Some(record) = self.decode_line(line_number)? {
                return Ok(Some(record));
            }
            if !self.line_buffer.trim_ascii().is_empty() {
                self.skipped_rows.record_line(line_number);
            }
        }
        if self.quantities.is_empty() {
            return Err(
                ReadErrorKind::NoReadingsInCapture { labels: self.ignored_labels.iter().cloned().collect() }.into()
            );
        }
        Ok(None)
    }

    fn get_time_parser(&self) -> &TimeParser {
        &self.time_parser
    }

    fn build_summary(&self) -> SourceSummary {
        SourceSummary {
            quantities: self.quantities.iter().copied().collect(),
            ignored_names: self.ignored_labels.iter().map(|label| format!("{label:?}")).collect(),
            skipped_rows: self.skipped_rows,
            ..SourceSummary::default()
        }
    }
}

/// Converts `--map` options to a node's `map` and, if `includes_positions`, its `columns`.
fn build_node_map(mappings: &[ColumnMapping], includes_positions: bool) -> Result<NodeMap, ReadErrorKind> {
    let mut columns = Vec::new();
    let mut names = Vec::new();
    for mapping in mappings {
        match mapping.get_column_index() {
            Some(index) if includes_positions => {
                columns.resize(columns.len().max(index + 1), "ignore");
                columns[index] = &mapping.label;
            }
            Some(_) => {}
            None => names.push((&*mapping.column_name, &*mapping.label)),
        }
    }
    NodeMap::from_labels(&columns, &names).map_err(|cause| ReadErrorKind::InvalidCaptureMapping { cause })
}

fn create_line_reader(map: NodeMap) -> LineReader {
    let mut line_reader = LineReader::new(map);
    // A line that has its timestamp is not truncated, even if it is the first.
    line_reader.push_byte(b'\n');
    line_reader
}

/// Returns the readings and the unknown labels in `text`, which follows a timestamp and ends with its line terminator.
fn parse_message(line_reader: &mut LineReader, text: &str) -> (Sample, Vec<String>) {
    let mut message = text.trim_start_matches([' ', '\t']);
    while let Some(remainder) = MONITOR_MARKERS.iter().chain(&SEPARATORS).find_map(|text| message.strip_prefix(text)) {
        message = remainder.trim_start_matches([' ', '\t']);
    }
    let parsed_line = message.bytes().filter_map(|byte| line_reader.push_byte(byte)).last();
    parsed_line.map_or((Sample::EMPTY, Vec::new()), |line| (line.sample, line.unknown_labels))
}
