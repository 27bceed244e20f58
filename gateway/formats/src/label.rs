//! Recognises the quantity and the unit in a column name or a printed label.

use emberwatch_quantities::Quantity::{self, *};

use crate::suggestion::find_closest_match;
use crate::unit::Unit;

/// How a label was matched to its quantity. Of several labels for one quantity, the earliest variant takes precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MatchKind {
    /// The user mapped the label explicitly.
    Mapped,
    /// The label is a `Quantity::name`.
    StandardName,
    /// The label is an alias, such as `temp`.
    Alias,
}

/// Whether an alias identifies its quantity only in combination with a unit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum UnitRule {
    Optional,
    Required,
}

/// The normalized aliases of each quantity.
///
/// `co2` is not `eco2_ppm`: a true CO2 sensor tracks occupancy, whereas `eco2_ppm` is a gas sensor's estimate.
const ALIASES: &[(Quantity, &[&str], UnitRule)] = &[
    (TemperatureC, &["temperature", "temp", "airtemperature", "airtemp", "currenttemp", "atmp"], UnitRule::Optional),
    (TemperatureC, &["t", "celsius", "fahrenheit"], UnitRule::Required),
    (HumidityPct, &["humidity", "hum", "relativehumidity", "rh", "rhum", "currenthumidity"], UnitRule::Optional),
    (HumidityPct, &["humid", "relhumidity"], UnitRule::Optional),
    (
        PressureHpa,
        &["pressure", "airpressure", "press", "barometricpressure", "atmosphericpressure"],
        UnitRule::Optional,
    ),
    (CoPpm, &["co", "carbonmonoxide"], UnitRule::Optional),
    (TvocPpb, &["tvoc", "ctvoc"], UnitRule::Optional),
    (TvocPpb, &["voc"], UnitRule::Required),
    (Eco2Ppm, &["eco2", "co2eq", "cco2eq"], UnitRule::Optional),
    (Co2Ppm, &["co2", "rco2", "carbondioxide"], UnitRule::Optional),
    (VocIndex, &["vocindex", "tvocindex", "indexvoc"], UnitRule::Optional),
    (NoxIndex, &["noxindex", "indexnox"], UnitRule::Optional),
    (H2Raw, &["h2raw", "rawh2"], UnitRule::Optional),
    // Without a unit, `h2` is more often a raw signal.
    (H2Ppm, &["h2", "hydrogen"], UnitRule::Required),
    (EthanolRaw, &["ethanolraw", "rawethanol"], UnitRule::Optional),
    (GasResistanceOhm, &["gasresistance", "resistancegassensor"], UnitRule::Optional),
    (GasResistanceOhm, &["gas"], UnitRule::Required),
    (Pm1Ugm3, &["pm1", "pm01", "mc1", "massconc1", "pm1um", "particulatematter1um"], UnitRule::Optional),
    (Pm25Ugm3, &["pm25", "pm02", "mc25", "massconc25", "pm25um", "particulatematter25um"], UnitRule::Optional),
    (Pm10Ugm3, &["pm10", "mc10", "massconc10p", "pm10um", "particulatematter10um"], UnitRule::Optional),
    // Sensor.Community numbers the size classes: P0 is PM1.0, P1 is PM10 and P2 is PM2.5.
    (Pm1Ugm3, &["pmsp0", "npmp0", "sps30p0"], UnitRule::Optional),
    (Pm10Ugm3, &["sdsp1", "pmsp1", "hpmp1", "npmp1", "sps30p1"], UnitRule::Optional),
    (Pm25Ugm3, &["sdsp2", "pmsp2", "hpmp2", "npmp2", "sps30p2"], UnitRule::Optional),
    (Nc05Cm3, &["nc05", "numbconc05"], UnitRule::Optional),
    (Nc1Cm3, &["nc1", "numbconc1"], UnitRule::Optional),
    (Nc25Cm3, &["nc25", "numbconc25"], UnitRule::Optional),
    (ObscurationPctFt, &["obscuration", "smoke", "smokeobscuration"], UnitRule::Required),
    (TransmittancePct, &["transmittance"], UnitRule::Required),
    (IonizationDropPct, &["ionizationdrop", "ionisationdrop"], UnitRule::Optional),
];

