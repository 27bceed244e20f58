//! Formats times, readings and reasons for the time zone and unit in the browser's cookies.

use emberwatch_quantities::Quantity::{self, *};
use headers::Cookie;
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub(crate) struct QuantityDescription<'a> {
    pub name: &'a str,
    pub unit: &'static str,
}

#[derive(Clone)]
pub(crate) struct Locale {
    pub time_zone: TimeZone,
    pub is_fahrenheit: bool,
    /// `light`, `dark` or `auto`.
    pub theme: &'static str,
}

impl Locale {
    pub const THEMES: [&str; 3] = ["auto", "light", "dark"];

    pub fn from_cookies(cookies: Option<&Cookie>) -> Self {
        let get_cookie = |name| cookies.and_then(|cookies| cookies.get(name));
        Self {
            time_zone: get_cookie("zone").and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system),
            is_fahrenheit: get_cookie("unit") == Some("f"),
            theme: Self::THEMES.into_iter().find(|theme| get_cookie("theme") == Some(theme)).unwrap_or("auto"),
        }
    }

    /// `format` is a `strftime` format.
    pub fn format_time(&self, time: Timestamp, format: &str) -> String {
        time.to_zoned_datetime(self.time_zone.clone()).strftime(format).to_string()
    }

    /// A `label` that is not a standard quantity is its own name, and has no unit.
    pub fn describe_quantity<'a>(&self, label: &'a str) -> QuantityDescription<'a> {
        let Some(quantity) = Quantity::from_name(label) else {
            return QuantityDescription { name: label, unit: "" };
        };
        let (name, unit) = match quantity {
            TemperatureC => ("Temperature", if self.is_fahrenheit { "°F" } else { "°C" }),
            HumidityPct => ("Humidity", "%"),
            PressureHpa => ("Pressure", "hPa"),
            CoPpm => ("Carbon monoxide", "ppm"),
            TvocPpb => ("VOC", "ppb"),
            Eco2Ppm => ("eCO2", "ppm"),
            Co2Ppm => ("Carbon dioxide", "ppm"),
            VocIndex => ("VOC index", ""),
            NoxIndex => ("NOx index", ""),
            H2Raw => ("Hydrogen signal", ""),
            H2Ppm => ("Hydrogen", "ppm"),
            EthanolRaw => ("Ethanol signal", ""),
            GasResistanceOhm => ("Gas resistance", "kΩ"),
            Pm1Ugm3 => ("Particles, PM1", "µg/m³"),
            Pm25Ugm3 => ("Particles, PM2.5", "µg/m³"),
            Pm10Ugm3 => ("Particles, PM10", "µg/m³"),
            Nc05Cm3 => ("Particle count, 0.5 µm", "/cm³"),
            Nc1Cm3 => ("Particle count, 1 µm", "/cm³"),
            Nc25Cm3 => ("Particle count, 2.5 µm", "/cm³"),
            ObscurationPctFt => ("Smoke", "%/ft"),
            TransmittancePct => ("Light let through", "%"),
            IonizationDropPct => ("Ionization signal", "%"),
        };
        QuantityDescription { name, unit }
    }

    /// Converts `value` to the unit that [`Self::describe_quantity`] returns.
    pub fn convert_reading(&self, label: &str, value: f32) -> f64 {
        match Quantity::from_name(label) {
            Some(TemperatureC) if self.is_fahrenheit => 1.8 * f64::from(value) + 32.0,
            Some(GasResistanceOhm) => f64::from(value) / 1000.0,
            _ => value.into(),
        }
    }

    pub fn format_reading(&self, label: &str, value: f32) -> String {
        let value = self.convert_reading(label, value);
        let unit = self.describe_quantity(label).unit;
        let precision = match Quantity::from_name(label) {
            Some(ObscurationPctFt) => 2,
            _ => usize::from(value.abs() < 100.0),
        };
        let scale = 10_f64.powi(precision as i32);
        // Adding 0.0 turns -0.0 into 0.0, so that a value that rounds to zero has no minus sign.
        format!("{:.precision$} {unit}", (value * scale).round() / scale + 0.0)
    }

    /// Converts the temperatures in a zone's `reason`, and joins each number to its unit with a no-break space.
    pub fn format_reason(&self, reason: &str) -> String {
        let mut converted = String::new();
        for fragment in reason.split_inclusive(" °C") {
            match convert_to_fahrenheit(fragment).filter(|_| self.is_fahrenheit) {
                Some(fahrenheit) => converted.push_str(&fahrenheit),
                None => converted.push_str(fragment),
            }
        }
        let format_word =
            |word: &str| if word.trim_end().parse::<f32>().is_ok() { word.replace(' ', "\u{a0}") } else { word.into() };
        converted.split_inclusive(' ').map(format_word).collect()
    }
}

/// Converts the temperature at the end of `fragment`. It is absolute if it follows "above" or "is", and otherwise a difference.
///
/// The log and the other gateways provide a reason only as text, so there is no `Reason` to match on.
fn convert_to_fahrenheit(fragment: &str) -> Option<String> {
    let (prefix, celsius) = fragment.strip_suffix(" °C")?.rsplit_once(' ')?;
    let offset = if prefix.ends_with("above") || prefix.ends_with(" is") { 32.0 } else { 0.0 };
    Some(format!("{prefix} {:.1} °F", 1.8 * celsius.parse::<f32>().ok()? + offset))
}

#[cfg(test)]
mod tests {
    use emberwatch_core::{Profile, describe_profile};
    use emberwatch_detect::{Limit, Reason};

    use super::*;

    fn format_in_fahrenheit(reason: &str) -> String {
        Locale { is_fahrenheit: true, ..Locale::from_cookies(None) }.format_reason(reason)
    }

    #[test]
    fn absolute_temperature_is_converted_with_the_offset() {
        let reason = Reason::Limit(Limit::Heat).to_string();
        assert_eq!(format_in_fahrenheit(&reason), "Temperature at or above 134.6\u{a0}°F");
    }

    #[test]
    fn heat_limit_of_a_profile_is_converted_with_the_offset() {
        assert!(format_in_fahrenheit(&describe_profile(Profile::Boiler)).ends_with("170.6\u{a0}°F"));
    }

    #[test]
    fn temperature_difference_is_converted_without_the_offset() {
        assert_eq!(
            format_in_fahrenheit("CO up 3 ppm; temperature up 5.0 °C in 20 s"),
            "CO up 3\u{a0}ppm; temperature up 9.0\u{a0}°F in 20\u{a0}s"
        );
    }
}
