//! Initialisation, selection, crossover and mutation of programs.

use std::ops::Range;

use emberwatch_formula::{Op, Term, find_subtree_start, validate_terms};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::hyperparameters::Hyperparameters;
use crate::program::Program;

/// The probability that a point mutation replaces each node.
const POINT_REPLACEMENT_PROBABILITY: f64 = 0.05;
/// How many times likelier a function node is than a leaf to be chosen as the root of a subtree.
const FUNCTION_NODE_WEIGHT: u32 = 9;

#[derive(Clone, Copy)]
enum GeneticOperator {
    Crossover,
    SubtreeMutation,
    HoistMutation,
    PointMutation,
    ConstantMutation,
    /// Copies the parent.
    Reproduction,
}

pub(crate) struct Breeder<'a> {
    pub ops: &'a [Op],
    pub inputs: &'a [Term],
    pub hyperparameters: Hyperparameters,
    pub rng: ChaCha8Rng,
}

impl Breeder<'_> {
    /// Generates a random program by ramped half-and-half, and reduces its depth until it fits in `max_nodes`.
    pub fn generate_program(&mut self) -> Program {
        let [min_depth, end_depth] = self.hyperparameters.initial_depth_range;
        let max_depth = self.rng.random_range(min_depth..end_depth.max(min_depth + 1));
        let is_full = self.rng.random();
        let mut program = Program::new();
        for depth in (1..=max_depth).rev() {
            program.clear();
            self.append_random_subtree(&mut program, depth, is_full);
            if program.len() <= self.hyperparameters.max_nodes {
                break;
            }
        }
        program
    }

    /// Selects a parent from `ranked`, the population with the fittest first, and applies one genetic operator.
    /// Returns a copy of the parent if the child exceeds `max_nodes` or is not a valid formula.
    pub fn breed_child(&mut self, ranked: &[&Program]) -> Program {
        let parent = self.select_by_tournament(ranked);
        let child = match self.choose_operator() {
            GeneticOperator::Crossover => {
                let donor = self.select_by_tournament(ranked);
                self.apply_crossover(parent, donor)
            }
            GeneticOperator::SubtreeMutation => {
                let donor = self.generate_program();
                self.apply_crossover(parent, &donor)
            }
            GeneticOperator::HoistMutation => {
                let subtree = self.choose_subtree(parent);
                self.replace_subtree(parent, subtree.clone(), &parent[subtree])
            }
            GeneticOperator::PointMutation => parent.iter().map(|term| self.mutate_term(*term)).collect(),
            GeneticOperator::ConstantMutation => self.mutate_constant(parent),
            GeneticOperator::Reproduction => return parent.clone(),
        };
        let is_valid = child.len() <= self.hyperparameters.max_nodes && validate_terms(&child).is_ok();
        if is_valid { child } else { parent.clone() }
    }

    fn choose_operator(&mut self) -> GeneticOperator {
        let rates = [
            (GeneticOperator::Crossover, self.hyperparameters.crossover_rate),
            (GeneticOperator::SubtreeMutation, self.hyperparameters.subtree_mutation_rate),
            (GeneticOperator::HoistMutation, self.hyperparameters.hoist_mutation_rate),
            (GeneticOperator::PointMutation, self.hyperparameters.point_mutation_rate),
            (GeneticOperator::ConstantMutation, self.hyperparameters.constant_mutation_rate),
        ];
        let mut remainder: f64 = self.rng.random();
        for (operator, rate) in rates {
            remainder -= rate;
            if remainder < 0.0 {
                return operator;
            }
        }
        GeneticOperator::Reproduction
    }

    /// Samples the best of `tournament_size` uniform ranks directly from its distribution, with one random number.
    fn select_by_tournament<'p>(&mut self, ranked: &[&'p Program]) -> &'p Program {
        let quantile = 1.0 - self.rng.random::<f64>().powf(1.0 / self.hyperparameters.tournament_size as f64);
        ranked[((quantile * ranked.len() as f64) as usize).min(ranked.len() - 1)]
    }

    /// Appends a subtree with at most `depth` levels of functions. If `is_full`, every leaf is at the last level.
    fn append_random_subtree(&mut self, program: &mut Program, depth: usize, is_full: bool) {
        let op = self.ops[self.rng.random_range(0..self.ops.len())];
        for _ in 0..op.arity() {
            let is_function = is_full || self.rng.random_range(0..self.ops.len() + self.inputs.len()) <= self.ops.len();
            if depth > 1 && is_function {
                self.append_random_subtree(program, depth - 1, is_full);
            } else {
                program.push(self.generate_leaf());
            }
        }
        program.push(Term::Op(op));
    }

    /// Returns an input, or a constant from `constant_range`. A constant is as likely as any one input.
    fn generate_leaf(&mut self) -> Term {
        let [min, max] = self.hyperparameters.constant_range;
        match self.inputs.get(self.rng.random_range(0..=self.inputs.len())) {
            Some(input) => *input,
            None => Term::Constant(min + self.rng.random::<f32>() * (max - min)),
        }
    }

    /// Returns the index range of a random subtree of `program`.
    fn choose_subtree(&mut self, program: &[Term]) -> Range<usize> {
        loop {
            let root_index = self.rng.random_range(0..program.len());
            if program[root_index].arity() > 0 || self.rng.random_ratio(1, FUNCTION_NODE_WEIGHT) {
                return find_subtree_start(&program[..=root_index])..root_index + 1;
            }
        }
    }

    fn apply_crossover(&mut self, parent: &[Term], donor: &[Term]) -> Program {
        let subtree = self.choose_subtree(parent);
        self.replace_subtree(parent, subtree, donor)
    }

    /// Returns `parent` with the terms in `subtree` replaced by a random subtree of `donor`.
    fn replace_subtree(&mut self, parent: &[Term], subtree: Range<usize>, donor: &[Term]) -> Program {
        [&parent[..subtree.start], &donor[self.choose_subtree(donor)], &parent[subtree.end..]].concat()
    }

    /// With `POINT_REPLACEMENT_PROBABILITY`, returns a random term of the same arity; otherwise `term`.
    fn mutate_term(&mut self, term: Term) -> Term {
        if !self.rng.random_bool(POINT_REPLACEMENT_PROBABILITY) {
            return term;
        }
        let Term::Op(old_op) = term else { return self.generate_leaf() };
        let candidates: Vec<Op> = self.ops.iter().copied().filter(|op| op.arity() == old_op.arity()).collect();
        Term::Op(*candidates.choose(&mut self.rng).unwrap_or(&old_op))
    }

    /// Scales one existing constant, or scales or shifts one subtree by a new constant. It introduces no negative
    /// constant unless `constant_range` allows them.
    fn mutate_constant(&mut self, parent: &[Term]) -> Program {
        let step = self.rng.sample::<f32, _>(StandardNormal) * 10_f32.powf(self.rng.random_range(-2.0..0.3));
        let mut child = parent.to_vec();
        let constant_indices: Vec<usize> =
            (0..child.len()).filter(|index| matches!(child[*index], Term::Constant(_))).collect();
        if let Some(&index) = constant_indices.choose(&mut self.rng)
            && self.rng.random::<bool>()
        {
            child[index] = Term::Constant(child[index].evaluate_leaf(&[]) * step.exp());
            return child;
        }
        let shift = if self.hyperparameters.constant_range[0] < 0.0 { step } else { step.abs() };
        let (constant, op) = if self.rng.random() { (step.exp(), Op::Mul) } else { (shift, Op::Add) };
        if self.ops.contains(&op) {
            let subtree_end = self.rng.random_range(1..=child.len());
            child.splice(subtree_end..subtree_end, [Term::Constant(constant), Term::Op(op)]);
        }
        child
    }
}
