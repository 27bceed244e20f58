//! Converts the `.bmerawdata` JSON of Bosch's BME688 development kit to CSV.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use serde_json::Value;

use crate::error::ReadErrorKind;

pub(super) const EXTENSION: &str = "bmerawdata";
/// The parsed document takes several times the size of the file.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// Each column's key, and the label with the unit that the kit uses for it.
const COLUMNS: [(&str, &str); 5] = [
    ("timestamp_since_poweron", "time_ms"),
    ("temperature", "temperature_c"),
    ("pressure", "pressure_hpa"),
    ("relative_humidity", "humidity_pct"),
    ("resistance_gassensor", "gas_resistance_ohm"),
];
/// The kit has eight sensors, and each steps through heater temperatures. Resistances are comparable only where these
/// columns are equal.
const SERIES_KEYS: [&str; 2] = ["sensor_index", "heater_profile_step_index"];

/// Returns the rows of the first row's sensor and heater step. Every other row has no time, so the reader counts it as
/// skipped.
pub(super) fn convert_to_csv(path: &Path) -> Result<String, ReadErrorKind> {
    let file = File::open(path).map_err(|cause| ReadErrorKind::Io { cause })?;
    let mut reader = BufReader::new(file).take(MAX_FILE_BYTES);
    let document: Value = serde_json::from_reader(&mut reader).map_err(|cause| match reader.limit() {
        0 => ReadErrorKind::JsonTooLarge { max_bytes: MAX_FILE_BYTES },
        _ => ReadErrorKind::InvalidJson { cause },
    })?;
    let get_array = |key: &str| document["rawDataBody"][key].as_array().map_or(&[][..], Vec::as_slice);
    let find_column = |key: &'static str| {
        let index = get_array("dataColumns").iter().position(|column| column["key"] == key);
        index.ok_or(ReadErrorKind::JsonColumnNotFound { key })
    };
    let value_indices: Vec<usize> = COLUMNS.iter().map(|(key, _)| find_column(key)).collect::<Result<_, _>>()?;
    let series_indices: Vec<usize> = SERIES_KEYS.into_iter().map(find_column).collect::<Result<_, _>>()?;
    let rows = get_array("dataBlock");
    let mut lines = vec![COLUMNS.map(|(_, label)| label).join(",")];
    for row in rows {
        lines.push(if series_indices.iter().all(|index| row[index] == rows[0][index]) {
            value_indices.iter().map(|index| row[index].to_string()).collect::<Vec<_>>().join(",")
        } else {
            "skipped".to_owned()
        });
    }
    Ok(lines.join("\n"))
}
