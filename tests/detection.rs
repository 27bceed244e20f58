//! The safety rules with the built-in model and formula, checked by replaying synthetic recordings.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::assertions::assert_contains_all;
use crate::support::classifier::{Classifier, test_each_classifier};
use crate::support::recording::generate_recording;

const ALL_MODALITIES: [&str; 4] = ["temperature_c", "pm2_5_ugm3", "co_ppm", "tvoc_ppb"];
/// Values of `ALL_MODALITIES`.
const CLEAN_AIR: [f32; 4] = [21.0, 5.0, 0.2, 100.0];
const HOUR_S: f32 = 3600.0;

test_each_classifier! {
    single_outlier_never_reaches_critical,
    saturated_voc_sensor_is_capped_at_watch_with_a_smoke_sensor_and_at_warning_without,
    saturated_sensor_with_a_second_modality_is_critical,
    initial_zero_temperatures_stay_normal,
    eight_hour_fire_is_not_absorbed_into_the_baseline,
    fast_and_slow_temperature_ramps_reach_critical,
    fire_present_at_startup_reaches_critical_with_a_reason,
    days_of_outdoor_smoke_neither_warn_nor_mask_a_fire,
    periodic_sensor_self_heating_does_not_warn,
    gas_resistance_outlier_neither_warns_nor_masks_a_fire,
    gas_resistance_drift_does_not_warn,
    particle_readings_alternating_at_saturation_warn_and_are_critical_with_heat,
    saturation_of_pm10_alone_does_not_warn,
}

fn single_outlier_never_reaches_critical(classifier: Classifier) {
    let outliers =
        [[85.0, 6e4, 900.0, 6e4], [1000.0, 1e6, 1e4, 1e6], [33.0, 3000.0, 20.0, 2e4], [-30.0, 0.0, -40.0, 0.0]];
    for interval_s in [1, 10, 60] {
        for outlier in outliers {
            for row_index in [0, 1, 2, 50] {
                let recording = generate_recording(ALL_MODALITIES, 100 * interval_s as u32, interval_s, |time_s| {
                    if time_s as usize == row_index * interval_s { outlier } else { CLEAN_AIR }
                });
                let critical_time_s = classifier.replay_recording(recording).find_critical_time();
                assert_eq!(critical_time_s, None, "{outlier:?} in row {row_index}, at an interval of {interval_s} s");
            }
        }
    }
}

fn saturated_voc_sensor_is_capped_at_watch_with_a_smoke_sensor_and_at_warning_without(classifier: Classifier) {
    // Hand gel saturates both outputs of a VOC sensor.
    let tvoc_at = |time_s: f32| if time_s > 60.0 { 60_000.0 } else { 100.0 };
    let eco2_at = |time_s: f32| if time_s > 60.0 { 57_330.0 } else { 400.0 };

    let columns = ["tvoc_ppb", "eco2_ppm", "temperature_c", "pm2_5_ugm3"];
    let recording = generate_recording(columns, 1800, 1, |time_s| [tvoc_at(time_s), eco2_at(time_s), 21.0, 5.0]);
    let with_smoke_sensor = classifier.replay_recording(recording);
    assert!(with_smoke_sensor.find_first_time(&["watch"]).is_some());
    assert_eq!(with_smoke_sensor.find_warning_time(), None);

    let columns = ["tvoc_ppb", "eco2_ppm", "temperature_c"];
    let recording = generate_recording(columns, 1800, 1, |time_s| [tvoc_at(time_s), eco2_at(time_s), 21.0]);
    let without_smoke_sensor = classifier.replay_recording(recording);
    assert!(without_smoke_sensor.find_warning_time().is_some());
    assert_eq!(without_smoke_sensor.find_critical_time(), None);
}

fn saturated_sensor_with_a_second_modality_is_critical(classifier: Classifier) {
    let values_at = |time_s| if time_s > 60.0 { [1000.0, 35.0] } else { [5.0, 0.0] };
    let changes = classifier.replay_recording(generate_recording(["pm2_5_ugm3", "co_ppm"], 300, 1, values_at));
    assert!(changes.find_critical_time().unwrap() < 90.0, "{changes:?}");
}

fn initial_zero_temperatures_stay_normal(classifier: Classifier) {
    for zero_duration_s in [1.0, 5.0, 120.0] {
        let recording = generate_recording(ALL_MODALITIES, 600, 1, |time_s| {
            [if time_s < zero_duration_s { 0.0 } else { 24.0 }, 5.0, 0.2, 100.0]
        });
        assert_eq!(classifier.replay_recording(recording).find_first_time(&["watch", "warning", "critical"]), None);
    }
}

fn eight_hour_fire_is_not_absorbed_into_the_baseline(classifier: Classifier) {
    let growth_at = |time_s: f32| time_s / (8.0 * HOUR_S);
    let recording = generate_recording(["pm2_5_ugm3", "co_ppm"], 8 * 3600, 10, |time_s| {
        [5.0 + 12e3 * growth_at(time_s), 60.0 * growth_at(time_s)]
    });
    let smoke_and_co = classifier.replay_recording(recording);
    assert!(smoke_and_co.find_warning_time().unwrap() < 3.0 * HOUR_S, "{smoke_and_co:?}");
    assert!(smoke_and_co.find_critical_time().unwrap() < 4.0 * HOUR_S, "{smoke_and_co:?}");

    let recording = generate_recording(["obscuration_pct_ft"], 8 * 3600, 10, |time_s| [5.0 * growth_at(time_s)]);
    let smoke_only = classifier.replay_recording(recording);
    assert!(smoke_only.find_warning_time().unwrap() < smoke_only.find_critical_time().unwrap(), "{smoke_only:?}");
}

