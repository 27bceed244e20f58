//! The complete result of an evaluation. Its serialised form is the output of `evaluate --json`.

use serde::Serialize;

use super::events::EventMetrics;
use super::metrics::{RowMetrics, ScoreDistribution};
use super::replay::{EvaluationCase, Replay, replay_cases};
use super::stress::{self, StressResult};
use super::timeline::Timeline;
use crate::examples::{ByClass, Labels};
use crate::settings::{Settings, Target};

#[derive(Serialize)]
pub struct Evaluation {
    /// A sentence for the user that says what was measured, and on which recordings.
    #[serde(rename = "basis")]
    pub description: String,
    #[serde(flatten)]
    pub events: EventMetrics,
    /// Over the seconds of the fires with an alarm, where a second is positive if an alarm sounds within `horizon_s`.
    #[serde(rename = "rows")]
    pub horizon_metrics: Option<RowMetrics>,
    pub horizon_s: u32,
    /// Over fire and background recordings, labelled and weighted as in the model's training.
    #[serde(rename = "rows_as_trained")]
    pub training_target_metrics: Option<RowMetrics>,
    #[serde(rename = "kits", skip_serializing_if = "Vec::is_empty")]
    pub sensor_subset_results: Vec<StressResult>,
    #[serde(rename = "variations", skip_serializing_if = "Vec::is_empty")]
    pub transform_results: Vec<StressResult>,
    /// Sorted by recording name.
    #[serde(skip)]
    pub fire_timelines: Vec<FireTimeline>,
}

/// The data for the chart of one fire.
pub struct FireTimeline {
    pub recording_name: String,
    /// The recording's `time_s` at second 0 of `timeline`.
    pub start_s: f64,
    pub timeline: Timeline,
}

impl Evaluation {
    /// Replays and scores `cases`. `settings` are those that their models were trained with.
    pub fn new(description: String, cases: &[EvaluationCase], settings: &Settings) -> Self {
        let replays = replay_cases(cases);
        let mut fire_timelines: Vec<FireTimeline> = replays
            .iter()
            .filter(|replay| replay.recording.is_fire())
            .map(|replay| FireTimeline {
                recording_name: replay.recording.name.clone(),
                start_s: replay.recording.start_s,
                timeline: replay.timeline.clone(),
            })
            .collect();
        fire_timelines.sort_by(|left, right| left.recording_name.cmp(&right.recording_name));
        Self {
            description,
            events: EventMetrics::from_replays(&replays),
            horizon_metrics: compute_horizon_metrics(&replays, settings),
            horizon_s: settings.target.horizon_s,
            training_target_metrics: compute_training_target_metrics(&replays, settings),
            sensor_subset_results: Vec::new(),
            transform_results: Vec::new(),
            fire_timelines,
        }
    }

    /// Adds the results of `cases` with subsets of the sensors, and with transformed fire recordings.
    pub fn run_stress_tests(&mut self, cases: &[EvaluationCase]) {
        self.sensor_subset_results = stress::evaluate_sensor_subsets(cases);
        self.transform_results = stress::evaluate_transforms(cases);
    }
}

fn compute_horizon_metrics(replays: &[Replay], settings: &Settings) -> Option<RowMetrics> {
    let target = Target { early: None, ..settings.target };
    let distributions = replays.iter().filter(|replay| replay.recording.get_alarms().is_some()).map(|replay| {
        let labels = Labels::from_recording(replay.recording, target);
        replay.timeline.to_score_distribution(&labels, ByClass { negative: 1.0, positive: 1.0 })
    });
    compute_warning_metrics(&ScoreDistribution::merge(distributions), settings)
}

/// Returns `None` if `settings` do not train on background recordings.
fn compute_training_target_metrics(replays: &[Replay], settings: &Settings) -> Option<RowMetrics> {
    settings.background?;
    let distributions = replays.iter().map(|replay| {
        let labels = Labels::from_recording(replay.recording, settings.target);
        replay.timeline.to_score_distribution(&labels, labels.compute_weights(settings))
    });
    compute_warning_metrics(&ScoreDistribution::merge(distributions), settings)
}

/// Returns the metrics of `scores` at the Warning threshold, or `None` if a class is absent.
fn compute_warning_metrics(scores: &ScoreDistribution, settings: &Settings) -> Option<RowMetrics> {
    scores.sum_class_weights().has_both_classes().then(|| scores.compute_metrics(settings.thresholds.warning))
}
