//! Four simpler classifiers to compare the boosted trees with. All are calibrated on the same set.

use emberwatch_core::{ModelInput, WindowChannel};
use emberwatch_model::sigmoid;
use smartcore::ensemble::random_forest_regressor::{RandomForestRegressor, RandomForestRegressorParameters};
use smartcore::linalg::basic::matrix::DenseMatrix;

use super::calibration::fit_calibration;
use super::linear::{LinearClassifier, Loss};
use crate::error::TrainingError;
use crate::examples::Examples;
use crate::progress;
use crate::score::metrics::{DEFAULT_DECISION_THRESHOLD, RowMetrics, ScoreDistribution, WeightedScore};
use crate::settings::{CalibrationMethod, FeatureSet, Settings};

const FOREST_TREE_COUNT: usize = 500;
/// The random forest is fitted in batches of this many trees, which run in parallel.
const TREES_PER_BATCH: usize = 10;
const LINEAR_L2_PENALTY: f64 = 1.0;
/// The sensor rule's decision threshold is chosen from the multiples of 1 / `RULE_THRESHOLD_STEPS`.
const RULE_THRESHOLD_STEPS: u16 = 20;

pub(super) struct ComparisonSets {
    /// With balanced class weights.
    pub train: Examples,
    pub calibration: Examples,
    pub held_out: Examples,
}

/// One classifier's uncalibrated score for each row of the calibration and hold-out sets.
struct Scores {
    calibration: Vec<f32>,
    held_out: Vec<f32>,
}

/// Fits each comparator, and returns its name and its metrics on `sets.held_out`.
pub(super) fn evaluate_comparators(
    sets: &ComparisonSets,
    settings: &Settings,
) -> Result<Vec<(String, RowMetrics)>, TrainingError> {
    let (logistic_scores, svm_scores) = rayon::join(
        || score_with_linear_model(sets, Loss::Logistic),
        || score_with_linear_model(sets, Loss::SquaredHinge),
    );
    let logistic = evaluate_scores(sets, logistic_scores?, CalibrationMethod::Isotonic)?;
    let forest = evaluate_scores(sets, score_with_forest(sets, settings.seed)?, CalibrationMethod::Isotonic)?;
    let svm = evaluate_scores(sets, svm_scores?, CalibrationMethod::Platt)?;
    Ok(vec![
        ("logistic regression".into(), logistic),
        ("random forest".into(), forest),
        ("linear SVM".into(), svm),
        ("sensor rule".into(), evaluate_sensor_rule(sets, settings)),
    ])
}

/// Calibrates `scores` with `method`, and returns the metrics of the resulting risks on the hold-out set.
fn evaluate_scores(
    sets: &ComparisonSets,
    scores: Scores,
    method: CalibrationMethod,
) -> Result<RowMetrics, TrainingError> {
    let calibration =
        fit_calibration(&ScoreDistribution::from_examples(&sets.calibration, scores.calibration), method)?;
    let risks = scores.held_out.into_iter().map(|score| calibration.apply(score));
    Ok(ScoreDistribution::from_examples(&sets.held_out, risks).compute_metrics(DEFAULT_DECISION_THRESHOLD))
}

fn score_with_linear_model(sets: &ComparisonSets, loss: Loss) -> Result<Scores, TrainingError> {
    let classifier = LinearClassifier::fit(&sets.train, loss, LINEAR_L2_PENALTY)?;
    let score_rows = |examples: &Examples| {
        examples.rows().map(|(row, ..)| sigmoid(classifier.compute_decision_value(row)) as f32).collect()
    };
    Ok(Scores { calibration: score_rows(&sets.calibration), held_out: score_rows(&sets.held_out) })
}

