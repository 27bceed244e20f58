//! Selects one source for each quantity on a node that has several.
//!
//! Two thermometers on one board can differ by 7 °C. Detection discards a channel's history when the channel becomes
//! stale, so a change of source is delayed until then, and the step between the sources is never detected as a rise.

use emberwatch_quantities::{Millis, Quantity, Reading, ReadingError, Sample};

/// Detection marks a channel stale after three sample intervals plus 3 s.
const STALE_INTERVAL_COUNT: u32 = 3;
/// Detection's 3 s, plus 2 s for rounding and jitter.
const STALE_MARGIN_S: u32 = 3 + 2;
/// The sample interval that detection assumes until it has estimated the channel's interval.
const DEFAULT_INTERVAL_S: u8 = 2;
/// Limits the delay before a working source takes over, however long the previous source's interval was.
const MAX_FAILOVER_DELAY_S: u32 = 60;
/// A preferred source takes over after this many readings without a failure, so a flapping source never does.
const RECOVERY_READING_COUNT: u8 = 240;
/// A preferred thermometer that reads at least this temperature does not wait for `RECOVERY_READING_COUNT`.
const IMMEDIATE_RECOVERY_TEMPERATURE_C: f32 = 46.0;

/// Merges the samples of a node's sources into one sample.
#[derive(Clone, Debug)]
pub struct SampleMerger {
    selectors: [SourceSelector; Quantity::COUNT],
    last_merge_at: Millis,
}

impl Default for SampleMerger {
    fn default() -> Self {
        Self { selectors: [SourceSelector::INITIAL; Quantity::COUNT], last_merge_at: Millis::ZERO }
    }
}

impl SampleMerger {
    /// Call once a second. `samples` must list the same sources in every call, in descending order of preference.
    pub fn merge_samples(&mut self, samples: &[Sample], now: Millis) -> Sample {
        let elapsed_ms = u16::try_from((now - self.last_merge_at).0).unwrap_or(u16::MAX);
        self.last_merge_at = now;
        let mut merged = Sample::EMPTY;
        for (quantity, selector) in Quantity::ALL.into_iter().zip(&mut self.selectors) {
            selector.value_age_ms = selector.value_age_ms.saturating_add(elapsed_ms);
            let reading = selector.select_reading(quantity, samples);
            if reading.is_ok() {
                selector.record_interval();
            }
            merged.set(quantity, reading);
        }
        merged
    }

    /// Adjusts the selected indices for a source that the caller has inserted at `inserted_index`.
    pub(crate) fn insert_source(&mut self, inserted_index: usize) {
        for selector in &mut self.selectors {
            if let Some(source_index) = &mut selector.source_index
                && usize::from(*source_index) >= inserted_index
            {
                *source_index += 1;
            }
        }
    }
}

/// The source selection for one quantity.
#[derive(Clone, Copy, Debug)]
struct SourceSelector {
    source_index: Option<u8>,
    /// The time since the last merged value.
    value_age_ms: u16,
    /// The latest intervals between merged values, oldest first; zero is an unused slot. Detection estimates the
    /// channel's sample interval as their median.
    intervals_s: [u8; 5],
    /// The number of consecutive usable readings from a source that is preferred to the selected one.
    preferred_reading_count: u8,
}

impl SourceSelector {
    const INITIAL: Self = Self {
        source_index: None,
        value_age_ms: 0,
        intervals_s: [0, 0, 0, 0, DEFAULT_INTERVAL_S],
        preferred_reading_count: 0,
    };

    /// Updates the selected source, and returns the merged reading of `quantity`.
    fn select_reading(&mut self, quantity: Quantity, samples: &[Sample]) -> Reading {
        let iter_readings = || samples.iter().map(|sample| sample.get(quantity));
        let is_reported = |reading: &Reading| *reading != Err(ReadingError::NotReported);
        let best_index = iter_readings().position(|reading| is_usable(quantity, reading));
        // The baseline of gas resistance is specific to one sensor, and detection keeps it while the channel is stale.
        let can_switch = quantity != Quantity::GasResistanceOhm;
        if self.source_index.is_none() {
            self.value_age_ms = 0;
        }
        if best_index.is_some() && (self.source_index.is_none() || can_switch && self.is_channel_stale()) {
            self.source_index = best_index.map(|index| index as u8);
            self.preferred_reading_count = 0;
        }

        let Some(source_index) = self.source_index.map(usize::from) else {
            return iter_readings().find(is_reported).unwrap_or(Err(ReadingError::NotReported));
        };
        if can_switch
            && let Some(best_index) = best_index
            && best_index < source_index
        {
            let is_hot = quantity == Quantity::TemperatureC
                && samples[best_index].get(quantity).is_ok_and(|celsius| celsius >= IMMEDIATE_RECOVERY_TEMPERATURE_C);
            self.preferred_reading_count =
                if is_hot { RECOVERY_READING_COUNT } else { self.preferred_reading_count.saturating_add(1) };
        } else if iter_readings().take(source_index).any(|reading| is_reported(&reading)) {
            self.preferred_reading_count = 0;
        }

        // Suppressing the selected source's values makes the channel stale, which allows the switch above.
        let reading = iter_readings().nth(source_index).unwrap_or(Err(ReadingError::SensorError));
        match reading {
            Ok(_) if self.preferred_reading_count >= RECOVERY_READING_COUNT => Err(ReadingError::WarmingUp),
            Ok(_) if best_index.is_some() && !is_usable(quantity, reading) => Err(ReadingError::Implausible),
            _ => reading,
        }
    }

    /// Returns whether detection has marked the channel stale. The timeout of the median interval has expired when the
    /// timeouts of half of the intervals have.
    fn is_channel_stale(&self) -> bool {
        let iter_intervals = || self.intervals_s.into_iter().filter(|&interval_s| interval_s > 0);
        let is_expired = |&interval_s: &u8| u32::from(self.value_age_ms) >= compute_stale_timeout_ms(interval_s);
        2 * iter_intervals().filter(is_expired).count() >= iter_intervals().count()
    }

    /// Appends `value_age_ms`, rounded to seconds, to `intervals_s`, and resets it.
    fn record_interval(&mut self) {
        let interval_s = (self.value_age_ms.saturating_add(500) / 1000) as u8;
        if interval_s > 0 {
            let [_, second, third, fourth, fifth] = self.intervals_s;
            self.intervals_s = [second, third, fourth, fifth, interval_s];
        }
        self.value_age_ms = 0;
    }
}

fn compute_stale_timeout_ms(interval_s: u8) -> u32 {
    1000 * (STALE_INTERVAL_COUNT * u32::from(interval_s) + STALE_MARGIN_S).min(MAX_FAILOVER_DELAY_S)
}

/// Returns whether a source with `reading` can be selected. A thermometer at exactly 0.00 °C has either failed or is in
/// a cold room, and another thermometer is a valid substitute in both cases.
fn is_usable(quantity: Quantity, reading: Reading) -> bool {
    reading.is_ok_and(|value| quantity.is_plausible(value) && !(quantity == Quantity::TemperatureC && value == 0.0))
}
