//! `emberwatch evaluate`: scores a model or a formula on recordings that it was not fitted on.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use emberwatch_core::SharedModel;
use emberwatch_train::corpus::{Fingerprint, LabelledRecording};
use emberwatch_train::fit::{Provenance, Trainer, cross_validate};
use emberwatch_train::report::Report;
use emberwatch_train::score::{Evaluation, EvaluationCase, SimulatedEvents};
use emberwatch_train::symbolic::{InputSource, fallback};
use emberwatch_train::{Settings, report};
use serde::Serialize;

use super::options::{CorpusOptions, ModelOptions, SettingsOptions};
use super::output::{print_pretty_json, print_report, save_html_report};
use crate::daemon::loading::{formulas, models};

const MAX_EVENT_DRAWS: i64 = 100_000;

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| paths.required(false).required_unless_present("event_draw_count")))]
pub struct EvaluateArgs {
    #[command(flatten)]
    models: ModelOptions,
    /// Evaluate the settings: score each group with a model, or with --no-model a formula, fitted without it
    #[arg(long, conflicts_with_all = ["model", "formula"], requires = "paths")]
    cross_validate: bool,
    /// How many models cross-validation trains
    #[arg(
        long = "folds",
        value_name = "FOLDS",
        default_value_t = 6,
        value_parser = clap::value_parser!(u8).range(2..),
        requires = "cross_validate"
    )]
    fold_count: u8,
    /// Also score the recordings that the model was fitted on, which inflates the results
    #[arg(long, conflicts_with = "cross_validate")]
    include_seen: bool,
    /// Also evaluate with fewer sensors, and with the fires recorded in other ways
    #[arg(long, requires = "paths")]
    stress: bool,
    /// Also evaluate on DRAWS (100 if omitted) simulations of each everyday event; needs no recordings
    #[arg(
        long = "events",
        value_name = "DRAWS",
        num_args = 0..=1,
        default_missing_value = "100",
        value_parser = clap::value_parser!(u32).range(1..=MAX_EVENT_DRAWS),
        conflicts_with = "profile"
    )]
    event_draw_count: Option<u32>,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
    /// Also write an HTML page with curves and each fire's timeline
    #[arg(long = "report", value_name = "FILE")]
    report_path: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsOptions,
    #[command(flatten)]
    corpus: CorpusOptions,
}

/// The output of `--json`.
#[derive(Serialize)]
struct EvaluationResults {
    /// `None` if no recordings were given.
    #[serde(flatten)]
    evaluation: Option<Evaluation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    simulated_events: Option<SimulatedEvents>,
}

/// The recordings to score, each paired with the model that scores it.
struct EvaluationPlan<'a> {
    settings: Settings,
    /// A sentence for the report that says how `cases` were selected.
    description: String,
    cases: Vec<(&'a LabelledRecording, SharedModel)>,
    /// The distinct models of `cases`.
    models: Vec<SharedModel>,
}

/// An existing model or formula, with what is known of its training.
struct LoadedModel {
    model: SharedModel,
    settings: Settings,
    training_fingerprints: Vec<Fingerprint>,
}

pub fn evaluate_model(args: &EvaluateArgs) -> Result<()> {
    args.corpus.check_output_paths(&args.report_path)?;
    ensure!(
        args.cross_validate || !args.settings.has_preset_or_file(),
        "--preset and --settings require --cross-validate"
    );
    let results = if args.corpus.paths.is_empty() { evaluate_without_corpus(args)? } else { evaluate_corpus(args)? };

    let mut report = match &results.evaluation {
        Some(evaluation) => report::evaluation::build_report(evaluation),
        None => Report::new("Emberwatch evaluation"),
    };
    if let Some(simulated_events) = &results.simulated_events {
        report::simulated_events::add_simulated_events(&mut report, simulated_events);
    }
    if let Some(path) = &args.report_path {
        save_html_report(path, &report)?;
    }
    if args.json { print_pretty_json(&results) } else { print_report(&report) }
}

fn evaluate_without_corpus(args: &EvaluateArgs) -> Result<EvaluationResults> {
    let LoadedModel { model, settings, .. } = load_selected_model(args)?;
    let simulated_events =
        args.event_draw_count.map(|draw_count| SimulatedEvents::evaluate(&[model], &[], draw_count, settings.seed));
    Ok(EvaluationResults { evaluation: None, simulated_events })
}

