//! The `evolve` and `formula` commands, and evolved formulas as the fallback classifier.

use std::fs::{self, File};
use std::process::Command;

use nix::sys::signal::Signal;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::corpus::{create_corpus, generate_fire_recording};
use crate::support::directory::TestDirectory;
use crate::support::polling::wait_until;
use crate::support::process::{ChildGuard, run_checked};

const EVOLVE_ARGUMENTS: &str = "evolve rows.csv --settings quick.toml";

/// Returns CSV with six recordings of 200 rows, a day apart. A row is labelled as fire if `smoke * heat > 50`.
fn generate_table() -> String {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut csv = ",UTC,Smoke [%],Heat,Noise,Note,CNT,Fire Alarm\n".to_owned();
    for row_index in 0..1200 {
        let [smoke, heat, noise] = [4.0, 30.0, 1.0].map(|max| (rng.random::<f32>() * max * 100.0).round() / 100.0);
        let counter = row_index % 200;
        let timestamp = 1_700_000_000 + row_index / 200 * 86_400 + counter;
        let label = u8::from(smoke * heat > 50.0);
        csv += &format!("{row_index},{timestamp},{smoke},{heat},{noise},fine,{counter},{label}\n");
    }
    csv
}

/// Returns a directory with the input files of `EVOLVE_ARGUMENTS`.
fn create_table_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    let preset = include_str!("../models/evolve/table.toml")
        .replace("least = 0.99", "least = 0.85")
        .replace("deviation = 0.001", "deviation = 0.05");
    directory.write_file("quick.toml", reduce_search_size(&preset)).write_file("rows.csv", generate_table());
    directory
}

fn reduce_search_size(preset: &str) -> String {
    let rewrite_line = |line: &str| match line.split_once(" = ") {
        Some(("population", _)) => "population = 150\n".to_owned(),
        Some(("generations", _)) => "generations = 20\n".to_owned(),
        Some(("restarts", _)) => "restarts = 1\n".to_owned(),
        _ => format!("{line}\n"),
    };
    preset.lines().map(rewrite_line).collect()
}

fn sum_fields(metrics: &Value, keys: &[&str]) -> f64 {
    keys.iter().map(|key| metrics[key].as_f64().unwrap()).sum()
}

#[test]
fn evolve_splits_by_recording_and_exports_a_working_c_header() {
    let directory = create_table_directory();
    let result = directory.expect_json(&format!("{EVOLVE_ARGUMENTS} --json --c-header fire.h --report r.html"));
    assert_contains_all(
        &result["notes"].to_string(),
        &["there are 6", "(a time)", "(text)", "(a counter)", "column 1 (no name)"],
    );
    assert_eq!(result["chosen"]["verdict"], "accepted");
    let count_keys = ["true_positives", "false_positives", "true_negatives", "false_negatives"];
    assert_eq!(sum_fields(&result["chosen"]["test"], &count_keys), 400.0, "two recordings, without synthetic rows");
    assert_eq!(sum_fields(&result["chosen"]["cross_validation"], &count_keys), 800.0);
    assert_contains_all(&directory.read_file("r.html"), &["Accuracy against length", "Pearson", "<svg", "z(smoke, "]);
    assert_contains_all(&directory.expect_success("formula evolved.formula"), &[result["formula"].as_str().unwrap()]);

    let c_program = r#"
        #include "fire.h"
        float compute_risk(float smoke, float heat) {
            float inputs[EMBERWATCH_INPUTS] = {0};
            inputs[EMBERWATCH_IN_SMOKE] = smoke;
            inputs[EMBERWATCH_IN_HEAT] = heat;
            return emberwatch_risk(inputs);
        }
        int main() { return !(compute_risk(3.5, 25) > 0.5 && compute_risk(1, 12) < 0.5); }"#;
    directory.write_file("main.c", c_program);
    run_checked(Command::new("sh").args(["-c", "cc main.c -lm && ./a.out"]).current_dir(directory.path()));
}

