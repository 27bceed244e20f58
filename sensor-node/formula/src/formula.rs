//! Validated formulas, owned and borrowed, and their evaluation.

use crate::term::Term;
use crate::validation::{FormulaError, MAX_DEPTH, MAX_NODES, validate_terms};

/// A validated expression of at most `N` nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula<const N: usize = MAX_NODES> {
    pub(crate) terms: heapless::Vec<Term, N>,
}

impl<const N: usize> Formula<N> {
    /// Validates and copies `terms`, which are in postfix order.
    pub fn new(terms: &[Term]) -> Result<Self, FormulaError> {
        validate_terms(terms)?;
        let terms = heapless::Vec::from_slice(terms).map_err(|_| FormulaError::TooManyNodes(N))?;
        Ok(Self { terms })
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// A standardised input counts as one node, including its mean and deviation.
    pub fn node_count(&self) -> usize {
        self.terms.len()
    }

    pub fn uses_input(&self, input_index: usize) -> bool {
        self.terms.iter().any(|term| matches!(term, Term::Input { index, .. } if usize::from(*index) == input_index))
    }

    /// Replaces the index of each input with the result of `map_index`.
    pub fn map_inputs(&self, map_index: impl Fn(u16) -> u16) -> Self {
        let mut mapped = self.clone();
        for term in &mut mapped.terms {
            if let Term::Input { index, .. } = term {
                *index = map_index(*index);
            }
        }
        mapped
    }

    pub fn as_view(&self) -> FormulaView<'_> {
        FormulaView { terms: &self.terms }
    }

    /// See [`FormulaView::compute_log_odds`].
    pub fn compute_log_odds(&self, inputs: &[f32]) -> f32 {
        self.as_view().compute_log_odds(inputs)
    }

    /// See [`FormulaView::compute_risk`].
    pub fn compute_risk(&self, inputs: &[f32]) -> f32 {
        self.as_view().compute_risk(inputs)
    }
}

/// A validated formula that borrows its terms.
#[derive(Clone, Copy, Debug)]
pub struct FormulaView<'a> {
    terms: &'a [Term],
}

impl<'a> FormulaView<'a> {
    /// Validates `terms`, which are in postfix order.
    pub fn new(terms: &'a [Term]) -> Result<Self, FormulaError> {
        validate_terms(terms)?;
        Ok(Self { terms })
    }

    /// Evaluates the expression. An input whose index is out of the bounds of `inputs` reads as NaN.
    pub fn compute_log_odds(self, inputs: &[f32]) -> f32 {
        let mut stack = [0.0; MAX_DEPTH];
        let mut stack_len = 0;
        for term in self.terms {
            match *term {
                Term::Op(op) => {
                    let right = stack[stack_len - 1];
                    stack_len -= op.arity() - 1;
                    stack[stack_len - 1] = op.apply(stack[stack_len - 1], right);
                }
                leaf => {
                    stack[stack_len] = leaf.evaluate_leaf(inputs);
                    stack_len += 1;
                }
            }
        }
        stack[0]
    }

    /// Returns the logistic function of the log-odds, from 0 to 1, or NaN. The caller must treat NaN as a failure,
    /// never as a low risk.
    pub fn compute_risk(self, inputs: &[f32]) -> f32 {
        convert_log_odds_to_risk(self.compute_log_odds(inputs))
    }
}

/// The logistic function. The result is from 0 to 1, or NaN if `log_odds` is NaN.
pub fn convert_log_odds_to_risk(log_odds: f32) -> f32 {
    1.0 / (1.0 + libm::expf(-log_odds))
}
