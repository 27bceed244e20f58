//! Row-level classification metrics: ranking, confusion matrix and calibration.

use serde::Serialize;

use crate::examples::{ByClass, Examples};

pub const DEFAULT_DECISION_THRESHOLD: f32 = 0.5;
const RELIABILITY_BIN_COUNT: usize = 10;
/// The minimum Manhattan distance between two points of a curve. A chart could not resolve closer points.
const MIN_CURVE_STEP: f64 = 0.004;

/// A score, with the total weight of the rows of each class that have it.
#[derive(Clone, Copy, Debug)]
pub struct WeightedScore {
    pub score: f32,
    pub weights: ByClass<f64>,
}

/// The distinct scores of a set of labelled rows, in ascending order.
#[derive(Clone, Debug, Default)]
pub struct ScoreDistribution(Vec<WeightedScore>);

/// Collects `(score, is_fire, weight)` rows, skipping those without a positive weight.
impl FromIterator<(f32, bool, f32)> for ScoreDistribution {
    fn from_iter<I: IntoIterator<Item = (f32, bool, f32)>>(rows: I) -> Self {
        let entries =
            rows.into_iter().filter(|(.., weight)| *weight > 0.0).map(|(score, is_fire, weight)| WeightedScore {
                score,
                weights: ByClass::from_fn(|class| if class == is_fire { weight.into() } else { 0.0 }),
            });
        Self::from_unsorted(entries.collect())
    }
}

/// The counts are weighted, and so may be fractional.
#[derive(Clone, Debug, Serialize)]
pub struct RowMetrics {
    pub roc_auc: f64,
    /// Average precision.
    pub pr_auc: f64,
    pub accuracy: f64,
    pub precision: f64,
    pub recall: f64,
    pub specificity: f64,
    pub f1: f64,
    pub brier: f64,
    /// The expected calibration error: the mean difference between risk and outcome, over ten bins of risk.
    pub calibration_error: f64,
    pub true_positives: f64,
    pub false_positives: f64,
    pub true_negatives: f64,
    pub false_negatives: f64,
    #[serde(skip)]
    pub curves: Curves,
}

/// The `(x, y)` points of each chart.
#[derive(Clone, Debug, Default)]
pub struct Curves {
    /// The true positive rate against the false positive rate.
    pub roc: Vec<(f64, f64)>,
    /// Precision against recall.
    pub precision_recall: Vec<(f64, f64)>,
    /// The fraction of positive rows against the mean risk, for each non-empty bin.
    pub reliability: Vec<(f64, f64)>,
}

/// The sums over the rows whose risk falls into one bin of the reliability diagram.
#[derive(Clone, Copy, Default)]
struct ReliabilityBin {
    total_weight: f64,
    weighted_risk: f64,
    positive_weight: f64,
}

impl ScoreDistribution {
    /// `scores` holds one score for each row of `examples`.
    pub fn from_examples(examples: &Examples, scores: impl IntoIterator<Item = f32>) -> Self {
        examples.rows().zip(scores).map(|((_, is_fire, weight), score)| (score, is_fire, weight)).collect()
    }

    pub fn merge(distributions: impl IntoIterator<Item = Self>) -> Self {
        Self::from_unsorted(distributions.into_iter().flat_map(|distribution| distribution.0).collect())
    }

    /// Sorts `entries`, and combines those with equal scores.
    fn from_unsorted(mut entries: Vec<WeightedScore>) -> Self {
        entries.sort_by(|left, right| left.score.total_cmp(&right.score));
        let chunks = entries.chunk_by(|left, right| left.score == right.score);
        Self(chunks.map(|chunk| WeightedScore { score: chunk[0].score, weights: sum_weights(chunk) }).collect())
    }

    pub fn iter_ascending(&self) -> impl DoubleEndedIterator<Item = WeightedScore> {
        self.0.iter().copied()
    }

    pub fn sum_class_weights(&self) -> ByClass<f64> {
        sum_weights(&self.0)
    }

