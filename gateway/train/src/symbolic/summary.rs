//! Descriptive statistics of a data set: each input by class, and the correlations between inputs.

use serde::Serialize;

use crate::examples::{ByClass, Examples, Scaler};

/// With more inputs than this, the correlation matrix would be too large to read, and is not computed.
const MAX_CORRELATED_INPUTS: usize = 32;

#[derive(Serialize)]
pub struct DatasetSummary {
    /// The total weight of the negative class and of the positive class.
    pub class_weights: [f64; 2],
    pub inputs: Vec<InputSummary>,
}

#[derive(Serialize)]
pub struct InputSummary {
    pub name: String,
    /// The statistics of the negative class and of the positive class.
    pub by_class: [ClassStatistics; 2],
    /// The Pearson correlation with the label.
    pub correlation_with_label: f64,
    /// The Pearson correlation with each input. Empty if there are more than `MAX_CORRELATED_INPUTS`.
    pub correlations: Vec<f64>,
}

/// The statistics of one input over the rows of one class.
#[derive(Serialize)]
pub struct ClassStatistics {
    pub mean: f64,
    /// The standard deviation.
    pub deviation: f64,
    pub min: f64,
    pub max: f64,
}

impl DatasetSummary {
    /// `input_names` holds one name for each column of `examples`.
    pub fn from_examples(input_names: &[String], examples: &Examples) -> Self {
        let class_weights = examples.sum_class_weights();
        let scaler = Scaler::fit(examples);
        let statistics = ByClass::from_fn(|is_fire| compute_class_statistics(examples, is_fire));
        let correlations = compute_correlations(examples, &scaler);

        let mut inputs = Vec::new();
        let columns = statistics.negative.into_iter().zip(statistics.positive).zip(correlations);
        for (column_index, ((negative, positive), correlations)) in columns.enumerate() {
            // With a binary label, the Pearson correlation is the point-biserial correlation.
            let scaled_difference = (positive.mean - negative.mean) / scaler.columns[column_index].deviation;
            let correlation_with_label =
                scaled_difference * (class_weights.negative * class_weights.positive).sqrt() / class_weights.sum();
            inputs.push(InputSummary {
                name: input_names[column_index].clone(),
                by_class: [negative, positive],
                correlation_with_label,
                correlations,
            });
        }
        Self { class_weights: [class_weights.negative, class_weights.positive], inputs }
    }
}

/// Returns the statistics of each column over the rows of `examples` that have the label `is_fire`.
fn compute_class_statistics(examples: &Examples, is_fire: bool) -> Vec<ClassStatistics> {
    let rows = examples.select_rows((0..examples.len()).filter(|row_index| examples.is_fire[*row_index] == is_fire));
    let scales = Scaler::fit(&rows).columns.into_iter().enumerate();
    let statistics = scales.map(|(column_index, scale)| {
        let min = rows.iter_column(column_index).reduce(f32::min).map_or(f64::NAN, f64::from);
        let max = rows.iter_column(column_index).reduce(f32::max).map_or(f64::NAN, f64::from);
        // `Scaler` reports a deviation of 1 for a constant column.
        let deviation = if min == max { 0.0 } else { scale.deviation };
        ClassStatistics { mean: scale.mean, deviation, min, max }
    });
    statistics.collect()
}

/// Returns the weighted correlation matrix of `examples`, or an empty row for each column if there are too many.
fn compute_correlations(examples: &Examples, scaler: &Scaler) -> Vec<Vec<f64>> {
    let column_count = examples.column_count;
    if column_count > MAX_CORRELATED_INPUTS {
        return vec![Vec::new(); column_count];
    }
    let total_weight = examples.sum_class_weights().sum();
    let mut matrix = vec![vec![0.0; column_count]; column_count];
    for (row, _, weight) in examples.rows() {
        let z_scores: Vec<f64> = scaler.scale_row(row).collect();
        for (correlations, first_z_score) in matrix.iter_mut().zip(&z_scores) {
            for (correlation, second_z_score) in correlations.iter_mut().zip(&z_scores) {
                *correlation += f64::from(weight) * first_z_score * second_z_score / total_weight;
            }
        }
    }
    matrix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statistics_and_correlations_match_their_definitions() {
        let mut examples = Examples::new(2);
        for (row, is_fire) in [([0.0, 1.0], false), ([2.0, 1.0], false), ([4.0, 0.0], true), ([6.0, 2.0], true)] {
            examples.push_row(&row, is_fire, 1.0);
        }
        let inputs = DatasetSummary::from_examples(&["a".into(), "b".into()], &examples).inputs;
        assert_eq!(inputs[0].by_class[1].mean, 5.0);
        assert_eq!(inputs[0].by_class[1].deviation, 1.0);
        assert_eq!(inputs[0].by_class[1].max, 6.0);
        assert_eq!(inputs[1].by_class[0].deviation, 0.0);
        assert!((inputs[0].correlation_with_label - 0.8_f64.sqrt()).abs() < 1e-9);
        assert!((inputs[0].correlations[1] - 0.1_f64.sqrt()).abs() < 1e-9);
    }
}
