//! Everyday events, and the fires that resemble them, replayed with the built-in model and formula. The events are
//! written independently of the simulator that training uses.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::classifier::{Classifier, test_each_classifier};
use crate::support::recording::generate_recording;

const COLUMNS: [&str; 6] = ["temperature_c", "humidity_pct", "pm2_5_ugm3", "pm10_ugm3", "co_ppm", "tvoc_ppb"];
/// The length of the clean air before each event.
const EVENT_START_S: f32 = 600.0;

test_each_classifier! {
    door_closing_in_winter_stops_at_watch,
    fire_after_an_open_door_reaches_critical,
    shower_stops_at_watch_and_is_normal_in_a_bathroom,
    fire_during_a_shower_reaches_critical,
    gas_hob_is_a_co_hazard_at_watch_and_is_normal_in_a_kitchen,
    searing_on_gas_never_reaches_critical,
    car_exhaust_is_a_co_warning_and_stops_at_watch_in_a_garage,
    heavy_dust_never_reaches_critical_but_smoke_with_the_same_pm10_does,
    boiler_profile_raises_the_heat_limit_from_57_to_77_c,
    venting_battery_stops_at_watch_and_warns_within_a_minute_in_a_battery_zone,
}

/// Differences from clean air at 21 °C.
#[derive(Clone, Copy, Default)]
struct Rises {
    temperature_c: f32,
    /// Added to the relative humidity that the room's own moisture gives at the current temperature.
    humidity_pct: f32,
    pm2_5_ugm3: f32,
    /// The mass between 2.5 and 10 µm.
    coarse_ugm3: f32,
    co_ppm: f32,
    tvoc_ppb: f32,
}

impl Rises {
    fn add_rises(self, other: Self) -> Self {
        Self {
            temperature_c: self.temperature_c + other.temperature_c,
            humidity_pct: self.humidity_pct + other.humidity_pct,
            pm2_5_ugm3: self.pm2_5_ugm3 + other.pm2_5_ugm3,
            coarse_ugm3: self.coarse_ugm3 + other.coarse_ugm3,
            co_ppm: self.co_ppm + other.co_ppm,
            tvoc_ppb: self.tvoc_ppb + other.tvoc_ppb,
        }
    }
}

/// Returns a noisy recording of `COLUMNS`. `compute_rises` takes the seconds since `EVENT_START_S`, which is 0 before it.
fn generate_event(duration_s: u32, compute_rises: impl Fn(f32) -> Rises) -> String {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    generate_recording(COLUMNS, EVENT_START_S as u32 + duration_s, 2, |time_s| {
        let rises = compute_rises((time_s - EVENT_START_S).max(0.0));
        let humidity_pct = 40.0 * 0.94_f32.powf(rises.temperature_c) + rises.humidity_pct;
        let particle_gain = rng.random_range(0.98..1.02);
        [
            21.0 + rises.temperature_c + rng.random_range(-0.03..0.03),
            (humidity_pct + rng.random_range(-0.2..0.2)).min(100.0),
            particle_gain * (5.0 + rises.pm2_5_ugm3),
            particle_gain * (8.0 + rises.pm2_5_ugm3 + rises.coarse_ugm3),
            0.3 + rises.co_ppm + rng.random_range(-0.1..0.1),
            100.0 + rises.tvoc_ppb + rng.random_range(-5.0..5.0),
        ]
    })
}

/// Returns the response from 0 to 1 of a first-order system to an input that is on from 0 to `end_s`.
fn compute_pulse(time_s: f32, end_s: f32, time_constant_s: f32) -> f32 {
    let compute_step = |elapsed_s: f32| 1.0 - (-elapsed_s.max(0.0) / time_constant_s).exp();
    compute_step(time_s) - compute_step(time_s - end_s)
}

fn compute_open_door(time_s: f32, open_s: f32) -> Rises {
    Rises { temperature_c: -14.0 * compute_pulse(time_s, open_s, 45.0), ..Rises::default() }
}

