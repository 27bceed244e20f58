//! Reads the complete rows of a table.

use std::path::Path;

use emberwatch_formats::{ReadOptions, Sheet};

use super::columns::{
    ColumnRoles, ColumnSelection, DEFAULT_LABEL_HEADERS, Exclusion, ParsedColumn, derive_identifiers, parse_column,
};
use super::error::TableError;
use super::grouping::{self, RowIndices};
use crate::examples::Examples;

pub struct Table {
    pub(super) input_names: Vec<String>,
    /// Every row has weight 1.
    pub(super) rows: Examples,
    pub(super) recordings: Vec<RowIndices>,
    /// Notes for the user on which columns and rows were used.
    pub(super) notes: Vec<String>,
}

struct InputColumn<'a> {
    header: &'a str,
    /// The value in each row of the sheet, or `None` for an empty cell.
    values: Vec<Option<f32>>,
}

impl InputColumn<'_> {
    fn count_empty_cells(&self) -> usize {
        self.values.iter().filter(|value| value.is_none()).count()
    }
}

impl Table {
    /// Reads the table at `path`, omitting each row whose label or one of whose inputs is empty.
    pub fn read(path: &Path, selection: &ColumnSelection, options: &ReadOptions) -> Result<Self, TableError> {
        let label_headers = selection.label.as_deref().map_or(DEFAULT_LABEL_HEADERS.to_vec(), |header| vec![header]);
        let sheet = Sheet::open(path, &label_headers, options.decimal_mark)?;
        let headers: Vec<&str> = sheet.column_names().collect();
        let roles = ColumnRoles::resolve(&sheet, selection, path)?;
        let mut notes = vec![format!("The label is {:?}.", headers[roles.label])];
        let inputs = parse_inputs(&sheet, &headers, &roles.candidates, &mut notes)?;
        if inputs.is_empty() {
            return Err(TableError::NoInputColumns { path: path.to_owned() });
        }

        let mut rows = Examples::new(inputs.len());
        let mut complete_rows = Vec::new();
        for (sheet_index, row) in sheet.rows().enumerate() {
            let label = row.parse_flag(roles.label)?;
            let values: Option<Vec<f32>> = inputs.iter().map(|input| input.values[sheet_index]).collect();
            if let Some(is_fire) = label
                && let Some(values) = values
            {
                rows.push_row(&values, is_fire, 1.0);
                complete_rows.push((sheet_index, row));
            }
        }
        let omitted_count = sheet.rows().len() - rows.len();
        if omitted_count > 0 {
            let header = find_sparsest_input(&inputs).unwrap_or(headers[roles.label]);
            let is_label = header == headers[roles.label];
            if rows.is_empty() {
                return Err(TableError::NoCompleteRows {
                    path: path.to_owned(),
                    row_count: omitted_count,
                    header: header.to_owned(),
                    is_label,
                });
            }
            let hint = if is_label { "" } else { "; --ignore drops a column" };
            notes.push(format!("{omitted_count} rows with an empty cell are left out, most for {header:?}{hint}."));
        }

        let recordings = match roles.group {
            Some(column) => grouping::split_by_name(complete_rows.iter().map(|(_, row)| row.get_text(column))),
            None => {
                let times_s = match sheet.parse_times_s(&roles.candidates, options.date_order)? {
                    Some(times_s) => complete_rows.iter().map(|(sheet_index, _)| times_s[*sheet_index]).collect(),
                    None => vec![0.0; rows.len()],
                };
                grouping::split_by_time(&times_s)
            }
        };
        let input_headers: Vec<&str> = inputs.iter().map(|input| input.header).collect();
        Ok(Self { input_names: derive_identifiers(&input_headers, path)?, rows, recordings, notes })
    }
}

/// Returns those `columns` of `sheet` that are usable as inputs, and adds a note that lists the others to `notes`.
fn parse_inputs<'a>(
    sheet: &Sheet,
    headers: &[&'a str],
    columns: &[usize],
    notes: &mut Vec<String>,
) -> Result<Vec<InputColumn<'a>>, TableError> {
    let mut inputs = Vec::new();
    let mut exclusions = Vec::new();
    for &column in columns {
        let header = headers[column];
        match parse_column(sheet, column, header)? {
            ParsedColumn::Input(values) => inputs.push(InputColumn { header, values }),
            ParsedColumn::Excluded(Exclusion::Empty) if header.is_empty() => {}
            ParsedColumn::Excluded(exclusion) => {
                let name = if header.is_empty() { format!("column {}", column + 1) } else { format!("{header:?}") };
                exclusions.push(format!("{name} ({})", exclusion.to_text()));
            }
        }
    }
    if !exclusions.is_empty() {
        notes.push(format!("Not inputs: {}.", exclusions.join(", ")));
    }
    Ok(inputs)
}

/// Returns the header of the input with the most empty cells, or `None` if no input has any.
fn find_sparsest_input<'a>(inputs: &[InputColumn<'a>]) -> Option<&'a str> {
    let sparsest = inputs.iter().max_by_key(|input| input.count_empty_cells())?;
    (sparsest.count_empty_cells() > 0).then_some(sparsest.header)
}
