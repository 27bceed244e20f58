//! Selects the time, sensor and alarm columns of a recording from its header.

use emberwatch_quantities::Quantity;

use crate::column_role::{ColumnMapping, ColumnRole, RoleMatch, TimeColumn, assign_roles, select_time_column};
use crate::error::ReadErrorKind;
use crate::label::MatchKind;
use crate::table::Record;
use crate::time::TimeFormat;
use crate::unit::{Unit, infer_pressure_unit};

#[derive(Debug)]
pub(super) struct ValueColumn {
    pub index: usize,
    pub quantity: Quantity,
    /// `None` if neither the header nor a units row has one.
    pub unit: Option<Unit>,
}

impl ValueColumn {
    /// Converts `value` from `unit` to the standard unit. Without a unit, a pressure's magnitude determines it.
    pub fn convert_value(&self, value: f64, unit: Option<Unit>) -> f32 {
        let infer_unit = || (self.quantity == Quantity::PressureHpa).then(|| infer_pressure_unit(value as f32))?;
        unit.or_else(infer_unit).unwrap_or(Unit::STANDARD).convert_to_standard(value)
    }
}

#[derive(Debug)]
pub(super) struct ColumnLayout {
    pub header: Record,
    pub time: TimeColumn,
    /// Set if the date is in a separate column from the time.
    pub date_index: Option<usize>,
    pub values: Vec<ValueColumn>,
    pub any_alarm_index: Option<usize>,
    pub photoelectric_alarm_index: Option<usize>,
    pub ionization_alarm_index: Option<usize>,
    pub ignored_names: Vec<String>,
}

impl ColumnLayout {
    pub fn new(header: Record, mappings: &[ColumnMapping]) -> Result<Self, ReadErrorKind> {
        validate_mappings(&header, mappings.iter())?;
        let roles = assign_roles(header.iter(), mappings);
        let find_role = |role: ColumnRole| roles.iter().position(|column| column.role == role);
        let time =
            select_time_column(&roles).ok_or_else(|| ReadErrorKind::NoTimeColumn { columns: header.to_vec() })?;

        let values = select_value_columns(&roles, &header)?;
        let mut layout = Self {
            header,
            time,
            date_index: find_role(ColumnRole::Date)
                .filter(|index| *index != time.index && time.format == TimeFormat::Auto),
            values,
            any_alarm_index: find_role(ColumnRole::AnyAlarm),
            photoelectric_alarm_index: find_role(ColumnRole::PhotoelectricAlarm),
            ionization_alarm_index: find_role(ColumnRole::IonizationAlarm),
            ignored_names: Vec::new(),
        };
        layout.ignored_names = list_ignored_names(&roles, &layout.header, |index| layout.is_used(index));
        Ok(layout)
    }

    fn is_used(&self, index: usize) -> bool {
        let optional_indices =
            [self.date_index, self.any_alarm_index, self.photoelectric_alarm_index, self.ionization_alarm_index];
        index == self.time.index
            || optional_indices.contains(&Some(index))
            || self.values.iter().any(|column| column.index == index)
    }
}

/// Fails if one of `mappings` applies to no column of `header`.
pub(super) fn validate_mappings<'a>(
    header: &Record,
    mut mappings: impl Iterator<Item = &'a ColumnMapping>,
) -> Result<(), ReadErrorKind> {
    let names: Vec<&str> = header.iter().collect();
    match mappings.find(|mapping| !mapping.matches_any_column(&names)) {
        Some(mapping) => {
            Err(ReadErrorKind::MappedColumnNotFound { name: mapping.column_name.clone(), columns: header.to_vec() })
        }
        None => Ok(()),
    }
}

/// Returns the quoted names of the columns that are not read, except those that the user mapped to `ignore`.
pub(super) fn list_ignored_names(roles: &[RoleMatch], header: &Record, is_used: impl Fn(usize) -> bool) -> Vec<String> {
    let is_mapped_to_ignore =
        |index: usize| roles[index].role == ColumnRole::Ignored && roles[index].match_kind == MatchKind::Mapped;
    let describe_column = |index: usize| match header.get(index) {
        "" => format!("column {} (no name)", index + 1),
        name => format!("{name:?}"),
    };
    (0..roles.len()).filter(|index| !is_mapped_to_ignore(*index) && !is_used(*index)).map(describe_column).collect()
}

/// Returns one column for each quantity that has any. Fails if there is none at all.
pub(super) fn select_value_columns(roles: &[RoleMatch], header: &Record) -> Result<Vec<ValueColumn>, ReadErrorKind> {
    let mut values = Vec::new();
    for quantity in Quantity::ALL {
        values.extend(select_value_column(quantity, roles, header)?);
    }
    if values.is_empty() {
        return Err(ReadErrorKind::NoSensorColumn { columns: header.to_vec() });
    }
    Ok(values)
}

/// Returns the column for `quantity` whose match kind takes precedence. A tie is an error.
fn select_value_column(
    quantity: Quantity,
    roles: &[RoleMatch],
    header: &Record,
) -> Result<Option<ValueColumn>, ReadErrorKind> {
    let mut candidates: Vec<((MatchKind, bool), ValueColumn)> = Vec::new();
    for (index, column) in roles.iter().enumerate() {
        if let ColumnRole::Value { quantity: column_quantity, unit } = column.role
            && column_quantity == quantity
        {
            candidates.push(((column.match_kind, column.is_secondary), ValueColumn { index, quantity, unit }));
        }
    }
    candidates.sort_by_key(|(precedence, _)| *precedence);
    if let [(first_kind, first_column), (second_kind, second_column), ..] = &candidates[..]
        && first_kind == second_kind
    {
        let first = header.get(first_column.index).to_owned();
        let second = header.get(second_column.index).to_owned();
        return Err(if first == second {
            ReadErrorKind::DuplicateColumnName { name: first, position: second_column.index + 1, quantity }
        } else {
            ReadErrorKind::DuplicateQuantity { first, second, quantity }
        });
    }
    Ok(candidates.into_iter().next().map(|(_, column)| column))
}
