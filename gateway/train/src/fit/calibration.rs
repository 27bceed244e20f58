//! Fits the curve that maps a classifier's score to a probability.

use emberwatch_model::Calibration;

use super::linear::LogisticLine;
use crate::corpus::SplitRole;
use crate::error::TrainingError;
use crate::examples::Examples;
use crate::score::metrics::{ScoreDistribution, WeightedScore};
use crate::settings::CalibrationMethod;

pub(super) fn fit_calibration(
    scores: &ScoreDistribution,
    method: CalibrationMethod,
) -> Result<Calibration, TrainingError> {
    if !scores.sum_class_weights().has_both_classes() {
        return Err(TrainingError::SingleClass { role: SplitRole::Calibrate });
    }
    match method {
        CalibrationMethod::Isotonic => Ok(fit_isotonic(scores)),
        CalibrationMethod::Platt => fit_platt(scores),
    }
}

/// A range of scores that isotonic regression maps to one probability.
struct Pool {
    min_score: f32,
    max_score: f32,
    positive_weight: f64,
    total_weight: f64,
}

impl Pool {
    fn compute_probability(&self) -> f64 {
        self.positive_weight / self.total_weight
    }
}

/// Runs the pool-adjacent-violators algorithm. linfa's implementation does not expose its curve, which the model file
/// must store.
fn fit_isotonic(scores: &ScoreDistribution) -> Calibration {
    let mut pools: Vec<Pool> = Vec::new();
    for WeightedScore { score, weights } in scores.iter_ascending() {
        let mut pool =
            Pool { min_score: score, max_score: score, positive_weight: weights.positive, total_weight: weights.sum() };
        while let Some(previous) = pools.pop_if(|previous| previous.compute_probability() >= pool.compute_probability())
        {
            pool.min_score = previous.min_score;
            pool.positive_weight += previous.positive_weight;
            pool.total_weight += previous.total_weight;
        }
        pools.push(pool);
    }
    let mut points = Vec::new();
    for pool in pools {
        let probability = pool.compute_probability() as f32;
        points.push([pool.min_score, probability]);
        points.push([pool.max_score, probability]);
    }
    points.dedup();
    Calibration::Isotonic { points }
}

/// Fits a logistic regression to the log-odds of `scores`. Platt's label smoothing keeps the slope finite when the
/// scores separate the classes perfectly.
fn fit_platt(scores: &ScoreDistribution) -> Result<Calibration, TrainingError> {
    let class_weights = scores.sum_class_weights();
    let negative_smoothing = 1.0 / (class_weights.negative + 2.0);
    let positive_smoothing = 1.0 / (class_weights.positive + 2.0);
    let mut examples = Examples::new(1);
    for WeightedScore { score, weights } in scores.iter_ascending() {
        let row = [Calibration::compute_log_odds(score)];
        let positive_weight = weights.positive * (1.0 - positive_smoothing) + weights.negative * negative_smoothing;
        examples.push_or_merge_row(&row, true, positive_weight as f32);
        examples.push_or_merge_row(&row, false, (weights.sum() - positive_weight) as f32);
    }
    let LogisticLine { slope, intercept } = LogisticLine::fit(&examples, 0.0)?;
    Ok(Calibration::Platt { slope, intercept })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn isotonic_regression_pools_non_monotonic_scores_by_weight() {
        let scores =
            ScoreDistribution::from_iter([(0.1, false, 1.0), (0.2, true, 1.0), (0.3, false, 3.0), (0.4, true, 2.0)]);
        let expected = Calibration::Isotonic { points: vec![[0.1, 0.0], [0.2, 0.25], [0.3, 0.25], [0.4, 1.0]] };
        assert_eq!(fit_calibration(&scores, CalibrationMethod::Isotonic).unwrap(), expected);
    }

    #[test]
    fn platt_scaling_recovers_the_curve_that_generated_the_labels() {
        let expected = Calibration::Platt { slope: 0.5, intercept: -1.0 };
        let rows = (1..100).flat_map(|percent| {
            let score = percent as f32 / 100.0;
            let probability = expected.apply(score);
            [(score, true, 1e4 * probability), (score, false, 1e4 * (1.0 - probability))]
        });
        let actual = fit_calibration(&rows.collect(), CalibrationMethod::Platt).unwrap();
        for score in [0.02, 0.5, 0.97] {
            assert!((actual.apply(score) - expected.apply(score)).abs() < 1e-3, "score {score}: {actual:?}");
        }
    }
}
