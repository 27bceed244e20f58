//! The structural limits of a formula.

use core::fmt;

use crate::term::Term;

pub const MAX_NODES: usize = 1024;
pub const MAX_DEPTH: usize = 64;

/// Why a sequence of terms is not a valid formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormulaError {
    /// Holds the capacity, in nodes, that was exceeded.
    TooManyNodes(usize),
    TooDeep,
    /// An operator lacks an operand, or the terms do not reduce to exactly one value.
    MalformedTree,
    /// A number is not finite, or a deviation is not positive.
    InvalidNumber,
}

impl fmt::Display for FormulaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooManyNodes(max_nodes) => write!(f, "the formula exceeds the limit of {max_nodes} nodes"),
            Self::TooDeep => write!(f, "the formula exceeds the depth limit of {MAX_DEPTH} levels"),
            Self::MalformedTree => f.write_str("the terms do not form exactly one postfix expression"),
            Self::InvalidNumber => f.write_str("numbers must fit in 32 bits, and a deviation must be above zero"),
        }
    }
}

impl core::error::Error for FormulaError {}

/// Checks that `terms`, in postfix order, form exactly one expression with valid numbers and at most `MAX_DEPTH`
/// levels.
pub fn validate_terms(terms: &[Term]) -> Result<(), FormulaError> {
    let mut subtree_depths: heapless::Vec<usize, MAX_DEPTH> = heapless::Vec::new();
    for term in terms {
        let mut depth = 1;
        for _ in 0..term.arity() {
            depth = depth.max(1 + subtree_depths.pop().ok_or(FormulaError::MalformedTree)?);
        }
        if !term.has_valid_numbers() {
            return Err(FormulaError::InvalidNumber);
        }
        if depth > MAX_DEPTH || subtree_depths.push(depth).is_err() {
            return Err(FormulaError::TooDeep);
        }
    }
    if subtree_depths.len() == 1 { Ok(()) } else { Err(FormulaError::MalformedTree) }
}
