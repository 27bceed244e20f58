//! `emberwatch replay`: runs each recording through a zone detector, and prints the assessments as CSV.

use std::io::{self, Write, stdout};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use emberwatch_core::{
    FullScale, Hazard, RecordingPlayer, SharedModel, State, ZoneAssessment, ZoneDetector, get_recommendation,
};
use emberwatch_detect::{Modality, NodeDetector};
use emberwatch_formats::{ReadError, ReadOptions, Recording, spreadsheet};
use emberwatch_quantities::Millis;

use super::options::{ModelOptions, RecordingOptions};
use super::ordered_parallel::{self, JobOutput};
use crate::daemon::loading::{formulas, models};

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// Recordings, as .csv or .csv.gz; each is classified as one zone
    #[arg(required = true, value_name = "FILES")]
    paths: Vec<PathBuf>,
    /// Print only the first row and each change of state
    #[arg(long = "changes")]
    changes_only: bool,
    /// The top of a sensor's range, such as pm2_5_ugm3=500; may be repeated
    #[arg(long = "range", value_name = "LABEL=VALUE")]
    full_scales: Vec<FullScale>,
    /// Keep the sensitivity of a new zone, however long the air has been clean
    #[arg(long)]
    no_learning: bool,
    #[command(flatten)]
    models: ModelOptions,
    #[command(flatten)]
    format: RecordingOptions,
}

pub fn replay_recordings(args: &ReplayArgs) -> Result<()> {
    let risk_models = load_risk_models(&args.models)?;
    let read_options = args.format.to_read_options();
    let create_detector = |interval| {
        let mut detector = ZoneDetector::new([interval], &risk_models);
        detector.set_profile(args.models.profile);
        detector.set_learning_enabled(!args.no_learning);
        detector.set_full_scales(&args.full_scales);
        detector
    };
    writeln!(stdout(), "recording,time_s,risk,state,source,recommendation,reason,hazard")?;
    let success_flags = ordered_parallel::run_jobs(&args.paths, |path, output| {
        let mut printer = AssessmentPrinter::new(path, args.changes_only, output)?;
        let read_result = replay_recording(path, &read_options, create_detector, &mut printer);
        if let Err(error) = &read_result {
            printer.print_stderr(format!("error: {error}"));
        }
        printer.write_result?;
        Ok(read_result.is_ok())
    })?;
    let failure_count = success_flags.into_iter().filter(|is_success| !is_success).count();
    ensure!(failure_count == 0, "{failure_count} of {} recordings could not be read to the end", args.paths.len());
    Ok(())
}

/// Returns the model, unless `--no-model` is given, followed by the fallback formula.
fn load_risk_models(options: &ModelOptions) -> Result<Vec<SharedModel>> {
    let mut risk_models: Vec<SharedModel> = Vec::new();
    if !options.no_model {
        risk_models.push(models::load_model(options.model.as_deref())?);
    }
    risk_models.push(formulas::load_fallback(options.formula.as_deref())?);
    Ok(risk_models)
}

/// Replays the recording at `path`, with a new detector for each segment. Stops early if `printer` cannot write.
fn replay_recording(
    path: &Path,
    read_options: &ReadOptions,
    create_detector: impl Fn(Millis) -> ZoneDetector,
    printer: &mut AssessmentPrinter,
) -> Result<(), ReadError> {
    let mut recording = Recording::open(path, read_options)?;
    if let Some(note) = recording.describe_ignored_columns() {
        printer.print_stderr(format!("note: {note}"));
    }
    if recording.quantities().all(|quantity| Modality::from_quantity(quantity).is_none()) {
        printer.print_stderr(format!(
            "note: {} has no smoke, CO, heat or gas column, so its state is unknown",
            path.display()
        ));
    }
    let interval = recording.interval().unwrap_or(NodeDetector::DEFAULT_INTERVAL);
    let mut player: Option<RecordingPlayer> = None;
    for row in &mut recording {
        let row = row?;
        if let Some(start_s) = row.segment_start_s {
            if let Some(previous_player) = player.take() {
                previous_player.finish(|seconds, zone| printer.print_assessment(seconds, zone.assessment()));
                printer.print_stderr(format!(
                    "note: {}, line {}: time starts over, so what follows is judged afresh",
                    path.display(),
                    row.line_number
                ));
            }
            printer.start_segment(start_s);
        }
        let player = player.get_or_insert_with(|| RecordingPlayer::new(create_detector(interval)));
        player.push_sample(row.elapsed, &row.sample, |seconds, zone| {
            printer.print_assessment(seconds, zone.assessment());
        });
        if printer.write_result.is_err() {
            break;
        }
    }
    if let Some(player) = player {
        player.finish(|seconds, zone| printer.print_assessment(seconds, zone.assessment()));
    }
    if let Some(note) = recording.describe_skipped_input() {
        printer.print_stderr(format!("note: {note}"));
    }
    Ok(())
}

