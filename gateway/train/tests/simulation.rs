//! The sensor model, the simulated everyday events, and the overlay of fires on other air.

use emberwatch_detect::smoke;
use emberwatch_quantities::Quantity::{self, *};
use emberwatch_quantities::{Millis, Sample};
use emberwatch_train::corpus::{FireTimes, LabelledRecording};
use emberwatch_train::simulation::{
    ChannelModel, EverydayEvent, ParticleCeiling, SensorModel, draw_fire_variant, overlay_fire, scale_rises,
    truncate_fire,
};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

fn create_rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn generate_recording<const N: usize>(
    duration_s: u64,
    interval_s: u64,
    compute_values: impl Fn(f32) -> [(Quantity, f32); N],
) -> LabelledRecording {
    let seconds = (0..=duration_s).step_by(interval_s as usize);
    let samples = seconds.map(|second| (Millis::from_secs(second), Sample::from_iter(compute_values(second as f32))));
    let mut recording = LabelledRecording::default().with_samples(samples);
    recording.interval = Millis::from_secs(interval_s);
    recording
}

/// Returns 20 minutes with an alarm at 200 s. Every channel rises linearly from 10 s on.
fn generate_fire() -> LabelledRecording {
    let mut fire = generate_recording(1200, 2, |time_s| {
        let burn_time_s = (time_s - 10.0).max(0.0);
        [(ObscurationPctFt, 0.01 * burn_time_s), (CoPpm, 0.1 * burn_time_s), (TemperatureC, 28.0 + 0.1 * burn_time_s)]
    });
    fire.fire = Some(FireTimes::from_alarm(200.0));
    fire
}

fn get_column(recording: &LabelledRecording, quantity: Quantity) -> &[f32] {
    recording.columns().find(|(column_quantity, _)| *column_quantity == quantity).map_or(&[], |(_, values)| values)
}

fn get_value(recording: &LabelledRecording, quantity: Quantity, time_s: u64) -> f32 {
    get_column(recording, quantity)[recording.times().partition_point(|time| time.as_secs() < time_s)]
}

fn compute_range(values: &[f32]) -> (f32, f32) {
    values.iter().fold((f32::INFINITY, f32::NEG_INFINITY), |(min, max), value| (min.min(*value), max.max(*value)))
}

#[track_caller]
fn assert_near(actual: f32, expected: f32, tolerance: f32) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}

#[test]
fn ideal_sensors_keep_times_values_and_missing_readings() {
    let fire = generate_fire();
    let gapped = fire.with_samples(fire.iter_samples().map(|(time, sample)| {
        (time, if time.as_secs() % 6 == 2 { Sample::from_iter([(CoPpm, -1.5)]) } else { sample })
    }));
    assert!(SensorModel::IDEAL.apply(&gapped, &mut create_rng(0)).iter_samples().eq(gapped.iter_samples()));
}

#[test]
fn each_sensor_follows_a_step_with_its_own_time_constant() {
    let air = generate_recording(200, 1, |time_s| {
        [TemperatureC, HumidityPct, CoPpm, TvocPpb, Pm25Ugm3].map(|quantity| (quantity, f32::from(time_s > 100.0)))
    });
    let [heat, humidity, co, gas, particles] = [40.0, 30.0, 20.0, 10.0, 5.0].map(ChannelModel::from_lag);
    for interval in [None, Some(Millis::from_secs(5))] {
        let sensors = SensorModel { interval, heat, humidity, co, gas, particles, particle_counter: None };
        let readings = sensors.apply(&air, &mut create_rng(0));
        for (quantity, lag_s) in [(TemperatureC, 40), (HumidityPct, 30), (CoPpm, 20), (TvocPpb, 10), (Pm25Ugm3, 5)] {
            assert_near(get_value(&readings, quantity, 100 + lag_s), 0.632, 0.001);
        }
    }
}

#[test]
fn no_reading_depends_on_a_later_row() {
    let generate_air = |later_rise: f32| {
        generate_recording(140, 7, |time_s| {
            let value = 20.0 + 0.1 * time_s + if time_s >= 70.0 { later_rise } else { 0.0 };
            [TemperatureC, HumidityPct, CoPpm, TvocPpb, ObscurationPctFt].map(|quantity| (quantity, value))
        })
    };
    for seed in 0..30 {
        let sensors = SensorModel::draw(&mut create_rng(seed));
        let [first, second] = [0.0, 30.0].map(|rise| sensors.apply(&generate_air(rise), &mut create_rng(seed)));
        for ((time, first_row), (_, second_row)) in first.iter_samples().zip(second.iter_samples()) {
            assert_eq!(first_row == second_row, time.as_secs() < 70, "seed {seed}, {time:?}");
        }
    }
}

