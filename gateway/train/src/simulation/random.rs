//! Random parameters that include the bounds of their ranges, where a detector is most likely to fail.

use rand::{Rng, RngExt};

/// The probability of each of the two bounds.
const BOUND_PROBABILITY: f32 = 0.125;

/// Returns `min`, `max`, or a uniformly distributed value between them.
pub(super) fn draw_linear(rng: &mut impl Rng, min: f32, max: f32) -> f32 {
    min + (max - min) * draw_fraction(rng)
}

/// Returns `min`, `max`, or a log-uniformly distributed value between them. `min` must be positive.
pub(super) fn draw_logarithmic(rng: &mut impl Rng, min: f32, max: f32) -> f32 {
    min * (max / min).powf(draw_fraction(rng))
}

fn draw_fraction(rng: &mut impl Rng) -> f32 {
    ((rng.random::<f32>() - BOUND_PROBABILITY) / (1.0 - 2.0 * BOUND_PROBABILITY)).clamp(0.0, 1.0)
}