    /// Computes the metrics when a score of at least `decision_threshold` predicts fire. A metric that is undefined
    /// because a class is absent is NaN.
    pub fn compute_metrics(&self, decision_threshold: f32) -> RowMetrics {
        let totals = self.sum_class_weights();
        let mut roc_auc = 0.0;
        let mut pr_auc = 0.0;
        let mut squared_error = 0.0;
        // The weights of the rows that were visited so far, in descending order of score.
        let mut cumulative = ByClass::<f64>::default();
        let mut predicted_fire = ByClass::<f64>::default();
        let mut bins = [ReliabilityBin::default(); RELIABILITY_BIN_COUNT];
        let mut curves = Curves { roc: vec![(0.0, 0.0)], ..Curves::default() };
        for WeightedScore { score, weights } in self.iter_ascending().rev() {
            roc_auc +=
                weights.negative * (cumulative.positive + weights.positive / 2.0) / (totals.negative * totals.positive);
            cumulative.negative += weights.negative;
            cumulative.positive += weights.positive;
            if score >= decision_threshold {
                predicted_fire = cumulative;
            }

            let precision = cumulative.positive / cumulative.sum();
            let recall = cumulative.positive / totals.positive;
            pr_auc += weights.positive / totals.positive * precision;
            push_curve_point(&mut curves.roc, (cumulative.negative / totals.negative, recall));
            push_curve_point(&mut curves.precision_recall, (recall, precision));

            let risk = f64::from(score);
            squared_error += weights.negative * risk.powi(2) + weights.positive * (1.0 - risk).powi(2);
            let bin = &mut bins[((risk * RELIABILITY_BIN_COUNT as f64) as usize).min(RELIABILITY_BIN_COUNT - 1)];
            bin.total_weight += weights.sum();
            bin.weighted_risk += weights.sum() * risk;
            bin.positive_weight += weights.positive;
        }
        curves.reliability = bins
            .iter()
            .filter(|bin| bin.total_weight > 0.0)
            .map(|bin| (bin.weighted_risk / bin.total_weight, bin.positive_weight / bin.total_weight))
            .collect();
        let calibration_gap: f64 = bins.iter().map(|bin| (bin.weighted_risk - bin.positive_weight).abs()).sum();

        let true_positives = predicted_fire.positive;
        let false_positives = predicted_fire.negative;
        let true_negatives = (totals.negative - false_positives).max(0.0);
        RowMetrics {
            roc_auc,
            pr_auc,
            accuracy: (true_positives + true_negatives) / totals.sum(),
            precision: true_positives / (true_positives + false_positives),
            recall: true_positives / totals.positive,
            specificity: true_negatives / totals.negative,
            f1: 2.0 * true_positives / (true_positives + false_positives + totals.positive),
            brier: squared_error / totals.sum(),
            calibration_error: calibration_gap / totals.sum(),
            true_positives,
            false_positives,
            true_negatives,
            false_negatives: (totals.positive - true_positives).max(0.0),
            curves,
        }
    }
}

fn sum_weights(entries: &[WeightedScore]) -> ByClass<f64> {
    ByClass::from_fn(|is_fire| entries.iter().map(|entry| entry.weights.get(is_fire)).sum())
}

/// Appends `point` to `curve`, unless it is within `MIN_CURVE_STEP` of the last point.
fn push_curve_point(curve: &mut Vec<(f64, f64)>, point: (f64, f64)) {
    let (x, y) = point;
    if curve.last().is_none_or(|(last_x, last_y)| (last_x - x).abs() + (last_y - y).abs() >= MIN_CURVE_STEP) {
        curve.push(point);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metrics_of_weighted_rows_with_a_tied_score_match_their_definitions() {
        let rows = [(0.1, false, 2.0), (0.4, true, 1.0), (0.4, false, 1.0), (0.7, false, 1.0), (0.9, true, 3.0)];
        let metrics = ScoreDistribution::from_iter(rows).compute_metrics(0.5);
        let cases = [
            ("roc_auc", metrics.roc_auc, 14.5 / 16.0),
            ("pr_auc", metrics.pr_auc, 0.75 + 0.25 * 4.0 / 6.0),
            ("accuracy", metrics.accuracy, 0.75),
            ("specificity", metrics.specificity, 0.75),
            ("f1", metrics.f1, 0.75),
            ("brier", metrics.brier, 1.06 / 8.0),
            ("calibration_error", metrics.calibration_error, 1.4 / 8.0),
        ];
        for (name, actual, expected) in cases {
            assert!((actual - expected).abs() < 1e-6, "{name} is {actual}, expected {expected}");
        }
    }
}
