//! Filters for readings that arrive at irregular intervals.

use emberwatch_quantities::Millis;

use crate::sampling::MIN_SAMPLE_SPACING;

/// The median of the last three samples, which rejects any single outlier, high or low.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MedianFilter {
    /// Oldest first.
    window: [f32; 3],
    reading_count: u8,
}

impl MedianFilter {
    /// Adds `value` if `is_new_sample`, or else replaces the newest value with it, and returns the median. The first
    /// call fills the rest of the window with `padding`.
    pub fn filter_value(&mut self, value: f32, padding: f32, is_new_sample: bool) -> f32 {
        if self.reading_count == 0 {
            self.window = [padding; 3];
        }
        if is_new_sample || self.reading_count == 0 {
            self.reading_count = self.reading_count.saturating_add(1);
            self.window = [self.window[1], self.window[2], value];
        }
        self.window[2] = value;
        let [oldest, previous, _] = self.window;
        oldest.min(previous).max(oldest.max(previous).min(value))
    }

    /// True up to and including the first median that contains no padding.
    pub fn is_initializing(&self) -> bool {
        self.reading_count <= 3
    }
}

/// Updates the exponential moving average `average` as if its input had been `value` for the time `elapsed`.
pub(crate) fn update_ema(average: &mut f32, value: f32, elapsed: Millis, time_constant: Millis) {
    EmaWeight::new(elapsed, time_constant).update_average(average, value);
}

/// The weight, from 0 to 1, of a new value in an exponential moving average. It is costly to compute, so averages with
/// the same timing can share one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EmaWeight(f32);

impl EmaWeight {
    pub fn new(elapsed: Millis, time_constant: Millis) -> Self {
        Self(-libm::expm1f(-elapsed.as_secs_f32() / time_constant.as_secs_f32()))
    }

    pub fn update_average(self, average: &mut f32, value: f32) {
        *average += (value - *average) * self.0;
    }
}

/// The count and duration of the latest consecutive samples that met a condition. Readings that are less than
/// `MIN_SAMPLE_SPACING` apart count once.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ConsecutiveSamples {
    first_at: Millis,
    last_at: Millis,
    count: u32,
}

impl ConsecutiveSamples {
    pub fn record_sample(&mut self, meets_condition: bool, now: Millis) {
        if !meets_condition {
            self.count = 0;
            return;
        }
        if self.count == 0 {
            self.first_at = now;
        } else if now - self.last_at < MIN_SAMPLE_SPACING {
            return;
        }
        self.last_at = now;
        self.count = self.count.saturating_add(1);
    }

    /// Whether the latest sample met the condition.
    pub fn is_active(&self) -> bool {
        self.count > 0
    }

    /// Returns the time from the first sample to the last. It does not grow while a value is held between samples.
    pub fn get_duration(&self) -> Millis {
        if self.is_active() { self.last_at - self.first_at } else { Millis::ZERO }
    }

    pub fn has_lasted(&self, min_count: u32, min_duration: Millis) -> bool {
        self.count >= min_count && self.get_duration() >= min_duration
    }
}