#[test]
fn result_depends_on_the_seed_and_not_on_the_thread_count() {
    let directory = create_table_directory();
    let run_evolve = |thread_count: u32, seed: u32| {
        let mut command = directory.build_command(&format!("{EVOLVE_ARGUMENTS} --json --folds 2 --seed {seed}"));
        run_checked(command.env("RAYON_NUM_THREADS", thread_count.to_string()))
    };
    let single_threaded = run_evolve(1, 1);
    assert!(!single_threaded.is_empty());
    assert_eq!(run_evolve(5, 1), single_threaded);
    assert_ne!(run_evolve(5, 2), single_threaded);
}

#[test]
fn hyperparameter_search_continues_while_validation_fails_and_keeps_the_best_draw() {
    let directory = create_table_directory();
    directory.write_file("quick.toml", directory.read_file("quick.toml").replace("least = 0.85", "least = 1.0"));
    let result = directory.expect_json(&format!("{EVOLVE_ARGUMENTS} --json --draws 3 --folds 2"));
    let draws = result["draws"].as_array().unwrap();
    assert_eq!(draws.len(), 3);
    assert_ne!(draws[1]["tuning"], draws[2]["tuning"]);
    let compute_mean_score = |draw: &Value| {
        sum_fields(&draw["cross_validation"], &["accuracy", "roc_auc", "precision", "recall", "f1"]) / 5.0
    };
    for draw in draws {
        assert_eq!(draw["verdict"], "failed_cross_validation");
        assert!(compute_mean_score(draw) <= compute_mean_score(&result["chosen"]) + 0.001, "{result}");
    }
}

#[test]
fn paper_preset_warns_of_leakage_and_duplicate_recordings_are_grouped() {
    let directory = create_table_directory();
    directory.write_file("paper.toml", reduce_search_size(include_str!("../models/evolve/paper.toml")));
    let report = directory.expect_success("evolve rows.csv --settings paper.toml --balance over --draws 1 --folds 0");
    assert_contains_all(&report, &["split at random", "repeat a training row"]);

    // The first recording again, with later timestamps.
    let duplicate: String =
        generate_table().lines().skip(1).take(200).map(|row| row.replacen(",17", ",18", 1) + "\n").collect();
    directory.write_file("rows.csv", generate_table() + &duplicate);
    let report = directory.expect_success(&format!("{EVOLVE_ARGUMENTS} --folds 0"));
    assert_contains_all(&report, &["there are 7, or 6 with copies kept together"]);
    assert_contains_none(&report, &["WARNING"]);
}

#[test]
fn time_limit_and_sigint_save_the_best_formula_so_far() {
    let directory = create_table_directory();
    let long_search = directory
        .read_file("quick.toml")
        .replace("generations = 20", "generations = 10000")
        .replace("restarts = 1", "restarts = 100");
    directory.write_file("quick.toml", long_search);
    assert_contains_all(&directory.expect_success(&format!("{EVOLVE_ARGUMENTS} --minutes 0.005")), &["cut short"]);
    fs::remove_file(directory.join("evolved.formula")).unwrap();

    let [stdout, stderr] = ["stdout", "stderr"].map(|name| File::create(directory.join(name)).unwrap());
    let mut process = ChildGuard::spawn(directory.build_command(EVOLVE_ARGUMENTS).stdout(stdout).stderr(stderr));
    wait_until("the search has started", || directory.read_file("stderr").contains("Ctrl-C"));
    process.send_signal(Signal::SIGINT);
    assert!(process.child.wait().unwrap().success());
    let output = directory.read_file("stdout") + &directory.expect_success("formula evolved.formula");
    assert_contains_all(&output, &["cut short", "log-odds"]);
}

#[test]
fn spreadsheet_dialect_gives_the_same_rows_as_plain_csv() {
    let directory = create_table_directory();
    let export_rows = |table: String| {
        directory.write_file("rows.csv", table).expect_success("evolve rows.csv --export-rows out.csv");
        directory.read_file("out.csv")
    };
    let spreadsheet = format!(
        "\u{feff}Fire tests;;\r\n{}",
        generate_table().replace(',', ";").replace('.', ",").replace(";1\n", ";TRUE\n").replace('\n', "\r\n")
    );
    assert_eq!(export_rows(spreadsheet), export_rows(generate_table()));
}

