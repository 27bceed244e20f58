//! Reads delimited text as records, in bounded memory and with the line numbers of the file.

mod header;
mod line_source;
mod reader;
mod record;

pub(crate) use header::{MAX_SEARCHED_LINES, Table, find_header};
pub(crate) use line_source::LineSource;
pub(crate) use reader::RecordReader;
pub(crate) use record::{MAX_COLUMNS, Record};