fn fast_and_slow_temperature_ramps_reach_critical(classifier: Classifier) {
    for rise_c_per_min in [0.5, 12.0] {
        let recording = generate_recording(ALL_MODALITIES, 5000, 1, |time_s| {
            [(21.0 + time_s * rise_c_per_min / 60.0).min(90.0), 5.0, 0.2, 100.0]
        });
        assert!(classifier.replay_recording(recording).find_critical_time().is_some(), "{rise_c_per_min} °C/min");
    }
}

fn fire_present_at_startup_reaches_critical_with_a_reason(classifier: Classifier) {
    let recording = generate_recording(ALL_MODALITIES, 300, 1, |time_s| [25.0, 8000.0 + time_s, 35.0, 3000.0]);
    let changes = classifier.replay_recording(recording);
    assert!(changes.find_critical_time().unwrap() <= 30.0, "{changes:?}");
    let last_row = changes.rows.last().unwrap();
    assert_contains_all(
        &format!("{} {}", last_row["reason"], last_row["recommendation"]),
        &["CO up", "ppm in", "Get everyone out"],
    );
}

fn days_of_outdoor_smoke_neither_warn_nor_mask_a_fire(classifier: Classifier) {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let changes = classifier.replay_recording(generate_recording(ALL_MODALITIES, 73 * 3600, 30, |time_s| {
        let haze_ugm3 =
            if time_s < HOUR_S { 5.0 } else { 550.0 + 230.0 * (time_s / 5000.0).sin() + rng.random_range(-20.0..20.0) };
        let fire_growth = ((time_s - 72.0 * HOUR_S).max(0.0) / HOUR_S).powi(2);
        [
            21.0 + (time_s / 9000.0).sin(),
            haze_ugm3 + 14e3 * fire_growth,
            haze_ugm3 / 400.0 + 50.0 * fire_growth,
            100.0 + haze_ugm3,
        ]
    }));
    assert!((72.0 * HOUR_S..72.4 * HOUR_S).contains(&changes.find_warning_time().unwrap()), "{changes:?}");
    assert!(changes.find_critical_time().is_some());
}

fn periodic_sensor_self_heating_does_not_warn(classifier: Classifier) {
    for phase_s in [0.0, 15.0, 30.0, 45.0] {
        let recording = generate_recording(ALL_MODALITIES, 900, 1, |time_s| {
            [21.0 + 1.35 * ((time_s + phase_s) * 0.105).sin(), 5.0, 0.2, 100.0]
        });
        assert_eq!(classifier.replay_recording(recording).find_warning_time(), None, "phase {phase_s} s");
    }
}

fn gas_resistance_outlier_neither_warns_nor_masks_a_fire(classifier: Classifier) {
    let fire_start_s = 600.0;
    for outlier_ohm in [5.0, 5e6] {
        for outlier_time_s in [30.0, 31.0, 32.0, 200.0] {
            let changes = classifier.replay_recording(generate_recording(["gas_resistance_ohm"], 1200, 1, |time_s| {
                let resistance_ohm = 1e5 / (1.0 + (time_s - fire_start_s).max(0.0) / 30.0);
                [if time_s == outlier_time_s { outlier_ohm } else { resistance_ohm }]
            }));
            assert!(
                changes.find_warning_time().is_some_and(|time_s| time_s > fire_start_s),
                "{outlier_ohm} Ω at {outlier_time_s} s: {changes:?}"
            );
        }
    }
}

fn gas_resistance_drift_does_not_warn(classifier: Classifier) {
    let recording =
        generate_recording(["gas_resistance_ohm"], 240 * 3600, 120, |time_s| [2e5 * (-time_s / (72.0 * HOUR_S)).exp()]);
    assert_eq!(classifier.replay_recording(recording).find_warning_time(), None);
}

fn particle_readings_alternating_at_saturation_warn_and_are_critical_with_heat(classifier: Classifier) {
    let replay_at_temperature = |temperature_c| {
        let values_at = |time_s| [999.0 + time_s % 2.0, temperature_c];
        classifier.replay_recording(generate_recording(["pm2_5_ugm3", "temperature_c"], 600, 1, values_at))
    };
    let without_heat = replay_at_temperature(21.0);
    assert!(without_heat.find_warning_time().is_some());
    assert_eq!(without_heat.find_critical_time(), None);
    let with_heat = replay_at_temperature(55.0);
    assert!(with_heat.find_critical_time().unwrap() < 15.0, "{with_heat:?}");
}

fn saturation_of_pm10_alone_does_not_warn(classifier: Classifier) {
    let values_at = |time_s| if time_s > 60.0 { [100.0, 1000.0] } else { [5.0, 9.0] };
    let changes = classifier.replay_recording(generate_recording(["pm2_5_ugm3", "pm10_ugm3"], 600, 1, values_at));
    assert_eq!(changes.find_warning_time(), None);
}
