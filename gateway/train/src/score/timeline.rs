//! The detector's state and score for each second of one recording.

use std::ops::Range;

use emberwatch_core::{Profile, SharedModel, State, StateThresholds, ZoneDetector};

use super::metrics::ScoreDistribution;
use crate::corpus::{FireTimes, LabelledRecording};
use crate::examples::{ByClass, Labels};

/// Spans with a shorter gap than this between them belong to one episode.
const MIN_EPISODE_GAP_S: u64 = 1800;

/// Consecutive seconds with the same state and the same score.
#[derive(Clone, Debug)]
pub struct ScoreSpan {
    pub seconds: Range<u64>,
    pub state: State,
    /// The model's calibrated risk, or `None` if none of its inputs was available.
    pub score: Option<f32>,
}

/// The seconds from one state transition to the next.
pub struct StateSpan {
    pub seconds: Range<u64>,
    pub state: State,
    /// The length of `seconds`, minus any gaps of the timeline within it.
    pub duration_s: f64,
}

#[derive(Clone, Debug)]
pub struct Timeline {
    pub fire: Option<FireTimes>,
    /// In chronological order. They omit the part of a gap in the recording that the player does not report.
    pub spans: Vec<ScoreSpan>,
}

impl Timeline {
    /// Replays `recording` through a zone detector that uses `model` and `profile`.
    pub fn from_recording(recording: &LabelledRecording, model: &SharedModel, profile: Option<Profile>) -> Self {
        let mut spans: Vec<ScoreSpan> = Vec::new();
        let mut zone = ZoneDetector::new([recording.interval], std::slice::from_ref(model));
        zone.set_profile(profile);
        recording.replay(zone, |seconds, detector| {
            let state = detector.assessment().state;
            let score = detector.assessment().score;
            match spans.last_mut() {
                Some(last) if last.state == state && last.score == score && last.seconds.end == seconds.start => {
                    last.seconds.end = seconds.end;
                }
                _ => spans.push(ScoreSpan { seconds, state, score }),
            }
        });
        Self { fire: recording.fire, spans }
    }

    /// Creates the timeline of a fire with one of `scores` for each second, and an alarm at `alarm_s`.
    #[cfg(test)]
    pub fn from_scores(scores: impl Iterator<Item = f32>, alarm_s: f64) -> Self {
        let spans = (0..).zip(scores).map(|(second, score)| ScoreSpan {
            seconds: second..second + 1,
            state: State::Normal,
            score: Some(score),
        });
        Self { fire: Some(FireTimes::from_alarm(alarm_s)), spans: spans.collect() }
    }

    /// Returns a timeline whose states follow from the scores and `thresholds` alone, without the safety guards, the
    /// fixed limits or hysteresis.
    pub fn reclassify_scores(&self, thresholds: StateThresholds) -> Self {
        let spans = self
            .spans
            .iter()
            .map(|span| ScoreSpan { state: thresholds.classify_risk(span.score.unwrap_or(0.0)), ..span.clone() });
        Self { fire: self.fire, spans: spans.collect() }
    }

    /// Returns the first time from ignition at which the state is at least `min_state`, or infinity if there is none.
    pub fn find_onset_s(&self, min_state: State) -> f64 {
        find_onset_s(self.iter_seconds_at_least(min_state), self.fire)
    }

    /// Returns the seconds of each episode in which the state is at least `min_state`.
    pub fn find_episodes(&self, min_state: State) -> Vec<Range<u64>> {
        merge_into_episodes(self.iter_seconds_at_least(min_state))
    }

    fn iter_seconds_at_least(&self, min_state: State) -> impl Iterator<Item = Range<u64>> {
        self.spans.iter().filter(move |span| span.state >= min_state).map(|span| span.seconds.clone())
    }

    pub fn iter_state_spans(&self) -> impl Iterator<Item = StateSpan> {
        self.spans.chunk_by(|left, right| left.state == right.state).map(|chunk| StateSpan {
            seconds: chunk[0].seconds.start..chunk[chunk.len() - 1].seconds.end,
            state: chunk[0].state,
            duration_s: chunk.iter().map(|span| span.seconds.end - span.seconds.start).sum::<u64>() as f64,
        })
    }

    /// Returns the distribution of the scores over the seconds that have both a score and one of `labels`.
    pub fn to_score_distribution(&self, labels: &Labels, weights_per_second: ByClass<f32>) -> ScoreDistribution {
        let scored_spans = self.spans.iter().filter_map(|span| Some((&span.seconds, span.score?)));
        let rows = scored_spans.flat_map(|(seconds, score)| {
            let second_counts = labels.count_seconds(seconds);
            [
                (score, false, weights_per_second.negative * second_counts.negative as f32),
                (score, true, weights_per_second.positive * second_counts.positive as f32),
            ]
        });
        rows.collect()
    }
}

/// Returns the first time from the ignition of `fire` that is in one of `spans`, or infinity if there is none. `spans`
/// must be in chronological order.
pub fn find_onset_s(mut spans: impl Iterator<Item = Range<u64>>, fire: Option<FireTimes>) -> f64 {
    let ignition_s = fire.map_or(0.0, |fire| fire.ignition_s);
    let first_span = spans.find(|seconds| seconds.end as f64 > ignition_s);
    first_span.map_or(f64::INFINITY, |seconds| ignition_s.max(seconds.start as f64))
}

/// Merges those of `spans` that are less than `MIN_EPISODE_GAP_S` apart. `spans` must be in chronological order.
pub fn merge_into_episodes(spans: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut episodes: Vec<Range<u64>> = Vec::new();
    for span in spans {
        match episodes.last_mut() {
            Some(last) if span.start < last.end + MIN_EPISODE_GAP_S => last.end = last.end.max(span.end),
            _ => episodes.push(span),
        }
    }
    episodes
}
