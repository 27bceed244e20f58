//! Metrics of fires that have only an ignition time. Without an alarm there is no lead, so they measure the delay from
//! ignition to each state.

use emberwatch_core::State;
use serde::Serialize;

use super::replay::Replay;
use crate::statistics::compute_median;

/// The result on one fire. A delay is in seconds from ignition, and is infinite (`null` in JSON) if the state was never
/// reached.
#[derive(Clone, Debug, Serialize)]
pub struct IgnitionResult {
    pub recording: String,
    pub kind: String,
    /// On the recording's `time_s` axis.
    pub ignition_s: f64,
    #[serde(flatten)]
    pub warning: WarningDelay,
    pub time_to_critical_s: f64,
    pub plain_thresholds: WarningDelay,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct WarningDelay {
    pub time_to_warning_s: f64,
    pub warned_before_ignition: bool,
}

/// Statistics of a set of fires. Each `usize` is a number of fires.
#[derive(Clone, Debug, Serialize)]
pub struct IgnitionMetrics {
    #[serde(rename = "fires")]
    pub fire_count: usize,
    #[serde(flatten)]
    pub warning: WarningDelayMetrics,
    pub reached_critical: usize,
    pub median_time_to_critical_s: f64,
    pub plain_thresholds: WarningDelayMetrics,
}

#[derive(Clone, Debug, Serialize)]
pub struct WarningDelayMetrics {
    pub reached_warning: usize,
    pub median_time_to_warning_s: f64,
    pub warned_before_ignition: usize,
}

impl IgnitionResult {
    /// Returns `None` for a background recording, and for a fire with an alarm.
    pub(super) fn from_replay(replay: &Replay) -> Option<Self> {
        let Replay { recording, timeline, .. } = replay;
        let ignition_s = recording.fire.filter(|fire| fire.alarms.is_none())?.ignition_s;
        let warning_episodes = timeline.find_episodes(State::Warning);
        Some(Self {
            recording: recording.name.clone(),
            kind: recording.kind.clone(),
            ignition_s: recording.start_s + ignition_s,
            warning: WarningDelay {
                time_to_warning_s: timeline.find_onset_s(State::Warning) - ignition_s,
                warned_before_ignition: warning_episodes.first().is_some_and(|span| (span.start as f64) < ignition_s),
            },
            time_to_critical_s: timeline.find_onset_s(State::Critical) - ignition_s,
            plain_thresholds: WarningDelay {
                time_to_warning_s: replay.find_threshold_onset_s() - ignition_s,
                warned_before_ignition: replay
                    .threshold_warnings
                    .first()
                    .is_some_and(|span| (span.start as f64) < ignition_s),
            },
        })
    }
}

impl IgnitionMetrics {
    pub(super) fn from_fires(fires: &[&IgnitionResult]) -> Self {
        Self {
            fire_count: fires.len(),
            warning: WarningDelayMetrics::from_delays(fires.iter().map(|fire| fire.warning)),
            reached_critical: fires.iter().filter(|fire| fire.time_to_critical_s.is_finite()).count(),
            median_time_to_critical_s: compute_median(fires.iter().map(|fire| fire.time_to_critical_s)),
            plain_thresholds: WarningDelayMetrics::from_delays(fires.iter().map(|fire| fire.plain_thresholds)),
        }
    }
}

impl WarningDelayMetrics {
    fn from_delays(delays: impl Iterator<Item = WarningDelay> + Clone) -> Self {
        Self {
            reached_warning: delays.clone().filter(|delay| delay.time_to_warning_s.is_finite()).count(),
            median_time_to_warning_s: compute_median(delays.clone().map(|delay| delay.time_to_warning_s)),
            warned_before_ignition: delays.filter(|delay| delay.warned_before_ignition).count(),
        }
    }
}
