//! The `train`, `evaluate` and `calibrate` commands, on a small synthetic corpus.

use std::fs;

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::corpus::{create_corpus, generate_background_recording, generate_fire_recording};
use crate::support::directory::TestDirectory;

#[test]
fn training_is_deterministic_per_seed_and_the_model_detects_an_unseen_fire() {
    let directory = create_corpus();
    let train_model = |options: &str| {
        let report = directory.expect_success(&format!("train corpus --settings default.toml {options}"));
        assert_contains_all(&report, &["Feature importance"]);
        fs::read(directory.join("model.onnx")).unwrap()
    };
    let other_seed_model = train_model("--seed 2");
    let model = train_model("");
    assert!(model == train_model(""), "the same seed gave a different model");
    assert!(model != other_seed_model, "a different seed gave the same model");

    directory.write_file("new.csv", generate_fire_recording(9));
    directory.expect_failure("evaluate corpus --model model.onnx", &["fitted on every one"]);
    let result = directory.expect_json("evaluate corpus new.csv --model model.onnx --json");
    assert_contains_all(result["basis"].as_str().unwrap(), &["Left out 12 of 13"]);
    let changes = directory.expect_csv("replay --changes --model model.onnx new.csv");
    let warning_time_s: f64 = changes.iter().find(|row| row["state"] == "warning").unwrap()["time_s"].parse().unwrap();
    assert!((50.0..200.0).contains(&warning_time_s), "{warning_time_s}");
    assert_eq!(result["fires"][0]["lead_s"], 250.0 - warning_time_s, "evaluate and replay must agree");
}

#[test]
fn paper_preset_trains_and_scores_every_comparison_classifier() {
    let report = create_corpus().expect_success("train corpus --settings paper.toml --compare");
    assert_contains_all(&report, &["of 255 pairs", "equal spacing", "On the holdout set"]);
    for classifier in ["boosted trees", "logistic regression", "random forest", "linear SVM", "sensor rule"] {
        let roc_auc = report.split_once(classifier).unwrap().1.split_whitespace().next().unwrap();
        assert!(roc_auc.parse::<f32>().unwrap() > 0.8, "{classifier}: {report}");
    }
}

#[test]
fn cross_validation_counts_events_and_writes_a_self_contained_report() {
    let directory = create_corpus();
    directory.write_file("corpus/<b>stove.csv", generate_background_recording(7, 30.0));
    let result = directory.expect_json(
        "evaluate corpus --cross-validate --folds 3 --settings default.toml --stress --json --report r.html",
    );
    assert_eq!(result["all_fires"]["fires"], 8);
    assert_eq!(result["all_fires"]["warned_before_alarm"], 8);
    assert_eq!(result["everyday"]["false_warnings"], 4, "the unseen stove recording must warn once an hour");
    assert_eq!(result["kits"][0]["fires"]["fires"], 8);
    let report = directory.read_file("r.html");
    assert_contains_all(&report, &["ROC", "Reliability", "<svg", "&lt;b&gt;stove"]);
    assert_contains_none(&report, &["http", "<b>"]);
}

#[test]
fn data_leakage_between_splits_is_rejected() {
    let directory = create_corpus();
    let original = directory.read_file("corpus/home-0.csv");
    let mut trimmed_lines: Vec<&str> = original.lines().collect();
    trimmed_lines.drain(1..50);
    directory.write_file("corpus/copy.csv", trimmed_lines.join("\n"));
    directory.expect_failure("train corpus", &["copy.csv", "home-0.csv", "leak"]);
    directory.write_file("corpus/index.csv", "file;group;set\nfire-0.csv;a;train\nfire-1.csv;a;Hold-out\n");
    directory.expect_failure("train corpus", &["fire-0.csv", "fire-1.csv", "different sets"]);
}

#[test]
fn insufficient_data_and_unknown_settings_are_rejected_with_the_cause() {
    let directory = create_corpus();
    directory.expect_failure("train corpus/home-0.csv", &["at least 2 fires"]);
    directory.expect_failure("train corpus/fire-0.csv corpus/fire-1.csv", &["everyday air"]);
    directory.write_file("typo.toml", directory.read_file("default.toml").replace("depth =", "dept ="));
    directory.expect_failure("train corpus --settings typo.toml", &["typo.toml, line", "did you mean `depth`"]);
}

#[test]
fn exported_rows_name_the_features_and_imported_trees_must_match_their_count() {
    let directory = create_corpus();
    directory.expect_success("train corpus --export-rows rows.csv");
    assert!(directory.read_file("rows.csv").starts_with("fire,weight,fine_smoke_pct_ft,"));
    directory.write_file("trees.onnx", include_bytes!("../gateway/model/tests/fixtures/trained.onnx"));
    directory.write_file("rises.toml", include_str!("stored/models-1/default.toml"));
    let report = directory.expect_success("train corpus --settings rises.toml --import trees.onnx");
    assert_contains_all(&report, &["On the holdout set"]);
    directory.expect_failure("train corpus --preset paper --import trees.onnx", &["take 11 features", "compute 68"]);
}

#[test]
fn calibration_on_background_data_removes_false_warnings_up_to_the_cap_and_reports_lost_lead_time() {
    let directory = TestDirectory::new();
    let count_false_warnings = |arguments: &str| {
        let result = directory.expect_json(&format!("evaluate {arguments} --include-seen --json"));
        result["everyday"]["false_warnings"].clone()
    };
    directory.write_file("stove.csv", generate_background_recording(0, 3.9));
    assert_eq!(count_false_warnings("stove.csv"), 4);
    let report = directory.expect_success("calibrate stove.csv");
    assert_eq!(count_false_warnings("stove.csv --model calibrated.onnx"), 0);
    let smouldering_row = report.lines().find(|line| line.contains("simulated smouldering")).unwrap();
    let lost_lead_s: f32 = smouldering_row.split_whitespace().last().unwrap().parse().unwrap();
    assert!(lost_lead_s > 0.0, "{report}");

    directory.write_file("leak.csv", generate_background_recording(1, 25.0));
    assert_contains_all(&directory.expect_success("calibrate leak.csv --model calibrated.onnx"), &["the cap"]);
    assert_eq!(count_false_warnings("leak.csv --model calibrated.onnx"), 4);
}

#[test]
fn calibration_on_fires_fits_a_new_curve() {
    let directory = create_corpus();
    assert_contains_all(
        &directory.expect_success("calibrate corpus"),
        &["curve from their score", "each group left out in turn", "8 of 8"],
    );
    assert!(fs::read(directory.join("calibrated.onnx")).unwrap() != include_bytes!("../models/default.onnx"));
}
