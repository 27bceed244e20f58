//! Units of measurement, and their conversion to each quantity's standard unit.

use emberwatch_quantities::Quantity::{self, *};

use crate::normalize::normalize_name;

/// The highest first temperature without a unit that is assumed to be in °C. A room does not start out warmer than
/// this in °C, but most rooms do in °F.
pub(crate) const MAX_INITIAL_TEMPERATURE_C: f32 = 45.0;
/// The highest first CO value that is assumed to be in ppm. A room does not start out above it, but ADC counts and
/// eCO2 values do.
pub(crate) const MAX_INITIAL_CO_PPM: f32 = 30.0;

/// A unit, represented by its conversion to the standard unit: `(value + offset) * scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Unit {
    scale: f64,
    offset: f64,
}

impl Unit {
    pub const STANDARD: Self = Self::from_scale(1.0);

    const fn from_scale(scale: f64) -> Self {
        Self { scale, offset: 0.0 }
    }

    pub fn convert_to_standard(self, value: f64) -> f32 {
        ((value + self.offset) * self.scale) as f32
    }

    /// Parses a unit of `quantity` as it is written after a value, such as `°F` or `deg C`.
    pub fn parse(quantity: Quantity, text: &str) -> Option<Self> {
        Self::from_normalized(quantity, normalize_name(text).trim_start_matches("deg"))
    }

    /// Looks up a unit of `quantity` by `symbol`, which must have been through [`normalize_name`].
    pub fn from_normalized(quantity: Quantity, symbol: &str) -> Option<Self> {
        Some(match (quantity, symbol) {
            (TemperatureC, "c" | "oc" | "celsius")
            | (HumidityPct, "pct" | "percent" | "pctrh" | "rh")
            | (PressureHpa, "hpa" | "mbar" | "mb")
            | (CoPpm | Eco2Ppm | Co2Ppm | H2Ppm, "ppm")
            | (TvocPpb, "ppb")
            | (GasResistanceOhm, "ohm" | "ohms")
            | (Pm1Ugm3 | Pm25Ugm3 | Pm10Ugm3, "ugm3")
            | (Nc05Cm3 | Nc1Cm3 | Nc25Cm3, "cm3" | "1cm3")
            | (ObscurationPctFt, "pctft" | "pctperft" | "pctobsft")
            | (TransmittancePct | IonizationDropPct, "pct") => Self::STANDARD,
            (TemperatureC, "f" | "of" | "fahrenheit") => Self { scale: 5.0 / 9.0, offset: -32.0 },
            (TemperatureC, "k" | "kelvin") => Self { scale: 1.0, offset: -273.15 },
            (PressureHpa, "pa") => Self::from_scale(0.01),
            (PressureHpa, "kpa") => Self::from_scale(10.0),
            (PressureHpa, "inhg") => Self::from_scale(33.8639),
            (CoPpm | H2Ppm, "ppb") => Self::from_scale(0.001),
            // At 25 °C and sea level.
            (CoPpm, "mgm3") => Self::from_scale(0.873),
            (CoPpm, "ugm3") => Self::from_scale(0.000_873),
            (TvocPpb, "ppm") | (GasResistanceOhm, "kohm" | "kohms") | (Pm1Ugm3 | Pm25Ugm3 | Pm10Ugm3, "mgm3") => {
                Self::from_scale(1000.0)
            }
            // The linear conversion is accurate to 5% up to the fixed smoke limit.
            (ObscurationPctFt, "pctm" | "pctperm" | "pctobsm") => Self::from_scale(0.3048),
            _ => return None,
        })
    }
}

/// Returns the unit in which `pressure` is a plausible air pressure. The range starts at 50 kPa, which is below any
/// indoor pressure, so that a typical 30 inHg is not mistaken for kPa.
pub(crate) fn infer_pressure_unit(pressure: f32) -> Option<Unit> {
    ["hpa", "pa", "kpa"]
        .into_iter()
        .filter_map(|symbol| Unit::from_normalized(PressureHpa, symbol))
        .find(|unit| (500.0..1250.0).contains(&unit.convert_to_standard(pressure.into())))
}