#[test]
fn noise_has_its_deviation_and_readings_have_their_resolution() {
    let air = generate_recording(4000, 1, |_| [(CoPpm, 100.0)]);
    let co = ChannelModel { absolute_noise: 3.0, relative_noise: 0.04, resolution: 0.5, ..ChannelModel::IDEAL };
    let readings = SensorModel { co, ..SensorModel::IDEAL }.apply(&air, &mut create_rng(0));
    let values = get_column(&readings, CoPpm);
    let variance = values.iter().map(|value| (value - 100.0).powi(2)).sum::<f32>() / values.len() as f32;
    assert_near(variance.sqrt(), 5.0, 0.2);
    assert!(values.iter().all(|value| value % 0.5 == 0.0));
}

#[test]
fn particle_counter_converts_obscuration_and_stops_at_its_ceiling() {
    let air = generate_recording(500, 1, |time_s| [(ObscurationPctFt, if time_s == 0.0 { -0.2 } else { 5.0 })]);
    let [flat_1000, noisy, flat_6553, unlimited] = ParticleCeiling::ALL.map(|ceiling| {
        let sensors = SensorModel { particle_counter: Some(ceiling), ..SensorModel::IDEAL };
        let readings = sensors.apply(&air, &mut create_rng(0));
        assert_eq!(readings.columns().count(), 1);
        assert_eq!(get_value(&readings, Pm25Ugm3, 0), 0.0);
        compute_range(&get_column(&readings, Pm25Ugm3)[1..])
    });
    assert_eq!(flat_1000, (1000.0, 1000.0));
    assert_near(noisy.0, 3000.0, 100.0);
    assert_near(noisy.1, 3600.0, 100.0);
    assert_eq!(flat_6553, (6553.4, 6553.4));
    assert_eq!(unlimited.0, smoke::obscuration_to_mass(5.0));
}

#[test]
fn events_are_constant_before_their_onset_plausible_and_decay() {
    for (event, seed) in EverydayEvent::ALL.into_iter().flat_map(|event| (0..3).map(move |seed| (event, seed))) {
        let draw = event.simulate(&mut create_rng(seed));
        assert!((60..=2400).contains(&draw.onset.as_secs()) && draw.onset < draw.decay_start, "{event:?}");
        assert!(draw.air.columns().count() >= 6 && !draw.air.is_fire(), "{event:?}");
        let lead_in_row_count = draw.air.times().partition_point(|time| *time <= draw.onset);
        for (quantity, values) in draw.air.columns() {
            let label = format!("{event:?}, seed {seed}, {quantity}");
            assert!(values.iter().all(|value| quantity.is_plausible(*value)), "{label}");
            assert!(values[..lead_in_row_count].iter().all(|value| *value == values[0]), "{label}");
            let (min, max) = compute_range(values);
            let remainder = (values[values.len() - 1] - values[0]).abs();
            assert!(quantity == HumidityPct || remainder <= 0.06 * (max - min), "{label}");
        }
    }
}

#[test]
fn events_reach_the_bounds_of_their_ranges_and_do_not_exceed_them() {
    use EverydayEvent::*;
    // Each row has the largest difference between the highest and the lowest value of a quantity.
    for (event, quantity, max_change) in [
        (WinterDoor, TemperatureC, 15.0),
        (FanHeater, TemperatureC, 12.0),
        (Shower, Pm25Ugm3, 2500.0),
        (Shower, CoPpm, 0.0),
        (Searing, Pm25Ugm3, 3000.0),
        (Searing, CoPpm, 15.0),
        (CarStartWithDoor, CoPpm, 60.0),
        (HeavyDust, Pm10Ugm3, 20_000.0),
    ] {
        let changes: Vec<f32> = (0..20)
            .map(|seed| compute_range(get_column(&event.simulate(&mut create_rng(seed)).air, quantity)))
            .map(|(min, max)| max - min)
            .collect();
        let (_, largest) = compute_range(&changes);
        assert!((0.9 * max_change..=1.001 * max_change).contains(&largest), "{event:?}, {quantity}: {largest}");
    }
}

