//! Replays recordings in parallel, each with its own model.

use std::ops::Range;

use emberwatch_core::{Profile, SharedModel};

use super::plain_thresholds;
use super::timeline::{Timeline, find_onset_s};
use crate::corpus::LabelledRecording;
use crate::progress;

/// A recording, the model or formula to evaluate on it, and the profile of its zone.
pub type EvaluationCase<'a> = (&'a LabelledRecording, SharedModel, Option<Profile>);

/// A recording with the detector's output for it.
pub struct Replay<'a> {
    pub recording: &'a LabelledRecording,
    pub timeline: Timeline,
    /// The spans of seconds in which plain thresholds warn, sorted by their start.
    pub threshold_warnings: Vec<Range<u64>>,
}

impl Replay<'_> {
    /// Returns the first time from ignition at which plain thresholds warn, or infinity if there is none.
    pub fn find_threshold_onset_s(&self) -> f64 {
        find_onset_s(self.threshold_warnings.iter().cloned(), self.recording.fire)
    }
}

/// Returns the replay of each of `cases`, in the same order.
pub fn replay_cases<'a>(cases: &[EvaluationCase<'a>]) -> Vec<Replay<'a>> {
    progress::map_in_parallel("Judging recordings", cases, |(recording, model, profile)| Replay {
        recording,
        timeline: Timeline::from_recording(recording, model, *profile),
        threshold_warnings: plain_thresholds::find_warning_spans(recording),
    })
}
