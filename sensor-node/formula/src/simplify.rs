//! Algebraic simplification that preserves the result for every input, including infinities and NaN. For that reason
//! `x - x` is not rewritten.

use crate::formula::Formula;
use crate::op::Op::{self, *};
use crate::term::Term::{self, Constant};
use crate::term::find_subtree_start;

impl<const N: usize> Formula<N> {
    pub fn to_simplified(&self) -> Self {
        let mut simplifier = Simplifier { terms: heapless::Vec::new() };
        for term in self.terms() {
            match *term {
                Term::Op(op) if op.arity() == 1 => simplifier.push_unary_op(op),
                Term::Op(op) => simplifier.push_binary_op(op),
                leaf => simplifier.push_term(leaf),
            }
        }
        Self { terms: simplifier.terms }
    }
}

/// Builds postfix terms, and rewrites each operator with its operands as it is pushed.
struct Simplifier<const N: usize> {
    terms: heapless::Vec<Term, N>,
}

impl<const N: usize> Simplifier<N> {
    fn push_term(&mut self, term: Term) {
        // No rewrite adds a node, so the capacity is never exceeded.
        self.terms.push(term).ok();
    }

    /// Replaces the terms from `start` onward with the constant `value`.
    fn replace_with_constant(&mut self, start: usize, value: f32) {
        self.terms.truncate(start);
        self.push_term(Constant(value));
    }

    fn push_unary_op(&mut self, op: Op) {
        let operand_root = self.terms.len() - 1;
        match (op, self.terms[operand_root]) {
            (_, Constant(value)) if op.apply(value, value).is_finite() => {
                self.replace_with_constant(operand_root, op.apply(value, value));
            }
            (Neg, Term::Op(Neg)) => self.terms.truncate(operand_root),
            (Abs, Term::Op(Sqrt)) => {}
            // These functions ignore the sign of their operand.
            (Abs | Sqrt | Log | Log2 | Log10 | Cos, Term::Op(Neg | Abs)) => {
                self.terms.truncate(operand_root);
                self.push_unary_op(op);
            }
            _ => self.push_term(Term::Op(op)),
        }
    }

    fn push_binary_op(&mut self, op: Op) {
        let right_start = find_subtree_start(&self.terms);
        let left_start = find_subtree_start(&self.terms[..right_start]);
        let left_root = right_start - 1;
        let right_root = self.terms.len() - 1;
        match (self.terms[left_root], op, self.terms[right_root]) {
            (Constant(left), _, Constant(right)) if op.apply(left, right).is_finite() => {
                self.replace_with_constant(left_start, op.apply(left, right));
            }
            (_, Div, Constant(divisor)) if divisor.abs() <= Op::NEAR_ZERO => {
                self.replace_with_constant(left_start, 1.0)
            }
            (_, Add | Sub, Constant(0.0)) | (_, Mul | Div, Constant(1.0)) => self.terms.truncate(right_start),
            (Constant(0.0), Add, _) | (Constant(1.0), Mul, _) => {
                self.terms.remove(left_start);
            }
            (Constant(0.0), Sub, _) | (Constant(-1.0), Mul, _) => {
                self.terms.remove(left_start);
                self.push_unary_op(Neg);
            }
            (_, Max | Min, _) if self.terms[left_start..right_start] == self.terms[right_start..] => {
                self.terms.truncate(right_start);
            }
            (_, Add | Sub, Term::Op(Neg)) => {
                self.terms.truncate(right_root);
                self.push_binary_op(if op == Add { Sub } else { Add });
            }
            // Swaps the operands, so that the previous rule turns `-a + b` into `b - a`.
            (Term::Op(Neg), Add, _) => {
                self.terms[left_start..].rotate_left(right_start - left_start);
                self.push_binary_op(Add);
            }
            (Term::Op(Neg), Mul, Term::Op(Neg)) => {
                self.terms.truncate(right_root);
                self.terms.remove(left_root);
                self.push_binary_op(Mul);
            }
            _ => self.push_term(Term::Op(op)),
        }
    }
}
