//! Metrics of fires that have an alarm time: how long before the alarm each state was reached.

use emberwatch_core::State;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::ignition::{IgnitionMetrics, IgnitionResult};
use super::replay::Replay;
use crate::statistics::compute_median;

const SMOULDERING_KIND: &str = "smouldering";
/// A smouldering test produces nothing to detect for this time after ignition, so an earlier Warning is false.
const MIN_SMOULDERING_WARNING_S: f64 = 300.0;
const BOOTSTRAP_SAMPLE_COUNT: usize = 2000;

/// The result on one fire. Times are on the recording's `time_s` axis. The time of a state that was never reached is
/// infinite, which is `null` in JSON.
#[derive(Clone, Debug, Serialize)]
pub struct FireResult {
    pub recording: String,
    pub kind: String,
    /// The first row, unless the index gives an ignition time.
    pub ignition_s: f64,
    pub warning_s: f64,
    pub critical_s: f64,
    pub first_alarm_s: f64,
    pub ionization_alarm_s: Option<f64>,
    /// The reference alarm: the photoelectric one, or the only one.
    pub alarm_s: f64,
    pub lead_s: f64,
    pub plain_thresholds: ThresholdResult,
}

/// The result of plain thresholds on one fire.
#[derive(Clone, Debug, Serialize)]
pub struct ThresholdResult {
    pub warning_s: f64,
    pub lead_s: f64,
}

/// Statistics of a set of fires. Each `usize` is a number of fires. Only `ignition_only` covers those without an alarm.
#[derive(Clone, Debug, Serialize)]
pub struct LeadMetrics {
    #[serde(rename = "fires")]
    pub fire_count: usize,
    pub warned_before_alarm: usize,
    pub warned_before_any_alarm: usize,
    pub with_ionization_alarm: usize,
    pub warned_before_ionization_alarm: usize,
    pub median_lead_s: f64,
    /// The 95% bootstrap confidence interval of `median_lead_s`.
    pub median_lead_interval_s: [f64; 2],
    #[serde(rename = "critical")]
    pub reached_critical: usize,
    pub critical_before_alarm: usize,
    /// Smouldering tests with a Warning in their first 300 s.
    pub warned_too_early: usize,
    pub plain_thresholds: WarningLeadMetrics,
    pub ignition_only: IgnitionMetrics,
}

/// The fields of [`LeadMetrics`] that depend only on the time of each Warning, and so apply to plain thresholds too.
#[derive(Clone, Debug, Serialize)]
pub struct WarningLeadMetrics {
    pub warned_before_alarm: usize,
    pub warned_before_any_alarm: usize,
    pub warned_before_ionization_alarm: usize,
    pub median_lead_s: f64,
    pub warned_too_early: usize,
}

impl FireResult {
    /// Returns `None` for a recording without an alarm.
    pub(super) fn from_replay(replay: &Replay) -> Option<Self> {
        let Replay { recording, timeline, .. } = replay;
        let fire = recording.fire?.with_offset(recording.start_s);
        let alarms = fire.alarms?;
        let alarm_s = alarms.get_reference_s();
        let warning_s = recording.start_s + timeline.find_onset_s(State::Warning);
        let threshold_warning_s = recording.start_s + replay.find_threshold_onset_s();
        Some(Self {
            recording: recording.name.clone(),
            kind: recording.kind.clone(),
            ignition_s: fire.ignition_s,
            warning_s,
            critical_s: recording.start_s + timeline.find_onset_s(State::Critical),
            first_alarm_s: alarms.first_s,
            ionization_alarm_s: alarms.ionization_s,
            alarm_s,
            lead_s: alarm_s - warning_s,
            plain_thresholds: ThresholdResult { warning_s: threshold_warning_s, lead_s: alarm_s - threshold_warning_s },
        })
    }
}

impl LeadMetrics {
    pub(super) fn from_fires(fires: &[&FireResult], ignition_only_fires: &[&IgnitionResult]) -> Self {
        let count_fires = |predicate: fn(&FireResult) -> bool| fires.iter().filter(|fire| predicate(fire)).count();
        let warnings = WarningLeadMetrics::from_fires(fires, |fire| fire.warning_s);
        Self {
            fire_count: fires.len(),
            warned_before_alarm: warnings.warned_before_alarm,
            warned_before_any_alarm: warnings.warned_before_any_alarm,
            with_ionization_alarm: count_fires(|fire| fire.ionization_alarm_s.is_some()),
            warned_before_ionization_alarm: warnings.warned_before_ionization_alarm,
            median_lead_s: warnings.median_lead_s,
            median_lead_interval_s: bootstrap_median_lead_s(fires),
            reached_critical: count_fires(|fire| fire.critical_s.is_finite()),
            critical_before_alarm: count_fires(|fire| fire.critical_s < fire.alarm_s),
            warned_too_early: warnings.warned_too_early,
            plain_thresholds: WarningLeadMetrics::from_fires(fires, |fire| fire.plain_thresholds.warning_s),
            ignition_only: IgnitionMetrics::from_fires(ignition_only_fires),
        }
    }
}

impl WarningLeadMetrics {
    fn from_fires(fires: &[&FireResult], get_warning_s: fn(&FireResult) -> f64) -> Self {
        let count_warned_before = |get_deadline_s: fn(&FireResult) -> Option<f64>| {
            let is_early = |fire| get_deadline_s(fire).is_some_and(|deadline_s| get_warning_s(fire) < deadline_s);
            fires.iter().filter(|fire| is_early(fire)).count()
        };
        Self {
            warned_before_alarm: count_warned_before(|fire| Some(fire.alarm_s)),
            warned_before_any_alarm: count_warned_before(|fire| Some(fire.first_alarm_s)),
            warned_before_ionization_alarm: count_warned_before(|fire| fire.ionization_alarm_s),
            median_lead_s: compute_median(fires.iter().map(|fire| fire.alarm_s - get_warning_s(fire))),
            warned_too_early: count_warned_before(|fire| {
                (fire.kind == SMOULDERING_KIND).then_some(fire.ignition_s + MIN_SMOULDERING_WARNING_S)
            }),
        }
    }
}

/// Returns the 2.5th and 97.5th percentiles of the median lead when `fires` are resampled with replacement.
fn bootstrap_median_lead_s(fires: &[&FireResult]) -> [f64; 2] {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut medians_s = Vec::with_capacity(BOOTSTRAP_SAMPLE_COUNT);
    for _ in 0..BOOTSTRAP_SAMPLE_COUNT {
        let resampled = (0..fires.len()).filter_map(|_| fires.choose(&mut rng));
        medians_s.push(compute_median(resampled.map(|fire| fire.lead_s)));
    }
    medians_s.sort_by(f64::total_cmp);
    [25, 975].map(|per_mille| medians_s[BOOTSTRAP_SAMPLE_COUNT * per_mille / 1000])
}
