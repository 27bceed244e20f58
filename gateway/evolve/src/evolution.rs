//! The generation loop of one evolutionary run.

use emberwatch_formula::{Formula, Op};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::breeder::Breeder;
use crate::fitness_cases::{BLOCK_ROWS, FitnessCases};
use crate::hyperparameters::Hyperparameters;
use crate::kernel::MAX_LOSS;
use crate::program::Program;
use crate::tape::{SubtreeSharing, Tape};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct GenerationStats {
    #[serde(rename = "mean_nodes")]
    pub mean_node_count: f64,
    pub mean_loss: f64,
    #[serde(rename = "least_loss")]
    pub min_loss: f64,
}

/// An iterator that breeds and scores one generation for each item, until `max_generations` or `target_loss` is
/// reached. The caller may stop earlier.
pub struct Evolution<'a> {
    cases: &'a FitnessCases,
    breeder: Breeder<'a>,
    population: Vec<Program>,
    /// The loss of each program in `population`.
    losses: Vec<f64>,
    /// The fittest program of each generation.
    best_programs: Vec<Program>,
}

impl<'a> Evolution<'a> {
    /// `ops` must not be empty, and `hyperparameters` must have passed [`Hyperparameters::validate`].
    pub fn new(cases: &'a FitnessCases, ops: &'a [Op], hyperparameters: Hyperparameters, seed: u64) -> Self {
        let breeder = Breeder { ops, inputs: &cases.inputs, hyperparameters, rng: ChaCha8Rng::seed_from_u64(seed) };
        Self { cases, breeder, population: Vec::new(), losses: Vec::new(), best_programs: Vec::new() }
    }

    /// Simplifies the fittest program of each generation, and returns those whose loss on all rows is lower than that
    /// of every shorter one, shortest first.
    pub fn compute_pareto_front(&self) -> Vec<Formula> {
        let programs: Vec<Program> = self
            .best_programs
            .iter()
            .filter_map(|program| <Formula>::new(program).ok())
            .map(|formula| formula.to_simplified().terms().to_vec())
            .collect();
        let losses = self.compile_tape(&programs).compute_losses(self.cases);
        let mut front: Vec<(&Program, f64)> = programs.iter().zip(losses).collect();
        front.sort_by(|(left, left_loss), (right, right_loss)| {
            left.len().cmp(&right.len()).then(left_loss.total_cmp(right_loss))
        });
        front.dedup_by(|(_, loss), (_, kept_loss)| loss >= kept_loss);
        front.into_iter().filter_map(|(program, _)| Formula::new(program).ok()).collect()
    }

    /// Returns the weighted mean log loss of `formula`, computed with the scalar reference arithmetic and no log-odds
    /// offset. `rows` yields `(values, is_fire, weight)`.
    pub fn compute_reference_loss<'r>(formula: &Formula, rows: impl Iterator<Item = (&'r [f32], bool, f32)>) -> f64 {
        let mut total_loss = 0.0;
        let mut total_weight = 0.0;
        for (row, is_fire, weight) in rows {
            let log_odds = formula.compute_log_odds(row);
            let wrong_label_log_odds = if is_fire { -log_odds } else { log_odds };
            // `min` also replaces NaN with `MAX_LOSS`.
            let clipped_log_odds = f64::from(wrong_label_log_odds.min(MAX_LOSS));
            total_loss += f64::from(weight) * clipped_log_odds.exp().ln_1p();
            total_weight += f64::from(weight);
        }
        total_loss / total_weight
    }

    fn compile_tape(&self, programs: &[Program]) -> Tape {
        Tape::new(programs, self.cases.inputs.len(), SubtreeSharing::Enabled)
    }

    /// Returns the indices of `population`, sorted by loss plus parsimony penalty, lowest first.
    fn rank_population(&self) -> Vec<usize> {
        let parsimony_coefficient = self.breeder.hyperparameters.parsimony_coefficient;
        let penalize_loss =
            |index: usize| self.losses[index] + parsimony_coefficient * self.population[index].len() as f64;
        let mut indices: Vec<usize> = (0..self.population.len()).collect();
        indices.sort_by(|left, right| penalize_loss(*left).total_cmp(&penalize_loss(*right)));
        indices
    }

    /// Computes `losses` on a random `row_fraction` of the rows. All programs use the same rows, so that they can
    /// share the values of their subtrees.
    fn score_population(&mut self) {
        let row_count = self.cases.row_count;
        let excluded_count = ((1.0 - self.breeder.hyperparameters.row_fraction) * row_count as f64) as usize;
        let mut weights = self.cases.weights.clone();
        for row_index in rand::seq::index::sample(&mut self.breeder.rng, row_count, excluded_count) {
            weights[row_index / BLOCK_ROWS].0[row_index % BLOCK_ROWS] = 0.0;
        }
        self.losses = self.compile_tape(&self.population).compute_weighted_losses(self.cases, &weights);
    }
}

