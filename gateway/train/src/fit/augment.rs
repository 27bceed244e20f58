//! Data augmentation, which substitutes for the homes, fires and sensor subsets that a corpus lacks.
//!
//! Trees put their thresholds directly above the highest background readings in the training set, and an unseen home
//! usually exceeds those slightly. Each row is therefore replaced by randomly scaled copies, which divide its weight.
//!
//! The order of the random draws determines the trained model.

use emberwatch_core::ModelInput;
use emberwatch_detect::{Feature, Modality};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::corpus::sensor_subset::SensorSubset;
use crate::examples::{Examples, QuantizedRows};
use crate::settings::AugmentationSettings;

const SYNTHETIC_NEGATIVE_COUNT: usize = 4000;
const POSITIVE_COPY_COUNT: usize = 24;
/// A negative row gets one copy for each this many seconds of its weight, within the two limits below.
const SECONDS_PER_NEGATIVE_COPY: usize = 20;
const MIN_NEGATIVE_COPIES: usize = 4;
const MAX_NEGATIVE_COPIES: usize = 64;

/// Returns quantized random copies of the rows of `examples_by_recording`, and of additional synthetic negatives.
pub(super) fn augment_examples(
    examples_by_recording: &[&Examples],
    settings: &AugmentationSettings,
    seed: u64,
) -> Examples {
    let inputs: Vec<ModelInput> = Feature::RISES.map(ModelInput::Rise).into();
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let background_rows: Vec<&[f32]> = examples_by_recording
        .iter()
        .filter(|examples| !examples.is_fire.contains(&true))
        .flat_map(|examples| examples.rows())
        .map(|(row, ..)| row)
        .collect();
    let positive_weight: f64 = examples_by_recording.iter().map(|examples| examples.sum_class_weights().positive).sum();
    let synthetic_negatives = generate_synthetic_negatives(settings, positive_weight as f32, &mut rng);

    let mut quantized = QuantizedRows::default();
    let all_examples = examples_by_recording.iter().copied().chain([&synthetic_negatives]);
    for (row, is_fire, weight) in all_examples.flat_map(Examples::rows) {
        let copy_count = if is_fire {
            POSITIVE_COPY_COUNT
        } else {
            (weight as usize / SECONDS_PER_NEGATIVE_COPY).clamp(MIN_NEGATIVE_COPIES, MAX_NEGATIVE_COPIES)
        };
        let spread = if is_fire { settings.positive_spread } else { settings.negative_spread };
        let has_rise = row.iter().any(|value| *value > 0.0);
        for _ in 0..copy_count {
            let mut copy = row.to_vec();
            if !is_fire && has_rise && rng.random_bool(settings.mixed_fraction) {
                mix_with_background(&mut copy, &background_rows, &mut rng);
            }
            if is_fire && rng.random_bool(settings.weakened_fraction) {
                weaken_fire(&mut copy, &mut rng);
            }
            scale_modalities(&mut copy, spread, settings.sensor_subset_fraction, &mut rng);
            quantized.add_row(&copy, &inputs, is_fire, weight / copy_count as f32);
        }
    }
    let mut examples = Examples::new(inputs.len());
    quantized.append_to(&mut examples);
    examples
}

/// Generates negative rows for nuisance sources such as stoves, ovens and sunshine, whether or not the corpus recorded
/// them. In each row one modality rises by up to its nuisance level, and the others by a small fraction of theirs.
fn generate_synthetic_negatives(
    settings: &AugmentationSettings,
    positive_weight: f32,
    rng: &mut ChaCha8Rng,
) -> Examples {
    let nuisance_levels = settings.list_nuisance_levels();
    let row_weight = settings.synthetic_weight_ratio * positive_weight / SYNTHETIC_NEGATIVE_COUNT as f32;
    let mut examples = Examples::new(Feature::RISES.len());
    for primary_modality in Modality::ALL.into_iter().cycle().take(SYNTHETIC_NEGATIVE_COUNT) {
        let fractions = Modality::ALL.map(|modality| {
            let max_fraction = if modality == primary_modality { 1.0 } else { settings.secondary_rise_fraction };
            rng.random::<f32>() * max_fraction
        });
        let row =
            Feature::RISES.map(|feature| fractions[feature.modality() as usize] * nuisance_levels[feature as usize]);
        examples.push_or_merge_row(&row, false, row_weight);
    }
    examples
}

/// Sets `row` to its element-wise maximum with a random one of `background_rows`.
///
/// Cooking raises particles, gas, CO and heat together, but few homes recorded all four. Sampling among distinct rows
/// instead of seconds favours the rows with a rise.
fn mix_with_background(row: &mut [f32], background_rows: &[&[f32]], rng: &mut ChaCha8Rng) {
    let Some(background_row) = background_rows.choose(rng) else { return };
    for (value, background_value) in row.iter_mut().zip(*background_row) {
        *value = value.max(*background_value);
    }
}

/// Limits the short-term heat rises of `row` as if its 5-minute rise had taken 20 s to 300 s, and sets one of the two
/// gas features to 0.
fn weaken_fire(row: &mut [f32], rng: &mut ChaCha8Rng) {
    const HEAT_WINDOWS_S: [(Feature, f32); 3] =
        [(Feature::HeatRise10s, 10.0), (Feature::HeatRise20s, 20.0), (Feature::HeatRise1min, 60.0)];
    let total_rise_c = row[Feature::HeatRise5min as usize];
    let rise_duration_s = 20.0 * 15_f32.powf(rng.random());
    for (feature, window_s) in HEAT_WINDOWS_S {
        row[feature as usize] = row[feature as usize].min(total_rise_c * window_s / rise_duration_s);
    }
    let removed_feature = if rng.random() { Feature::TvocRise } else { Feature::Eco2Rise };
    row[removed_feature as usize] = 0.0;
}

/// Multiplies each modality of `row` by a log-normal factor with the geometric standard deviation `spread`. With
/// `subset_probability`, also sets the features outside a random sensor subset to 0.
fn scale_modalities(row: &mut [f32], spread: f32, subset_probability: f64, rng: &mut ChaCha8Rng) {
    let factors = Modality::ALL.map(|_| spread.powf(rng.sample(StandardNormal)));
    let subset = SensorSubset::ALL.choose(rng).filter(|_| rng.random_bool(subset_probability));
    for (value, feature) in row.iter_mut().zip(Feature::RISES) {
        let is_measured = subset.is_none_or(|subset| subset.has_feature(feature));
        *value *= if is_measured { factors[feature.modality() as usize] } else { 0.0 };
    }
}
