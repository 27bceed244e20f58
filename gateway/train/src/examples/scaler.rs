//! Standardisation of features to z-scores.

use super::matrix::Examples;

/// A column whose standard deviation is at most this fraction of its mean counts as constant.
const MIN_RELATIVE_DEVIATION: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub struct ColumnScale {
    pub mean: f64,
    /// The standard deviation, or 1 for a constant column.
    pub deviation: f64,
}

/// The weighted mean and standard deviation of each column. To avoid leakage, fit it on training rows only.
#[derive(Clone, Debug)]
pub struct Scaler {
    pub columns: Vec<ColumnScale>,
}

impl Scaler {
    pub fn fit(examples: &Examples) -> Self {
        let total_weight = examples.sum_class_weights().sum();
        let fit_column = |column_index: usize| {
            let compute_mean = |transform: &dyn Fn(f64) -> f64| {
                let terms =
                    examples.rows().map(|(row, _, weight)| f64::from(weight) * transform(row[column_index].into()));
                terms.sum::<f64>() / total_weight
            };
            let mean = compute_mean(&|value| value);
            let deviation = compute_mean(&|value| (value - mean).powi(2)).sqrt();
            let varies = deviation > MIN_RELATIVE_DEVIATION * mean.abs();
            ColumnScale { mean, deviation: if varies { deviation } else { 1.0 } }
        };
        Self { columns: (0..examples.column_count).map(fit_column).collect() }
    }

    /// Returns the z-score of each value of `row`.
    pub fn scale_row(&self, row: &[f32]) -> impl Iterator<Item = f64> {
        row.iter().zip(&self.columns).map(|(value, scale)| (f64::from(*value) - scale.mean) / scale.deviation)
    }
}
