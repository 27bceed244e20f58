//! `emberwatch train`: fits and calibrates a model, and scores it on the held-out recordings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use emberwatch_core::SharedModel;
use emberwatch_model::Classifier;
use emberwatch_train::SplitStrategy;
use emberwatch_train::corpus::{LabelledRecording, SplitRole};
use emberwatch_train::fit::{Trainer, TrainingSplit};
use emberwatch_train::report::{evaluation, training};
use emberwatch_train::score::{Evaluation, EvaluationCase};

use super::options::{CorpusOptions, SettingsOptions};
use super::output::{print_report, save_examples, save_file, save_html_report};

#[derive(clap::Args)]
pub struct TrainArgs {
    /// Where to write the model
    #[arg(long = "out", short = 'o', value_name = "FILE", default_value = "model.onnx")]
    output_path: PathBuf,
    /// Also fit four simpler classifiers, and score all five on held-out groups
    #[arg(long)]
    compare: bool,
    /// Write the training set's rows as CSV and stop, to fit trees with another tool
    #[arg(long = "export-rows", value_name = "FILE", conflicts_with_all = ["import_path", "compare"])]
    export_path: Option<PathBuf>,
    /// Calibrate these ONNX trees, fitted on exported rows, instead of fitting new ones
    #[arg(long = "import", value_name = "FILE")]
    import_path: Option<PathBuf>,
    /// Also write the results as an HTML page
    #[arg(long = "report", value_name = "FILE")]
    report_path: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsOptions,
    #[command(flatten)]
    corpus: CorpusOptions,
}

pub fn train_model(args: &TrainArgs) -> Result<()> {
    let primary_output_path = args.export_path.as_ref().unwrap_or(&args.output_path);
    args.corpus.check_output_paths([primary_output_path].into_iter().chain(&args.report_path))?;
    let mut settings = args.settings.resolve_model_settings(None)?;
    if args.compare || args.export_path.is_some() || args.import_path.is_some() {
        settings.split_strategy = SplitStrategy::ThreeWay;
    }
    let imported_onnx = args.import_path.as_deref().map(read_classifier_bytes).transpose()?;
    let recordings = args.corpus.load_recordings()?;
    let recordings: Vec<&LabelledRecording> = recordings.iter().collect();
    let split = TrainingSplit::new(&recordings, settings.split_strategy)?;
    let trainer = Trainer::new(&recordings, &settings);
    if let Some(path) = &args.export_path {
        let input_names: Vec<String> = settings.list_inputs().iter().map(ToString::to_string).collect();
        return save_examples(path, &input_names, &trainer.build_training_examples(&split.train)?);
    }

    let fitted = trainer.fit(&split, imported_onnx)?;
    save_file(&args.output_path, &fitted.onnx)?;
    let mut report = training::build_report(&trainer, &split, &fitted);
    if split.held_out.is_empty() {
        report.add_text("Nothing was held out. `emberwatch evaluate --cross-validate` measures these settings.");
    } else {
        let model: SharedModel = fitted.model.clone();
        let cases: Vec<EvaluationCase> = split
            .held_out
            .iter()
            .filter(|recording| !recording.is_fire() || trainer.has_examples(recording))
            .map(|recording| (*recording, model.clone(), None))
            .collect();
        let description = format!("\nOn the {} set, which nothing was fitted on:", SplitRole::HoldOut.name());
        let held_out_report = evaluation::build_report(&Evaluation::new(description, &cases, &settings));
        report.blocks.extend(held_out_report.blocks);
    }
    if args.compare {
        let metrics = trainer.compare_classifiers(&split, &fitted.model)?;
        evaluation::add_row_metrics(&mut report, "Beside simpler judges, on the held-out rows", &metrics);
    }
    if let Some(path) = &args.report_path {
        save_html_report(path, &report)?;
    }
    print_report(&report)
}

/// Reads the ONNX file at `path`, and checks that it loads as a classifier.
fn read_classifier_bytes(path: &Path) -> Result<Vec<u8>> {
    let format_context = || format!("--import {} is refused", path.display());
    let onnx_bytes = emberwatch_model::read_file(path).with_context(format_context)?;
    Classifier::from_bytes(&onnx_bytes).with_context(format_context)?;
    Ok(onnx_bytes)
}
