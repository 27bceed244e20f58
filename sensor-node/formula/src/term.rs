use crate::op::Op;

/// One node of a formula's expression tree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    Op(Op),
    /// The standardised input `(inputs[index] - mean) / deviation`.
    Input {
        index: u16,
        mean: f32,
        deviation: f32,
    },
    Constant(f32),
}

impl Term {
    /// Returns the input at `index` without standardisation.
    pub const fn from_input(index: u16) -> Self {
        Self::Input { index, mean: 0.0, deviation: 1.0 }
    }

    pub const fn arity(&self) -> usize {
        if let Self::Op(op) = self { op.arity() } else { 0 }
    }

    /// Returns the value of an input or a constant, or NaN for an operator or an index out of the bounds of `inputs`.
    #[inline(always)]
    pub fn evaluate_leaf(self, inputs: &[f32]) -> f32 {
        match self {
            Self::Op(_) => f32::NAN,
            Self::Input { index, mean, deviation } => {
                inputs.get(usize::from(index)).map_or(f32::NAN, |input| (input - mean) / deviation)
            }
            Self::Constant(value) => value,
        }
    }

    pub(crate) fn has_valid_numbers(&self) -> bool {
        match *self {
            Self::Op(_) => true,
            Self::Input { mean, deviation, .. } => mean.is_finite() && deviation.is_finite() && deviation > 0.0,
            Self::Constant(value) => value.is_finite(),
        }
    }
}

/// Returns the index of the first term of the subtree whose root is the last of `terms`, which are in postfix order.
pub fn find_subtree_start(terms: &[Term]) -> usize {
    let mut missing_operand_count = 1;
    for (index, term) in terms.iter().enumerate().rev() {
        missing_operand_count = missing_operand_count + term.arity() - 1;
        if missing_operand_count == 0 {
            return index;
        }
    }
    0
}
