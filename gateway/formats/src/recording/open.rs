//! Detects the layout of a file, and opens the source that reads it.

use std::io::Cursor;
use std::path::Path;

use super::bosch;
use super::capture::{self, CaptureSource};
use super::decoder::WideTableSource;
use super::long_layout::{self, LongLayout};
use super::long_table::LongTableSource;
use super::options::ReadOptions;
use super::source::RecordSource;
use crate::column_role::{ColumnMapping, count_known_names, is_time_name};
use crate::error::{ParseError, ReadErrorKind};
use crate::number::starts_with_number;
use crate::table::{LineSource, MAX_SEARCHED_LINES, Record, find_header};

pub(super) fn open_source(path: &Path, options: &ReadOptions) -> Result<Box<dyn RecordSource>, ParseError> {
    let mappings = &options.mappings;
    let mut lines = if path.extension().is_some_and(|extension| extension == bosch::EXTENSION) {
        LineSource::new(Cursor::new(bosch::convert_to_csv(path)?))
    } else {
        LineSource::open(path)?
    };
    let leading_lines = lines.peek_lines(MAX_SEARCHED_LINES)?;
    if !leading_lines.iter().any(|line| is_table_header(line, mappings))
        && capture::is_capture(&leading_lines, mappings)
    {
        return Ok(Box::new(CaptureSource::new(lines, options)?));
    }
    let count_names = |record: &Record| count_known_names(record.iter(), mappings) + long_layout::count_names(record);
    let mut table = find_header(lines, count_names)?;
    if let Some(layout) = LongLayout::from_header(&table.header, mappings)? {
        return Ok(Box::new(LongTableSource::new(table, layout, options)?));
    }
    if is_data_row(&table.header) && count_known_names(table.header.iter(), mappings) == 0 {
        if mappings.is_empty() {
            let example = format_position_mappings(&table.header);
            return Err(ReadErrorKind::NoHeader { example }.with_line(table.header.line_number));
        }
        table.name_columns_by_position();
    }
    Ok(Box::new(WideTableSource::new(table, options)?))
}

/// Returns whether `line` names a time column and another known column, and does not start with a timestamp.
fn is_table_header(line: &str, mappings: &[ColumnMapping]) -> bool {
    let cells = line.split([',', ';', '\t', '|']);
    !starts_with_number(line.trim_start_matches(['[', '"']))
        && cells.clone().any(is_time_name)
        && count_known_names(cells, mappings) >= 2
}

/// Returns whether at least two cells of `record`, and at least half of them, are numbers or times.
fn is_data_row(record: &Record) -> bool {
    let number_count = record.iter().filter(|cell| starts_with_number(cell)).count();
    number_count >= 2 && number_count * 2 >= record.iter().filter(|cell| !cell.is_empty()).count()
}

/// Returns `--map` options for the time columns of the data row `record`, and for its first other number.
fn format_position_mappings(record: &Record) -> String {
    let is_date = |cell: &str| !cell.contains(':') && cell.matches(['/', '-', '.']).count() == 2;
    let find_cell =
        |is_match: &dyn Fn(&str) -> bool| record.iter().position(|cell| starts_with_number(cell) && is_match(cell));
    let date_index = find_cell(&is_date);
    let time_index = find_cell(&|cell| cell.contains(':')).or(date_index).or_else(|| find_cell(&|_| true));
    let value_index = (0..record.len())
        .find(|index| starts_with_number(record.get(*index)) && *index > time_index.max(date_index).unwrap_or(0));
    let columns = [
        (date_index.filter(|_| date_index != time_index), "date"),
        (time_index, "timestamp"),
        (value_index, "pm2_5_ugm3"),
    ];
    let options: Vec<String> =
        columns.into_iter().filter_map(|(index, label)| Some(format!("--map {}={label}", index? + 1))).collect();
    options.join(" ")
}
