//! How `evaluate` scores fires that have only an ignition time, and how it reports plain thresholds.

use serde_json::json;

use crate::support::assertions::assert_contains_all;
use crate::support::corpus::create_corpus;
use crate::support::directory::TestDirectory;
use crate::support::recording::generate_recording;

/// The `time_s` of the first row of each recording.
const START_S: f32 = 5000.0;

/// Returns ten minutes at 1 Hz from `START_S`. From `onset_s` after the first row, CO is 40 ppm and the smoke and the
/// temperature grow quickly.
fn generate_flaming_fire(onset_s: f32) -> String {
    let columns = ["clock_s", "obscuration_pct_ft", "co_ppm", "temperature_c"];
    let csv = generate_recording(columns, 600, 1, |time_s| {
        let burn_time_s = (time_s - onset_s).clamp(0.0, 200.0);
        let co_ppm = if time_s >= onset_s { 40.0 } else { 0.0 };
        [START_S + time_s, 0.05 * burn_time_s, co_ppm, 21.0 + 0.05 * burn_time_s + 0.001 * burn_time_s.powi(2)]
    });
    let lines: Vec<&str> = csv.lines().map(|line| line.split_once(',').unwrap().1).collect();
    lines.join("\n").replace("clock_s", "time_s")
}

/// Returns the `time_s` of the first row that `replay` gives one of `states`.
fn find_onset_s(directory: &TestDirectory, file_name: &str, states: &[&str]) -> f64 {
    let changes = directory.expect_csv(&format!("replay --changes {file_name}"));
    changes.iter().find(|row| states.contains(&row["state"].as_str())).unwrap()["time_s"].parse().unwrap()
}

#[test]
fn fires_with_only_an_ignition_time_are_scored_apart_from_fires_with_an_alarm() {
    let directory = TestDirectory::new();
    directory.write_file("sofa.csv", generate_flaming_fire(100.0));
    directory.write_file("early.csv", generate_flaming_fire(50.0));
    directory.write_file("missed.csv", generate_flaming_fire(700.0));
    directory.write_file("alarmed.csv", generate_flaming_fire(120.0));
    directory.write_file(
        "index.csv",
        "file,ignition_s,alarm_s\nsofa.csv,5090,\nearly.csv,5400,\nmissed.csv,5100,\nalarmed.csv,,5400\n",
    );
    let result = directory.expect_json("evaluate . --json --report report.html");
    assert_eq!(result["all_fires"]["fires"], 1);
    assert_eq!(result["fires"][0]["plain_thresholds"], json!({"warning_s": 5149.0, "lead_s": 251.0}));
    let expected = json!({
        "fires": 3,
        "reached_warning": 2,
        "median_time_to_warning_s": find_onset_s(&directory, "sofa.csv", &["warning", "critical"]) - 5090.0,
        "warned_before_ignition": 1,
        "reached_critical": 2,
        "median_time_to_critical_s": find_onset_s(&directory, "sofa.csv", &["critical"]) - 5090.0,
        "plain_thresholds": {"reached_warning": 2, "median_time_to_warning_s": 39.0, "warned_before_ignition": 1},
    });
    assert_eq!(result["all_fires"]["ignition_only"], expected);
    assert_eq!(result["ignition_only_fires"][1]["recording"], "missed.csv");
    assert!(result["ignition_only_fires"][1]["time_to_warning_s"].is_null());

    let report = directory.read_file("report.html");
    assert_contains_all(&report, &["Time from ignition", "never (never)", "<figcaption>sofa.csv"]);
    let text = directory.expect_success("evaluate . --stress");
    assert_contains_all(&text, &["Plain thresholds warn at", "yes (yes)", "With fewer sensors: time from ignition"]);
}

