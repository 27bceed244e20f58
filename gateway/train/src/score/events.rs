//! Event-level metrics: the lead on each fire, and the false warnings in background recordings.

use std::collections::{BTreeMap, BTreeSet};

use emberwatch_core::State;
use serde::Serialize;

use super::clipping::ClippingLevels;
pub use super::ignition::{IgnitionMetrics, IgnitionResult};
pub use super::lead::{FireResult, LeadMetrics};
use super::replay::Replay;
use super::timeline::{StateSpan, merge_into_episodes};

const SECONDS_PER_1000_HOURS: f64 = 3.6e6;

/// Statistics of a set of background recordings.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FalseAlarmMetrics {
    pub hours: f64,
    pub false_warnings: usize,
    pub false_warnings_per_1000_hours: f64,
    pub false_criticals: usize,
    /// Episodes without a Warning in which a sensor was at the top of its range. Each might have raised a Warning with
    /// an unclipped sensor.
    pub clipped_episodes: usize,
    /// The fraction of the time in each state.
    pub occupancy: BTreeMap<State, f64>,
    pub transitions_per_1000_hours: f64,
    pub plain_thresholds: ThresholdFalseWarnings,
}

/// The false warnings of plain thresholds in a set of background recordings.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ThresholdFalseWarnings {
    pub false_warnings: usize,
    pub false_warnings_per_1000_hours: f64,
}

/// The start of one Warning episode in a background recording.
#[derive(Clone, Debug, Serialize)]
pub struct FalseWarning {
    pub recording: String,
    pub time_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct EventMetrics {
    pub all_fires: LeadMetrics,
    #[serde(rename = "by_kind")]
    pub fires_by_kind: BTreeMap<String, LeadMetrics>,
    /// The fires with an alarm time, sorted by kind and recording name.
    pub fires: Vec<FireResult>,
    /// The other fires, in the same order.
    pub ignition_only_fires: Vec<IgnitionResult>,
    #[serde(rename = "everyday")]
    pub background: FalseAlarmMetrics,
    #[serde(rename = "by_source")]
    pub background_by_source: BTreeMap<String, FalseAlarmMetrics>,
    /// Sorted by source, recording name and time.
    pub false_warnings: Vec<FalseWarning>,
}

impl EventMetrics {
    pub fn from_replays(replays: &[Replay]) -> Self {
        let mut fires: Vec<FireResult> = replays.iter().filter_map(FireResult::from_replay).collect();
        fires.sort_by(|left, right| (&left.kind, &left.recording).cmp(&(&right.kind, &right.recording)));
        let mut ignition_only_fires: Vec<IgnitionResult> =
            replays.iter().filter_map(IgnitionResult::from_replay).collect();
        ignition_only_fires.sort_by(|left, right| (&left.kind, &left.recording).cmp(&(&right.kind, &right.recording)));
        let summarize_fires = |is_selected_kind: &dyn Fn(&str) -> bool| {
            let with_alarm: Vec<_> = fires.iter().filter(|fire| is_selected_kind(&fire.kind)).collect();
            let ignition_only: Vec<_> =
                ignition_only_fires.iter().filter(|fire| is_selected_kind(&fire.kind)).collect();
            LeadMetrics::from_fires(&with_alarm, &ignition_only)
        };
        let kinds: BTreeSet<&String> =
            replays.iter().filter(|replay| replay.recording.is_fire()).map(|replay| &replay.recording.kind).collect();
        let fires_by_kind =
            kinds.into_iter().map(|kind| (kind.clone(), summarize_fires(&|fire_kind| fire_kind == kind))).collect();

        let mut background: Vec<&Replay> = replays.iter().filter(|replay| !replay.recording.is_fire()).collect();
        background.sort_by_key(|replay| (&replay.recording.source, &replay.recording.name));
        let clipping_levels = ClippingLevels::from_recordings(background.iter().map(|replay| replay.recording));
        let background_by_source = background
            .chunk_by(|left, right| left.recording.source == right.recording.source)
            .map(|chunk| (chunk[0].recording.source.clone(), FalseAlarmMetrics::from_replays(chunk, &clipping_levels)))
            .collect();
        Self {
            all_fires: summarize_fires(&|_| true),
            fires_by_kind,
            fires,
            ignition_only_fires,
            background: FalseAlarmMetrics::from_replays(&background, &clipping_levels),
            background_by_source,
            false_warnings: list_false_warnings(&background),
        }
    }
}

fn list_false_warnings(background: &[&Replay]) -> Vec<FalseWarning> {
    let mut warnings = Vec::new();
    for Replay { recording, timeline, .. } in background {
        for episode in timeline.find_episodes(State::Warning) {
            let time_s = recording.start_s + episode.start as f64;
            warnings.push(FalseWarning { recording: recording.name.clone(), time_s });
        }
    }
    warnings
}

impl FalseAlarmMetrics {
    fn from_replays(replays: &[&Replay], clipping_levels: &ClippingLevels) -> Self {
        let spans: Vec<StateSpan> = replays.iter().flat_map(|replay| replay.timeline.iter_state_spans()).collect();
        // `sum` would give -0 for a state that never occurs, and the JSON would show that sign.
        let sum_duration_s = |state: State| {
            spans.iter().filter(|span| span.state == state).fold(0.0, |sum_s, span| sum_s + span.duration_s)
        };
        let total_s: f64 = State::ALL.into_iter().map(sum_duration_s).sum();
        let to_rate_per_1000_hours = |count: usize| count as f64 * SECONDS_PER_1000_HOURS / total_s;
        let count_episodes = |state| replays.iter().map(|replay| replay.timeline.find_episodes(state).len()).sum();
        let false_warnings = count_episodes(State::Warning);
        let threshold_warning_count =
            replays.iter().map(|replay| merge_into_episodes(replay.threshold_warnings.iter().cloned()).len()).sum();
        Self {
            hours: total_s / 3600.0,
            false_warnings,
            false_warnings_per_1000_hours: to_rate_per_1000_hours(false_warnings),
            false_criticals: count_episodes(State::Critical),
            clipped_episodes: replays.iter().map(|replay| clipping_levels.count_unwarned_episodes(replay)).sum(),
            occupancy: State::ALL.into_iter().map(|state| (state, sum_duration_s(state) / total_s)).collect(),
            transitions_per_1000_hours: to_rate_per_1000_hours(spans.len().saturating_sub(replays.len())),
            plain_thresholds: ThresholdFalseWarnings {
                false_warnings: threshold_warning_count,
                false_warnings_per_1000_hours: to_rate_per_1000_hours(threshold_warning_count),
            },
        }
    }

    /// Returns the fraction of the time at Watch or above.
    pub fn sum_elevated_occupancy(&self) -> f64 {
        State::ELEVATED.iter().map(|state| self.occupancy[state]).sum()
    }
}
