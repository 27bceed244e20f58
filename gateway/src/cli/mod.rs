//! The command line: the list of subcommands, and a module for each.
//!
//! Doc comments on clap items are the text of `--help` and of the man pages.

// Subcommands.
mod account;
mod backup;
mod calibrate;
mod check;
mod demo;
mod doctor;
mod evaluate;
mod evolve;
mod formula;
mod incident;
mod log;
mod manual;
mod measure;
mod notify;
mod panel;
mod replay;
mod restore;
mod run;
mod scan;
mod status;
mod train;

// Code that subcommands share.
mod client;
mod log_reader;
mod options;
mod ordered_parallel;
mod output;
mod stderr;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

pub use stderr::print_stderr;

use crate::daemon::loading::model_probe;

/// A fire pre-alarm gateway. It adds to certified smoke and CO alarms and never replaces them.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Monitor a simulated building, with no hardware or config
    Demo(demo::DemoArgs),
    /// Run the gateway
    Run(run::RunArgs),
    /// Find nodes and sensors, and print config for them
    Scan(scan::ScanArgs),
    /// Validate a config, and list what each zone can and cannot detect
    Check(check::CheckArgs),
    /// Check this installation for common problems, and print the fix for each
    Doctor(doctor::DoctorArgs),
    /// Benchmark this machine: start-up time, memory, CPU and the latency from reading to output
    Measure(measure::MeasureArgs),
    /// Print the status of the running gateway
    Status(status::StatusArgs),
    #[command(flatten)]
    Panel(panel::PanelCommand),
    /// Manage the web UI's accounts and API tokens, or get the code for the first login
    Account(account::AccountArgs),
    /// Send a test notification to every contact
    Notify(notify::NotifyArgs),
    /// Print the state log as CSV, whether or not the gateway is running
    Log(log::LogArgs),
    /// List incidents; show, mark or export one
    Incident(incident::IncidentArgs),
    /// Save the config, accounts, latches and log in one file; the gateway may be running
    Backup(backup::BackupArgs),
    /// Restore a backup; the files that it replaces are kept in the data directory
    Restore(restore::RestoreArgs),
    /// Classify recordings as the gateway would have, and print CSV
    Replay(replay::ReplayArgs),
    /// Train and calibrate a model on labelled recordings
    Train(train::TrainArgs),
    /// Measure a model's lead time and its rate of false warnings
    Evaluate(evaluate::EvaluateArgs),
    /// Adapt a model to one building, using that building's recordings
    Calibrate(calibrate::CalibrateArgs),
    /// Evolve a formula on a labelled CSV file, or a fallback on a corpus
    Evolve(evolve::EvolveArgs),
    /// Print a formula, simplified, as text or as a C header
    Formula(formula::FormulaArgs),
    /// Write the man pages and shell completions
    Manual(manual::ManualArgs),
    #[command(name = model_probe::PROBE_SUBCOMMAND, hide = true)]
    ProbeModel,
}

pub fn run_command(cli: Cli) -> Result<()> {
    match cli.command {
        Command::Demo(args) => demo::run_demo(&args),
        Command::Run(args) => run::run_gateway(&args),
        Command::Scan(args) => scan::scan_for_nodes(args),
        Command::Check(args) => check::check_config(&args),
        Command::Doctor(args) => doctor::check_installation(&args),
        Command::Measure(args) => measure::measure_performance(&args),
        Command::Status(args) => status::print_status(&args),
        Command::Panel(command) => panel::run_panel_command(command),
        Command::Account(args) => account::run_account_command(&args),
        Command::Notify(args) => notify::send_test_notifications(&args),
        Command::Log(args) => log::print_log(&args),
        Command::Incident(args) => incident::run_incident_command(&args),
        Command::Backup(args) => backup::create_backup(&args),
        Command::Restore(args) => restore::restore_backup(&args),
        Command::Replay(args) => replay::replay_recordings(&args),
        Command::Train(args) => train::train_model(&args),
        Command::Evaluate(args) => evaluate::evaluate_model(&args),
        Command::Calibrate(args) => calibrate::calibrate_model(&args),
        Command::Evolve(args) => evolve::evolve_formula(&args),
        Command::Formula(args) => formula::print_formula(&args),
        Command::Manual(args) => manual::write_manual(&args, &Cli::command()),
        Command::ProbeModel => Ok(model_probe::run_probe()?),
    }
}
