//! One continuous recording in memory, with its labels and metadata.

use std::ops::Range;

use emberwatch_core::{RecordingPlayer, ZoneDetector};
use emberwatch_detect::NodeDetector;
use emberwatch_formats::Recording;
use emberwatch_quantities::{Millis, Quantity, Sample};

use super::error::CorpusError;
use super::fire_times::{AlarmTimes, FireTimes};
use super::index::{AlarmOnsets, IndexEntry, SplitRole};

/// The `kind` of a recording without a fire.
const BACKGROUND_KIND: &str = "everyday";
/// The `kind` of a recording that has an alarm or an ignition time, and no `kind` in the index.
const DEFAULT_FIRE_KIND: &str = "fire";
/// The row limit of one file: nearly two years at 1 Hz.
const MAX_ROWS: usize = 50_000_000;

#[derive(Clone, Debug, Default)]
pub struct LabelledRecording {
    pub name: String,
    pub source: String,
    /// Recordings of one group are always in the same set and the same fold.
    pub group: String,
    pub kind: String,
    pub role: Option<SplitRole>,
    /// `None` for a background recording.
    pub fire: Option<FireTimes>,
    /// The file's `time_s` at the first row.
    pub start_s: f64,
    /// The nominal sample interval.
    pub interval: Millis,
    /// The time of each row, from the first row.
    times: Vec<Millis>,
    /// The value of each quantity in each row, or NaN where the row has no reading.
    columns: Vec<(Quantity, Vec<f32>)>,
}

impl LabelledRecording {
    /// Reads the file of `entry`, and returns one recording for each of its continuous segments.
    pub(super) fn read_segments(entry: &IndexEntry, reader: &mut Recording) -> Result<Vec<Self>, CorpusError> {
        let interval = reader.interval().unwrap_or(NodeDetector::DEFAULT_INTERVAL);
        let mut segments: Vec<(Self, AlarmOnsets)> = Vec::new();
        for (row_index, row) in reader.enumerate() {
            let row = row?;
            if row_index >= MAX_ROWS {
                return Err(CorpusError::TooManyRows { recording: entry.name.clone(), max_rows: MAX_ROWS });
            }
            if let Some(start_s) = row.segment_start_s {
                let name = match row_index {
                    0 => entry.name.clone(),
                    _ => format!("{}, from line {}", entry.name, row.line_number),
                };
                let segment = Self {
                    name,
                    source: entry.source.clone(),
                    group: entry.group.clone(),
                    role: entry.role,
                    start_s,
                    interval,
                    ..Self::default()
                };
                segments.push((segment, AlarmOnsets::default()));
            }
            let Some((segment, onsets)) = segments.last_mut() else { continue };
            segment.push_sample(row.elapsed, &row.sample);
            let elapsed_s = row.elapsed.0 as f64 / 1000.0;
            onsets.any_s = onsets.any_s.or(row.alarms.any.then_some(elapsed_s));
            onsets.photoelectric_s = onsets.photoelectric_s.or(row.alarms.photoelectric.then_some(elapsed_s));
            onsets.ionization_s = onsets.ionization_s.or(row.alarms.ionization.then_some(elapsed_s));
        }
        segments.into_iter().map(|(segment, onsets)| segment.with_labels(entry, onsets)).collect()
    }

    /// Sets `kind` and `fire`. An alarm time in `entry` takes precedence over the one in `column_onsets`, which comes
    /// from the file's alarm columns and is relative to the first row.
    fn with_labels(mut self, entry: &IndexEntry, column_onsets: AlarmOnsets) -> Result<Self, CorpusError> {
        let to_elapsed_s = |time_s: f64| time_s - self.start_s;
        let any_s = entry.alarm_onsets.any_s.map(to_elapsed_s).or(column_onsets.any_s);
        let photoelectric_s = entry.alarm_onsets.photoelectric_s.map(to_elapsed_s).or(column_onsets.photoelectric_s);
        let ionization_s = entry.alarm_onsets.ionization_s.map(to_elapsed_s).or(column_onsets.ionization_s);
        let first_s = [any_s, photoelectric_s, ionization_s].into_iter().flatten().reduce(f64::min);
        let ignition_s = entry.ignition_s.map(to_elapsed_s);

        let has_fire_time = first_s.is_some() || ignition_s.is_some();
        let default_kind = if has_fire_time { DEFAULT_FIRE_KIND } else { BACKGROUND_KIND };
        self.kind = entry.kind.as_deref().unwrap_or(default_kind).to_owned();
        if self.kind == BACKGROUND_KIND {
            return Ok(self);
        }
        if !has_fire_time {
            return Err(CorpusError::MissingFireTime { recording: self.name, kind: self.kind });
        }
        let fire = FireTimes {
            ignition_s: ignition_s.unwrap_or(0.0),
            alarms: first_s.map(|first_s| AlarmTimes { first_s, photoelectric_s, ionization_s }),
        };
        self.validate_fire_times(fire)?;
        self.fire = Some(fire);
        Ok(self)
    }

