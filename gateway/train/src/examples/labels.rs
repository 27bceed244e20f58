//! Labels and weights for the seconds of a recording.

use std::ops::Range;

use super::by_class::ByClass;
use crate::corpus::{AlarmTimes, LabelledRecording};
use crate::settings::{Settings, Target};

/// The positive interval of a fire that has only an ignition time, in seconds after ignition. Before it, the smoke may
/// not have reached the sensors. After it, the fire is too large to show what an early warning needs.
const POSITIVE_AFTER_IGNITION_S: Range<u64> = 30..180;
/// Only this much of the time before ignition is negative. Those seconds have a high weight, and a long lead-in of
/// everyday air would outweigh the fire.
const NEGATIVE_BEFORE_IGNITION_S: u64 = 120;

/// The negative and the positive seconds of a recording. Any other second is unlabelled, and is not trained on.
#[derive(Clone, Debug)]
pub struct Labels {
    negative: Range<u64>,
    positive: Range<u64>,
}

impl Labels {
    pub fn from_recording(recording: &LabelledRecording, target: Target) -> Self {
        let end_s = recording.get_duration_s().ceil() as u64 + 1;
        let Some(fire) = recording.fire else {
            return Self { negative: 0..end_s, positive: 0..0 };
        };
        let ignition_s = fire.ignition_s.ceil() as u64;
        let labels = match fire.alarms {
            Some(alarms) => Self::from_alarms(alarms, ignition_s, end_s, target),
            None => Self::from_ignition(ignition_s, end_s),
        };
        Self { negative: ignition_s.saturating_sub(NEGATIVE_BEFORE_IGNITION_S)..labels.negative.end, ..labels }
    }

    fn from_ignition(ignition_s: u64, end_s: u64) -> Self {
        let positive_start_s = ignition_s + POSITIVE_AFTER_IGNITION_S.start;
        let positive_end_s = end_s.min(ignition_s + POSITIVE_AFTER_IGNITION_S.end);
        Self { negative: 0..ignition_s, positive: positive_start_s..positive_end_s }
    }

    fn from_alarms(alarms: AlarmTimes, ignition_s: u64, end_s: u64, target: Target) -> Self {
        let alarm_s = alarms.first_s.ceil() as u64;
        let horizon_s = u64::from(target.horizon_s);
        let horizon_start_s = alarm_s.saturating_sub(horizon_s).max(ignition_s);
        let Some(early) = target.early else {
            return Self { negative: 0..horizon_start_s, positive: horizon_start_s..end_s.saturating_sub(horizon_s) };
        };

        let earliest_start_s = alarm_s.saturating_sub(early.max_before_alarm_s.into());
        let time_to_alarm_s = alarms.first_s - ignition_s as f64;
        let early_start_s = (ignition_s + (time_to_alarm_s * early.start_fraction) as u64).max(earliest_start_s);
        let positive_start_s = early_start_s.min(horizon_start_s);
        let positive_end_s = end_s.min(alarm_s + u64::from(early.end_after_alarm_s));
        // Only a fire whose positive interval starts at least `negative_duration_s` after ignition is slow enough to be
        // sure that the sensors do not respond during that time.
        let slow_fire_end_s = ignition_s + u64::from(early.negative_duration_s);
        let negative_end_s = if positive_start_s >= slow_fire_end_s { slow_fire_end_s } else { ignition_s };
        Self { negative: 0..negative_end_s, positive: positive_start_s..positive_end_s }
    }

    /// Returns how many of `seconds` belong to each class.
    pub fn count_seconds(&self, seconds: &Range<u64>) -> ByClass<u64> {
        let count_overlap =
            |labelled: &Range<u64>| labelled.end.min(seconds.end).saturating_sub(labelled.start.max(seconds.start));
        ByClass { negative: count_overlap(&self.negative), positive: count_overlap(&self.positive) }
    }

    /// Returns the weight of one second of each class. With `settings.background`, every fire has the same total
    /// positive weight, whatever its duration.
    pub fn compute_weights(&self, settings: &Settings) -> ByClass<f32> {
        let positive_duration_s = self.positive.clone().count().max(1) as f32;
        let early = settings.target.early.filter(|_| !self.positive.is_empty());
        ByClass {
            negative: early.map_or(1.0, |early| early.negative_weight.into()),
            positive: settings.background.map_or(1.0, |background| background.fire_weight / positive_duration_s),
        }
    }
}

#[cfg(test)]
mod tests {
    use emberwatch_quantities::{Millis, Sample};

    use super::*;
    use crate::corpus::FireTimes;

    const TARGET: &str = "horizon_s = 10
        early = { from_share = 0.5, most_before_s = 600, until_after_s = 60, quiet_s = 300, quiet_weight = 1 }";

    /// Returns the negative and the positive seconds of `fire` in a recording of `duration_s`.
    fn label_fire(fire: FireTimes, duration_s: u64) -> [Range<u64>; 2] {
        let mut recording = LabelledRecording::default().with_samples([(Millis::from_secs(duration_s), Sample::EMPTY)]);
        recording.fire = Some(fire);
        let labels = Labels::from_recording(&recording, toml::from_str(TARGET).unwrap());
        [labels.negative, labels.positive]
    }

    #[test]
    fn fire_without_alarm_is_positive_from_30_to_180_s_after_ignition() {
        let fire = FireTimes { ignition_s: 100.0, alarms: None };
        assert_eq!(label_fire(fire, 1000), [0..100, 130..280]);
        assert_eq!(label_fire(fire, 199), [0..100, 130..200]);
    }

    #[test]
    fn labels_of_a_fire_with_an_alarm_count_from_ignition() {
        assert_eq!(label_fire(FireTimes::from_alarm(1000.0), 9000), [0..300, 500..1060]);
        assert_eq!(label_fire(FireTimes::from_alarm(1000.0).with_offset(5000.0), 9000), [4880..5300, 5500..6060]);
        assert_eq!(label_fire(FireTimes::from_alarm(4.0).with_offset(5000.0), 9000), [4880..5000, 5000..5064]);
    }
}
