use emberwatch_formula::MAX_NODES;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use crate::range::{RangeError, validate_range};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum HyperparameterError {
    #[error(transparent)]
    OutOfRange(#[from] RangeError),
    #[error("`crossover` and the mutation rates must add up to at most 1, but their sum is {sum:.4}")]
    RateSumTooLarge { sum: f64 },
}

/// The hyperparameters of one evolution. `models/evolve/table.toml` documents each key.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hyperparameters {
    #[serde(rename = "population")]
    pub population_size: usize,
    #[serde(rename = "generations")]
    pub max_generations: usize,
    #[serde(rename = "tournament")]
    pub tournament_size: usize,
    #[serde(rename = "first_depths")]
    pub initial_depth_range: [usize; 2],
    #[serde(rename = "crossover")]
    pub crossover_rate: f64,
    #[serde(rename = "subtree_mutation")]
    pub subtree_mutation_rate: f64,
    #[serde(rename = "hoist_mutation")]
    pub hoist_mutation_rate: f64,
    #[serde(rename = "point_mutation")]
    pub point_mutation_rate: f64,
    #[serde(rename = "constant_mutation")]
    pub constant_mutation_rate: f64,
    #[serde(rename = "constants")]
    pub constant_range: [f32; 2],
    #[serde(rename = "parsimony")]
    pub parsimony_coefficient: f64,
    #[serde(rename = "stop_at_loss")]
    pub target_loss: f64,
    #[serde(rename = "row_share")]
    pub row_fraction: f64,
    #[serde(rename = "most_nodes")]
    pub max_nodes: usize,
}

impl Hyperparameters {
    /// Samples each value uniformly between its values in `from` and `to`. If the mutation rates and the crossover
    /// rate then sum to more than 1, the mutation rates are scaled down.
    pub fn sample_between(from: &Self, to: &Self, rng: &mut impl Rng) -> Self {
        let mut sample = |get: &dyn Fn(&Self) -> f64| get(from) + rng.random::<f64>() * (get(to) - get(from));
        let crossover_rate = sample(&|bound| bound.crossover_rate);
        let mutation_rates = [0, 1, 2, 3].map(|index| sample(&|bound| bound.get_mutation_rates()[index]));
        let mutation_scale = ((1.0 - crossover_rate) / mutation_rates.iter().sum::<f64>()).min(1.0);
        let [subtree_mutation_rate, hoist_mutation_rate, point_mutation_rate, constant_mutation_rate] =
            mutation_rates.map(|rate| rate * mutation_scale);
        Self {
            population_size: sample(&|bound| bound.population_size as f64).round() as usize,
            max_generations: sample(&|bound| bound.max_generations as f64).round() as usize,
            tournament_size: sample(&|bound| bound.tournament_size as f64).round() as usize,
            initial_depth_range: [0, 1]
                .map(|index| sample(&|bound| bound.initial_depth_range[index] as f64).round() as usize),
            crossover_rate,
            subtree_mutation_rate,
            hoist_mutation_rate,
            point_mutation_rate,
            constant_mutation_rate,
            constant_range: [0, 1].map(|index| sample(&|bound| bound.constant_range[index].into()) as f32),
            parsimony_coefficient: sample(&|bound| bound.parsimony_coefficient),
            target_loss: sample(&|bound| bound.target_loss),
            row_fraction: sample(&|bound| bound.row_fraction),
            max_nodes: sample(&|bound| bound.max_nodes as f64).round() as usize,
        }
    }

    /// Checks the range of each value, but not the sum of the rates, which the bounds of a search may exceed.
    pub fn validate_ranges(&self) -> Result<(), RangeError> {
        validate_range("population", self.population_size as f64, 2.0, 10_000.0)?;
        validate_range("generations", self.max_generations as f64, 1.0, 10_000.0)?;
        validate_range("tournament", self.tournament_size as f64, 1.0, 10_000.0)?;
        for depth in self.initial_depth_range {
            validate_range("first_depths", depth as f64, 1.0, 16.0)?;
        }
        validate_range("crossover", self.crossover_rate, 0.0, 1.0)?;
        validate_range("subtree_mutation", self.subtree_mutation_rate, 0.0, 1.0)?;
        validate_range("hoist_mutation", self.hoist_mutation_rate, 0.0, 1.0)?;
        validate_range("point_mutation", self.point_mutation_rate, 0.0, 1.0)?;
        validate_range("constant_mutation", self.constant_mutation_rate, 0.0, 1.0)?;
        for constant in self.constant_range {
            validate_range("constants", constant.into(), -1e9, 1e9)?;
        }
        validate_range("parsimony", self.parsimony_coefficient, 0.0, 1.0)?;
        validate_range("stop_at_loss", self.target_loss, 0.0, 1.0)?;
        validate_range("row_share", self.row_fraction, 0.1, 1.0)?;
        validate_range("most_nodes", self.max_nodes as f64, 7.0, MAX_NODES as f64)
    }

    /// Checks that the crossover and mutation rates sum to at most 1, and that each value is in range.
    pub fn validate(&self) -> Result<(), HyperparameterError> {
        let sum = self.crossover_rate + self.get_mutation_rates().iter().sum::<f64>();
        if sum.is_nan() || sum > 1.0 + 1e-9 {
            return Err(HyperparameterError::RateSumTooLarge { sum });
        }
        Ok(self.validate_ranges()?)
    }

    fn get_mutation_rates(&self) -> [f64; 4] {
        [self.subtree_mutation_rate, self.hoist_mutation_rate, self.point_mutation_rate, self.constant_mutation_rate]
    }
}
