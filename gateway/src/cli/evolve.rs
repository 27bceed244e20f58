//! `emberwatch evolve`: evolves a formula on one labelled table, or a fallback formula on a corpus.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use emberwatch_train::corpus::{Fingerprint, LabelledRecording};
use emberwatch_train::fit::{Provenance, Trainer};
use emberwatch_train::symbolic::balance::Balancer;
use emberwatch_train::symbolic::table::{ColumnSelection, Table};
use emberwatch_train::symbolic::{
    Dataset, DatasetSummary, EvolveSettings, Evolver, HyperparameterSearch, InputSource, SplitUnit, fallback,
};
use emberwatch_train::{progress, report};
use serde_json::json;

use super::options::{CorpusOptions, SettingsOptions};
use super::output::{print_pretty_json, print_report, save_examples, save_file, save_html_report};
use super::stderr::print_stderr;
use crate::daemon::loading::formulas;

/// The shell's exit code for a process that SIGINT ended.
const SIGINT_EXIT_CODE: i32 = 130;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct EvolveArgs {
    /// Where to write the formula
    #[arg(long = "out", short = 'o', value_name = "FILE", default_value = "evolved.formula")]
    output_path: PathBuf,
    /// Also write the formula as a C header
    #[arg(long = "c-header", value_name = "FILE")]
    c_header_path: Option<PathBuf>,
    /// Also write the results as an HTML page
    #[arg(long = "report", value_name = "FILE")]
    report_path: Option<PathBuf>,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
    /// Write the balanced training rows as CSV and stop
    #[arg(long = "export-rows", value_name = "FILE")]
    export_path: Option<PathBuf>,
    /// How to balance the classes: none, under, near-miss, over, smote, borderline or adasyn
    #[arg(long = "balance", value_name = "BALANCER")]
    balancer: Option<Balancer>,
    /// Balance first and split rows at random, as the paper does; this inflates the results
    #[arg(long)]
    split_rows: bool,
    /// The maximum number of hyperparameter sets to try
    #[arg(long = "draws", value_name = "DRAWS")]
    max_draws: Option<usize>,
    /// Stop after this many minutes, and keep the best formula so far
    #[arg(long = "minutes", value_name = "MINUTES")]
    timeout_minutes: Option<f64>,
    /// The fraction to hold out for testing; with 0, only cross-validation tests the formula
    #[arg(long = "test-share", value_name = "SHARE")]
    test_fraction: Option<f64>,
    /// Folds of cross-validation; 0 for none
    #[arg(long = "folds", value_name = "FOLDS")]
    fold_count: Option<usize>,
    #[command(flatten)]
    settings: SettingsOptions,
    /// The column of 0 and 1 [default: one named label, alarm, fire, class, target or y]
    #[arg(long = "label", value_name = "COLUMN", help_heading = "Reading a table")]
    label_column: Option<String>,
    /// The column that names each row's recording [default: one named recording or group, or else jumps in time]
    #[arg(long = "group", value_name = "COLUMN", help_heading = "Reading a table")]
    group_column: Option<String>,
    /// A column to exclude from the inputs
    #[arg(long = "ignore", value_name = "COLUMN", help_heading = "Reading a table")]
    ignored_columns: Vec<String>,
    #[command(flatten)]
    corpus: CorpusOptions,
}

