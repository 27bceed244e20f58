//! The time course of one quantity during a simulated event: a rise, a plateau and an exponential decay.

use rand::{Rng, RngExt};

use super::random::draw_linear;

/// A first-order approach reaches 95% of its amplitude after this many time constants.
pub(super) const TIME_CONSTANTS_PER_RISE: f32 = 3.0;
/// The largest ratio between the rise times of two quantities of one event.
const MAX_RISE_TIME_RATIO: f32 = 1.5;

#[derive(Clone, Copy, Debug)]
pub(super) enum Shape {
    FirstOrder,
    Linear,
    SmoothStep,
}

/// Times are in seconds from the onset of the event.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pulse {
    pub amplitude: f32,
    pub shape: Shape,
    /// The time to reach `amplitude`, or 95% of it with [`Shape::FirstOrder`].
    pub rise_s: f32,
    pub decay_start_s: f32,
    pub decay_time_constant_s: f32,
}

impl Pulse {
    pub const ZERO: Self =
        Self { amplitude: 0.0, shape: Shape::Linear, rise_s: 1.0, decay_start_s: 0.0, decay_time_constant_s: 1.0 };

    /// Returns a pulse of amplitude 1 with a random shape.
    pub fn draw(rng: &mut impl Rng, rise_s: f32, plateau_s: f32, decay_time_constant_s: f32) -> Self {
        let shape = [Shape::FirstOrder, Shape::FirstOrder, Shape::Linear, Shape::SmoothStep][rng.random_range(0..4)];
        Self { amplitude: 1.0, shape, rise_s, decay_start_s: rise_s + plateau_s, decay_time_constant_s }
    }

    pub fn with_amplitude(self, amplitude: f32) -> Self {
        Self { amplitude, ..self }
    }

    /// Returns the pulse of another quantity of the same event: its amplitude is from `min` to `max`, and in half of
    /// the draws it rises more slowly.
    pub fn draw_related(self, rng: &mut impl Rng, min: f32, max: f32) -> Self {
        let ratio = if rng.random() { 1.0 } else { rng.random_range(1.0..MAX_RISE_TIME_RATIO) };
        let rise_s = (self.rise_s * ratio).min(self.decay_start_s);
        Self { amplitude: draw_linear(rng, min, max), rise_s, ..self }
    }

    pub fn compute_value(&self, elapsed_s: f32) -> f32 {
        if elapsed_s <= 0.0 || self.amplitude == 0.0 {
            return 0.0;
        }
        let progress = elapsed_s.min(self.decay_start_s) / self.rise_s;
        let ramp = progress.min(1.0);
        let growth = match self.shape {
            Shape::FirstOrder => 1.0 - (-TIME_CONSTANTS_PER_RISE * progress).exp(),
            Shape::Linear => ramp,
            Shape::SmoothStep => ramp * ramp * (3.0 - 2.0 * ramp),
        };
        let decay = (-(elapsed_s - self.decay_start_s).max(0.0) / self.decay_time_constant_s).exp();
        self.amplitude * growth * decay
    }

    /// Returns the time at which the pulse has decayed by 95%.
    pub fn get_end_s(&self) -> f32 {
        self.decay_start_s + TIME_CONSTANTS_PER_RISE * self.decay_time_constant_s
    }
}
