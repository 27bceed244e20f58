//! Computes training examples from a recording.

use emberwatch_core::ZoneDetector;

use super::labels::Labels;
use super::matrix::Examples;
use super::quantize::{QuantizedRows, are_rises_below};
use crate::corpus::LabelledRecording;
use crate::settings::{FeatureSet, Settings};

/// Replays `recording`, and returns the features of each labelled second in which at least one input is available.
/// An unavailable input has its clean-air value. A background recording yields no rows without `settings.background`.
pub fn extract_examples(recording: &LabelledRecording, settings: &Settings) -> Examples {
    let inputs = settings.list_inputs();
    let mut examples = Examples::new(inputs.len());
    if !recording.is_fire() && settings.background.is_none() {
        return examples;
    }
    let labels = Labels::from_recording(recording, settings.target);
    let weights_per_second = labels.compute_weights(settings);
    let min_visible_fraction = settings.simulation.map_or(0.0, |simulation| simulation.min_visible_fraction);
    let mut quantized = QuantizedRows::default();
    let mut row = Vec::new();
    recording.replay(ZoneDetector::without_model([recording.interval], &inputs), |seconds, detector| {
        if inputs.iter().all(|input| detector.get_input(*input).is_none()) {
            return;
        }
        row.clear();
        row.extend(inputs.iter().map(|input| detector.get_input(*input).unwrap_or(input.clean_air_value())));
        let second_counts = labels.count_seconds(&seconds);
        for is_fire in [false, true] {
            let second_count = *second_counts.get(is_fire);
            // A fire that the sensors cannot see yet would teach the model to warn of their noise.
            if second_count == 0 || (is_fire && are_rises_below(&row, &inputs, min_visible_fraction)) {
                continue;
            }
            let weight = weights_per_second.get(is_fire) * second_count as f32;
            match settings.features {
                FeatureSet::Context | FeatureSet::Rises => quantized.add_row(&row, &inputs, is_fire, weight),
                FeatureSet::Windows => examples.push_or_merge_row(&row, is_fire, weight),
            }
        }
    });
    quantized.append_to(&mut examples);
    examples
}