/// Uses a regression forest on the labels 0 and 1. It chooses the same splits as Gini impurity does, and unlike
/// smartcore's classifier it yields probabilities.
fn score_with_forest(sets: &ComparisonSets, seed: u64) -> Result<Scores, TrainingError> {
    let to_matrix =
        |examples: &Examples| DenseMatrix::new(examples.len(), examples.column_count, examples.values.clone(), false);
    let train_matrix = to_matrix(&sets.train)?;
    let calibration_matrix = to_matrix(&sets.calibration)?;
    let held_out_matrix = to_matrix(&sets.held_out)?;
    let labels: Vec<f32> = sets.train.is_fire.iter().copied().map(f32::from).collect();
    let weights: Vec<f64> = sets.train.weights.iter().copied().map(f64::from).collect();

    let fit_batch = |batch_index: &u64| {
        let parameters = RandomForestRegressorParameters::default()
            .with_n_trees(TREES_PER_BATCH)
            .with_min_samples_split(10)
            .with_min_samples_leaf(5)
            .with_seed(seed.wrapping_add(batch_index * 1000));
        let forest = RandomForestRegressor::fit_with_weights(&train_matrix, &labels, &weights, parameters)?;
        Ok(Scores { calibration: forest.predict(&calibration_matrix)?, held_out: forest.predict(&held_out_matrix)? })
    };
    let batch_indices: Vec<u64> = (0..(FOREST_TREE_COUNT / TREES_PER_BATCH) as u64).collect();
    let batches: Result<Vec<Scores>, TrainingError> =
        progress::map_in_parallel("Growing the forest", &batch_indices, fit_batch);
    let (calibration, held_out): (Vec<_>, Vec<_>) =
        batches?.into_iter().map(|scores| (scores.calibration, scores.held_out)).unzip();
    Ok(Scores { calibration: average_batches(&calibration), held_out: average_batches(&held_out) })
}

/// Returns each row's mean score over `batches`, which must not be empty.
fn average_batches(batches: &[Vec<f32>]) -> Vec<f32> {
    (0..batches[0].len())
        .map(|row_index| batches.iter().map(|scores| scores[row_index]).sum::<f32>() / batches.len() as f32)
        .collect()
}

/// One condition of the sensor rule: `direction * row[column_index] > threshold`.
struct ChannelThreshold {
    column_index: usize,
    /// +1 if fire raises the channel, and -1 if fire lowers it.
    direction: f32,
    threshold: f32,
}

/// Evaluates a rule whose score is the fraction of the channels that exceed their lower quartile among the positive
/// calibration rows. Its decision threshold maximises F1 on the calibration set.
fn evaluate_sensor_rule(sets: &ComparisonSets, settings: &Settings) -> RowMetrics {
    let mut channels = Vec::new();
    for (column_index, input) in settings.list_inputs().into_iter().enumerate() {
        if let Some(direction) = get_fire_direction(input, settings.features)
            && let Some(threshold) = find_lower_quartile(&sets.calibration, column_index, direction)
        {
            channels.push(ChannelThreshold { column_index, direction, threshold });
        }
    }
    let score_row = |row: &[f32]| {
        let exceeded =
            channels.iter().filter(|channel| channel.direction * row[channel.column_index] > channel.threshold);
        exceeded.count() as f32 / channels.len() as f32
    };
    let score_examples = |examples: &Examples| {
        ScoreDistribution::from_examples(examples, examples.rows().map(|(row, ..)| score_row(row)))
    };

    let calibration_scores = score_examples(&sets.calibration);
    let compute_f1 = |threshold: &f32| calibration_scores.compute_metrics(*threshold).f1;
    // `max_by` returns the last maximum, so the descending order prefers the lowest threshold.
    let decision_threshold = (0..=RULE_THRESHOLD_STEPS)
        .rev()
        .map(|step| f32::from(step) / f32::from(RULE_THRESHOLD_STEPS))
        .max_by(|left, right| compute_f1(left).total_cmp(&compute_f1(right)))
        .unwrap_or(DEFAULT_DECISION_THRESHOLD);
    score_examples(&sets.held_out).compute_metrics(decision_threshold)
}

/// Returns +1 if fire raises `input` and -1 if fire lowers it, or `None` for a window statistic, which the sensor rule
/// does not use.
fn get_fire_direction(input: ModelInput, features: FeatureSet) -> Option<f32> {
    match features {
        FeatureSet::Context | FeatureSet::Rises => Some(1.0),
        FeatureSet::Windows => WindowChannel::ALL
            .into_iter()
            .find(|channel| ModelInput::Window(channel.to_value_feature()) == input)
            .map(WindowChannel::fire_direction),
    }
}

/// Returns the weighted lower quartile of `direction * row[column_index]` over the positive rows of `examples`.
fn find_lower_quartile(examples: &Examples, column_index: usize, direction: f32) -> Option<f32> {
    let values: ScoreDistribution = examples
        .rows()
        .filter(|(_, is_fire, _)| *is_fire)
        .map(|(row, _, weight)| (direction * row[column_index], true, weight))
        .collect();
    let quartile_weight = values.sum_class_weights().positive / 4.0;
    let mut cumulative_weight = 0.0;
    for WeightedScore { score: value, weights } in values.iter_ascending() {
        cumulative_weight += weights.positive;
        if cumulative_weight >= quartile_weight {
            return Some(value);
        }
    }
    None
}
