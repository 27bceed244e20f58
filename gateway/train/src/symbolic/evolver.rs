//! Evolves one formula on one set of rows.

use emberwatch_evolve::{Evolution, FitnessCases, GenerationStats, Hyperparameters};
use emberwatch_formula::{Formula, Term};
use indicatif::ProgressBar;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::dataset::Dataset;
use super::rise_formula;
use crate::error::TrainingError;
use crate::examples::{Examples, Scaler};
use crate::settings::EvolveSettings;

pub struct Evolver<'a> {
    pub settings: &'a EvolveSettings,
    pub dataset: &'a Dataset,
    /// Polled after each generation. Once it returns true, evolution ends with the best formula so far.
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

pub(super) struct EvolvedFormula {
    pub formula: Formula,
    /// The best formula of each size that has a lower loss than every smaller one.
    pub pareto_front: Vec<Formula>,
    pub history: Vec<GenerationStats>,
    /// The loss of `formula` plus its parsimony penalty.
    penalized_loss: f64,
}

impl Evolver<'_> {
    /// Runs `settings.run_count` independent evolutions on `examples`, and returns the best result.
    pub(super) fn evolve_formula(
        &self,
        examples: &Examples,
        mut hyperparameters: Hyperparameters,
        seed: u64,
        bar: &ProgressBar,
    ) -> Result<EvolvedFormula, TrainingError> {
        let cases = match &self.dataset.input_scales {
            None => build_z_scored_cases(examples),
            Some(input_scales) => {
                hyperparameters.max_nodes -= rise_formula::CALIBRATION_NODE_COUNT;
                rise_formula::build_fitness_cases(examples, input_scales)
            }
        };
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut best = self.run_evolution(&cases, examples, hyperparameters, rng.random(), bar)?;
        for _ in 1..self.settings.run_count {
            if (self.should_stop)() {
                break;
            }
            let candidate = self.run_evolution(&cases, examples, hyperparameters, rng.random(), bar)?;
            if candidate.penalized_loss < best.penalized_loss {
                best = candidate;
            }
        }
        Ok(best)
    }

    /// Runs one evolution on `cases`, and selects from its Pareto front by the penalized loss on `examples`.
    fn run_evolution(
        &self,
        cases: &FitnessCases,
        examples: &Examples,
        hyperparameters: Hyperparameters,
        seed: u64,
        bar: &ProgressBar,
    ) -> Result<EvolvedFormula, TrainingError> {
        let operators = self.settings.parse_functions()?;
        let mut evolution = Evolution::new(cases, &operators, hyperparameters, seed);
        let mut history = Vec::new();
        for generation in &mut evolution {
            history.push(generation);
            bar.inc(1);
            if (self.should_stop)() {
                break;
            }
        }

        let mut pareto_front = evolution.compute_pareto_front();
        if self.dataset.input_scales.is_some() {
            pareto_front = pareto_front
                .par_iter()
                .filter_map(|formula| rise_formula::calibrate_formula(formula, examples))
                .collect();
        }
        let compute_penalized_loss = |formula: &Formula| {
            Evolution::compute_reference_loss(formula, examples.rows())
                + hyperparameters.parsimony_coefficient * formula.node_count() as f64
        };
        let losses: Vec<f64> = pareto_front.par_iter().map(compute_penalized_loss).collect();
        let (formula, penalized_loss) = pareto_front
            .iter()
            .zip(losses)
            .min_by(|(_, left), (_, right)| left.total_cmp(right))
            .ok_or(TrainingError::NoFormula { generation_count: history.len() })?;
        Ok(EvolvedFormula { formula: formula.clone(), pareto_front, history, penalized_loss })
    }
}

/// Builds fitness cases whose inputs are the columns of `examples`, z-scored on those rows.
fn build_z_scored_cases(examples: &Examples) -> FitnessCases {
    let inputs = (0..).zip(Scaler::fit(examples).columns).map(|(index, scale)| Term::Input {
        index,
        mean: scale.mean as f32,
        deviation: (scale.deviation as f32).max(f32::MIN_POSITIVE),
    });
    FitnessCases::new(inputs.collect(), 0.0, examples.rows())
}
