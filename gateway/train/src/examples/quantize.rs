//! Reduces the number of training rows by quantization.

use std::collections::BTreeMap;

use emberwatch_core::ModelInput;
use emberwatch_detect::{Feature, Modality};

use super::matrix::Examples;

/// A rise below this fraction of its feature's reference rise is noise, and is quantized to 0.
const NOISE_FRACTION: f32 = 0.05;
/// The same for the features with context, as a fraction of `get_typical_value`.
const CONTEXT_NOISE_FRACTION: f32 = 0.1;
/// A row is quiet while every rise is below this fraction of `get_typical_value`.
pub const QUIET_FRACTION: f32 = 0.4;
/// Every room drifts by a fraction of a degree, so these are noise until a row is no longer quiet. A model would
/// otherwise require the drift that the few recorded fires happen to have.
const SLOW_HEAT_FEATURES: [Feature; 4] =
    [Feature::HeatExcess1min, Feature::HeatExcess5min, Feature::HeatExcess15min, Feature::HeatExcessAbove20c];
/// Keeps the sign and the exponent of an `f32`. Quiet rows are most of a corpus, and none is near a threshold.
const QUIET_QUANTIZATION_MASK: u32 = 0xff80_0000;
/// Keeps the sign, the exponent and three mantissa bits of an `f32`, which is a resolution of about 10%.
const QUANTIZATION_MASK: u32 = 0xfff0_0000;

/// Rounds each value towards zero, and sums the weights of the rows that become equal. This reduces thousands of hours
/// of readings to thousands of rows.
#[derive(Default)]
pub struct QuantizedRows {
    weights: BTreeMap<RowKey, f64>,
}

/// The order of the fields determines the order of the training rows, and therefore affects the trained model.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    value_bits: Vec<u32>,
    is_fire: bool,
}

impl QuantizedRows {
    /// `row` holds one value for each of `inputs`.
    pub fn add_row(&mut self, row: &[f32], inputs: &[ModelInput], is_fire: bool, weight: f32) {
        let has_context = inputs.contains(&ModelInput::Rise(Feature::FineSmoke));
        let mask = if has_context && is_quiet_row(row, inputs) { QUIET_QUANTIZATION_MASK } else { QUANTIZATION_MASK };
        let get_noise_level = |feature: Feature| match has_context {
            true if SLOW_HEAT_FEATURES.contains(&feature) => QUIET_FRACTION * get_typical_value(feature),
            true => CONTEXT_NOISE_FRACTION * get_typical_value(feature),
            false => NOISE_FRACTION * feature.reference_rise(),
        };
        let value_bits = row.iter().zip(inputs).map(|(value, input)| match input {
            ModelInput::Rise(feature) if *value < get_noise_level(*feature) => 0,
            _ => value.to_bits() & mask,
        });
        *self.weights.entry(RowKey { value_bits: value_bits.collect(), is_fire }).or_default() += f64::from(weight);
    }

    pub fn append_to(self, examples: &mut Examples) {
        for (key, weight) in self.weights {
            let row: Vec<f32> = key.value_bits.into_iter().map(f32::from_bits).collect();
            examples.push_or_merge_row(&row, key.is_fire, weight as f32);
        }
    }
}

/// Returns the order of magnitude of `feature` early in a fire. It sets resolutions and units, and no threshold.
pub fn get_typical_value(feature: Feature) -> f32 {
    match feature.modality() {
        Modality::Gas => 0.1 * feature.reference_rise(),
        _ => 0.5 * feature.reference_rise(),
    }
}

/// Whether no rise in `row`, which holds one value for each of `inputs`, is notable.
pub fn is_quiet_row(row: &[f32], inputs: &[ModelInput]) -> bool {
    are_rises_below(row, inputs, QUIET_FRACTION)
}

/// Whether every rise in `row` is below `fraction` of its typical value.
pub(super) fn are_rises_below(row: &[f32], inputs: &[ModelInput], fraction: f32) -> bool {
    row.iter().zip(inputs).all(|(value, input)| match input {
        ModelInput::Rise(feature) => *value < fraction * get_typical_value(*feature),
        ModelInput::Window(_) => false,
    })
}