/// Prints the CSV rows and the notes of one recording.
struct AssessmentPrinter<'a> {
    output: &'a mut JobOutput,
    /// The encoded `recording` cell and the comma after it.
    row_prefix: Vec<u8>,
    changes_only: bool,
    /// The `time_s` of the current segment's first row.
    segment_start_s: f64,
    previous_state: Option<State>,
    /// The first write error, after which nothing is printed. The player's callbacks cannot return it.
    write_result: io::Result<()>,
}

impl<'a> AssessmentPrinter<'a> {
    fn new(path: &Path, changes_only: bool, output: &'a mut JobOutput) -> io::Result<Self> {
        let mut path_text = path.to_string_lossy().into_owned();
        if spreadsheet::looks_like_formula(&path_text) {
            // The prefix stops a spreadsheet from evaluating the cell, and the path still names the same file.
            path_text.insert_str(0, "./");
        }
        let mut row_prefix = spreadsheet::encode_row(&[&path_text, ""])?;
        // Removes the line terminator.
        row_prefix.pop();
        Ok(Self { output, row_prefix, changes_only, segment_start_s: 0.0, previous_state: None, write_result: Ok(()) })
    }

    fn start_segment(&mut self, start_s: f64) {
        self.segment_start_s = start_s;
        self.previous_state = None;
    }

    fn print_stderr(&mut self, line: String) {
        if self.write_result.is_ok() {
            self.write_result = self.output.print_stderr(line);
        }
    }

    /// Prints a row for each of `seconds`. With `changes_only`, prints only the first, and only if the state changed.
    fn print_assessment(&mut self, mut seconds: Range<u64>, assessment: &ZoneAssessment) {
        let has_changed = self.previous_state != Some(assessment.state);
        self.previous_state = Some(assessment.state);
        if self.changes_only {
            seconds.end = seconds.start + u64::from(has_changed);
        }
        if self.write_result.is_ok() && !seconds.is_empty() {
            self.write_result = self.write_rows(seconds, assessment);
        }
    }

    /// `seconds` count from the start of the current segment.
    fn write_rows(&mut self, seconds: Range<u64>, assessment: &ZoneAssessment) -> io::Result<()> {
        let row_suffix = spreadsheet::encode_row(&[
            &spreadsheet::format_risk(assessment.risk),
            assessment.state.name(),
            assessment.source.name(),
            get_recommendation(assessment.state, assessment.hazard),
            &assessment.reason.to_string(),
            assessment.hazard.map_or("", Hazard::name),
        ])?;
        let segment_start_ms = (self.segment_start_s * 1000.0).round() as i64;
        let writer = self.output.stdout();
        for second in seconds {
            writer.write_all(&self.row_prefix)?;
            let time_ms = segment_start_ms + 1000 * second as i64;
            if time_ms % 1000 == 0 {
                write!(writer, "{},", time_ms / 1000)?;
            } else {
                write!(writer, "{},", time_ms as f64 / 1000.0)?;
            }
            writer.write_all(&row_suffix)?;
        }
        Ok(())
    }
}
