//! Decides the unit of a column that has none from its first value, by the same limits as for a node's lines.

use emberwatch_quantities::Quantity::{self, CoPpm, TemperatureC};

use super::source::DecodedRecord;
use crate::error::{CellError, ParseError, ReadErrorKind};
use crate::unit::{MAX_INITIAL_CO_PPM, MAX_INITIAL_TEMPERATURE_C};

pub(super) struct UnitCheck {
    /// The columns that have not had a decisive value yet.
    pending_columns: Vec<(Quantity, String)>,
}

impl UnitCheck {
    pub fn new(mut unitless_columns: Vec<(Quantity, String)>) -> Self {
        unitless_columns.retain(|(quantity, _)| matches!(quantity, TemperatureC | CoPpm));
        Self { pending_columns: unitless_columns }
    }

    /// Fails if `record` has a column's first value, and that value is too high for the standard unit to be assumed.
    pub fn validate_record(&mut self, record: &DecodedRecord) -> Result<(), ParseError> {
        // A thermometer reports 0 before its first measurement.
        let get_value = |quantity| record.sample.get(quantity).ok().filter(|value| quantity == CoPpm || *value != 0.0);
        for (quantity, column) in self.pending_columns.extract_if(.., |(quantity, _)| get_value(*quantity).is_some()) {
            let value = get_value(quantity).unwrap_or_default();
            let cause = match quantity {
                TemperatureC if value > MAX_INITIAL_TEMPERATURE_C => {
                    CellError::AmbiguousTemperatureUnit { value, column: column.clone() }
                }
                CoPpm if value > MAX_INITIAL_CO_PPM => CellError::AmbiguousCoUnit { value, column: column.clone() },
                _ => continue,
            };
            return Err(ReadErrorKind::InvalidCell { column, cause }.with_line(record.line_number));
        }
        Ok(())
    }
}