pub fn evolve_formula(args: &EvolveArgs) -> Result<()> {
    let started_at = Instant::now();
    let settings = resolve_settings(args).context("invalid evolution settings")?;
    let primary_output_path = args.export_path.as_ref().unwrap_or(&args.output_path);
    let output_paths = [primary_output_path].into_iter().chain(&args.c_header_path).chain(&args.report_path);
    args.corpus.check_output_paths(output_paths)?;
    let (dataset, provenance) = match settings.inputs {
        InputSource::Columns => (load_table_dataset(args, &settings)?, None),
        InputSource::Rises => {
            let (dataset, fingerprints) = load_corpus_dataset(args, &settings)?;
            (dataset, Some(Provenance { settings: settings.clone(), fingerprints }))
        }
    };
    let input_names = &dataset.input_names;
    if let Some(path) = &args.export_path {
        return save_examples(path, input_names, &dataset.splits.refit.fit_rows);
    }

    install_interrupt_handler()?;
    let timeout_minutes = settings.search.timeout_minutes;
    print_stderr(format_args!("Evolving for at most {timeout_minutes} min. Ctrl-C keeps the best so far."));
    let should_stop =
        || IS_INTERRUPTED.load(Ordering::Relaxed) || started_at.elapsed().as_secs_f64() > 60.0 * timeout_minutes;
    let evolver = Evolver { settings: &settings, dataset: &dataset, should_stop: &should_stop };
    let search = HyperparameterSearch::run_search(&evolver, |generation_count| {
        progress::create_bar("Evolving", generation_count)
    })?;

    let best_draw = search.get_best_draw();
    let formula = &best_draw.formula;
    let file_text = formulas::format_formula_file(formula, input_names, provenance.as_ref())?;
    save_file(&args.output_path, file_text.as_bytes())?;
    if let Some(path) = &args.c_header_path {
        save_file(path, formula.display_c_header(input_names).to_string().as_bytes())?;
    }

    let summary = DatasetSummary::from_examples(input_names, &dataset.all_rows);
    let report = report::evolution::build_report(&dataset, &summary, &search);
    if let Some(path) = &args.report_path {
        save_html_report(path, &report)?;
    }
    if args.json {
        print_pretty_json(&json!({
            "formula": formula.display_text(input_names).to_string(),
            "notes": dataset.notes,
            "summary": summary,
            "chosen": best_draw,
            "draws": search.draws,
        }))?;
    } else {
        print_report(&report)?;
    }

    if settings.inputs == InputSource::Rises
        && let Err(error) = fallback::create_model(formula)
    {
        bail!("the gateway would reject the formula {}: {error}", args.output_path.display());
    }
    Ok(())
}

/// Returns the validated settings with the overrides in `args` applied.
///
/// A single input file other than index.csv is a table. Any other input is a corpus.
fn resolve_settings(args: &EvolveArgs) -> Result<EvolveSettings> {
    let is_table = matches!(&args.corpus.paths[..], [path] if !path.is_dir() && !path.ends_with("index.csv"));
    let mut settings = args.settings.resolve_evolve_settings(if is_table { "table" } else { "fallback" })?;
    ensure!(
        is_table || settings.inputs == InputSource::Rises,
        "inputs = \"columns\" requires a single table; for a corpus, use --preset fallback"
    );
    if args.split_rows {
        settings.split = SplitUnit::Rows;
    }
    settings.balancer = args.balancer.unwrap_or(settings.balancer);
    settings.test_fraction = args.test_fraction.unwrap_or(settings.test_fraction);
    settings.fold_count = args.fold_count.unwrap_or(settings.fold_count);
    settings.search.max_draws = args.max_draws.unwrap_or(settings.search.max_draws);
    settings.search.timeout_minutes = args.timeout_minutes.unwrap_or(settings.search.timeout_minutes);
    settings.validate()?;
    Ok(settings)
}

fn load_table_dataset(args: &EvolveArgs, settings: &EvolveSettings) -> Result<Dataset> {
    let read_options = args.corpus.format.to_read_options();
    ensure!(
        read_options.mappings.is_empty(),
        "--map is not valid for a table, whose columns keep their names; use --label, --group or --ignore"
    );
    let columns = ColumnSelection {
        label: args.label_column.clone(),
        group: args.group_column.clone(),
        ignored: args.ignored_columns.clone(),
    };
    let dataset = Table::read(&args.corpus.paths[0], &columns, &read_options)?.into_dataset(settings)?;
    Ok(dataset)
}

/// Returns the dataset with the fingerprint of each recording in it.
fn load_corpus_dataset(args: &EvolveArgs, settings: &EvolveSettings) -> Result<(Dataset, Vec<Fingerprint>)> {
    let has_column_options =
        args.label_column.is_some() || args.group_column.is_some() || !args.ignored_columns.is_empty();
    ensure!(!has_column_options, "--label, --group and --ignore are valid only for a table; for recordings, use --map");
    let recordings = args.corpus.load_recordings()?;
    let recordings: Vec<&LabelledRecording> = recordings.iter().collect();
    let example_settings = args.settings.resolve_formula_example_settings()?;
    let dataset = fallback::build_dataset(&Trainer::new(&recordings, &example_settings), &recordings, settings)?;
    let fingerprints = recordings.into_iter().map(Fingerprint::from_recording).collect();
    Ok((dataset, fingerprints))
}

/// Makes the first Ctrl-C set `IS_INTERRUPTED`, and the second exit the process.
fn install_interrupt_handler() -> Result<(), ctrlc::Error> {
    ctrlc::set_handler(|| {
        if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(SIGINT_EXIT_CODE);
        }
    })
}