#[test]
fn humidity_falls_by_about_six_percent_a_degree_when_no_water_is_added() {
    let draw = EverydayEvent::FanHeater.simulate(&mut create_rng(1));
    let (min_c, max_c) = compute_range(get_column(&draw.air, TemperatureC));
    let (min_pct, max_pct) = compute_range(get_column(&draw.air, HumidityPct));
    assert_near((max_pct / min_pct).ln() / (max_c - min_c), 0.06, 0.006);
}

#[test]
fn overlay_adds_the_rises_of_a_fire_to_a_background_that_continues() {
    let background = generate_recording(7200, 60, |time_s| {
        [(Pm25Ugm3, 0.1 * time_s), (TemperatureC, 15.0), (HumidityPct, 60.0), (TvocPpb, 200.0)]
    });
    let overlaid = overlay_fire(&generate_fire(), &background, Millis::from_secs(1000), Millis::from_secs(600));
    let times = overlaid.fire.expect("an overlaid fire keeps its times");
    assert_eq!((times.ignition_s, times.alarms.map(|alarms| alarms.first_s)), (600.0, Some(800.0)));
    assert_eq!(overlaid.get_duration_s(), 1800.0);

    assert_near(get_value(&overlaid, ObscurationPctFt, 10), smoke::mass_to_obscuration(101.0), 1e-5);
    assert_near(get_value(&overlaid, ObscurationPctFt, 710), 1.0 + smoke::mass_to_obscuration(171.0), 1e-5);
    assert_near(get_value(&overlaid, TemperatureC, 710), 25.0, 1e-3);
    assert_near(get_value(&overlaid, HumidityPct, 10), 60.0, 1e-3);
    assert_near(get_value(&overlaid, HumidityPct, 710), 32.3, 0.2);
    assert_near(get_value(&overlaid, CoPpm, 710) - get_value(&overlaid, CoPpm, 10), 10.0, 1e-3);
    assert!(get_column(&overlaid, TvocPpb).is_empty() && get_column(&overlaid, Pm25Ugm3).is_empty());
}

#[test]
fn noise_in_the_first_readings_of_a_zeroed_channel_does_not_offset_the_fire() {
    let fire = generate_recording(20, 2, |time_s| {
        [(CoPpm, [-1.9, 7.5, 3.4].get(time_s as usize / 2).map_or(20.0, |ppm| *ppm))]
    });
    let background = generate_recording(600, 60, |_| [(CoPpm, 2.0)]);
    assert_eq!(get_value(&overlay_fire(&fire, &background, Millis::ZERO, Millis::from_secs(100)), CoPpm, 120), 22.0);
}

#[test]
fn gains_scale_the_rise_of_each_modality_and_not_its_initial_level() {
    let scaled = scale_rises(&generate_fire(), [2.0, 3.0, 0.5, 1.0]);
    for (quantity, expected) in [(ObscurationPctFt, 2.0), (CoPpm, 30.0), (TemperatureC, 33.0)] {
        assert_near(get_value(&scaled, quantity, 110), expected, 1e-3);
    }
}

#[test]
fn fire_is_truncated_after_its_alarm_or_else_after_its_ignition() {
    let mut fire = generate_fire();
    assert_eq!(truncate_fire(&fire).get_duration_s(), 800.0);
    fire.fire = Some(FireTimes { ignition_s: 10.0, alarms: None });
    assert_eq!(truncate_fire(&fire).get_duration_s(), 310.0);
}

#[test]
fn variants_are_reproducible_plausible_and_need_a_long_enough_background() {
    let fire = generate_fire();
    let [short, long] = [600, 7200].map(|duration_s| generate_recording(duration_s, 60, |_| [(Pm25Ugm3, 9.0)]));
    assert!(draw_fire_variant(&fire, &[&short], 1.5, &mut create_rng(0)).is_none());
    let mut kits = std::collections::BTreeSet::new();
    for seed in 0..20 {
        let draw_variant = || draw_fire_variant(&fire, &[&short, &long], 1.5, &mut create_rng(seed));
        let variant = draw_variant().expect("one background is long enough");
        assert!(draw_variant().is_some_and(|repeated| repeated.iter_samples().eq(variant.iter_samples())));
        assert!(variant.fire.is_some_and(|times| (300.0..=1800.0).contains(&times.ignition_s)), "seed {seed}");
        for (quantity, values) in variant.columns() {
            assert!(values.iter().all(|value| quantity.is_plausible(*value)), "seed {seed}, {quantity}");
        }
        kits.insert(variant.columns().map(|(quantity, _)| quantity).collect::<Vec<_>>());
    }
    assert!(kits.len() >= 5, "{kits:?}");
}
