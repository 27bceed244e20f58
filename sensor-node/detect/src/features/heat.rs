//! Temperature features.
//!
//! Room temperature varies by more than an early fire raises it, so heat has no baseline. Each rise is measured from
//! the *maximum* temperature in an earlier window. A heater that cycles, on the sensor's chip or in the room, then
//! produces one rise and not one for each cycle.

use emberwatch_quantities::{Millis, Quantity};

use super::evidence::{Evidence, Rise};
use super::feature::Feature;
use super::room_temperature::RoomTemperature;
use crate::filter::MedianFilter;
use crate::limits::HeatLimits;
use crate::profile::Profile;
use crate::sampling::ReadingTiming;

/// For each feature, the time from the end of its reference window to the current reading.
const FEATURE_LAGS: [(Feature, Millis); 4] = [
    (Feature::HeatRise10s, Millis::from_secs(10)),
    (Feature::HeatRise20s, Millis::from_secs(20)),
    (Feature::HeatRise1min, Millis::from_mins(1)),
    (Feature::HeatRise5min, Millis::from_mins(5)),
];
const REFERENCE_WINDOW: Millis = Millis::from_secs(90);
/// While the history is too short for a longer lag, that lag is shortened, but not below this value.
const MIN_SHORTENED_LAG: Millis = Millis::from_secs(20);
const BUCKET_PERIOD: Millis = Millis(4750);
const REFERENCE_RISE_C: f32 = Feature::HeatRise5min.reference_rise();
/// The duration of a `Rise` is the shortest lag whose rise is at least this fraction of the largest.
const MIN_REPORTED_RISE_FRACTION: f32 = 0.8;

/// A flaming fire grows too fast to wait for a slow sensor's second reading. The features therefore include an
/// increase that the median has not confirmed, up to this rate plus twice the previous confirmed step. In still air at
/// 1 Hz, that is a fraction of a degree.
const MAX_UNCONFIRMED_RATE_C_PER_S: f32 = 0.4;
/// An unconfirmed increase is ignored after a sample interval longer than this.
const MAX_UNCONFIRMED_INTERVAL: Millis = Millis::from_secs(12);
/// An unconfirmed increase of this size or more is ignored as an outlier.
const MIN_OUTLIER_JUMP_C: f32 = 15.0;

/// The maximum filtered temperature during about one `BUCKET_PERIOD`.
#[derive(Clone, Copy, Debug, Default)]
struct Bucket {
    start: Millis,
    max_c: f32,
}

/// The inputs of the heat features with context. Every field includes `unconfirmed_c`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HeatExcess {
    pub temperature_c: f32,
    /// The increase that the median has not yet confirmed.
    pub unconfirmed_c: f32,
    pub rise_10s_c: f32,
    pub rise_20s_c: f32,
    pub rise_1min_c: f32,
    pub rise_5min_c: f32,
    /// The temperature above the highest that the room held until 2 minutes ago. The next two use longer lags.
    pub above_room_2min_c: f32,
    pub above_room_6min_c: f32,
    pub above_room_16min_c: f32,
}

/// The features and fixed limits of one temperature channel.
#[derive(Clone, Debug, Default)]
pub(crate) struct HeatTracker {
    median_filter: MedianFilter,
    /// The last output of `median_filter`.
    confirmed_c: f32,
    unconfirmed_c: f32,
    room: RoomTemperature,
    /// The history starts with a bucket that holds only the first temperature.
    closed_buckets: heapless::HistoryBuf<Bucket, 86>,
    open_bucket: Bucket,
    history_start: Millis,
    limits: HeatLimits,
    /// The value of each feature in `FEATURE_LAGS`.
    rises_c: [f32; FEATURE_LAGS.len()],
    /// Its `amount` includes the unconfirmed increase, and its `normalized_level` does not.
    largest_rise: Option<Rise>,
}

impl HeatTracker {
    pub fn process_reading(&mut self, temperature_c: f32, timing: &ReadingTiming, profile: Option<Profile>) {
        let now = timing.now;
        let elapsed = timing.get_elapsed();
        if elapsed.is_none() {
            // During the gap the sensor may have been replaced or hours may have passed, so the history is discarded.
            // The limits keep their state, so that an intermittent connection cannot delay them.
            self.median_filter = MedianFilter::default();
        }
        let confirmed_c = self.median_filter.filter_value(temperature_c, temperature_c, timing.is_new_sample);
        self.record_temperature(confirmed_c, now);
        self.room.process_reading(confirmed_c, timing);
        let room = self.room.references();
        self.limits.process_reading(temperature_c, room.until_2min_ago_c, profile, timing);
        let step_c = if self.median_filter.is_initializing() { 0.0 } else { (confirmed_c - self.confirmed_c).max(0.0) };
        self.confirmed_c = confirmed_c;
        let unconfirmed_c = clamp_unconfirmed_increase_c(temperature_c - confirmed_c, step_c, elapsed);
        self.unconfirmed_c = unconfirmed_c;

        let confirmed_rises_c = FEATURE_LAGS.map(|(_, lag)| {
            // Of a rise between two readings 60 s apart, only a third is attributed to a lag of 20 s.
            let fraction = elapsed.map_or(1.0, |elapsed| (lag.as_secs_f32() / elapsed.as_secs_f32()).min(1.0));
            fraction * (confirmed_c - self.find_reference_c(lag, now))
        });
        self.rises_c = confirmed_rises_c.map(|rise_c| rise_c + unconfirmed_c);

        // A return to the room's recent temperature is not reported as a rise.
        let max_rise_c =
            confirmed_rises_c.into_iter().fold(0.0, f32::max).min((confirmed_c - room.until_6min_ago_c).max(0.0));
        self.largest_rise = FEATURE_LAGS
            .iter()
            .zip(confirmed_rises_c)
            .find(|(_, rise_c)| *rise_c >= MIN_REPORTED_RISE_FRACTION * max_rise_c)
            .map(|((_, lag), _)| Rise {
                quantity: Quantity::TemperatureC,
                amount: max_rise_c + unconfirmed_c,
                duration: *lag,
                normalized_level: max_rise_c / REFERENCE_RISE_C,
            });
    }

