//! Parses numbers and flags with either decimal mark, thousands separators and a trailing unit.

use std::str::FromStr;

/// Cell contents that denote a missing value, compared case-insensitively.
const MISSING_VALUE_MARKERS: [&str; 12] =
    ["", "nan", "-nan", "null", "none", "na", "n/a", "#n/a", "-", "--", "unavailable", "unknown"];
/// What Arduino's `Serial.print` emits for a float that it cannot format.
const OVERFLOW_MARKERS: [&str; 3] = ["inf", "-inf", "ovf"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("{cell:?} is not a number")]
    Malformed { cell: String },
    #[error("{cell:?} could be a decimal or thousands; say which with --decimal point or --decimal comma")]
    AmbiguousSeparator { cell: String },
    #[error("{cell:?} is not a plain number")]
    UnexpectedSuffix { cell: String },
    #[error("{cell:?} is neither 0 nor 1")]
    InvalidFlag { cell: String },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{value:?} is not a decimal mark; use point or comma")]
pub struct ParseDecimalMarkError {
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl FromStr for DecimalMark {
    type Err = ParseDecimalMarkError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err(ParseDecimalMarkError { value: text.to_owned() }),
        }
    }
}

impl DecimalMark {
    /// Returns the mark that all unambiguous numbers in `cells` use, or `None` if they conflict. If there are no such
    /// numbers, a comma `delimiter` implies a decimal point. Cells with a time or a date are skipped.
    pub(crate) fn infer_from_cells<'a>(cells: impl Iterator<Item = &'a str>, delimiter: u8) -> Option<Self> {
        let mut marks = cells
            .filter(|cell| !cell.contains([':', '/']))
            .filter_map(|cell| Self::infer_from_number(&split_number_and_unit(cell).0));
        match marks.next() {
            Some(first) => marks.all(|mark| mark == first).then_some(first),
            None => (delimiter == b',').then_some(Self::Point),
        }
    }

    /// Returns the mark that `number` uses, or `None` if it has no separator or is valid with both, as `1,234` is.
    pub(crate) fn infer_from_number(number: &str) -> Option<Self> {
        let last_index = number.rfind(['.', ','])?;
        let last_mark = if number[last_index..].starts_with('.') { Self::Point } else { Self::Comma };
        // A separator that occurs twice is the thousands separator.
        if number[..last_index].contains(last_mark.to_char()) {
            return Some(last_mark.to_opposite());
        }
        (!is_grouped_integer(number, last_mark.to_char())).then_some(last_mark)
    }

    fn to_char(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    fn to_opposite(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

/// Returns whether `text` is an integer with `separator` between its groups of three digits.
fn is_grouped_integer(text: &str, separator: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = text.trim_start_matches(['-', '+']).split(separator);
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

pub(crate) fn is_missing_value(cell: &str) -> bool {
    MISSING_VALUE_MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(cell))
}

/// Returns whether `cell` is a spreadsheet's error value in any language, such as `#DIV/0!`, `#WERT!` or `Err:502`.
pub(crate) fn is_spreadsheet_error(cell: &str) -> bool {
    cell.starts_with('#') || cell.starts_with("Err:")
}

pub(crate) fn starts_with_number(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit() || c == '-')
}

pub(crate) fn is_overflow_marker(cell: &str) -> bool {
    OVERFLOW_MARKERS.contains(&cell)
}

/// Splits `cell` into its number and the text after it. Spaces and apostrophes that separate thousands are removed.
pub(crate) fn split_number_and_unit(cell: &str) -> (String, &str) {
    let is_group_separator = |c: char| c.is_whitespace() || c == '\'' || c == '’';
    let is_number_char =
        |c: char| c.is_ascii_digit() || matches!(c, '.' | ',' | '+' | '-' | '−' | 'e' | 'E') || is_group_separator(c);
    let (number, unit) = cell.split_at(cell.find(|c| !is_number_char(c)).unwrap_or(cell.len()));
    let groups: Vec<&str> = number.split(is_group_separator).filter(|group| !group.is_empty()).collect();
    let are_thousands_groups =
        groups.iter().skip(1).all(|group| group.split(['.', ',']).next().is_some_and(|digits| digits.len() == 3));
    (groups.join(if are_thousands_groups { "" } else { " " }).replace('−', "-"), unit)
}

/// Parses `cell` into a finite number and the unit text after it. `file_mark` decides only cells that are valid with
/// both marks, such as `1,234`.
pub(crate) fn parse_number(cell: &str, file_mark: Option<DecimalMark>) -> Result<(f64, &str), NumberError> {
    if file_mark == Some(DecimalMark::Point)
        && let Some(value) = parse_finite(cell)
    {
        return Ok((value, ""));
    }
    let (number, unit) = split_number_and_unit(cell);
    let mark = match DecimalMark::infer_from_number(&number).or(file_mark) {
        Some(mark) => mark,
        None if !number.contains(['.', ',']) => DecimalMark::Point,
        None => return Err(NumberError::AmbiguousSeparator { cell: cell.to_owned() }),
    };
    let thousands_separator = mark.to_opposite().to_char();
    let integer_part = number.split(mark.to_char()).next().unwrap_or_default();
    if integer_part.contains(thousands_separator) && !is_grouped_integer(integer_part, thousands_separator) {
        return Err(NumberError::Malformed { cell: cell.to_owned() });
    }
    match parse_finite(&number.replace(thousands_separator, "").replace(',', ".")) {
        Some(value) => Ok((value, unit)),
        None => Err(NumberError::Malformed { cell: cell.to_owned() }),
    }
}

fn parse_finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Parses 0 or 1, true or false, yes or no, on or off. Returns `None` for a missing value.
pub(crate) fn parse_flag(cell: &str, file_mark: Option<DecimalMark>) -> Result<Option<bool>, NumberError> {
    match cell.to_lowercase().as_str() {
        word if is_missing_value(word) => Ok(None),
        "true" | "yes" | "on" => Ok(Some(true)),
        "false" | "no" | "off" => Ok(Some(false)),
        _ => match parse_number(cell, file_mark) {
            Ok((0.0, "")) => Ok(Some(false)),
            Ok((1.0, "")) => Ok(Some(true)),
            _ => Err(NumberError::InvalidFlag { cell: cell.to_owned() }),
        },
    }
}
