//! The model, the formula and the training settings of release 0.1.0. `tests/stored/models-1` holds them, with that
//! release's risks for `air.csv`, and must never be changed.

use std::fs;

use crate::support::assertions::assert_contains_all;
use crate::support::corpus::{create_corpus, generate_background_recording, generate_fire_recording};
use crate::support::directory::{CsvRow, REPOSITORY_ROOT, TestDirectory};

fn copy_stored_files(directory: &TestDirectory) {
    for entry in fs::read_dir(format!("{REPOSITORY_ROOT}/tests/stored/models-1")).unwrap() {
        let path = entry.unwrap().path();
        directory.write_file(&format!("stored/{}", path.file_name().unwrap().display()), fs::read(path).unwrap());
    }
}

#[test]
fn stored_model_and_formula_give_the_same_risks() {
    let directory = TestDirectory::new();
    copy_stored_files(&directory);
    for (options, expected_path) in [
        ("--model stored/default.onnx", "stored/model-risks.csv"),
        ("--no-model --formula stored/default.formula", "stored/formula-risks.csv"),
    ] {
        let rows = directory.expect_csv(&format!("replay stored/air.csv {options}"));
        let expected_rows = csv::Reader::from_path(directory.join(expected_path)).unwrap().into_deserialize::<CsvRow>();
        let mut comparison_count = 0;
        for (actual, expected) in rows.iter().step_by(10).zip(expected_rows.map(Result::unwrap)) {
            // The risk is clamped to the band of the state, and the fixed rules for the state have changed.
            if actual["state"] == expected["state"] {
                assert_eq!(actual["risk"], expected["risk"], "{options}: {actual:?}");
                comparison_count += 1;
            }
        }
        assert!(comparison_count >= 220, "{options}: only {comparison_count} of 241 states are unchanged");
    }
}

#[test]
fn stored_settings_train_a_model_that_detects_a_fire() {
    let directory = create_corpus();
    copy_stored_files(&directory);
    let report = directory.expect_success("train corpus --settings stored/default.toml");
    assert_contains_all(&report, &["smoke_rise_pct_ft"]);
    directory.write_file("new.csv", generate_fire_recording(9));
    let result = directory.expect_json("evaluate new.csv --model model.onnx --json");
    assert_eq!(result["all_fires"]["warned_before_alarm"], 1);
    assert_contains_all(&directory.expect_success("calibrate corpus --model model.onnx"), &["8 of 8"]);
}

#[test]
fn stored_model_calibrates_on_background_data_and_on_fires() {
    let directory = create_corpus();
    copy_stored_files(&directory);
    directory.write_file("stove.csv", generate_background_recording(0, 5.5));
    let count_false_warnings = |model_path: &str| {
        let result = directory.expect_json(&format!("evaluate stove.csv --model {model_path} --include-seen --json"));
        result["everyday"]["false_warnings"].clone()
    };
    assert_eq!(count_false_warnings("stored/default.onnx"), 4);
    directory.expect_success("calibrate stove.csv --model stored/default.onnx");
    assert_eq!(count_false_warnings("calibrated.onnx"), 0);

    let report = directory.expect_success("calibrate corpus --model stored/default.onnx");
    assert_contains_all(&report, &["curve from their score", "8 of 8"]);
}
