//! An in-memory table with a header, such as a corpus index or labelled rows. It accepts the same encodings,
//! delimiters and number formats as a recording.

use std::error::Error;
use std::ops::Range;
use std::path::Path;

use crate::column_role::{assign_roles, select_time_column};
use crate::error::{CellError, ParseError, ReadError, ReadErrorKind};
use crate::normalize::is_same_name;
use crate::number::{self, DecimalMark, NumberError};
use crate::table::{LineSource, Record, Table, find_header};
use crate::time::{DateOrder, SECONDS_PER_DAY, TimeParser};

/// The row and cell limits bound a sheet's memory to about 400 MB.
const MAX_ROWS: usize = 1_000_000;
const MAX_CELLS: usize = 12_000_000;
/// The number of leading rows from which the decimal mark is inferred.
const DECIMAL_MARK_SAMPLE_ROWS: usize = 1000;
/// The years 2000 to 2099 as spreadsheet serial dates: days since 1900, with the time of day as the fraction.
const SERIAL_DATE_RANGE: Range<f64> = 36_526.0..73_050.0;
/// Times in `SERIAL_DATE_RANGE` are serial dates, not seconds, if any step between rows is positive and below this.
const MAX_SERIAL_DATE_STEP: f64 = 0.005;

pub struct Sheet {
    file: String,
    header: Record,
    records: Vec<Record>,
    decimal_mark: Option<DecimalMark>,
}

impl Sheet {
    /// Reads the file at `path`. The header is the row that contains the most of `expected_columns`. If
    /// `decimal_mark` is `None`, it is inferred from the data.
    pub fn open(path: &Path, expected_columns: &[&str], decimal_mark: Option<DecimalMark>) -> Result<Self, ReadError> {
        Self::parse_file(path, expected_columns, decimal_mark)
            .map_err(|error| error.with_file(&path.display().to_string()))
    }

    fn parse_file(
        path: &Path,
        expected_columns: &[&str],
        decimal_mark: Option<DecimalMark>,
    ) -> Result<Self, ParseError> {
        let count_known_names = |record: &Record| record.count_matching_names(expected_columns);
        let Table { header, mut body, delimiter, .. } = find_header(LineSource::open(path)?, count_known_names)?;
        let mut records = Vec::new();
        let mut record = Record::default();
        while body.read_record(&mut record)? {
            record.validate_width(&header)?;
            if records.len() == MAX_ROWS.min(MAX_CELLS / header.len()) {
                let kind = ReadErrorKind::SheetTooLarge { max_rows: MAX_ROWS, max_cells: MAX_CELLS };
                return Err(kind.with_line(record.line_number));
            }
            let is_repeated_header = record.iter().eq(header.iter());
            if !is_repeated_header {
                records.push(record.clone());
            }
        }
        let numeric_cells = records
            .iter()
            .take(DECIMAL_MARK_SAMPLE_ROWS)
            .flat_map(Record::iter)
            .filter(|cell| number::split_number_and_unit(cell).1.is_empty());
        let decimal_mark = decimal_mark.or(DecimalMark::infer_from_cells(numeric_cells, delimiter));
        Ok(Self { file: path.display().to_string(), header, records, decimal_mark })
    }

    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.header.iter()
    }

    /// Returns the index of the column `name`. Without an exact match, case, spaces and punctuation are ignored.
    pub fn find_column(&self, name: &str) -> Option<usize> {
        let exact_match = self.column_names().position(|column_name| column_name == name);
        exact_match.or_else(|| self.column_names().position(|column_name| is_same_name(column_name, name)))
    }

    /// Like [`Self::find_column`], but a missing column is an error.
    pub fn require_column(&self, name: &str) -> Result<usize, ReadError> {
        self.find_column(name).ok_or_else(|| {
            ReadErrorKind::ColumnNotFound { name: name.to_owned(), columns: self.header.to_vec() }
                .with_line(self.header.line_number)
                .with_file(&self.file)
        })
    }

    /// Returns whether a recording would accept a column called `name` as its time column.
    pub fn is_time_column(name: &str) -> bool {
        select_time_column(&assign_roles([name], &[])).is_some()
    }

    /// Returns each row's time in seconds, from the best time column among `column_indices`, or `None` if there is no
    /// time column among them.
    pub fn parse_times_s(
        &self,
        column_indices: &[usize],
        date_order: Option<DateOrder>,
    ) -> Result<Option<Vec<f64>>, ReadError> {
        let roles = assign_roles(column_indices.iter().map(|index| self.header.get(*index)), &[]);
        let Some(time_column) = select_time_column(&roles) else {
            return Ok(None);
        };
        let column_index = column_indices[time_column.index];
        let mut parser = TimeParser::new(time_column.format, date_order);
        let mut times = Vec::with_capacity(self.records.len());
        for row in self.rows() {
            let time = parser
                .parse_cell(row.get_text(column_index), self.decimal_mark)
                .map_err(|cause| row.locate_error(column_index, cause))?;
            times.push(time.seconds);
        }
        if parser.is_unit_unknown() && are_serial_dates(&times) {
            return Ok(Some(times.iter().map(|days| days * SECONDS_PER_DAY).collect()));
        }
        Ok(Some(times))
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = SheetRow<'_>> {
        self.records.iter().map(|record| SheetRow { sheet: self, record })
    }
}

fn are_serial_dates(times: &[f64]) -> bool {
    times.iter().all(|time| SERIAL_DATE_RANGE.contains(time))
        && times.array_windows().any(|&[previous, next]| next > previous && next < previous + MAX_SERIAL_DATE_STEP)
}

#[derive(Clone, Copy)]
pub struct SheetRow<'a> {
    sheet: &'a Sheet,
    record: &'a Record,
}

impl<'a> SheetRow<'a> {
    /// Returns the trimmed cell, or `""` if the row ends before `column_index`.
    pub fn get_text(self, column_index: usize) -> &'a str {
        self.record.get(column_index)
    }

    /// Parses the cell as a number without a unit. Returns `None` for a missing value.
    pub fn parse_number(self, column_index: usize) -> Result<Option<f64>, ReadError> {
        let cell = self.get_text(column_index);
        match number::parse_number(cell, self.sheet.decimal_mark) {
            Ok((value, "")) => Ok(Some(value)),
            _ if number::is_missing_value(cell) => Ok(None),
            Ok(_) => Err(self.locate_error(column_index, NumberError::UnexpectedSuffix { cell: cell.to_owned() })),
            Err(cause) => Err(self.locate_error(column_index, cause)),
        }
    }

    /// Parses 0 or 1, true or false, yes or no, on or off. Returns `None` for a missing value.
    pub fn parse_flag(self, column_index: usize) -> Result<Option<bool>, ReadError> {
        number::parse_flag(self.get_text(column_index), self.sheet.decimal_mark)
            .map_err(|cause| self.locate_error(column_index, cause))
    }

    /// Wraps the caller's validation error `cause` with the file name, the line number and the column name.
    pub fn create_error(self, column_index: usize, cause: impl Into<Box<dyn Error + Send + Sync>>) -> ReadError {
        self.locate_error(column_index, CellError::Validation(cause.into()))
    }

    fn locate_error(self, column_index: usize, cause: impl Into<CellError>) -> ReadError {
        self.record.create_cell_error(&self.sheet.header, column_index, cause).with_file(&self.sheet.file)
    }
}
