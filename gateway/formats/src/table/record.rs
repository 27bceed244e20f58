//! One CSV record, and the parser that splits lines into its cells.

use csv_core::ReadRecordResult;

use crate::error::{CellError, ParseError, ReadErrorKind};
use crate::normalize::is_same_name;

pub(super) const MAX_RECORD_BYTES: usize = 64 * 1024;
pub(crate) const MAX_COLUMNS: usize = 1024;

#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// The line on which the record starts.
    pub line_number: u64,
    /// All cells, concatenated.
    text: String,
    /// The offset in `text` at which each cell ends.
    cell_ends: Vec<usize>,
}

impl Record {
    pub fn from_cells(line_number: u64, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut record = Self { line_number, ..Self::default() };
        for cell in cells {
            record.text.push_str(cell.as_ref());
            record.cell_ends.push(record.text.len());
        }
        record
    }

    pub fn len(&self) -> usize {
        self.cell_ends.len()
    }

    /// Returns the trimmed cell, or `""` if the record ends before `column_index`.
    pub fn get(&self, column_index: usize) -> &str {
        let start = column_index.checked_sub(1).and_then(|previous| self.cell_ends.get(previous)).copied().unwrap_or(0);
        self.cell_ends.get(column_index).and_then(|end| self.text.get(start..*end)).map_or("", str::trim)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column_index| self.get(column_index))
    }

    pub fn to_vec(&self) -> Vec<String> {
        self.iter().map(str::to_owned).collect()
    }

    /// Counts the cells that equal one of `names` after normalization.
    pub fn count_matching_names(&self, names: &[&str]) -> usize {
        self.iter().filter(|cell| names.iter().any(|name| is_same_name(name, cell))).count()
    }

    /// Fails if the record has a non-empty cell beyond the last column of `header`.
    pub fn validate_width(&self, header: &Self) -> Result<(), ParseError> {
        if self.iter().skip(header.len()).all(str::is_empty) {
            return Ok(());
        }
        let kind = ReadErrorKind::RowWiderThanHeader { cell_count: self.len(), column_count: header.len() };
        Err(kind.with_line(self.line_number))
    }

    /// Wraps `cause` with this record's line number and the name that `header` has at `column_index`.
    pub fn create_cell_error(&self, header: &Self, column_index: usize, cause: impl Into<CellError>) -> ParseError {
        ReadErrorKind::InvalidCell { column: header.get(column_index).to_owned(), cause: cause.into() }
            .with_line(self.line_number)
    }
}

/// Splits lines into cells. A quoted cell may span lines.
pub(super) struct RecordParser {
    reader: csv_core::Reader,
    text_buffer: Vec<u8>,
    cell_ends: Vec<usize>,
    /// The used length of `text_buffer`.
    byte_count: usize,
    /// The used length of `cell_ends`.
    cell_count: usize,
}

impl RecordParser {
    pub fn new(delimiter: u8) -> Self {
        Self {
            reader: csv_core::ReaderBuilder::new().delimiter(delimiter).build(),
            text_buffer: vec![0; MAX_RECORD_BYTES],
            cell_ends: vec![0; MAX_COLUMNS],
            byte_count: 0,
            cell_count: 0,
        }
    }

    /// Consumes `line`, which must end in `\n`. Returns true if it completes a record, which is written to `record`.
    pub fn push_line(&mut self, line: &[u8], record: &mut Record) -> Result<bool, ReadErrorKind> {
        let (result, _, added_bytes, added_cells) = self.reader.read_record(
            line,
            &mut self.text_buffer[self.byte_count..],
            &mut self.cell_ends[self.cell_count..],
        );
        self.byte_count += added_bytes;
        self.cell_count += added_cells;
        match result {
            ReadRecordResult::InputEmpty | ReadRecordResult::End => return Ok(false),
            ReadRecordResult::OutputFull => return Err(ReadErrorKind::RowTooLong { max_bytes: MAX_RECORD_BYTES }),
            ReadRecordResult::OutputEndsFull => return Err(ReadErrorKind::TooManyColumns { max_columns: MAX_COLUMNS }),
            ReadRecordResult::Record => {}
        }
        record.text.clear();
        record.text.push_str(&String::from_utf8_lossy(&self.text_buffer[..self.byte_count]));
        record.cell_ends.clear();
        record.cell_ends.extend(&self.cell_ends[..self.cell_count]);
        self.byte_count = 0;
        self.cell_count = 0;
        Ok(true)
    }
}
