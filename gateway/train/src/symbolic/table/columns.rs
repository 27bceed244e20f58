//! Determines which columns of a table are the label, the group and the inputs, and names the inputs.

use std::path::Path;

use emberwatch_formats::Sheet;

use super::error::{TableError, ValueTooLarge};

/// The headers that are recognised as the label, in order of preference.
pub(super) const DEFAULT_LABEL_HEADERS: [&str; 7] = ["label", "fire alarm", "alarm", "fire", "class", "target", "y"];
/// The headers that are recognised as the name of a row's recording, in order of preference.
const DEFAULT_GROUP_HEADERS: [&str; 4] = ["recording", "group", "experiment", "file"];
const MAX_INPUT_MAGNITUDE: f32 = 1e30;

/// The headers that the user gave with `--label`, `--group` and `--ignore`.
#[derive(Default)]
pub struct ColumnSelection {
    pub label: Option<String>,
    pub group: Option<String>,
    pub ignored: Vec<String>,
}

/// The indices of a table's columns, by role.
pub(super) struct ColumnRoles {
    pub label: usize,
    pub group: Option<usize>,
    /// The remaining columns that are not ignored: the candidates for inputs and for the time.
    pub candidates: Vec<usize>,
}

impl ColumnRoles {
    /// Resolves `selection` against the headers of `sheet`, which was read from `path`.
    pub fn resolve(sheet: &Sheet, selection: &ColumnSelection, path: &Path) -> Result<Self, TableError> {
        let ignored: Vec<usize> =
            selection.ignored.iter().map(|header| sheet.require_column(header)).collect::<Result<_, _>>()?;
        let find_column = |selected_header: Option<&str>, default_headers: &[&str]| match selected_header {
            Some(header) => sheet.require_column(header).map(Some),
            None => {
                let mut columns = default_headers.iter().filter_map(|header| sheet.find_column(header));
                Ok(columns.find(|column| !ignored.contains(column)))
            }
        };
        let Some(label) = find_column(selection.label.as_deref(), &DEFAULT_LABEL_HEADERS)? else {
            let headers = sheet.column_names().map(str::to_owned).collect();
            return Err(TableError::NoLabelColumn { path: path.to_owned(), headers });
        };
        let group = find_column(selection.group.as_deref(), &DEFAULT_GROUP_HEADERS)?;
        let candidates = (0..sheet.column_names().count())
            .filter(|column| *column != label && Some(*column) != group && !ignored.contains(column))
            .collect();
        Ok(Self { label, group, candidates })
    }
}

/// The reason why a column is not used as an input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exclusion {
    SecondLabel,
    Empty,
    Time,
    Unnamed,
    Text,
    Counter,
}

impl Exclusion {
    pub fn to_text(self) -> &'static str {
        match self {
            Self::SecondLabel => "another label",
            Self::Empty => "empty",
            Self::Time => "a time",
            Self::Unnamed => "no name",
            Self::Text => "text",
            Self::Counter => "a counter",
        }
    }
}

pub(super) enum ParsedColumn {
    /// The value of each row, or `None` for an empty cell.
    Input(Vec<Option<f32>>),
    Excluded(Exclusion),
}

/// Parses the candidate `column` of `sheet`. Text in an otherwise numeric column is an error.
pub(super) fn parse_column(sheet: &Sheet, column: usize, header: &str) -> Result<ParsedColumn, TableError> {
    if let Some(exclusion) = find_exclusion(sheet, column, header) {
        return Ok(ParsedColumn::Excluded(exclusion));
    }
    let mut values = Vec::new();
    for row in sheet.rows() {
        let value = row.parse_number(column).map_err(TableError::NonNumericInput)?.map(|value| value as f32);
        let is_in_range = value.is_none_or(|value| value.abs() < MAX_INPUT_MAGNITUDE);
        if !is_in_range {
            let cause = ValueTooLarge { text: row.get_text(column).to_owned(), limit: MAX_INPUT_MAGNITUDE };
            return Err(row.create_error(column, cause).into());
        }
        values.push(value);
    }
    Ok(if is_counter(&values) { ParsedColumn::Excluded(Exclusion::Counter) } else { ParsedColumn::Input(values) })
}

/// Checks every reason for exclusion that does not need the column's parsed values.
fn find_exclusion(sheet: &Sheet, column: usize, header: &str) -> Option<Exclusion> {
    // A column named `y` is the label only if there is no other; beside another label it is an ordinary input.
    let has_label_header =
        DEFAULT_LABEL_HEADERS.iter().any(|label| *label != "y" && sheet.find_column(label) == Some(column));
    let is_number_start = |character: char| character.is_ascii_digit() || "+-.".contains(character);
    if has_label_header && sheet.rows().all(|row| row.parse_flag(column).is_ok()) {
        Some(Exclusion::SecondLabel)
    } else if sheet.rows().all(|row| matches!(row.parse_number(column), Ok(None))) {
        Some(Exclusion::Empty)
    } else if Sheet::is_time_column(header) {
        Some(Exclusion::Time)
    } else if header.is_empty() {
        Some(Exclusion::Unnamed)
    } else if !sheet.rows().any(|row| row.get_text(column).starts_with(is_number_start)) {
        Some(Exclusion::Text)
    } else {
        None
    }
}

/// Returns whether more than 90% of `values` are exactly 1 greater than the previous value.
fn is_counter(values: &[Option<f32>]) -> bool {
    let increment_count = values
        .array_windows()
        .filter(|[previous, next]| previous.is_some_and(|previous| Some(previous + 1.0) == *next))
        .count();
    10 * increment_count > 9 * values.len()
}

/// Converts each of `headers` to an identifier for formulas. Fails if two headers give the same identifier.
pub(super) fn derive_identifiers(headers: &[&str], path: &Path) -> Result<Vec<String>, TableError> {
    let mut identifiers: Vec<String> = Vec::new();
    for (index, header) in headers.iter().enumerate() {
        let identifier = to_identifier(header, index + 1);
        if let Some(existing_index) = identifiers.iter().position(|existing| *existing == identifier) {
            return Err(TableError::DuplicateIdentifier {
                path: path.to_owned(),
                first: headers[existing_index].to_owned(),
                second: (*header).to_owned(),
                identifier,
            });
        }
        identifiers.push(identifier);
    }
    Ok(identifiers)
}

/// Converts a `header` such as `Temperature[C]` to `temperature_c`. If the result does not start with a letter, it gets
/// the prefix `input` and `input_number`.
fn to_identifier(header: &str, input_number: usize) -> String {
    let lowercase = header.to_lowercase().replace(['µ', 'μ'], "u");
    let words: Vec<&str> =
        lowercase.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let identifier = words.join("_");
    if identifier.starts_with(|character: char| character.is_ascii_alphabetic()) {
        identifier
    } else {
        format!("input{input_number}_{identifier}").trim_end_matches('_').to_owned()
    }
}
