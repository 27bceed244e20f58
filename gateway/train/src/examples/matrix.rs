//! A matrix of feature rows, with a label and a weight for each row.

use rand::{Rng, RngExt};

use super::by_class::ByClass;

#[derive(Clone, Debug, Default)]
pub struct Examples {
    pub column_count: usize,
    /// The feature values, in row-major order.
    pub values: Vec<f32>,
    /// The label of each row.
    pub is_fire: Vec<bool>,
    pub weights: Vec<f32>,
}

impl Examples {
    pub fn new(column_count: usize) -> Self {
        Self { column_count, ..Self::default() }
    }

    /// Concatenates the rows of `parts`, merging consecutive equal rows.
    pub fn concat<'a>(column_count: usize, parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut examples = Self::new(column_count);
        for (row, is_fire, weight) in parts.into_iter().flat_map(Self::rows) {
            examples.push_or_merge_row(row, is_fire, weight);
        }
        examples
    }

    /// Returns the number of rows.
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    pub fn push_row(&mut self, row: &[f32], is_fire: bool, weight: f32) {
        self.values.extend(row);
        self.is_fire.push(is_fire);
        self.weights.push(weight);
    }

    /// Adds `weight` to the last row if that has the same values and label, and pushes a new row otherwise.
    pub fn push_or_merge_row(&mut self, row: &[f32], is_fire: bool, weight: f32) {
        let repeats_last_row = self.is_fire.last() == Some(&is_fire) && self.values.ends_with(row);
        match self.weights.last_mut() {
            Some(last_weight) if repeats_last_row => *last_weight += weight,
            _ => self.push_row(row, is_fire, weight),
        }
    }

    /// Appends the rows of `other`, with their weights multiplied by `factor`.
    pub fn append_weighted(&mut self, other: &Self, factor: f32) {
        for (row, is_fire, weight) in other.rows() {
            self.push_row(row, is_fire, weight * factor);
        }
    }

    /// Returns a systematic sample of at most `max_row_counts` rows, in which each class keeps its total weight.
    pub fn resample(&self, max_row_counts: ByClass<usize>, rng: &mut impl Rng) -> Self {
        let class_weights = self.sum_class_weights();
        let mut sample = Self::new(self.column_count);
        for class in [false, true] {
            let step = class_weights.get(class) / *max_row_counts.get(class) as f64;
            let mut position: f64 = rng.random();
            for (row, _, weight) in self.rows().filter(|(_, is_fire, _)| *is_fire == class) {
                position += f64::from(weight) / step;
                if position >= 1.0 {
                    sample.push_row(row, class, (position.floor() * step) as f32);
                    position = position.fract();
                }
            }
        }
        sample
    }

    pub fn get_row(&self, row_index: usize) -> &[f32] {
        &self.values[row_index * self.column_count..][..self.column_count]
    }

    /// Returns the values, the label (`is_fire`) and the weight of each row.
    pub fn rows(&self) -> impl Iterator<Item = (&[f32], bool, f32)> + Clone {
        self.values
            .chunks_exact(self.column_count)
            .zip(self.is_fire.iter().zip(&self.weights))
            .map(|(row, (is_fire, weight))| (row, *is_fire, *weight))
    }

    pub fn iter_column(&self, column_index: usize) -> impl Iterator<Item = f32> {
        self.values.iter().skip(column_index).step_by(self.column_count).copied()
    }

    /// Copies the rows at `row_indices`, in that order. An index may occur more than once.
    pub fn select_rows(&self, row_indices: impl IntoIterator<Item = usize>) -> Self {
        let mut selected = Self::new(self.column_count);
        for index in row_indices {
            selected.push_row(self.get_row(index), self.is_fire[index], self.weights[index]);
        }
        selected
    }

    pub fn sum_class_weights(&self) -> ByClass<f64> {
        ByClass::from_fn(|class| {
            self.rows().filter(|(_, is_fire, _)| *is_fire == class).map(|(_, _, weight)| f64::from(weight)).sum()
        })
    }

    /// Scales the weights of the positive rows so that both classes have the same total weight.
    pub fn with_balanced_weights(mut self) -> Self {
        let class_weights = self.sum_class_weights();
        let factor = (class_weights.negative / class_weights.positive) as f32;
        for (weight, is_fire) in self.weights.iter_mut().zip(&self.is_fire) {
            if *is_fire {
                *weight *= factor;
            }
        }
        self
    }
}
