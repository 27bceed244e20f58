//! Splits a delimited line into cells, and recognises rows of unlabelled values.

use super::syntax::ASSIGNMENT_CHARS;
use super::value::Value;

/// In order of precedence. The comma is last, because in a line with another delimiter it is a decimal mark.
pub(super) const DELIMITERS: [char; 4] = [';', '\t', '|', ','];

pub(super) struct Row<'a> {
    /// A space if the line contains none of `DELIMITERS`.
    pub delimiter: char,
    pub cells: Vec<&'a str>,
}

impl<'a> Row<'a> {
    /// Returns `None` unless `text` consists of unlabelled values.
    pub fn parse_data(text: &'a str) -> Option<Self> {
        if split_words(text).any(|word| word.contains(ASSIGNMENT_CHARS) && !is_timestamp(word)) {
            return None;
        }
        let row = Self::from_line(text);
        let has_data = row.cells.iter().any(|cell| !cell.is_empty() && is_data_cell(cell));
        let is_prose = row.delimiter == ' ' && !row.cells.iter().all(|cell| is_data_cell(cell) || is_timestamp(cell));
        (has_data && !is_prose).then_some(row)
    }

    /// Splits `text`, which may be enclosed in square brackets, into trimmed and unquoted cells.
    pub fn from_line(text: &'a str) -> Self {
        let text = text.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(text).trim_end_matches(';');
        let delimiter = DELIMITERS.into_iter().find(|delimiter| text.contains(*delimiter)).unwrap_or(' ');
        let is_single_value = delimiter == ' ' && Value::parse(text).is_plain_number();
        let cells = text
            .split(|c| c == delimiter && !is_single_value)
            // Repeated spaces and tabs are alignment, not empty cells.
            .filter(|cell| !cell.is_empty() || !delimiter.is_whitespace())
            .map(|cell| cell.trim().trim_matches('"'))
            .collect();
        Self { delimiter, cells }
    }

    /// Returns whether the row has `column_count` cells, allowing for the trailing delimiter that many sketches print.
    pub fn has_column_count(&self, column_count: usize) -> bool {
        self.cells.len() == column_count || self.cells.get(column_count..) == Some(&[""])
    }
}

/// Splits `text` at spaces and at all `DELIMITERS`.
pub(super) fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| c == ' ' || DELIMITERS.contains(&c))
}

/// Returns whether `cell` is a number, with or without a unit, or a missing value.
pub(super) fn is_data_cell(cell: &str) -> bool {
    match Value::parse(cell) {
        Value::NumberWithComma => true,
        Value::Missing => !cell.contains(' '),
        value => value.is_plain_number(),
    }
}

fn is_timestamp(word: &str) -> bool {
    let word = word.trim_matches('"').trim_end_matches(['Z', 'z']);
    word.starts_with(|c: char| c.is_ascii_digit())
        && word.ends_with(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_digit() || "-+:./T".contains(c))
}
