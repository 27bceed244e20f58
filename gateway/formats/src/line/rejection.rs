//! The reasons for not reading part of a line. Each displays as a short phrase, which the caretaker sees in a notice.

use std::fmt;

use emberwatch_quantities::Quantity;

use super::syntax::{MAX_LABEL_LENGTH, NOISE_CHAR};

#[derive(Debug, thiserror::Error)]
pub(super) enum Rejection<'a> {
    #[error("{}", Truncated(label))]
    UnknownLabel { label: &'a str },
    #[error("{} ({cause})", Truncated(label))]
    Field { label: &'a str, cause: FieldError<'a> },
    #[error(transparent)]
    Row(RowError),
    #[error("a message of over {} KiB", max_bytes >> 10)]
    MessageTooLong { max_bytes: usize },
}

/// Why a field whose label names a quantity gives no value.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum FieldError<'a> {
    #[error("comma in the number")]
    CommaInNumber,
    #[error("not a number")]
    NotANumber,
    /// The field follows an unknown heading, as in `Limits: co = 50`, so it may be a setting.
    #[error("after {}", Truncated(heading))]
    AfterHeading { heading: &'a str },
    /// The text may be a name, such as `Temp 1` or `CO 2`, and not a label with a value.
    #[error("no colon or unit")]
    PossiblyName,
    #[error("no unit")]
    MissingUnit,
    /// `unit` is not a unit of the quantity, or conflicts with the unit in the label.
    #[error("in {}", Truncated(unit))]
    UnexpectedUnit { unit: &'a str },
    #[error("°C or °F?")]
    AmbiguousTemperatureUnit,
    #[error("ppm or raw counts?")]
    AmbiguousCoUnit,
    #[error("CO2 with a byte lost?")]
    PossiblyTruncatedCo2,
    /// Another label already supplies `quantity`.
    #[error("a second {quantity}")]
    DuplicateQuantity { quantity: Quantity },
}

impl FieldError<'_> {
    /// Returns whether the value was too high for its unit to be assumed.
    pub fn is_ambiguous_unit(self) -> bool {
        matches!(self, Self::AmbiguousTemperatureUnit | Self::AmbiguousCoUnit)
    }
}

/// Why a row of unlabelled values gives no fields.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum RowError {
    #[error("{}", format_cell_count(*cell_count))]
    NoColumnNames { cell_count: usize },
    #[error("{} (not the {name_count} named)", format_cell_count(*cell_count))]
    LayoutMismatch { cell_count: usize, name_count: usize },
    #[error("a row with words for numbers")]
    TextInSensorColumn,
}

fn format_cell_count(cell_count: usize) -> String {
    format!("{cell_count} bare {}", if cell_count == 1 { "column" } else { "columns" })
}

/// Displays the first `MAX_LABEL_LENGTH` characters of a node's text, with a space for each whitespace character.
/// Control characters are replaced too, because the text reaches terminals and logs.
pub(super) struct Truncated<'a>(pub &'a str);

impl fmt::Display for Truncated<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for character in self.0.chars().take(MAX_LABEL_LENGTH) {
            let printable = match character {
                _ if character.is_whitespace() => ' ',
                _ if character.is_control() => NOISE_CHAR,
                _ => character,
            };
            fmt::Write::write_char(formatter, printable)?;
        }
        Ok(())
    }
}
