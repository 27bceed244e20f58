//! Prints a formula as an infix expression, in the formula syntax or in C.

use core::fmt::{self, Formatter, Write};

use crate::formula::Formula;
use crate::op::Op;
use crate::term::{Term, find_subtree_start};

impl<const N: usize> Formula<N> {
    /// Displays text that parses back to the same terms. `input_names` is indexed by input.
    pub fn display_text(&self, input_names: &[impl AsRef<str>]) -> impl fmt::Display {
        fmt::from_fn(move |f| Printer { input_names, syntax: Syntax::Formula }.write_multiline(f, self.terms()))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Formula,
    C,
}

/// In ascending order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Sum,
    Product,
    /// A negation, which starts with a minus sign, or a constant, into which the parser would fold a preceding one.
    Unary,
    Atom,
}

struct InfixOperator {
    symbol: &'static str,
    precedence: Precedence,
    /// Higher than `precedence`: floating-point operations are not associative, so a right operand keeps its
    /// parentheses.
    min_right_precedence: Precedence,
}

pub(crate) struct Printer<'a, Name> {
    pub input_names: &'a [Name],
    pub syntax: Syntax,
}

impl<Name: AsRef<str>> Printer<'_, Name> {
    /// Writes `terms` with each summand of the outermost sum on its own line.
    pub fn write_multiline(&self, f: &mut Formatter<'_>, terms: &[Term]) -> fmt::Result {
        let summand_separator = if self.syntax == Syntax::C { "\n        " } else { "\n" };
        self.write_expression(f, terms, Precedence::Sum, summand_separator)
    }

    /// Returns `None` if `op` is not written as an infix operator. In C, protected division is a function call.
    fn get_infix_operator(&self, op: Op) -> Option<InfixOperator> {
        let (symbol, precedence, min_right_precedence) = match op {
            Op::Add => ("+", Precedence::Sum, Precedence::Product),
            Op::Sub => ("-", Precedence::Sum, Precedence::Product),
            Op::Mul => ("*", Precedence::Product, Precedence::Unary),
            Op::Div if self.syntax == Syntax::Formula => ("/", Precedence::Product, Precedence::Unary),
            _ => return None,
        };
        Some(InfixOperator { symbol, precedence, min_right_precedence })
    }

    /// Writes `terms`, in parentheses if the precedence of their root is below `min_precedence`.
    fn write_expression(
        &self,
        f: &mut Formatter<'_>,
        terms: &[Term],
        min_precedence: Precedence,
        summand_separator: &str,
    ) -> fmt::Result {
        let Some((root, operands)) = terms.split_last() else { return Ok(()) };
        let precedence = match *root {
            Term::Op(Op::Neg) | Term::Constant(_) => Precedence::Unary,
            Term::Op(op) => self.get_infix_operator(op).map_or(Precedence::Atom, |operator| operator.precedence),
            Term::Input { .. } => Precedence::Atom,
        };
        if precedence < min_precedence {
            return write!(f, "({})", self.display_inline(terms, Precedence::Sum));
        }
        let (left, right) = operands.split_at(find_subtree_start(operands));
        match *root {
            Term::Constant(value) => write!(f, "{value:?}{}", if self.syntax == Syntax::C { "f" } else { "" }),
            Term::Input { index, mean, deviation } => self.write_input(f, index, mean, deviation),
            Term::Op(Op::Neg) => write!(f, "-{}", self.display_inline(right, Precedence::Atom)),
            Term::Op(op) if let Some(operator) = self.get_infix_operator(op) => {
                let separator = if precedence == Precedence::Sum { summand_separator } else { " " };
                self.write_expression(f, left, precedence, separator)?;
                let right = self.display_inline(right, operator.min_right_precedence);
                write!(f, "{separator}{} {right}", operator.symbol)
            }
            Term::Op(op) => {
                write!(f, "{}{}(", if self.syntax == Syntax::C { "emberwatch_" } else { "" }, op.name())?;
                if !left.is_empty() {
                    write!(f, "{}, ", self.display_inline(left, Precedence::Sum))?;
                }
                write!(f, "{})", self.display_inline(right, Precedence::Sum))
            }
        }
    }

    fn display_inline(&self, terms: &[Term], min_precedence: Precedence) -> impl fmt::Display {
        fmt::from_fn(move |f| self.write_expression(f, terms, min_precedence, " "))
    }

    fn write_input(&self, f: &mut Formatter<'_>, index: u16, mean: f32, deviation: f32) -> fmt::Result {
        let name = self.input_names.get(usize::from(index)).map_or("unnamed", AsRef::as_ref);
        match self.syntax {
            Syntax::Formula if mean == 0.0 && deviation == 1.0 => f.write_str(name),
            Syntax::Formula => write!(f, "z({name}, {mean:?}, {deviation:?})"),
            Syntax::C => write!(f, "emberwatch_z(inputs[{}], {mean:?}f, {deviation:?}f)", display_c_enumerator(name)),
        }
    }
}

/// Displays the C enumerator that indexes the input `name`. The prefix prevents a name such as `int` or `risk` from
/// colliding with a C keyword or with another identifier of the header.
pub(crate) fn display_c_enumerator(name: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        f.write_str("EMBERWATCH_IN_")?;
        for character in name.chars() {
            f.write_char(if character == '.' { '_' } else { character.to_ascii_uppercase() })?;
        }
        Ok(())
    })
}
