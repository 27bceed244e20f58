//! The columns of a long-format table, in which each row has one value and names the series that it belongs to.

use crate::column_role::{ColumnMapping, ColumnRole, TimeColumn, assign_roles, select_time_column};
use crate::error::{ParseError, ReadErrorKind};
use crate::normalize::normalize_name;
use crate::table::Record;

// All column names are normalized.
const VALUE_COLUMNS: [&str; 3] = ["value", "state", "reading"];
/// The columns that may hold a series' label, in order of precedence.
const LABEL_COLUMNS: [&str; 13] = [
    "field",
    "entityid",
    "parameter",
    "variable",
    "metric",
    "quantity",
    "measurement",
    "type",
    "key",
    "topic",
    "sensor",
    "sensorname",
    "name",
];
/// The columns that distinguish series with the same label.
const TAG_COLUMNS: [&str; 9] =
    ["device", "deviceid", "sensorid", "location", "locationid", "room", "host", "node", "tags"];
const UNIT_COLUMNS: [&str; 3] = ["unit", "units", "unitofmeasurement"];
/// In InfluxDB's annotated CSV, every column but these, the time and the value is a tag.
const INFLUXDB_METADATA_COLUMNS: [&str; 5] = ["", "result", "table", "start", "stop"];

pub(super) struct LongLayout {
    pub header: Record,
    pub time: TimeColumn,
    pub value_index: usize,
    /// The table comes from Home Assistant, which records a value only when it changes.
    pub has_entities: bool,
    /// The tags, followed by the label columns in increasing precedence.
    name_indices: Vec<usize>,
    unit_index: Option<usize>,
}

/// Counts the cells of `record` that name a long-format table's value and label columns. Either alone counts as zero.
pub(super) fn count_names(record: &Record) -> usize {
    let names: Vec<String> = record.iter().map(normalize_name).collect();
    if find_column(&names, &VALUE_COLUMNS).is_some() && find_column(&names, &LABEL_COLUMNS).is_some() { 2 } else { 0 }
}

impl LongLayout {
    /// Returns `None` if `header` is not that of a long-format table.
    pub fn from_header(header: &Record, mappings: &[ColumnMapping]) -> Result<Option<Self>, ParseError> {
        let names: Vec<String> = header.iter().map(normalize_name).collect();
        let label_indices: Vec<usize> = LABEL_COLUMNS.iter().filter_map(|name| find_column(&names, &[name])).collect();
        let Some(value_index) = find_column(&names, &VALUE_COLUMNS).filter(|_| !label_indices.is_empty()) else {
            return Ok(None);
        };
        let roles = assign_roles(header.iter(), mappings);
        let has_entities = find_column(&names, &["entityid"]).is_some();
        // Home Assistant adds columns such as `current_temperature` for a thermostat.
        if !has_entities && roles.iter().any(|column| matches!(column.role, ColumnRole::Value { .. })) {
            return Ok(None);
        }
        let time = select_time_column(&roles)
            .ok_or_else(|| ReadErrorKind::NoTimeColumn { columns: header.to_vec() }.with_line(header.line_number))?;
        let unit_index = find_column(&names, &UNIT_COLUMNS);
        let is_influxdb = header.get(value_index) == "_value";
        let is_tag = |index: &usize| {
            let name = names[*index].as_str();
            let has_other_role = [Some(time.index), Some(value_index), unit_index].contains(&Some(*index))
                || label_indices.contains(index);
            !has_other_role
                && (TAG_COLUMNS.contains(&name) || (is_influxdb && !INFLUXDB_METADATA_COLUMNS.contains(&name)))
        };
        let name_indices = (0..names.len()).filter(is_tag).chain(label_indices.iter().rev().copied()).collect();
        Ok(Some(Self { header: header.clone(), time, value_index, has_entities, name_indices, unit_index }))
    }

    /// Returns a name such as `hall.air.pm25`, followed by any unit in parentheses.
    pub fn build_series_name(&self, record: &Record) -> String {
        let mut unit = self.unit_index.map_or("", |index| record.get(index));
        let mut parts = Vec::new();
        for cell in self.name_indices.iter().map(|index| record.get(*index)) {
            match cell {
                "" | "value" => {}
                // Home Assistant names an InfluxDB measurement after its unit.
                "°C" | "°F" | "%" | "ppm" | "ppb" | "µg/m³" | "μg/m³" | "mg/m³" | "hPa" => unit = cell,
                _ => parts.push(cell),
            }
        }
        let name = parts.join(".");
        if unit.is_empty() { name } else { format!("{name} ({unit})") }
    }
}

/// Returns the index in `names` of the first of `candidates` that it contains.
fn find_column(names: &[String], candidates: &[&str]) -> Option<usize> {
    candidates.iter().find_map(|candidate| names.iter().position(|name| name == candidate))
}