#[test]
fn invalid_table_is_rejected_with_the_cause() {
    let directory = TestDirectory::new();
    let cases = [
        ("a,b\n1,0\n", &["no label", "--label"][..]),
        ("a,label\n1,0\n5,2\n", &["line 3", "neither 0 nor 1"]),
        ("a,label\n1,0\nlots,1\n", &["line 3", "\"lots\" is not a number"]),
        ("a,label\n1,0\n5,0\n", &["both are needed"]),
        ("PM2.5,pm2_5,label\n1,1,0\n5,5,1\n", &["both be called pm2_5"]),
    ];
    for (table, expected) in cases {
        directory.write_file("rows.csv", table).expect_failure("evolve rows.csv", expected);
    }
}

#[test]
fn fallback_formula_evolved_on_a_corpus_warns_in_replay_and_cross_validation() {
    let directory = create_corpus();
    directory.write_file("quick.toml", reduce_search_size(include_str!("../models/evolve/fallback.toml")));
    directory.write_file("new.csv", generate_fire_recording(9));
    directory.expect_success("evolve corpus --settings quick.toml --folds 0");
    let changes = directory.expect_csv("replay --changes --no-model --formula evolved.formula new.csv");
    let warning = changes.iter().find(|row| row["state"] == "warning").unwrap();
    assert_eq!(warning["source"], "formula");
    assert!((50..250).contains(&warning["time_s"].parse().unwrap()), "{changes:?}");
    directory.expect_failure("evaluate corpus --formula evolved.formula", &["formula was fitted on every one"]);
    let result =
        directory.expect_json("evaluate corpus --cross-validate --no-model --folds 2 --settings quick.toml --json");
    assert_eq!(result["all_fires"]["warned_before_alarm"], 8);
    assert_eq!(result["everyday"]["false_warnings"], 0);
}

#[test]
fn invalid_fallback_formula_is_rejected_with_the_cause() {
    let directory = TestDirectory::new();
    directory.write_file("air.csv", "time_s,co_ppm\n0,1\n");
    let cases = [
        ("# mine\nco_rise_pmm - 5", &["f.formula, line 2", "did you mean co_rise_ppm"][..]),
        ("z(pressure_hpa, 938, 1.3)", &["no input \"pressure_hpa\""]),
        ("co_rise_ppm + 1", &["clean air a risk of 0.73"]),
        ("-5", &["would not warn"]),
    ];
    for (formula, expected) in cases {
        directory.write_file("f.formula", formula).expect_failure("replay air.csv --formula f.formula", expected);
    }
}

#[test]
fn second_label_column_is_ignored_and_serial_dates_delimit_recordings() {
    let mut table = "timestamp,smoke,label,Fire Alarm\n".to_owned();
    for row_index in 0..600_u32 {
        let serial_date = 45_000.0 + f64::from(row_index / 100) + f64::from(row_index % 100) / 86_400.0;
        let smoke = row_index % 7;
        let label = smoke / 5;
        table += &format!("{serial_date:.8},{smoke},{label},{label}\n");
    }
    let directory = create_table_directory();
    directory.write_file("rows.csv", table);
    let result = directory.expect_json(&format!("{EVOLVE_ARGUMENTS} --draws 1 --json"));
    assert_contains_all(&result["notes"].to_string(), &["(another label)", "there are 6"]);
}

#[test]
fn commands_refuse_to_overwrite_their_input() {
    let directory = create_table_directory();
    for command in ["evolve rows.csv -o", "evolve . --export-rows", "train rows.csv -o", "evaluate rows.csv --report"] {
        directory.expect_failure(&format!("{command} ./rows.csv"), &["is being read"]);
    }
    assert_eq!(directory.read_file("rows.csv"), generate_table());
}
