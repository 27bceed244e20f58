//! How `replay` recognises that a particle counter is at the top of its range.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::directory::TestDirectory;
use crate::support::recording::generate_recording;

/// The time at which the reading steps from clean air to its plateau.
const STEP_TIME_S: f32 = 60.0;

/// Returns the seconds from the step to the first row whose reason names saturation. During `duration_s` the counter
/// reads `plateau_ugm3`, with uniform noise of up to `noise_ugm3`.
fn measure_saturation_delay_s(plateau_ugm3: f32, noise_ugm3: f32, duration_s: f32) -> Option<f32> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let plateau_period_s = STEP_TIME_S..STEP_TIME_S + duration_s;
    let recording = generate_recording(["pm2_5_ugm3"], plateau_period_s.end as u32 + 30, 1, |time_s| {
        let noise = rng.random_range(-1.0..1.0);
        [if plateau_period_s.contains(&time_s) { plateau_ugm3 + noise_ugm3 * noise } else { 5.0 + noise }]
    });
    let rows = TestDirectory::new().write_file("air.csv", recording).expect_csv("replay air.csv");
    let row = rows.iter().find(|row| row["reason"].contains("top of the sensor's range"))?;
    Some(row["time_s"].parse::<f32>().unwrap() - STEP_TIME_S)
}

#[track_caller]
fn assert_delay_within(delay_s: Option<f32>, expected_s: Range<f32>) {
    assert!(delay_s.is_some_and(|delay_s| expected_s.contains(&delay_s)), "expected {expected_s:?}, got {delay_s:?}");
}

#[test]
fn known_ceilings_are_recognised_within_seconds_and_a_noisy_one_before_the_warning_timeout() {
    assert_delay_within(measure_saturation_delay_s(1000.0, 0.0, 120.0), 10.0..30.0);
    assert_delay_within(measure_saturation_delay_s(3300.0, 150.0, 120.0), 45.0..90.0);
    assert_delay_within(measure_saturation_delay_s(6553.4, 0.0, 120.0), 10.0..30.0);
}

#[test]
fn flat_round_value_is_an_unknown_ceiling_only_after_five_minutes() {
    assert_eq!(measure_saturation_delay_s(1500.0, 0.0, 120.0), None);
    assert_delay_within(measure_saturation_delay_s(1500.0, 0.0, 420.0), 300.0..330.0);
}

#[test]
fn varying_or_low_plateau_is_not_a_ceiling() {
    assert_eq!(measure_saturation_delay_s(1500.0, 20.0, 900.0), None);
    assert_eq!(measure_saturation_delay_s(500.0, 0.0, 900.0), None);
}

/// Returns the seconds from the step to the first Warning of a counter that then stays at 1,000 µg/m³, but for one
/// reading of `dip_ugm3` each minute.
fn measure_warning_delay_s(dip_ugm3: f32, humidity_pct: f32, options: &str) -> Option<f32> {
    let recording = generate_recording(["pm2_5_ugm3", "temperature_c", "humidity_pct"], 900, 1, |time_s| {
        let smoke_ugm3 = if time_s % 60.0 == 59.0 { dip_ugm3 } else { 1000.0 };
        [if time_s < STEP_TIME_S { 5.0 } else { smoke_ugm3 }, 21.0, humidity_pct]
    });
    let rows = TestDirectory::new().write_file("air.csv", recording).expect_csv(&format!("replay {options} air.csv"));
    let row = rows.iter().find(|row| row["state"] == "warning")?;
    Some(row["time_s"].parse::<f32>().unwrap() - STEP_TIME_S)
}

#[test]
fn single_lower_readings_do_not_restart_saturation() {
    assert_delay_within(measure_warning_delay_s(900.0, 45.0, ""), 0.0..95.0);
    assert_delay_within(measure_warning_delay_s(300.0, 45.0, "--profile kitchen"), 600.0..605.0);
}

#[test]
fn damp_air_without_added_water_explains_saturation_for_only_three_minutes() {
    assert_delay_within(measure_warning_delay_s(1000.0, 96.0, ""), 270.0..275.0);
}

#[test]
fn smoke_that_climbs_through_the_noisy_ceiling_is_not_saturated() {
    let recording = generate_recording(["pm2_5_ugm3"], 900, 1, |time_s| [5.0 + 5.1 * time_s]);
    let rows = TestDirectory::new().write_file("air.csv", recording).expect_csv("replay air.csv");
    assert!(rows.iter().all(|row| !row["reason"].contains("top of the sensor's range")));
}

#[test]
fn heat_with_co_is_critical_beside_a_counter_that_sees_nothing() {
    let recording = generate_recording(["pm2_5_ugm3", "temperature_c", "co_ppm"], 240, 1, |time_s| {
        let elapsed_s = (time_s - STEP_TIME_S).max(0.0);
        [5.0, 21.0 + 0.11 * elapsed_s, 0.5 * elapsed_s]
    });
    let rows = TestDirectory::new().write_file("air.csv", recording).expect_csv("replay air.csv");
    assert_eq!(rows.last().unwrap()["state"], "critical");
}

#[test]
fn battery_zone_stays_at_watch_while_the_gas_remains() {
    let recording = generate_recording(["pm2_5_ugm3", "tvoc_ppb"], 3600, 5, |time_s| {
        [5.0, if time_s < STEP_TIME_S { 100.0 } else { 6000.0 + time_s % 7.0 }]
    });
    let rows = TestDirectory::new().write_file("air.csv", recording).expect_csv("replay --profile battery air.csv");
    assert!(rows.iter().any(|row| row["state"] == "warning"));
    assert_eq!(rows.last().unwrap()["state"], "watch");
}

#[test]
fn dust_that_settles_from_the_noisy_ceiling_is_never_critical() {
    let recording = generate_recording(["pm2_5_ugm3", "pm10_ugm3"], 600, 1, |time_s| {
        let pm25_ugm3 = if time_s < 300.0 { 3300.5 } else { 3000.5 } + time_s % 7.0;
        if time_s < STEP_TIME_S { [5.0, 8.0] } else { [pm25_ugm3, 6.0 * pm25_ugm3 + 0.25] }
    });
    let rows = TestDirectory::new().write_file("air.csv", recording).expect_csv("replay air.csv");
    assert!(rows.iter().any(|row| row["state"] == "watch"));
    assert!(rows.iter().all(|row| row["state"] != "critical"));
}