fn compute_shower(time_s: f32) -> Rises {
    let level = compute_pulse(time_s, 900.0, 150.0);
    Rises { temperature_c: 5.0 * level, humidity_pct: 70.0 * level, pm2_5_ugm3: 2400.0 * level, ..Rises::default() }
}

/// Grows quadratically, and reaches the fixed limit on smoke after 300 s.
fn compute_smouldering_fire(time_s: f32) -> Rises {
    let growth = (time_s.max(0.0) / 300.0).powi(2);
    Rises { pm2_5_ugm3: 15_200.0 * growth, co_ppm: 60.0 * growth, tvoc_ppb: 3000.0 * growth, ..Rises::default() }
}

fn door_closing_in_winter_stops_at_watch(classifier: Classifier) {
    // The recovery starts at 18 °C a minute, which is twice the fixed limit on the rate of rise.
    for open_s in [180.0, 600.0, 1200.0] {
        let recording = generate_event(open_s as u32 + 900, |time_s| compute_open_door(time_s, open_s));
        classifier.replay_recording(recording).assert_state_at_most("watch");
    }
}

fn fire_after_an_open_door_reaches_critical(classifier: Classifier) {
    // Heat alone, at 12 °C a minute from 7 °C. It is 2 °C above the room's earlier temperature after 80 s.
    let recording = generate_event(780, |time_s| {
        let fire = Rises { temperature_c: 0.2 * (time_s - 600.0).max(0.0), ..Rises::default() };
        compute_open_door(time_s, f32::INFINITY).add_rises(fire)
    });
    let changes = classifier.replay_recording(recording);
    let delay_s = changes.find_critical_time().unwrap() - EVENT_START_S - 600.0;
    assert!((70.0..=90.0).contains(&delay_s), "{changes:#?}");
}

fn shower_stops_at_watch_and_is_normal_in_a_bathroom(classifier: Classifier) {
    let recording = generate_event(1800, compute_shower);
    classifier.replay_with_options(&recording, "").assert_state_at_most("watch");
    classifier.replay_with_options(&recording, "--profile bathroom").assert_state_at_most("normal");

    let with_smoke = generate_event(1800, |time_s| {
        let shower = compute_shower(time_s);
        Rises { pm2_5_ugm3: 5.0 * shower.pm2_5_ugm3, ..shower }
    });
    let changes = classifier.replay_with_options(&with_smoke, "--profile bathroom");
    assert!(changes.find_warning_time().is_some(), "mist must not explain 12,000 µg/m³: {changes:#?}");
}

fn fire_during_a_shower_reaches_critical(classifier: Classifier) {
    let recording =
        generate_event(700, |time_s| compute_shower(time_s).add_rises(compute_smouldering_fire(time_s - 400.0)));
    for options in ["", "--profile bathroom"] {
        let changes = classifier.replay_with_options(&recording, options);
        let ignition_s = EVENT_START_S + 400.0;
        assert!((0.0..150.0).contains(&(changes.find_warning_time().unwrap() - ignition_s)), "{changes:#?}");
        assert!(changes.find_critical_time().unwrap() - ignition_s < 240.0, "{changes:#?}");
    }
}

fn gas_hob_is_a_co_hazard_at_watch_and_is_normal_in_a_kitchen(classifier: Classifier) {
    let recording = generate_event(3000, |time_s| {
        let level = compute_pulse(time_s, 1800.0, 240.0);
        Rises { temperature_c: 3.0 * level, pm2_5_ugm3: 100.0 * level, co_ppm: 14.0 * level, ..Rises::default() }
    });
    let changes = classifier.replay_with_options(&recording, "");
    changes.assert_state_at_most("watch");
    changes.assert_hazard("co");
    classifier.replay_with_options(&recording, "--profile kitchen").assert_state_at_most("normal");
}