#[test]
fn false_warnings_of_plain_thresholds_are_counted_by_source_and_in_stress_tests() {
    let directory = create_corpus();
    let compute_values = |time_s: f32| [if time_s % 3600.0 >= 3300.0 { 6.0 } else { 0.0 }, 0.0];
    directory.write_file("corpus/stove.csv", generate_recording(["co_ppm", "pm2_5_ugm3"], 7200, 60, compute_values));
    directory.write_file("corpus/index.csv", "file,source\nstove.csv,kitchen\nhome-0.csv,bedroom\n");
    let result = directory.expect_json("evaluate corpus --stress --json");
    assert_eq!(result["by_source"]["kitchen"]["plain_thresholds"]["false_warnings"], 2);
    assert_eq!(result["by_source"]["bedroom"]["plain_thresholds"]["false_warnings"], 0);
    assert_eq!(result["everyday"]["plain_thresholds"]["false_warnings"], 2);
    let subsets = result["kits"].as_array().unwrap();
    let counts: Vec<_> = subsets.iter().map(|row| &row["everyday"]["plain_thresholds"]["false_warnings"]).collect();
    assert!(counts.contains(&&json!(2)) && counts.contains(&&json!(0)), "only subsets with CO must warn: {counts:?}");
}

#[test]
fn early_warning_of_a_smouldering_test_counts_from_its_first_row_or_its_ignition() {
    let directory = TestDirectory::new();
    let count_too_early = |onset_s: f32, ignition_s: &str| {
        directory.write_file("fire.csv", generate_flaming_fire(onset_s));
        directory
            .write_file("index.csv", format!("file,kind,alarm_s,ignition_s\nfire.csv,smouldering,5590,{ignition_s}\n"));
        directory.expect_json("evaluate . --json")["all_fires"]["warned_too_early"].clone()
    };
    assert_eq!(count_too_early(100.0, ""), 1);
    assert_eq!(count_too_early(400.0, ""), 0);
    assert_eq!(count_too_early(400.0, "5390"), 1);
}

#[test]
fn aerosol_tests_are_left_out_with_a_note() {
    let directory = TestDirectory::new();
    directory.write_file("sofa.csv", generate_flaming_fire(100.0));
    directory.write_file("spray.csv", generate_flaming_fire(200.0));
    directory.write_file("index.csv", "file,source,kind,ignition_s\nsofa.csv,a,flaming,5090\nspray.csv,b,Aerosol,\n");
    let output = directory.run_command("evaluate .");
    assert_contains_all(&output.stderr, &["left out 1 of 2 recordings", "aerosol"]);
    assert_contains_all(&output.stdout, &["Recordings: 1,"]);
    directory.expect_failure("evaluate . --source b", &["neither a fire nor everyday air"]);
}

#[test]
fn invalid_fire_times_are_rejected_with_their_values() {
    let directory = TestDirectory::new();
    directory.write_file("fire.csv", generate_flaming_fire(100.0));
    for (times, expected) in [
        (",", "set its alarm_s or ignition_s"),
        ("90,", "ignition_s of fire.csv is 90, outside the recording's time_s of 5000 to 5600"),
        ("5300,5200", "at 5200, before its ignition_s of 5300"),
    ] {
        directory.write_file("index.csv", format!("file,kind,ignition_s,alarm_s\nfire.csv,flaming,{times}\n"));
        directory.expect_failure("evaluate .", &[expected]);
    }
}

#[test]
fn profile_applies_to_every_result_except_those_of_plain_thresholds() {
    let directory = TestDirectory::new();
    // The room is above the default heat limit, and below that of a boiler room.
    let compute_values = |time_s: f32| [65.0 + 0.1 * (time_s / 100.0).sin(), 6.0];
    directory.write_file("boiler.csv", generate_recording(["temperature_c", "co_ppm"], 600, 10, compute_values));
    for (options, expected_count) in [("", 1), ("--profile boiler", 0)] {
        let result = directory.expect_json(&format!("evaluate boiler.csv --stress --json {options}"));
        assert_eq!(result["everyday"]["false_criticals"], expected_count);
        assert_eq!(result["everyday"]["plain_thresholds"]["false_warnings"], 1);
        let subsets = result["kits"].as_array().unwrap();
        let max_count = subsets.iter().filter_map(|row| row["everyday"]["false_criticals"].as_u64()).max();
        assert_eq!(max_count, Some(expected_count));
    }
}