    /// Checks that the ignition and the first alarm of `fire` are within the recording, and in that order.
    fn validate_fire_times(&self, fire: FireTimes) -> Result<(), CorpusError> {
        self.validate_time("ignition_s", fire.ignition_s)?;
        let Some(alarms) = fire.alarms else { return Ok(()) };
        self.validate_time("alarm_s", alarms.first_s)?;
        if alarms.first_s < fire.ignition_s {
            return Err(CorpusError::AlarmBeforeIgnition {
                recording: self.name.clone(),
                alarm_s: self.start_s + alarms.first_s,
                ignition_s: self.start_s + fire.ignition_s,
            });
        }
        Ok(())
    }

    /// Checks that `elapsed_s`, which comes from the index's `column`, is within the recording.
    fn validate_time(&self, column: &'static str, elapsed_s: f64) -> Result<(), CorpusError> {
        let duration_s = self.get_duration_s();
        if (0.0..=duration_s).contains(&elapsed_s) {
            return Ok(());
        }
        Err(CorpusError::TimeOutOfRange {
            recording: self.name.clone(),
            column,
            time_s: self.start_s + elapsed_s,
            start_s: self.start_s,
            end_s: self.start_s + duration_s,
        })
    }

    /// Returns a recording with the same labels and metadata, and with `samples` as its rows.
    pub fn with_samples(&self, samples: impl IntoIterator<Item = (Millis, Sample)>) -> Self {
        let mut recording = Self {
            name: self.name.clone(),
            source: self.source.clone(),
            group: self.group.clone(),
            kind: self.kind.clone(),
            times: Vec::new(),
            columns: Vec::new(),
            ..*self
        };
        for (time, sample) in samples {
            recording.push_sample(time, &sample);
        }
        recording
    }

    fn push_sample(&mut self, time: Millis, sample: &Sample) {
        for (quantity, reading) in sample.iter_reported() {
            if reading.is_ok() && !self.has_column(quantity) {
                self.columns.push((quantity, vec![f32::NAN; self.times.len()]));
            }
        }
        self.times.push(time);
        for (quantity, values) in &mut self.columns {
            values.push(sample.get(*quantity).unwrap_or(f32::NAN));
        }
    }

    fn has_column(&self, quantity: Quantity) -> bool {
        self.columns.iter().any(|(column_quantity, _)| *column_quantity == quantity)
    }

    pub fn is_fire(&self) -> bool {
        self.fire.is_some()
    }

    /// Returns `None` for a background recording, and for a fire that has only an ignition time.
    pub fn get_alarms(&self) -> Option<AlarmTimes> {
        self.fire?.alarms
    }

    /// Returns the time and the readings of each row.
    pub fn iter_samples(&self) -> impl Iterator<Item = (Millis, Sample)> + '_ {
        self.times.iter().enumerate().map(|(row_index, time)| {
            let values = self.columns.iter().map(|(quantity, values)| (*quantity, values[row_index]));
            (*time, values.filter(|(_, value)| !value.is_nan()).collect())
        })
    }

    pub fn times(&self) -> &[Millis] {
        &self.times
    }

    pub fn columns(&self) -> impl Iterator<Item = (Quantity, &[f32])> {
        self.columns.iter().map(|(quantity, values)| (*quantity, values.as_slice()))
    }

    /// Returns the sort key for stratified splits: fires first, and then by source, kind and group.
    pub(crate) fn get_stratum_key(&self) -> (bool, &str, &str, &str) {
        (!self.is_fire(), &self.source, &self.kind, &self.group)
    }

    pub fn get_duration_s(&self) -> f64 {
        self.times.last().map_or(0.0, |last_time| last_time.0 as f64 / 1000.0)
    }

    /// Feeds every row to `detector`, which must have exactly one node. Calls `on_span` for each span of seconds
    /// during which the detector's output is constant.
    pub fn replay(&self, detector: ZoneDetector, mut on_span: impl FnMut(Range<u64>, &ZoneDetector)) {
        let mut player = RecordingPlayer::new(detector);
        for (time, sample) in self.iter_samples() {
            player.push_sample(time, &sample, &mut on_span);
        }
        player.finish(on_span);
    }
}
