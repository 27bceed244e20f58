//! The temperatures that a room has held recently, which tell a return to its usual warmth from new heat.

use emberwatch_quantities::Millis;

use crate::sampling::ReadingTiming;

const BUCKET_PERIOD: Millis = Millis::from_mins(2);
/// Covers a door that is open for 20 minutes, and the recovery after it.
const BUCKET_COUNT: usize = 20;
/// For each field of `RoomReferences`, the number of newest buckets that it leaves out.
const SKIPPED_BUCKET_COUNTS: [usize; 3] = [0, 2, 7];
/// After a longer outage the history is discarded.
const MAX_OUTAGE: Millis = Millis::from_mins(10);

/// The highest temperature that lasted for a whole bucket in the last 40 minutes, up to three times in the past.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RoomReferences {
    pub until_2min_ago_c: f32,
    pub until_6min_ago_c: f32,
    pub until_16min_ago_c: f32,
}

/// Each bucket holds its *minimum*, so that a heat gun or a brief flame does not become the room's temperature.
#[derive(Clone, Debug, Default)]
pub(super) struct RoomTemperature {
    /// Newest first.
    closed_minima_c: [f32; BUCKET_COUNT],
    open_minimum_c: f32,
    open_since: Millis,
    /// Counts from the start of the history.
    sample_count: u8,
    references: RoomReferences,
}

impl RoomTemperature {
    /// `temperature_c` is the median of the last three samples.
    pub fn process_reading(&mut self, temperature_c: f32, timing: &ReadingTiming) {
        if !timing.is_continuous && timing.gap > MAX_OUTAGE {
            self.sample_count = 0;
        }
        self.sample_count = self.sample_count.saturating_add(timing.is_new_sample.into());
        // The history starts with the first median that contains no padding.
        if self.sample_count <= 3 {
            self.closed_minima_c = [temperature_c; BUCKET_COUNT];
            self.start_bucket(temperature_c, timing.now);
        } else if timing.now - self.open_since >= BUCKET_PERIOD {
            self.close_buckets(timing.now - self.open_since);
            self.start_bucket(temperature_c, timing.now);
        } else {
            self.open_minimum_c = self.open_minimum_c.min(temperature_c);
        }
    }

    pub fn references(&self) -> RoomReferences {
        self.references
    }

    /// Closes one bucket for each `BUCKET_PERIOD` in `elapsed`, which is several for a slow sensor.
    fn close_buckets(&mut self, elapsed: Millis) {
        let closed_count = ((elapsed.as_secs_f32() / BUCKET_PERIOD.as_secs_f32()) as usize).clamp(1, BUCKET_COUNT);
        // `copy_within` would link `memmove`, which takes 1.4 KB of a node's flash.
        for index in (0..BUCKET_COUNT).rev() {
            let source_index = index.checked_sub(closed_count);
            self.closed_minima_c[index] = source_index.map_or(self.open_minimum_c, |index| self.closed_minima_c[index]);
        }
    }

    fn start_bucket(&mut self, temperature_c: f32, now: Millis) {
        self.open_minimum_c = temperature_c;
        self.open_since = now;
        let [until_2min_ago_c, until_6min_ago_c, until_16min_ago_c] =
            SKIPPED_BUCKET_COUNTS.map(|skipped_count| find_maximum(&self.closed_minima_c[skipped_count..]));
        self.references = RoomReferences { until_2min_ago_c, until_6min_ago_c, until_16min_ago_c };
    }
}

// Not inlined, because each call would be unrolled, at a cost of 2 KB of a node's flash.
#[inline(never)]
fn find_maximum(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::MIN, f32::max)
}
