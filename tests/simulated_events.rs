//! How `evaluate` scores simulated everyday events, and fires as low-cost sensors measure them.

use serde_json::{Value, json};

use crate::support::assertions::assert_contains_all;
use crate::support::corpus::{create_corpus, generate_fire_recording};
use crate::support::directory::TestDirectory;
use crate::support::recording::generate_recording;

const STATES: [&str; 4] = ["normal", "watch", "warning", "critical"];

fn find_row<'a>(rows: &'a Value, event: &str, profile: Option<&str>) -> &'a Value {
    rows.as_array().unwrap().iter().find(|row| row["event"] == event && row["profile"] == json!(profile)).unwrap()
}

fn sum_draws(counts: &Value, states: &[&str]) -> u64 {
    states.iter().map(|state| counts["highest_state"][state].as_u64().unwrap()).sum()
}

#[test]
fn events_are_scored_without_a_corpus_with_and_without_their_profiles() {
    let directory = TestDirectory::new();
    let result = directory.expect_json("evaluate --events 2 --seed 7 --json --report report.html");
    assert_eq!(result.as_object().unwrap().len(), 1);
    let simulated = &result["simulated_events"];
    assert_eq!((&simulated["draws"], &simulated["seed"]), (&json!(2), &json!(7)));
    assert!(simulated["fires_during_events"].is_null());

    let rows = &simulated["events"];
    for row in rows.as_array().unwrap() {
        let allowed_index = STATES.iter().position(|state| row["allowed_state"] == *state);
        for counts in [&row["unlimited_counter"], &row["counter_with_ceiling"]] {
            assert_eq!(sum_draws(counts, &STATES), 2, "{row}");
            let expected = allowed_index.map(|index| sum_draws(counts, &STATES[..=index]));
            assert_eq!(counts["within_allowed_state"], json!(expected), "{row}");
        }
    }
    let battery = |profile| &find_row(rows, "lithium battery vents", profile)["unlimited_counter"];
    assert_eq!(battery(None)["within_allowed_state"], 2);
    assert_eq!(battery(None)["plain_thresholds"]["within_allowed_state"], 0);
    assert_eq!(battery(Some("battery"))["warned_before_deadline"], 2);
    let car = &find_row(rows, "car starts", None)["unlimited_counter"];
    assert_eq!(car["warned_as_co_hazard"], sum_draws(car, &["warning"]));

    let expected = ["Simulated everyday events", "shower or tumble dryer", "Warning within 60 s", "is a CO hazard"];
    assert_contains_all(&directory.read_file("report.html"), &expected);
}

#[test]
fn fire_is_not_delayed_by_an_event_that_its_sensors_do_not_measure() {
    let directory = TestDirectory::new();
    directory.write_file("fire.csv", generate_fire_recording(0));
    let result = directory.expect_json("evaluate fire.csv --events 1 --no-model --json");
    assert_eq!(result["all_fires"]["fires"], 1);
    let rows = &result["simulated_events"]["fires_during_events"];
    let expected = json!({
        "event": "gas sensor drifts",
        "profile": null,
        "compared_state": "warning",
        "fires": 1,
        "raised_before_ignition": 0,
        "not_found": 0,
        "median_delay_s": 0.0,
        "max_delay_s": 0.0,
    });
    assert_eq!(find_row(rows, "gas sensor drifts", None), &expected);
    assert_eq!(find_row(rows, "toast", None)["compared_state"], "critical");
    assert_eq!(find_row(rows, "toast", Some("kitchen"))["compared_state"], "warning");
    let is_affected = |row: &Value| row["fires"] == 1 && row["median_delay_s"] != 0.0;
    assert!(rows.as_array().unwrap().iter().any(is_affected), "the events must reach the detector: {rows}");
}

#[test]
fn invalid_combinations_with_events_are_rejected() {
    let directory = TestDirectory::new();
    for (arguments, expected) in [
        ("", "RECORDINGS"),
        ("--events --stress", "RECORDINGS"),
        ("--events --cross-validate", "RECORDINGS"),
        ("--events 0", "DRAWS"),
        ("--events --profile kitchen", "--profile"),
    ] {
        directory.expect_failure(&format!("evaluate {arguments}"), &[expected]);
    }
}

#[test]
fn particle_counters_are_stress_tested_on_fires_with_smoke_and_an_alarm() {
    let directory = create_corpus();
    let compute_values = |time_s: f32| [21.0 + 0.5 * time_s, f32::from(time_s > 90.0)];
    directory.write_file("corpus/heat.csv", generate_recording(["temperature_c", "alarm"], 120, 1, compute_values));
    let result = directory.expect_json("evaluate corpus/heat.csv corpus/fire-0.csv corpus/home-0.csv --stress --json");
    let find_fires =
        |name: &str| &result["variations"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()["fires"];
    assert_eq!(find_fires("as recorded")["fires"], 2);
    assert_eq!(find_fires("particles + CO lagging 20 s + heat lagging 30 s")["fires"], 1);
    assert_eq!(find_fires("drawn sensors over everyday air")["fires"], 10);
    // Plain thresholds need 3,790 µg/m³, which only the two higher ranges can report.
    for (ceiling, expected) in
        [("ceiling 1,000", 0), ("noisy ceiling 3,300", 0), ("ceiling 6,553.4", 1), ("no ceiling", 1)]
    {
        let fires = find_fires(&format!("particles + heat lagging 30 s, {ceiling}"));
        assert_eq!(fires["plain_thresholds"]["warned_before_alarm"], expected, "{ceiling}");
    }
}
