//! A formula for the log-odds of fire, small enough to run on a node. This crate does not allocate.
//!
//! Its scalar `f32` arithmetic is the reference implementation: the gateway and the firmware run it, and the SIMD
//! kernels of `emberwatch-evolve` are tested against it.
#![no_std]

mod formula;
mod header;
mod op;
mod parse;
mod print;
mod simplify;
mod term;
mod validation;

pub use formula::{Formula, FormulaView, convert_log_odds_to_risk};
pub use op::Op;
pub use parse::ParseError;
pub use term::{Term, find_subtree_start};
pub use validation::{FormulaError, MAX_DEPTH, MAX_NODES, validate_terms};
