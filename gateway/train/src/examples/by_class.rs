//! A pair of values, one for each class.

/// One value for the negative class (no fire) and one for the positive class (fire).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ByClass<T> {
    pub negative: T,
    pub positive: T,
}

impl<T> ByClass<T> {
    /// Calls `compute_value(is_fire)` for each class.
    pub fn from_fn(compute_value: impl Fn(bool) -> T) -> Self {
        Self { negative: compute_value(false), positive: compute_value(true) }
    }

    pub fn get(&self, is_fire: bool) -> &T {
        if is_fire { &self.positive } else { &self.negative }
    }
}

impl ByClass<f64> {
    pub fn sum(self) -> f64 {
        self.negative + self.positive
    }

    /// Returns whether neither class has a weight of 0.
    pub fn has_both_classes(self) -> bool {
        self.negative != 0.0 && self.positive != 0.0
    }
}
