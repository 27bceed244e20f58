//! The reason for a state, and its text for the caretaker.

use core::fmt;

use emberwatch_quantities::{Millis, Quantity};

use crate::features::{Evidence, Modality, ModalitySet, Rise};
use crate::limits::Limit;
use crate::smoke;

/// A rise other than the most significant is listed only if it has at least this significance, or is saturated.
const MIN_LISTED_SIGNIFICANCE: f32 = 0.25;

/// Holds values, not text, because most reasons are never displayed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reason {
    #[default]
    None,
    NoReadings,
    Limit(Limit),
    NearLimit(Limit),
    Rises {
        rises: [Option<Rise>; Modality::ALL.len()],
        saturated: ModalitySet,
    },
}

impl Reason {
    pub(super) fn from_rises(evidence: &Evidence) -> Self {
        Self::Rises { rises: Modality::ALL.map(|modality| evidence.get_rise(modality)), saturated: evidence.saturated }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::NoReadings => f.write_str("No usable readings"),
            Self::Limit(Limit::Heat) => write!(f, "Temperature at or above {} °C", Limit::HEAT_C),
            Self::Limit(Limit::BoilerHeat) => write!(f, "Temperature at or above {} °C", Limit::BOILER_HEAT_C),
            Self::Limit(Limit::HeatRate) => {
                write!(f, "Temperature rising faster than {} °C a minute", Limit::HEAT_RATE_C_PER_MIN)
            }
            Self::Limit(Limit::Smoke) => write!(f, "Dense smoke, at or above {} %/ft", Limit::SMOKE_PCT_FT),
            Self::Limit(Limit::CoDose) => f.write_str("A dangerous dose of carbon monoxide"),
            Self::NearLimit(Limit::Heat | Limit::BoilerHeat | Limit::HeatRate) => {
                f.write_str("Unusually high temperature")
            }
            Self::NearLimit(Limit::Smoke) => f.write_str("A dense smoke reading, not yet confirmed"),
            Self::NearLimit(Limit::CoDose) => f.write_str("High carbon monoxide"),
            Self::Rises { rises, saturated } => write_rises(f, rises, *saturated),
        }
    }
}

/// Writes the significant `rises`, the most significant first.
fn write_rises(
    f: &mut fmt::Formatter<'_>,
    rises: &[Option<Rise>; Modality::ALL.len()],
    saturated: ModalitySet,
) -> fmt::Result {
    let is_saturated =
        |rise: &Rise| Modality::from_quantity(rise.quantity).is_some_and(|modality| saturated.contains(modality));
    let mut rises: heapless::Vec<&Rise, { Modality::ALL.len() }> =
        rises.iter().flatten().filter(|rise| rise.amount > 0.0 || is_saturated(rise)).collect();
    rises.sort_unstable_by(|left, right| compute_significance(right).total_cmp(&compute_significance(left)));
    let Some((first, others)) = rises.split_first() else {
        return f.write_str("The readings look like those of a fire");
    };
    write_rise(f, first, is_saturated(first), true)?;
    for rise in others {
        if compute_significance(rise) >= MIN_LISTED_SIGNIFICANCE || is_saturated(rise) {
            write_rise(f, rise, is_saturated(rise), false)?;
        }
    }
    Ok(())
}

/// Returns the weighted normalised level. Gas and CO weigh more, because they elevate the state well below their
/// reference rise.
fn compute_significance(rise: &Rise) -> f32 {
    match Modality::from_quantity(rise.quantity) {
        Some(Modality::Gas) => 8.0 * rise.normalized_level,
        Some(Modality::Co) => 2.0 * rise.normalized_level,
        _ => rise.normalized_level,
    }
}

/// Writes one rise, capitalised if `is_first`, and otherwise after a semicolon.
fn write_rise(f: &mut fmt::Formatter<'_>, rise: &Rise, is_saturated: bool, is_first: bool) -> fmt::Result {
    use Quantity::*;
    let (label, amount, unit) = match rise.quantity {
        Pm1Ugm3 | Pm25Ugm3 | Pm10Ugm3 => ("particles", smoke::obscuration_to_mass(rise.amount), "µg/m³"),
        IonizationDropPct => ("ionization smoke signal", rise.amount, "%"),
        CoPpm => ("CO", rise.amount, "ppm"),
        TemperatureC => ("temperature", rise.amount, "°C"),
        TvocPpb => ("VOC", rise.amount, "ppb"),
        GasResistanceOhm => ("VOC (estimated from gas resistance)", rise.amount, "ppb"),
        VocIndex => ("VOC (estimated from the VOC index)", rise.amount, "ppb"),
        H2Ppm => ("hydrogen", rise.amount, "ppm"),
        Eco2Ppm => ("hydrogen and VOC (eCO2)", rise.amount, "ppm"),
        _ => ("smoke", rise.amount, "%/ft"),
    };
    match label.as_bytes() {
        [initial, ..] if is_first => write!(f, "{}{}", char::from(initial.to_ascii_uppercase()), &label[1..])?,
        _ => write!(f, "; {label}")?,
    }
    if is_saturated {
        return f.write_str(" at the top of the sensor's range");
    }
    let precision = usize::from(amount < 9.95) + usize::from(amount < 0.995);
    write!(f, " up {amount:.precision$} {unit}")?;
    match rise.duration {
        Millis::ZERO => Ok(()),
        duration if duration < Millis::from_mins(1) => write!(f, " in {} s", duration.as_secs().max(1)),
        duration => write!(f, " in {} min", (duration.as_secs() + 30) / 60),
    }
}
