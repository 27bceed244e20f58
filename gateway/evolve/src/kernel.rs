//! SIMD kernels that each process one block of rows. They are inlined into their caller, which is compiled once for
//! each instruction set.

use std::f32::consts::{LOG2_E, LOG10_E};

use emberwatch_formula::Op;
use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdUnaryOp};
use rten_vecmath::{Cos, Ln, Sin, Softplus};

use crate::fitness_cases::{BLOCK_ROWS, Column};

/// The log loss of a probability of 1e-15, at which gplearn clips. A NaN prediction has this loss too.
pub(crate) const MAX_LOSS: f32 = 34.538776;
/// Sums use this many lanes on every instruction set, so that they round identically on all.
const SUM_LANE_COUNT: usize = 16;

/// Applies `op` to each row. A unary `op` ignores `right`.
#[inline(always)]
pub(crate) fn apply_op<I: Isa>(isa: I, op: Op, left: &Column, right: &Column, output: &mut Column) {
    let simd = isa.f32();
    // With a constant `Op`, the compiler auto-vectorises the scalar reference.
    macro_rules! map_scalars {
        ($op:ident) => {
            for row_index in 0..BLOCK_ROWS {
                output.0[row_index] = Op::$op.apply(left.0[row_index], right.0[row_index]);
            }
        };
    }
    macro_rules! map_vectors {
        (|$vector:ident| $result:expr) => {
            for (source, destination) in left.0.chunks_exact(simd.len()).zip(output.0.chunks_exact_mut(simd.len())) {
                let $vector = simd.load(source);
                simd.store($result, destination);
            }
        };
    }
    // Gives 0 for NaN, and for a magnitude of `Op::MAX_ANGLE` or more.
    macro_rules! map_angles {
        (|$angle:ident| $result:expr) => {
            map_vectors!(|vector| {
                let is_in_range = simd.lt(simd.abs(vector), simd.splat(Op::MAX_ANGLE));
                let $angle = simd.select(vector, simd.zero(), is_in_range);
                simd.select($result, simd.zero(), is_in_range)
            })
        };
    }
    match op {
        Op::Add => map_scalars!(Add),
        Op::Sub => map_scalars!(Sub),
        Op::Mul => map_scalars!(Mul),
        Op::Div => map_scalars!(Div),
        Op::Max => map_scalars!(Max),
        Op::Min => map_scalars!(Min),
        Op::Neg => map_scalars!(Neg),
        Op::Abs => map_scalars!(Abs),
        Op::Inv => map_scalars!(Inv),
        Op::Sqrt => {
            for row_index in 0..BLOCK_ROWS {
                output.0[row_index] = left.0[row_index].abs().sqrt();
            }
        }
        Op::Log | Op::Log2 | Op::Log10 => {
            let base_factor = simd.splat(match op {
                Op::Log => 1.0,
                Op::Log2 => LOG2_E,
                _ => LOG10_E,
            });
            map_vectors!(|vector| {
                let magnitude = simd.abs(vector);
                let argument = simd.select(magnitude, simd.one(), simd.gt(magnitude, simd.splat(Op::NEAR_ZERO)));
                simd.mul(Ln::apply(isa, argument), base_factor)
            })
        }
        Op::Sin => map_angles!(|angle| Sin::apply(isa, angle)),
        Op::Cos => map_angles!(|angle| Cos::apply(isa, angle)),
        Op::Tan => map_angles!(|angle| simd.div(Sin::apply(isa, angle), Cos::apply(isa, angle))),
    }
}

/// Returns the weighted sum of the log loss of one block, whose log-odds are `values` plus `log_odds_offset`.
#[inline(always)]
pub(crate) fn sum_log_loss<I: Isa>(
    isa: I,
    values: &Column,
    log_odds_offset: f32,
    label_signs: &Column,
    weights: &Column,
) -> f32 {
    let simd = isa.f32();
    let max_loss = simd.splat(MAX_LOSS);
    let mut lane_sums = [0.0; SUM_LANE_COUNT];
    for row_index in (0..BLOCK_ROWS).step_by(simd.len()) {
        let log_odds = simd.add(simd.load(&values.0[row_index..]), simd.splat(log_odds_offset));
        let wrong_label_log_odds = simd.mul(log_odds, simd.load(&label_signs.0[row_index..]));
        // Unlike `min`, `select` replaces NaN with `max_loss` on every instruction set.
        let capped = simd.select(wrong_label_log_odds, max_loss, simd.lt(wrong_label_log_odds, max_loss));
        let loss = Softplus {}.eval(isa, simd.max(capped, simd.neg(max_loss)));
        let sums = &mut lane_sums[row_index % SUM_LANE_COUNT..];
        simd.store(simd.mul_add(loss, simd.load(&weights.0[row_index..]), simd.load(sums)), sums);
    }
    lane_sums.iter().sum()
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    use rten_simd::SimdOp;

    use super::*;

    struct KernelCall<'a> {
        op: Op,
        left: &'a Column,
        right: &'a Column,
    }

    impl SimdOp for KernelCall<'_> {
        type Output = Column;

        #[inline(always)]
        fn eval<I: Isa>(self, isa: I) -> Column {
            let mut output = Column::ZERO;
            apply_op(isa, self.op, self.left, self.right, &mut output);
            output
        }
    }

    /// Applies the tolerances that the manual states.
    fn is_within_tolerance(op: Op, actual: f32, expected: f32) -> bool {
        let absolute_error = f64::from(actual - expected).abs();
        let is_close = match op {
            Op::Log | Op::Log2 | Op::Log10 => absolute_error <= 3e-7 * f64::from(expected.abs()),
            Op::Sin | Op::Cos => absolute_error <= 1e-6,
            Op::Tan => (f64::from(actual).atan() - f64::from(expected).atan()).sin().abs() <= 1e-6,
            _ => false,
        };
        is_close || actual == expected || (actual.is_nan() && expected.is_nan())
    }

    #[test]
    fn each_kernel_matches_the_scalar_reference_within_its_tolerance() {
        let edge_values =
            [0.0, 1e-42, 0.001, 1.0, std::f32::consts::FRAC_PI_2, 32768.0, f32::MAX, f32::INFINITY, f32::NAN];
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut generate_value = |_| {
            let value = match rng.random_range(0..4) {
                0 => *edge_values.choose(&mut rng).unwrap(),
                1 => f32::from_bits(rng.random()),
                _ => 10_f32.powf(rng.random_range(-4.0..5.0)),
            };
            if rng.random() { value } else { -value }
        };
        for op in Op::ALL.into_iter().cycle().take(100 * Op::ALL.len()) {
            let left = Column(std::array::from_fn(&mut generate_value));
            let right = Column(std::array::from_fn(&mut generate_value));
            let output = KernelCall { op, left: &left, right: &right }.dispatch();
            for ((left, right), actual) in left.0.into_iter().zip(right.0).zip(output.0) {
                let expected = op.apply(left, right);
                assert!(
                    is_within_tolerance(op, actual, expected),
                    "{op:?}({left}, {right}): expected {expected}, got {actual}"
                );
            }
        }
    }
}
