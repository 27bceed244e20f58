//! Labels the cells of a row, from the configured columns or from the header that the node printed.

use std::borrow::Cow;

use super::field::Field;
use super::header::Header;
use super::label_kind::LabelKind;
use super::node_map::NodeMap;
use super::rejection::RowError;
use super::row::{Row, is_data_cell};
use crate::number::{self, DecimalMark};

const MAX_HEADER_CANDIDATES: usize = 8;

#[derive(Debug, Default)]
pub(super) struct RowParser {
    header: Option<Header>,
    /// The lines since the last row that may be headers. Only the next row's layout distinguishes them from banners.
    header_candidates: Vec<Header>,
}

impl RowParser {
    /// Stores `text` as a candidate if it may be a header, and returns whether it did.
    pub fn add_header_candidate(&mut self, text: &str, map: &NodeMap) -> bool {
        let Some(candidate) = Header::parse(text, map) else {
            return false;
        };
        if self.header_candidates.len() == MAX_HEADER_CANDIDATES {
            self.header_candidates.remove(0);
        }
        self.header_candidates.push(candidate);
        true
    }

    /// Returns a field for each non-empty cell of `row`. The columns in `map` take precedence over a printed header.
    pub fn parse_fields<'a>(&'a mut self, row: Row<'a>, map: &'a NodeMap) -> Result<Vec<Field<'a>>, RowError> {
        self.update_header(&row);
        let cell_count = row.cells.len();
        let (names, is_match) = match (map.column_labels(), &self.header) {
            (names @ [_, ..], _) => (names, row.has_column_count(names.len())),
            (_, Some(header)) => (&header.names[..], header.matches_row(&row)),
            // The Nicla's pressure example prints no label, and no other quantity is measured in hPa.
            _ if cell_count == 1 && row.cells[0].ends_with("hPa") => {
                return Ok(vec![Field::new("pressure", row.cells[0])]);
            }
            _ => return Err(RowError::NoColumnNames { cell_count }),
        };
        if !is_match {
            return Err(RowError::LayoutMismatch { cell_count, name_count: names.len() });
        }
        let mut fields = Vec::new();
        for (name, cell) in names.iter().zip(row.cells).filter(|(_, cell)| !cell.is_empty()) {
            // The whole row is rejected, since the 5 in `Error,5,retrying` is not a reading either.
            if !is_data_cell(cell) && matches!(map.classify_label(name), LabelKind::Measurement { .. }) {
                return Err(RowError::TextInSensorColumn);
            }
            fields.push(Field::new(name, replace_decimal_comma(cell)));
        }
        Ok(fields)
    }

    /// Adopts the candidate with the most known names among those that match `row`, and discards all candidates.
    fn update_header(&mut self, row: &Row) {
        let matching = self.header_candidates.drain(..).filter(|candidate| candidate.matches_row(row));
        let Some(best) = matching.max_by_key(|candidate| candidate.known_name_count) else {
            return;
        };
        // A different header with at most half of its names known may be new columns, or a message such as
        // `Error, temperature`. Neither it nor the previous header is then reliable.
        let is_ambiguous = self.header.as_ref().is_some_and(|current| *current != best)
            && best.known_name_count * 2 <= best.names.len();
        self.header = if is_ambiguous { None } else { Some(best) };
    }
}

/// Replaces the comma in `cell` with a point if it can only be a decimal mark.
fn replace_decimal_comma(cell: &str) -> Cow<'_, str> {
    let has_decimal_comma = cell.contains(',')
        && !cell.contains('.')
        && DecimalMark::infer_from_number(&number::split_number_and_unit(cell).0) == Some(DecimalMark::Comma);
    if has_decimal_comma { cell.replace(',', ".").into() } else { cell.into() }
}
