//! Input scaling and calibration for formulas over the gateway's rise features.

use emberwatch_evolve::FitnessCases;
use emberwatch_formula::{Formula, Op, Term};

use crate::examples::Examples;
use crate::fit::linear::LogisticLine;

/// The log-odds that a program's output of 0 stands for during evolution. With this offset, sums and products of rises
/// need no negative constant, so the risk is monotonically non-decreasing in every input.
const CLEAN_AIR_LOG_ODDS: f32 = -7.0;
/// The number of nodes that [`calibrate_formula`] adds: two constants, a multiplication and an addition or subtraction.
pub(super) const CALIBRATION_NODE_COUNT: usize = 4;
const CALIBRATION_L2_PENALTY: f64 = 1.0;

/// Builds fitness cases in which each input is divided by its scale, so that one small range of constants
/// suits all inputs.
pub(super) fn build_fitness_cases(examples: &Examples, input_scales: &[f32]) -> FitnessCases {
    let inputs = (0..).zip(input_scales).map(|(index, scale)| Term::Input { index, mean: 0.0, deviation: *scale });
    FitnessCases::new(inputs.collect(), CLEAN_AIR_LOG_ODDS, examples.rows())
}

/// Returns `slope * formula + intercept`, with both constants fitted to `examples` by Platt scaling. Returns `None` if
/// that fails, or if the slope is not positive.
pub(super) fn calibrate_formula(formula: &Formula, examples: &Examples) -> Option<Formula> {
    let mut outputs = Examples::new(1);
    for (row, is_fire, weight) in examples.rows() {
        outputs.push_or_merge_row(&[formula.compute_log_odds(row)], is_fire, weight);
    }
    let LogisticLine { slope, intercept } = LogisticLine::fit(&outputs, CALIBRATION_L2_PENALTY).ok()?;
    let intercept_operator = if intercept < 0.0 { Op::Sub } else { Op::Add };
    // The terms are in postfix order.
    let mut terms = vec![Term::Constant(slope)];
    terms.extend_from_slice(formula.terms());
    terms.extend([Term::Op(Op::Mul), Term::Constant(intercept.abs()), Term::Op(intercept_operator)]);
    Formula::new(&terms).ok().filter(|_| slope > 0.0)
}
