//! Transformations that imitate recording the same event with other sensors or in another room. They show whether a
//! model generalises, or depends on properties of the corpus.

use emberwatch_detect::{PPB_PER_HALVED_RESISTANCE, smoke};
use emberwatch_quantities::{Quantity, Sample};

use super::recording::LabelledRecording;
use super::sensor_subset::SensorSubset;

/// The simulated gas resistance at a TVOC of 0.
const CLEAN_AIR_RESISTANCE_OHM: f32 = 100_000.0;

/// Removes the quantities that `subset` does not measure. Returns `None` if no reading remains.
pub fn restrict_to_subset(recording: &LabelledRecording, subset: SensorSubset) -> Option<LabelledRecording> {
    let restricted = retain_quantities(recording, |quantity| subset.has_quantity(quantity));
    let has_readings = restricted.columns().next().is_some();
    has_readings.then_some(restricted)
}

/// Removes the quantities for which `predicate` is false.
pub fn retain_quantities(recording: &LabelledRecording, predicate: impl Fn(Quantity) -> bool) -> LabelledRecording {
    filter_map_values(recording, |quantity, value| predicate(quantity).then_some((quantity, value)))
}

/// Replaces obscuration with PM2.5 mass. Negative noise stays negative, so that a lag averages it without bias.
pub fn convert_smoke_to_particles(recording: &LabelledRecording) -> LabelledRecording {
    filter_map_values(recording, |quantity, value| match quantity {
        Quantity::ObscurationPctFt => Some((Quantity::Pm25Ugm3, smoke::obscuration_to_mass(value))),
        _ => Some((quantity, value)),
    })
}

pub fn offset_temperature(recording: &LabelledRecording, offset_c: f32) -> LabelledRecording {
    filter_map_values(recording, |quantity, value| match quantity {
        Quantity::TemperatureC => Some((quantity, value + offset_c)),
        _ => Some((quantity, value)),
    })
}

/// Replaces TVOC and eCO2 with gas resistance, which is what a Nicla board reports without other sensors.
///
/// The conversion is the inverse of the one that the gateway assumes. The result therefore tests the code path and the
/// loss of eCO2, but not that assumption.
pub fn convert_gas_to_resistance(recording: &LabelledRecording) -> LabelledRecording {
    filter_map_values(recording, |quantity, value| match quantity {
        Quantity::TvocPpb => {
            Some((Quantity::GasResistanceOhm, CLEAN_AIR_RESISTANCE_OHM / (1.0 + value / PPB_PER_HALVED_RESISTANCE)))
        }
        Quantity::Eco2Ppm => None,
        _ => Some((quantity, value)),
    })
}

pub fn iter_valid_values(sample: &Sample) -> impl Iterator<Item = (Quantity, f32)> {
    sample.iter_reported().filter_map(|(quantity, reading)| Some((quantity, reading.ok()?)))
}

/// Replaces each reading of `recording` with the result of `transform`, or removes it if that is `None`.
fn filter_map_values(
    recording: &LabelledRecording,
    transform: impl Fn(Quantity, f32) -> Option<(Quantity, f32)>,
) -> LabelledRecording {
    recording.with_samples(recording.iter_samples().map(|(time, sample)| {
        (time, iter_valid_values(&sample).filter_map(|(quantity, value)| transform(quantity, value)).collect())
    }))
}