fn evaluate_corpus(args: &EvaluateArgs) -> Result<EvaluationResults> {
    let recordings = args.corpus.load_recordings()?;
    let recordings: Vec<&LabelledRecording> = recordings.iter().collect();
    let plan = if args.cross_validate {
        plan_cross_validation(args, &recordings)?
    } else {
        plan_single_model_evaluation(load_selected_model(args)?, &recordings, args.include_seen)?
    };
    let cases: Vec<EvaluationCase> =
        plan.cases.into_iter().map(|(recording, model)| (recording, model, args.models.profile)).collect();
    let mut evaluation = Evaluation::new(plan.description, &cases, &plan.settings);
    if args.stress {
        evaluation.run_stress_tests(&cases);
    }
    let simulated_events = args
        .event_draw_count
        .map(|draw_count| SimulatedEvents::evaluate(&plan.models, &cases, draw_count, plan.settings.seed));
    Ok(EvaluationResults { evaluation: Some(evaluation), simulated_events })
}

/// Fits a model, or with `--no-model` a formula, for each fold, and pairs it with that fold's held-out recordings.
fn plan_cross_validation<'a>(args: &EvaluateArgs, recordings: &[&'a LabelledRecording]) -> Result<EvaluationPlan<'a>> {
    let mut evolve_settings = None;
    let settings = if args.models.no_model {
        let formula_settings = args.settings.resolve_evolve_settings("fallback")?;
        ensure!(
            formula_settings.inputs == InputSource::Rises,
            "--cross-validate --no-model requires settings with inputs = \"rises\", as the gateway's formulas have"
        );
        formula_settings.validate()?;
        evolve_settings = Some(formula_settings);
        args.settings.resolve_formula_example_settings()?
    } else {
        args.settings.resolve_model_settings(None)?
    };
    let trainer = Trainer::new(recordings, &settings);
    let folds = cross_validate(recordings, args.fold_count.into(), |training_recordings| match &evolve_settings {
        Some(evolve_settings) => fallback::evolve_fold(&trainer, training_recordings, evolve_settings),
        None => trainer.fit_fold(training_recordings),
    })?;
    let cases = folds
        .iter()
        .flat_map(|(held_out, model)| held_out.iter().map(|recording| (*recording, model.clone())))
        .collect();
    let (_, first_model) = &folds[0];
    let description = format!(
        "Cross-validated in {} folds: each group is judged by a {} made without it.",
        folds.len(),
        first_model.source().name()
    );
    let models = folds.into_iter().map(|(_, model)| model).collect();
    Ok(EvaluationPlan { settings, description, cases, models })
}

/// Loads the formula if `--no-model` or `--formula` is given, and otherwise the model.
fn load_selected_model(args: &EvaluateArgs) -> Result<LoadedModel> {
    if args.models.no_model || args.models.formula.is_some() {
        ensure!(args.models.model.is_none(), "--model and --formula cannot be evaluated together");
        let (text, formula) = formulas::load_fallback_with_text(args.models.formula.as_deref())?;
        let fingerprints = formulas::parse_provenance(&text).map(|provenance| provenance.fingerprints);
        let settings = args.settings.resolve_formula_example_settings()?;
        return Ok(LoadedModel { model: formula, settings, training_fingerprints: fingerprints.unwrap_or_default() });
    }
    let model = models::load_model(args.models.model.as_deref())?;
    let (training_settings, fingerprints) = Provenance::from_manifest(model.manifest())
        .map(|provenance| (provenance.settings, provenance.fingerprints))
        .unzip();
    let settings = args.settings.resolve_model_settings(training_settings)?;
    Ok(LoadedModel { model, settings, training_fingerprints: fingerprints.unwrap_or_default() })
}

/// Pairs the model with each of `recordings`, leaving out its training recordings unless `include_seen` is set.
fn plan_single_model_evaluation<'a>(
    LoadedModel { model, settings, training_fingerprints }: LoadedModel,
    recordings: &[&'a LabelledRecording],
    include_seen: bool,
) -> Result<EvaluationPlan<'a>> {
    let unseen_recordings: Vec<&LabelledRecording> = recordings
        .iter()
        .copied()
        .filter(|recording| !Fingerprint::any_matches(&training_fingerprints, recording))
        .collect();
    let total_count = recordings.len();
    let seen_count = total_count - unseen_recordings.len();
    let model_kind = model.source().name();
    let description = if seen_count == 0 {
        format!("Recordings: {total_count}, none of which the {model_kind} is known to have been fitted on.")
    } else if include_seen {
        format!("NOT A FAIR TEST: the {model_kind} was fitted on {seen_count} of these {total_count} recordings.")
    } else {
        format!("Left out {seen_count} of {total_count} recordings, because the {model_kind} was fitted on them.")
    };
    let scored_recordings = if include_seen { recordings } else { &unseen_recordings };
    if scored_recordings.is_empty() {
        bail!(
            "the {model_kind} was fitted on every one of these {total_count} recordings; use --cross-validate for an \
             unbiased result, or --include-seen for an optimistic one"
        );
    }
    let cases = scored_recordings.iter().map(|recording| (*recording, model.clone())).collect();
    Ok(EvaluationPlan { settings, description, cases, models: vec![model] })
}
