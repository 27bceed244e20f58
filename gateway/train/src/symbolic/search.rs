//! Random search over hyperparameters, until enough formulas pass the acceptance gates.

use std::cmp::Reverse;

use emberwatch_evolve::{GenerationStats, Hyperparameters};
use emberwatch_formula::Formula;
use indicatif::ProgressBar;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::Serialize;

use super::evolver::Evolver;
use super::gates::{GateOutcome, apply_gates, list_gated_metrics};
use crate::error::TrainingError;
use crate::examples::Examples;
use crate::score::metrics::{DEFAULT_DECISION_THRESHOLD, RowMetrics, ScoreDistribution};

/// One set of hyperparameters, with the formula that it produced and that formula's metrics.
#[derive(Serialize)]
pub struct Draw {
    #[serde(rename = "tuning")]
    pub hyperparameters: Hyperparameters,
    #[serde(skip)]
    pub formula: Formula,
    #[serde(rename = "nodes")]
    pub node_count: usize,
    #[serde(rename = "verdict")]
    pub outcome: GateOutcome,
    /// Over all training rows, each scored by the formula of the fold that was fitted without it.
    pub cross_validation: Option<RowMetrics>,
    pub train: RowMetrics,
    pub test: Option<RowMetrics>,
    /// Over the whole data set, including the rows that the formula was fitted on.
    pub all_rows: RowMetrics,
    #[serde(rename = "by_length")]
    pub pareto_front: Vec<ParetoPoint>,
    #[serde(skip)]
    pub history: Vec<GenerationStats>,
}

/// The size and accuracy of one formula on the Pareto front of size and loss.
#[derive(Serialize)]
pub struct ParetoPoint {
    #[serde(rename = "nodes")]
    pub node_count: usize,
    pub train_accuracy: f64,
    pub test_accuracy: Option<f64>,
}

pub struct HyperparameterSearch {
    /// Never empty.
    pub draws: Vec<Draw>,
    pub best_index: usize,
}

impl HyperparameterSearch {
    /// Runs the search. The first draw uses the hyperparameters of the settings, and later draws use random ones.
    /// `create_bar` is called once for each draw, with its total number of generations.
    pub fn run_search(evolver: &Evolver, create_bar: impl Fn(usize) -> ProgressBar) -> Result<Self, TrainingError> {
        let settings = evolver.settings;
        let limits = settings.search;
        let runs_per_draw = settings.run_count * (1 + evolver.dataset.splits.folds.len());
        let mut rng = ChaCha8Rng::seed_from_u64(settings.seed);
        let mut hyperparameters = settings.get_initial_hyperparameters();
        let mut draws = Vec::new();
        loop {
            let bar = create_bar(hyperparameters.max_generations * runs_per_draw);
            draws.push(Draw::evolve_formulas(evolver, hyperparameters, rng.random(), &bar)?);
            let accepted_count = draws.iter().filter(|draw| draw.outcome == GateOutcome::Accepted).count();
            if draws.len() >= limits.max_draws || accepted_count >= limits.max_accepted_draws || (evolver.should_stop)()
            {
                break;
            }
            hyperparameters = Hyperparameters::sample_between(&limits.lower_bounds, &limits.upper_bounds, &mut rng);
        }
        // Unlike `max_by_key`, `min_by_key` returns the first of several equal draws.
        let best_index = (0..draws.len()).min_by_key(|index| Reverse(draws[*index].get_rank_key())).unwrap_or(0);
        Ok(Self { draws, best_index })
    }

    pub fn get_best_draw(&self) -> &Draw {
        &self.draws[self.best_index]
    }
}

impl Draw {
    /// Evolves on the whole training set before the folds, so that an interrupted draw still has a formula.
    fn evolve_formulas(
        evolver: &Evolver,
        hyperparameters: Hyperparameters,
        seed: u64,
        bar: &ProgressBar,
    ) -> Result<Self, TrainingError> {
        let splits = &evolver.dataset.splits;
        let refit = evolver.evolve_formula(&splits.refit.fit_rows, hyperparameters, seed, bar)?;
        let mut fold_scores = Vec::new();
        for (fold_number, fold) in (1..).zip(&splits.folds) {
            if (evolver.should_stop)() {
                break;
            }
            let evolved =
                evolver.evolve_formula(&fold.fit_rows, hyperparameters, seed.wrapping_add(fold_number), bar)?;
            fold_scores.push(score_rows(&evolved.formula, &fold.score_rows));
        }
        let is_complete = !(evolver.should_stop)();
        let cross_validation = (is_complete && !fold_scores.is_empty())
            .then(|| ScoreDistribution::merge(fold_scores).compute_metrics(DEFAULT_DECISION_THRESHOLD));

        let test_rows = Some(&splits.refit.score_rows).filter(|rows| !rows.is_empty());
        let train = evaluate_formula(&refit.formula, &splits.train);
        let test = test_rows.map(|rows| evaluate_formula(&refit.formula, rows));
        let outcome = if is_complete {
            apply_gates(evolver.settings.gates, cross_validation.as_ref(), &train, test.as_ref())
        } else {
            GateOutcome::Interrupted
        };
        let pareto_front = refit.pareto_front.par_iter().map(|formula| ParetoPoint {
            node_count: formula.node_count(),
            train_accuracy: evaluate_formula(formula, &splits.train).accuracy,
            test_accuracy: test_rows.map(|rows| evaluate_formula(formula, rows).accuracy),
        });
        Ok(Self {
            hyperparameters,
            node_count: refit.formula.node_count(),
            outcome,
            cross_validation,
            train,
            test,
            all_rows: evaluate_formula(&refit.formula, &evolver.dataset.all_rows),
            pareto_front: pareto_front.collect(),
            formula: refit.formula,
            history: refit.history,
        })
    }

    /// Returns the mean of the gated metrics in cross-validation, or on the training set if there was none. A NaN
    /// metric counts as 0. The test set is not used, so that it does not influence which draw is selected.
    pub fn compute_quality(&self) -> f64 {
        let metrics = list_gated_metrics(self.cross_validation.as_ref().unwrap_or(&self.train));
        metrics.iter().map(|metric| metric.max(0.0)).sum::<f64>() / metrics.len() as f64
    }

    /// Returns a key that is greatest for the best draw: accepted, then complete, then the highest quality to three
    /// decimal places, and then the fewest nodes.
    fn get_rank_key(&self) -> impl Ord + use<> {
        let is_accepted = self.outcome == GateOutcome::Accepted;
        let is_complete = self.outcome != GateOutcome::Interrupted;
        let rounded_quality = (1000.0 * self.compute_quality()).round() as i64;
        (is_accepted, is_complete, rounded_quality, Reverse(self.node_count))
    }
}

/// Scores `rows` with the scalar reference implementation of `formula`. A NaN risk counts as the wrong class.
fn score_rows(formula: &Formula, rows: &Examples) -> ScoreDistribution {
    let compute_risk = |row_index: usize| {
        let risk = formula.compute_risk(rows.get_row(row_index));
        if risk.is_nan() { f32::from(!rows.is_fire[row_index]) } else { risk }
    };
    let risks: Vec<f32> = (0..rows.len()).into_par_iter().map(compute_risk).collect();
    ScoreDistribution::from_examples(rows, risks)
}

fn evaluate_formula(formula: &Formula, rows: &Examples) -> RowMetrics {
    score_rows(formula, rows).compute_metrics(DEFAULT_DECISION_THRESHOLD)
}
