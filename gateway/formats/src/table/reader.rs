//! Reads the records below the header.

use super::line_source::LineSource;
use super::record::{Record, RecordParser};
use crate::error::{ParseError, ReadErrorKind};

/// A line that starts with one of these is a row from a spreadsheet, not a comment.
const ERROR_VALUES: [&str; 6] = ["#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NAME?"];

/// Yields records, skipping blank ones and `#` comments.
pub(crate) struct RecordReader {
    pub(super) lines: LineSource,
    parser: RecordParser,
    line_buffer: Vec<u8>,
}

impl RecordReader {
    pub fn new(lines: LineSource, delimiter: u8) -> Self {
        Self { lines, parser: RecordParser::new(delimiter), line_buffer: Vec::new() }
    }

    /// Reads up to `max_count` records.
    pub fn read_records(&mut self, max_count: usize) -> Result<Vec<Record>, ParseError> {
        let mut records = Vec::new();
        let mut record = Record::default();
        while records.len() < max_count && self.read_record(&mut record)? {
            records.push(record.clone());
        }
        Ok(records)
    }

    /// Writes the next record to `record`. Returns false at the end of the file.
    pub fn read_record(&mut self, record: &mut Record) -> Result<bool, ParseError> {
        // The first line of the record in progress, which spans several lines while a quote is open.
        let mut pending_start = None;
        while let Some(line_number) = self.lines.read_line(&mut self.line_buffer)? {
            let line = &self.line_buffer;
            let is_comment =
                line.starts_with(b"#") && !ERROR_VALUES.iter().any(|value| line.starts_with(value.as_bytes()));
            if pending_start.is_none() && (is_comment || line == b"\n") {
                continue;
            }
            let start_line = *pending_start.get_or_insert(line_number);
            if self.parser.push_line(line, record).map_err(|kind| kind.with_line(start_line))? {
                record.line_number = start_line;
                if record.iter().any(|cell| !cell.is_empty()) {
                    return Ok(true);
                }
                pending_start = None;
            }
        }
        match pending_start {
            Some(start_line) => Err(ReadErrorKind::UnclosedQuote.with_line(start_line)),
            None => Ok(false),
        }
    }
}
