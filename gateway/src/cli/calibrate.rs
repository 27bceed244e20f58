//! `emberwatch calibrate`: adapts a model to the recordings of one building.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use emberwatch_train::corpus::{Corpus, LabelledRecording};
use emberwatch_train::fit::Provenance;
use emberwatch_train::fit::adapt::Adaptation;
use emberwatch_train::report;

use super::options::{CorpusOptions, SettingsOptions};
use super::output::{print_report, save_file};
use super::stderr::print_stderr;
use crate::daemon::loading::models;

#[derive(clap::Args)]
pub struct CalibrateArgs {
    /// The model to adapt, instead of the built-in one
    #[arg(long = "model", value_name = "FILE")]
    model_path: Option<PathBuf>,
    /// Where to write the adapted model
    #[arg(long = "out", short = 'o', value_name = "FILE", default_value = "calibrated.onnx")]
    output_path: PathBuf,
    /// Recorded fires on which to measure the loss of lead time, instead of simulated ones
    #[arg(long = "fires", value_name = "RECORDINGS")]
    fires_path: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsOptions,
    #[command(flatten)]
    corpus: CorpusOptions,
}

pub fn calibrate_model(args: &CalibrateArgs) -> Result<()> {
    args.corpus.check_output_paths([&args.output_path])?;
    let (onnx_bytes, model) = models::load_model_with_bytes(args.model_path.as_deref())?;
    let original_settings = Provenance::from_manifest(model.manifest()).map(|provenance| provenance.settings);
    let settings = args.settings.resolve_model_settings(original_settings)?;
    let recordings = args.corpus.load_recordings()?;
    let recordings: Vec<&LabelledRecording> = recordings.iter().collect();
    let fire_corpus = Corpus::load(args.fires_path.as_slice(), &[], args.corpus.format.to_read_options())?;
    let fires: Vec<&LabelledRecording> =
        fire_corpus.recordings.iter().filter(|recording| recording.get_alarms().is_some()).collect();
    if let Some(fires_path) = &args.fires_path {
        ensure!(!fires.is_empty(), "--fires {} contains no recording with an alarm", fires_path.display());
    }

    let adaptation = Adaptation::new(&model, &recordings, &fires, &settings)?;
    print_report(&report::adaptation::build_report(&adaptation))?;
    save_file(&args.output_path, &adaptation.manifest.attach_to(&onnx_bytes)?)?;
    let original = model.manifest();
    let adapted = &adaptation.manifest;
    if original.tolerance == adapted.tolerance && original.calibration == adapted.calibration {
        print_stderr("It judges as the model you started from does, so there is no need to use it.");
    } else {
        print_stderr("To use it, name it as `model` in a [[zone]] of the config, and run `emberwatch reload`.");
    }
    Ok(())
}
