//! The errors of reading a CSV file. Each message includes its cause, so none exposes a separate `source`.

use std::error::Error;
use std::io;

use emberwatch_quantities::Quantity;

use crate::line::NodeMapError;
use crate::number::NumberError;
use crate::time::TimeError;

#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {kind}", line_number.map_or(String::new(), |number| format!(", line {number}")))]
pub struct ReadError {
    pub file: String,
    /// `None` if the error concerns the whole file.
    pub line_number: Option<u64>,
    pub kind: ReadErrorKind,
}

/// A [`ReadError`] without the file name, which the parsers do not have.
#[derive(Debug)]
pub(crate) struct ParseError {
    line_number: Option<u64>,
    kind: ReadErrorKind,
}

impl ParseError {
    pub fn with_file(self, file: &str) -> ReadError {
        ReadError { file: file.to_owned(), line_number: self.line_number, kind: self.kind }
    }
}

impl From<ReadErrorKind> for ParseError {
    fn from(kind: ReadErrorKind) -> Self {
        Self { line_number: None, kind }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReadErrorKind {
    #[error("cannot be read: {cause}")]
    Io { cause: io::Error },
    #[error("the first line contains a NUL byte, so this is not a text file; save it as CSV")]
    BinaryFile,
    #[error("the file is empty")]
    EmptyFile,
    #[error(
        "no row of column names in the first {searched_lines} lines; columns are split by commas, semicolons, tabs or |"
    )]
    HeaderNotFound { searched_lines: usize },
    #[error("the line is over {max_bytes} bytes; is this a CSV file?")]
    LineTooLong { max_bytes: usize },
    #[error("the row is over {max_bytes} bytes; is a quote left open?")]
    RowTooLong { max_bytes: usize },
    #[error("the row has more than {max_columns} columns")]
    TooManyColumns { max_columns: usize },
    #[error("a quote opens here and is never closed")]
    UnclosedQuote,
    #[error(
        "{cell_count} cells under {column_count} column names; is a comma both the delimiter and the decimal mark?"
    )]
    RowWiderThanHeader { cell_count: usize, column_count: usize },
    #[error("there are more than {max_rows} rows or {max_cells} cells")]
    SheetTooLarge { max_rows: usize, max_cells: usize },

    #[error("no column named {name:?} among {columns:?}")]
    ColumnNotFound { name: String, columns: Vec<String> },
    #[error("--map names {name:?}, but the columns are {}", join_quoted(columns))]
    MappedColumnNotFound { name: String, columns: Vec<String> },
    #[error(
        "no time column among {}; name it with --map COLUMN=time_s or --map COLUMN=timestamp",
        join_quoted(columns)
    )]
    NoTimeColumn { columns: Vec<String> },
    #[error("the file has no header; name its columns by position, each with the label that it holds, as in {example}")]
    NoHeader { example: String },
    #[error("no sensor column among {}; name one with an option like --map COLUMN=co_ppm", join_quoted(columns))]
    NoSensorColumn { columns: Vec<String> },
    #[error("both {name:?} and {name:?} hold {quantity}; drop the second with --map {position}=ignore")]
    DuplicateColumnName { name: String, position: usize, quantity: Quantity },
    #[error(
        "both {first:?} and {second:?} hold {quantity}; drop one with --map \"{second}=ignore\" or --map \"{first}=ignore\""
    )]
    DuplicateQuantity { first: String, second: String, quantity: Quantity },
    #[error("{cause}")]
    InvalidUnitsRow { cause: UnitError },
    #[error("time is in {unit}, not in seconds; say so with --map COLUMN=time_ms or time_min")]
    TimeUnitNotSeconds { unit: String },

    #[error("column {column:?}: {cause}")]
    InvalidCell { column: String, cause: CellError },
    #[error("there are no readings below the header")]
    NoReadings,
    #[error(
        "the rows are under {min_interval_ms} ms apart; \
         if the times are a spreadsheet's day numbers, save them as dates"
    )]
    IntervalTooShort { min_interval_ms: u64 },
    #[error(
        "the times step by {step}, which could be seconds or milliseconds; \
         say which with --map \"{column}=time_ms\" or time_s"
    )]
    AmbiguousTimeUnit { column: String, step: u64 },
    #[error("several rows have this same time ({time_s} s); save the times with their seconds")]
    DuplicateTime { time_s: f64 },
    #[error("time goes back by {decrease_s} s; sort the rows by time, oldest first")]
    TimeDecreases { decrease_s: f64 },
    #[error("the rows are not oldest first, and at most {max_rows} can be sorted; export a shorter period")]
    TooManyRowsToSort { max_rows: usize },
    #[error("{cause}")]
    LongTable { cause: LongTableError },

    #[error("{cause}")]
    InvalidTimestamp { cause: TimeError },
    #[error(
        "no line of this capture has a reading; ignored [{}]; name every bare column after the timestamp by \
         position, as in --map 1=temperature_c --map 2=pm2_5_ugm3, or a label with --map NAME=co_ppm",
        join_quoted(labels)
    )]
    NoReadingsInCapture { labels: Vec<String> },
    #[error("--map gives a capture its `map` and `columns`: {cause}")]
    InvalidCaptureMapping { cause: NodeMapError },

    #[error("invalid JSON: {cause}")]
    InvalidJson { cause: serde_json::Error },
    #[error("the JSON document is over {} MiB; record a shorter period", max_bytes >> 20)]
    JsonTooLarge { max_bytes: u64 },
    #[error("rawDataBody.dataColumns has no column with the key {key:?}")]
    JsonColumnNotFound { key: &'static str },
}

impl ReadErrorKind {
    pub(crate) fn with_line(self, line_number: u64) -> ParseError {
        ParseError { line_number: Some(line_number), kind: self }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CellError {
    #[error(transparent)]
    Number(#[from] NumberError),
    #[error(transparent)]
    Time(#[from] TimeError),
    #[error(transparent)]
    Unit(#[from] UnitError),
    #[error("the row has readings but no time")]
    MissingTime,
    #[error("{value} could be °F or °C; say which with --map \"{column}=temperature_f\" or temperature_c")]
    AmbiguousTemperatureUnit { value: f32, column: String },
    #[error("{value} could be µg/m³, ppb or ppm; say which unit with --map \"{column}=co_ugm3\", co_ppb or co_ppm")]
    AmbiguousCoUnit { value: f32, column: String },
    /// The caller's own validation failed; see [`SheetRow::create_error`](crate::SheetRow::create_error).
    #[error(transparent)]
    Validation(Box<dyn Error + Send + Sync>),
}

/// A unit in a cell conflicts with the column's header, or is not a unit of the column's quantity.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{unit:?} is not the unit that the header gives, or no unit of {quantity}")]
pub struct UnitError {
    pub unit: String,
    pub quantity: Quantity,
}

/// A long-format table cannot be converted to a recording.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LongTableError {
    #[error("the export has over {max_series} series; export one room's sensors")]
    TooManySeries { max_series: usize },
    #[error("{name} may be in °F; say which with --map \"{name}=temperature_f\" or temperature_c")]
    AmbiguousTemperatureUnit { name: String },
    #[error("the export expands to over {max_readings} readings; export a shorter period")]
    TooManyReadings { max_readings: usize },
}

impl From<LongTableError> for ParseError {
    fn from(cause: LongTableError) -> Self {
        ReadErrorKind::LongTable { cause }.into()
    }
}

/// Formats `names` as `"a", "b"`, omitting empty names.
fn join_quoted(names: &[String]) -> String {
    names.iter().filter(|name| !name.is_empty()).map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}
