//! Finds episodes in background recordings that a sensor clipped at the top of its range.
//!
//! The true peak of such an episode is unknown, so the absence of a Warning there is no evidence about false warnings.

use std::collections::BTreeMap;

use emberwatch_core::State;
use emberwatch_detect::Modality;
use emberwatch_quantities::Quantity;

use super::replay::Replay;
use super::timeline::merge_into_episodes;
use crate::corpus::LabelledRecording;

/// The top band of a channel starts at this fraction of its maximum reading.
const TOP_BAND_FRACTION: f32 = 0.97;
const MIN_CLIPPED_READINGS: usize = 20;

/// The level at and above which readings are clipped, by source and quantity.
pub(super) struct ClippingLevels<'a>(BTreeMap<(&'a str, Quantity), f32>);

impl<'a> ClippingLevels<'a> {
    /// Examines every smoke, CO and gas channel, pooled over the `recordings` of each source.
    pub fn from_recordings(recordings: impl Iterator<Item = &'a LabelledRecording>) -> Self {
        let mut columns_by_channel: BTreeMap<(&str, Quantity), Vec<&[f32]>> = BTreeMap::new();
        for recording in recordings {
            for (quantity, values) in recording.columns() {
                if Modality::from_quantity(quantity).is_some_and(|modality| modality != Modality::Heat) {
                    columns_by_channel.entry((&recording.source, quantity)).or_default().push(values);
                }
            }
        }
        let levels = columns_by_channel
            .into_iter()
            .filter_map(|(channel, columns)| Some((channel, find_clipping_level(&columns)?)));
        Self(levels.collect())
    }

    /// Counts the episodes of clipped readings in `replay` that overlap no Warning episode.
    pub fn count_unwarned_episodes(&self, replay: &Replay) -> usize {
        let recording = replay.recording;
        let clipped_columns: Vec<(&[f32], f32)> = recording
            .columns()
            .filter_map(|(quantity, values)| Some((values, *self.0.get(&(recording.source.as_str(), quantity))?)))
            .collect();
        let clipped_seconds = recording
            .times()
            .iter()
            .enumerate()
            .filter(|(row_index, _)| clipped_columns.iter().any(|(values, level)| values[*row_index] >= *level))
            .map(|(_, time)| time.as_secs()..time.as_secs() + 1);
        let warnings = replay.timeline.find_episodes(State::Warning);
        merge_into_episodes(clipped_seconds)
            .iter()
            .filter(|episode| {
                !warnings.iter().any(|warning| warning.start < episode.end && episode.start < warning.end)
            })
            .count()
    }
}

/// Returns the start of the top band of `columns` if their readings are clipped.
///
/// Unclipped readings become rarer towards the maximum. Clipped readings accumulate there: the top band then has more
/// than twice as many readings as the band below it, although it has less than a quarter of all readings.
fn find_clipping_level(columns: &[&[f32]]) -> Option<f32> {
    let readings = columns.iter().flat_map(|values| values.iter().copied()).filter(|value| !value.is_nan());
    let level = TOP_BAND_FRACTION * readings.clone().fold(0.0, f32::max);
    let top_band_count = readings.clone().filter(|value| *value >= level).count();
    let next_band_count = readings.clone().filter(|value| (level * TOP_BAND_FRACTION..level).contains(value)).count();
    let is_clipped = top_band_count >= MIN_CLIPPED_READINGS
        && top_band_count > 2 * next_band_count
        && 4 * top_band_count < readings.count();
    is_clipped.then_some(level)
}