/// Suffixes that exports add to a name without changing the quantity.
const QUALIFIERS: [&str; 6] = ["degrees", "deg", "corrected", "raw", "atm", "cf1"];

/// Labels that would parse as the alias `t` with a unit, but more often mean time of flight, total organic carbon
/// and so on.
const FALSE_TEMPERATURE_LABELS: [&str; 3] = ["tof", "toc", "tk"];

/// Returns the quantity that `normalized_label` names, and the unit if the label includes one.
pub(crate) fn parse_label(normalized_label: &str) -> Option<(Quantity, Option<Unit>)> {
    if FALSE_TEMPERATURE_LABELS.contains(&normalized_label) {
        return None;
    }
    for &(quantity, aliases, unit_rule) in ALIASES {
        for suffix in aliases.iter().filter_map(|alias| normalized_label.strip_prefix(alias)) {
            let symbol = QUALIFIERS.iter().fold(suffix.to_owned(), |text, qualifier| text.replace(qualifier, ""));
            // "TVOC raw" without a unit is in sensor ticks, not in ppb.
            if symbol.is_empty() && unit_rule == UnitRule::Optional && suffix != "raw" {
                return Some((quantity, None));
            }
            if let Some(unit) = Unit::from_normalized(quantity, &symbol) {
                return Some((quantity, Some(unit)));
            }
        }
    }
    None
}

/// Returns the quantity for an alias, such as `gas`, that identifies it only in combination with a unit.
pub(crate) fn find_quantity_requiring_unit(normalized_label: &str) -> Option<Quantity> {
    ALIASES
        .iter()
        .find(|(_, aliases, unit_rule)| *unit_rule == UnitRule::Required && aliases.contains(&normalized_label))
        .map(|(quantity, ..)| *quantity)
}

/// The target of a user's mapping is neither a quantity nor a keyword.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{label:?} is not a label; {}", self.format_hint())]
pub struct UnknownLabelError {
    pub label: String,
    /// The labels that are valid besides the quantities' standard names, such as `ignore`.
    pub keywords: &'static [&'static str],
}

impl UnknownLabelError {
    fn format_hint(&self) -> String {
        let valid_labels = [&Quantity::ALL.map(Quantity::name), self.keywords].concat();
        match find_closest_match(&self.label, valid_labels.iter().copied()) {
            Some(suggestion) => format!("did you mean {suggestion}?"),
            None => format!("use one of {}", valid_labels.join(", ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::normalize::normalize_name;

    /// Returns the quantity that `label` names, and `value` converted from the label's unit to the standard unit.
    fn convert_value(label: &str, value: f64) -> Option<(Quantity, f32)> {
        let (quantity, unit) = parse_label(&normalize_name(label))?;
        Some((quantity, unit.unwrap_or(Unit::STANDARD).convert_to_standard(value)))
    }

    #[test]
    fn standard_labels_parse_to_their_quantity_and_standard_unit() {
        for quantity in Quantity::ALL {
            assert_eq!(convert_value(quantity.name(), 3.0), Some((quantity, 3.0)));
            assert_eq!(convert_value(&quantity.name().replace('_', " ").to_uppercase(), 3.0), Some((quantity, 3.0)));
        }
    }

    #[test]
    fn aliases_parse_and_their_units_are_converted() {
        assert_eq!(convert_value("Temperature (°F)", 212.0), Some((TemperatureC, 100.0)));
        assert_eq!(convert_value("PM1.0", 1.0), Some((Pm1Ugm3, 1.0)));
        assert_eq!(convert_value("PM10.0_CF1_ug/m3", 1.0), Some((Pm10Ugm3, 1.0)));
        assert_eq!(convert_value("PM2.5 (μg/m³) raw", 1.0), Some((Pm25Ugm3, 1.0)));
        assert_eq!(convert_value("PM2.5 (\u{fffd}g/m\u{fffd})", 1.0), Some((Pm25Ugm3, 1.0)));
        assert_eq!(convert_value("Gas [kΩ]", 2.0), Some((GasResistanceOhm, 2000.0)));
    }

    #[test]
    fn similar_labels_of_other_quantities_are_rejected() {
        for label in ["tvocRaw", "Heat Index (°C)", "count", "smoke", "voc", "cooking", "ToF"] {
            assert_eq!(convert_value(label, 1.0), None, "{label}");
        }
    }
}