impl Iterator for Evolution<'_> {
    type Item = GenerationStats;

    fn next(&mut self) -> Option<GenerationStats> {
        let Hyperparameters { population_size, max_generations, target_loss, .. } = self.breeder.hyperparameters;
        if self.best_programs.len() == max_generations || self.losses.iter().any(|loss| *loss <= target_loss) {
            return None;
        }
        let ranked: Vec<&Program> = self.rank_population().into_iter().map(|index| &self.population[index]).collect();
        self.population = (0..population_size)
            .map(
                |_| if ranked.is_empty() { self.breeder.generate_program() } else { self.breeder.breed_child(&ranked) },
            )
            .collect();
        self.score_population();
        self.best_programs.push(self.population[self.rank_population()[0]].clone());
        Some(GenerationStats {
            mean_node_count: self.population.iter().map(Vec::len).sum::<usize>() as f64 / population_size as f64,
            mean_loss: self.losses.iter().sum::<f64>() / population_size as f64,
            min_loss: self.losses.iter().copied().fold(f64::INFINITY, f64::min),
        })
    }
}

#[cfg(test)]
mod tests {
    use emberwatch_formula::Term;
    use rand::RngExt;

    use super::*;

    const HYPERPARAMETERS: Hyperparameters = Hyperparameters {
        population_size: 150,
        max_generations: 12,
        tournament_size: 10,
        initial_depth_range: [2, 6],
        crossover_rate: 0.5,
        subtree_mutation_rate: 0.1,
        hoist_mutation_rate: 0.1,
        point_mutation_rate: 0.1,
        constant_mutation_rate: 0.15,
        constant_range: [-3.0, 3.0],
        parsimony_coefficient: 1e-4,
        target_loss: 0.0,
        row_fraction: 1.0,
        max_nodes: 40,
    };

    #[test]
    fn losses_match_with_and_without_subtree_sharing_and_match_the_scalar_reference() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let points: Vec<[f32; 2]> = (0..1300).map(|_| [(); 2].map(|()| rng.random_range(-3.0..3.0))).collect();
        let iter_rows = || points.iter().map(|point| (&point[..], point[0] * point[1] > 1.0, 1.0 + point[0].abs()));
        let inputs = vec![Term::from_input(0), Term::Input { index: 1, mean: 0.5, deviation: 2.0 }];
        let cases = FitnessCases::new(inputs, 0.0, iter_rows());
        // The SIMD kernels of the other functions are approximate, and a formula can amplify their error without bound.
        let exact_ops = &Op::ALL[..=Op::Sqrt as usize];
        let mut evolution = Evolution::new(&cases, exact_ops, HYPERPARAMETERS, 1);
        let generations: Vec<GenerationStats> = evolution.by_ref().collect();
        assert_eq!(generations.len(), 12);
        assert!(generations[11].min_loss < 0.7 * generations[0].min_loss, "{generations:?}");

        let unshared_tape = Tape::new(&evolution.population, 2, SubtreeSharing::Disabled);
        assert_eq!(unshared_tape.compute_losses(&cases), evolution.losses);
        for (program, actual) in evolution.population.iter().zip(&evolution.losses) {
            let expected = Evolution::compute_reference_loss(&Formula::new(program).unwrap(), iter_rows());
            assert!(program.len() <= HYPERPARAMETERS.max_nodes, "{program:?}");
            assert!((actual - expected).abs() <= 1e-5 * expected, "{program:?}: expected {expected}, got {actual}");
        }
    }
}