    pub fn compute_excess(&self) -> HeatExcess {
        let temperature_c = self.confirmed_c + self.unconfirmed_c;
        let [rise_10s_c, rise_20s_c, rise_1min_c, rise_5min_c] = self.rises_c;
        let room = self.room.references();
        HeatExcess {
            temperature_c,
            unconfirmed_c: self.unconfirmed_c,
            rise_10s_c,
            rise_20s_c,
            rise_1min_c,
            rise_5min_c,
            above_room_2min_c: temperature_c - room.until_2min_ago_c,
            above_room_6min_c: temperature_c - room.until_6min_ago_c,
            above_room_16min_c: temperature_c - room.until_16min_ago_c,
        }
    }

    /// Merges the heat features without context and the state of both heat limits into `evidence`.
    pub fn report_evidence(&self, evidence: &mut Evidence) {
        for ((feature, _), rise_c) in FEATURE_LAGS.into_iter().zip(self.rises_c) {
            evidence.merge_feature(feature, rise_c);
        }
        if let Some(rise) = self.largest_rise {
            evidence.merge_rise(rise);
            evidence.merge_normalized_level(rise.quantity, rise.normalized_level);
        }
        if self.limits.is_pre_alarm_confirmed() {
            // This counts as a reference rise even if the rise was too slow to measure or preceded the first reading.
            evidence.merge_normalized_level(Quantity::TemperatureC, 1.0);
            evidence.merge_fire_sign(Quantity::TemperatureC, 1.0);
        }
        evidence.merge_limit_status(self.limits.get_temperature_status());
        evidence.merge_limit_status(self.limits.get_rate_status());
    }

    fn record_temperature(&mut self, temperature_c: f32, now: Millis) {
        let new_bucket = Bucket { start: now, max_c: temperature_c };
        if self.median_filter.is_initializing() {
            self.closed_buckets.clear();
            self.closed_buckets.write(new_bucket);
            self.open_bucket = new_bucket;
            self.history_start = now;
        } else if now - self.open_bucket.start >= BUCKET_PERIOD {
            self.closed_buckets.write(self.open_bucket);
            self.open_bucket = new_bucket;
        } else {
            self.open_bucket.max_c = self.open_bucket.max_c.max(temperature_c);
        }
    }

    /// Returns the maximum temperature in the `REFERENCE_WINDOW` that ended `lag` before `now`, or in the earliest
    /// window if the history is too short for that.
    fn find_reference_c(&self, lag: Millis, now: Millis) -> f32 {
        let earliest_window_end = (self.history_start + REFERENCE_WINDOW).min(now - lag.min(MIN_SHORTENED_LAG));
        let window_end = (now - lag).max(earliest_window_end);
        // The window's oldest bucket is the newest one that starts before this time.
        let oldest_bucket_limit = window_end + Millis(1) - REFERENCE_WINDOW;
        let mut max_c = f32::NEG_INFINITY;
        let (older, newer) = self.closed_buckets.as_slices();
        for buckets in [newer, older] {
            let end_index = buckets.partition_point(|bucket| bucket.start < window_end);
            for bucket in buckets[..end_index].iter().rev() {
                if bucket.max_c > max_c {
                    max_c = bucket.max_c;
                }
                if bucket.start < oldest_bucket_limit {
                    return max_c;
                }
            }
        }
        if max_c.is_finite() { max_c } else { self.closed_buckets.oldest().unwrap_or(&self.open_bucket).max_c }
    }
}

/// Returns the part of `jump_c`, the latest reading minus the median, that the features include.
fn clamp_unconfirmed_increase_c(jump_c: f32, confirmed_step_c: f32, elapsed: Option<Millis>) -> f32 {
    match elapsed {
        Some(elapsed) if elapsed <= MAX_UNCONFIRMED_INTERVAL && jump_c < MIN_OUTLIER_JUMP_C => {
            jump_c.clamp(0.0, MAX_UNCONFIRMED_RATE_C_PER_S * elapsed.as_secs_f32() + 2.0 * confirmed_step_c)
        }
        _ => 0.0,
    }
}
