//! Linear classifiers on z-scored features, solved with argmin's L-BFGS.
//!
//! The implementations in linfa and smartcore do not accept row weights, which class balancing needs.

use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;

use crate::error::TrainingError;
use crate::examples::{Examples, Scaler};

const LBFGS_HISTORY_LENGTH: usize = 10;
const GRADIENT_TOLERANCE: f64 = 1e-6;
const MAX_ITERATIONS: u64 = 300;

#[derive(Clone, Copy)]
pub enum Loss {
    Logistic,
    /// The loss of a linear support vector machine.
    SquaredHinge,
}

impl Loss {
    /// Returns the loss at `margin`, which is positive for a correctly classified row.
    fn compute_value(self, margin: f64) -> f64 {
        match self {
            Self::Logistic => (-margin).max(0.0) + (-margin.abs()).exp().ln_1p(),
            Self::SquaredHinge => (1.0 - margin).max(0.0).powi(2),
        }
    }

    fn compute_derivative(self, margin: f64) -> f64 {
        match self {
            Self::Logistic => -1.0 / (1.0 + margin.exp()),
            Self::SquaredHinge => -2.0 * (1.0 - margin).max(0.0),
        }
    }
}

/// The log-odds of fire as a linear function of one unscaled value.
pub struct LogisticLine {
    pub slope: f32,
    pub intercept: f32,
}

impl LogisticLine {
    /// Fits a logistic regression to `examples`, which have one column.
    pub fn fit(examples: &Examples, l2_penalty: f64) -> Result<Self, TrainingError> {
        let classifier = LinearClassifier::fit(examples, Loss::Logistic, l2_penalty)?;
        let intercept = classifier.compute_decision_value(&[0.0]);
        let slope = classifier.compute_decision_value(&[1.0]) - intercept;
        Ok(Self { slope: slope as f32, intercept: intercept as f32 })
    }
}

pub struct LinearClassifier {
    scaler: Scaler,
    /// One for each column, followed by the intercept.
    coefficients: Vec<f64>,
}

impl LinearClassifier {
    /// `l2_penalty` is the inverse of the usual regularisation parameter C.
    pub fn fit(examples: &Examples, loss: Loss, l2_penalty: f64) -> Result<Self, TrainingError> {
        let scaler = Scaler::fit(examples);
        let objective = Objective {
            examples,
            design_matrix: examples.rows().flat_map(|(row, ..)| scaler.scale_row(row).chain([1.0])).collect(),
            loss,
            l2_penalty,
            total_weight: examples.sum_class_weights().sum(),
        };
        let solver = LBFGS::new(MoreThuenteLineSearch::new(), LBFGS_HISTORY_LENGTH)
            .with_tolerance_grad(GRADIENT_TOLERANCE)
            .map_err(TrainingError::LinearSolver)?;
        let initial_coefficients = vec![0.0; examples.column_count + 1];
        let solution = Executor::new(objective, solver)
            .configure(|state| state.param(initial_coefficients).max_iters(MAX_ITERATIONS))
            .run()
            .map_err(TrainingError::LinearSolver)?;
        Ok(Self { scaler, coefficients: solution.state.best_param.ok_or(TrainingError::NoLinearSolution)? })
    }

    /// Returns a value that is positive if `row` is classified as fire. With [`Loss::Logistic`] it is the log-odds.
    pub fn compute_decision_value(&self, row: &[f32]) -> f64 {
        self.scaler
            .scale_row(row)
            .chain([1.0])
            .zip(&self.coefficients)
            .map(|(value, coefficient)| value * coefficient)
            .sum()
    }
}

/// The weighted mean loss, plus an L2 penalty on every coefficient except the intercept.
struct Objective<'a> {
    examples: &'a Examples,
    /// The z-scored rows in row-major order, each followed by 1 for the intercept.
    design_matrix: Vec<f64>,
    loss: Loss,
    l2_penalty: f64,
    total_weight: f64,
}

impl Objective<'_> {
    /// Returns each row with its margin under `coefficients`.
    fn iter_margins(&self, coefficients: &[f64]) -> impl Iterator<Item = RowMargin<'_>> {
        let rows = self.design_matrix.chunks_exact(coefficients.len());
        rows.zip(self.examples.rows()).map(move |(values, (_, is_fire, weight))| {
            let sign = if is_fire { 1.0 } else { -1.0 };
            let decision_value: f64 = values.iter().zip(coefficients).map(|(value, factor)| value * factor).sum();
            RowMargin { values, sign, weight: weight.into(), margin: sign * decision_value }
        })
    }
}

struct RowMargin<'a> {
    values: &'a [f64],
    /// +1 for a positive row, and -1 for a negative row.
    sign: f64,
    weight: f64,
    margin: f64,
}

impl CostFunction for Objective<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, coefficients: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        let slopes = &coefficients[..self.examples.column_count];
        let mut cost = self.l2_penalty / 2.0 * slopes.iter().map(|slope| slope * slope).sum::<f64>();
        for row in self.iter_margins(coefficients) {
            cost += row.weight * self.loss.compute_value(row.margin);
        }
        Ok(cost / self.total_weight)
    }
}

impl Gradient for Objective<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, coefficients: &Vec<f64>) -> Result<Vec<f64>, argmin::core::Error> {
        let slopes = &coefficients[..self.examples.column_count];
        let mut gradient: Vec<f64> = slopes.iter().map(|slope| self.l2_penalty * slope).chain([0.0]).collect();
        for row in self.iter_margins(coefficients) {
            let factor = row.weight * self.loss.compute_derivative(row.margin) * row.sign;
            for (component, value) in gradient.iter_mut().zip(row.values) {
                *component += factor * value;
            }
        }
        Ok(gradient.iter().map(|component| component / self.total_weight).collect())
    }
}