fn searing_on_gas_never_reaches_critical(classifier: Classifier) {
    let recording = generate_event(1200, |time_s| {
        let level = compute_pulse(time_s, 420.0, 60.0);
        Rises {
            temperature_c: 4.0 * level,
            pm2_5_ugm3: 2900.0 * level,
            co_ppm: 15.0 * level,
            tvoc_ppb: 1500.0 * level,
            ..Rises::default()
        }
    });
    assert_eq!(classifier.replay_with_options(&recording, "").find_highest_state(), "warning");
    assert_eq!(classifier.replay_with_options(&recording, "--profile kitchen").find_highest_state(), "watch");
}

fn car_exhaust_is_a_co_warning_and_stops_at_watch_in_a_garage(classifier: Classifier) {
    for door_open_s in [0.0, 240.0] {
        let recording = generate_event(1200, |time_s| {
            let level = compute_pulse(time_s, 300.0, 40.0);
            let exhaust = Rises { pm2_5_ugm3: 120.0 * level, co_ppm: 55.0 * level, ..Rises::default() };
            exhaust.add_rises(compute_open_door(time_s, door_open_s))
        });
        for (options, expected_state) in [("", "warning"), ("--profile garage", "watch")] {
            let changes = classifier.replay_with_options(&recording, options);
            assert_eq!(changes.find_highest_state(), expected_state, "{changes:#?}");
            changes.assert_hazard("co");
        }
    }
}

fn heavy_dust_never_reaches_critical_but_smoke_with_the_same_pm10_does(classifier: Classifier) {
    let generate_particles = |fine_fraction: f32| {
        generate_event(1200, |time_s| {
            let pm10_ugm3 = 19_000.0 * compute_pulse(time_s, 480.0, 60.0);
            let pm2_5_ugm3 = fine_fraction * pm10_ugm3;
            Rises { pm2_5_ugm3, coarse_ugm3: pm10_ugm3 - pm2_5_ugm3, ..Rises::default() }
        })
    };
    let [dust, smoke] = [0.15, 0.95].map(generate_particles);
    for (options, max_state) in [("", "warning"), ("--profile dusty", "watch")] {
        classifier.replay_with_options(&dust, options).assert_state_at_most(max_state);
        assert_eq!(classifier.replay_with_options(&smoke, options).find_highest_state(), "critical");
    }
}

fn boiler_profile_raises_the_heat_limit_from_57_to_77_c(classifier: Classifier) {
    let generate_room = |peak_c: f32| {
        generate_event(7200, |time_s| {
            let level = compute_pulse(time_s, f32::INFINITY, 1200.0);
            Rises { temperature_c: 19.0 + (peak_c - 40.0) * level, co_ppm: 6.0 * level, ..Rises::default() }
        })
    };
    assert_eq!(classifier.replay_recording(generate_room(60.0)).find_highest_state(), "critical");
    classifier.replay_with_options(&generate_room(60.0), "--profile boiler").assert_state_at_most("watch");
    assert_eq!(
        classifier.replay_with_options(&generate_room(80.0), "--profile boiler").find_highest_state(),
        "critical"
    );
}

fn venting_battery_stops_at_watch_and_warns_within_a_minute_in_a_battery_zone(classifier: Classifier) {
    let recording = generate_event(600, |time_s| {
        let level = (time_s / 120.0).min(1.0);
        Rises { pm2_5_ugm3: 40.0 * level, tvoc_ppb: 15_000.0 * level, ..Rises::default() }
    });
    for (options, expected_state, deadline_s) in [("", "watch", 120.0), ("--profile battery", "warning", 60.0)] {
        let changes = classifier.replay_with_options(&recording, options);
        assert_eq!(changes.find_highest_state(), expected_state, "{changes:#?}");
        assert!(changes.find_first_time(&[expected_state]).unwrap() <= EVENT_START_S + deadline_s, "{changes:#?}");
        changes.assert_hazard("gas");
    }
}
