//! The two acceptance gates of an evolved formula: cross-validation, and agreement of the training and test sets.

use serde::Serialize;

use crate::score::metrics::RowMetrics;
use crate::settings::AcceptanceGates;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GateOutcome {
    /// The timeout or Ctrl-C stopped the draw, so the gates were not applied.
    #[serde(rename = "cut_short")]
    Interrupted,
    FailedCrossValidation,
    FailedTest,
    /// There were neither folds nor a test set.
    Untested,
    Accepted,
}

/// Returns the metrics that each gate checks.
pub(super) fn list_gated_metrics(metrics: &RowMetrics) -> [f64; 5] {
    [metrics.accuracy, metrics.roc_auc, metrics.precision, metrics.recall, metrics.f1]
}

/// Applies the cross-validation gate and then the test gate. A gate whose metrics are `None` is skipped.
pub(super) fn apply_gates(
    gates: AcceptanceGates,
    cross_validation: Option<&RowMetrics>,
    train: &RowMetrics,
    test: Option<&RowMetrics>,
) -> GateOutcome {
    if cross_validation.is_none() && test.is_none() {
        GateOutcome::Untested
    } else if cross_validation.is_some_and(|metrics| !passes_cross_validation_gate(gates, metrics)) {
        GateOutcome::FailedCrossValidation
    } else if test.is_some_and(|test| !passes_test_gate(gates, train, test)) {
        GateOutcome::FailedTest
    } else {
        GateOutcome::Accepted
    }
}

fn passes_cross_validation_gate(gates: AcceptanceGates, metrics: &RowMetrics) -> bool {
    list_gated_metrics(metrics).into_iter().all(|metric| metric > gates.min_metric)
}

fn passes_test_gate(gates: AcceptanceGates, train: &RowMetrics, test: &RowMetrics) -> bool {
    list_gated_metrics(train).into_iter().zip(list_gated_metrics(test)).all(|(train_metric, test_metric)| {
        let mean = (train_metric + test_metric) / 2.0;
        let deviation = (train_metric - test_metric).abs() / 2.0;
        mean > gates.min_metric && deviation < gates.max_deviation
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::score::metrics::ScoreDistribution;

    /// Returns metrics in which every gated metric equals `accuracy`.
    fn build_metrics(accuracy: f32) -> RowMetrics {
        let error_rate = 1.0 - accuracy;
        let rows = [(0.9, true, accuracy), (0.1, true, error_rate), (0.1, false, accuracy), (0.9, false, error_rate)];
        ScoreDistribution::from_iter(rows).compute_metrics(0.5)
    }

    fn apply_paper_gates(cross_validation: f32, train: f32, test: f32) -> GateOutcome {
        let gates = AcceptanceGates { min_metric: 0.99, max_deviation: 0.001 };
        apply_gates(gates, Some(&build_metrics(cross_validation)), &build_metrics(train), Some(&build_metrics(test)))
    }

    #[test]
    fn gates_reject_low_or_inconsistent_metrics() {
        assert_eq!(apply_paper_gates(0.995, 0.996, 0.9945), GateOutcome::Accepted);
        assert_eq!(apply_paper_gates(0.989, 0.996, 0.996), GateOutcome::FailedCrossValidation);
        assert_eq!(apply_paper_gates(0.995, 0.999, 0.996), GateOutcome::FailedTest);
        assert_eq!(apply_paper_gates(0.995, 0.9895, 0.9895), GateOutcome::FailedTest);
    }
}
