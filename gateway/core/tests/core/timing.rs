//! Timeouts, repeated samples, and the fixed limits across gaps and dropouts.

use emberwatch_core::*;
use emberwatch_quantities::Millis;
use emberwatch_quantities::Quantity::{self, *};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::*;

/// The initial estimates that the daemon uses for a serial node and for an MQTT node.
const DEFAULT_INTERVALS_S: [u64; 2] = [2, 60];
const WILD: Readings = &[(TemperatureC, 100.0), (Pm25Ugm3, 90_000.0), (CoPpm, 9000.0)];

/// Returns the true value at a given second.
type Signal = fn(u64) -> f32;

/// The zone Hall with the node a, whose model always returns `risk`.
fn create_site(expected_interval_s: u64, is_interval_configured: bool, risk: f32) -> SiteConfig {
    let mut zone = create_zone("Hall", &["a"], create_constant_model(risk));
    zone.nodes[0].expected_interval = Millis::from_secs(expected_interval_s);
    zone.nodes[0].is_interval_configured = is_interval_configured;
    SiteConfig { zones: vec![zone], ..SiteConfig::default() }
}

fn start_node(expected_interval_s: u64, is_interval_configured: bool) -> TestHarness {
    TestHarness::start(create_site(expected_interval_s, is_interval_configured, 0.0), PersistentState::default())
}

/// Sends `sample_count` clean samples, `interval_s` apart. Returns the number of seconds that ended with a fault.
fn send_samples(harness: &mut TestHarness, sample_count: u32, interval_s: u32) -> usize {
    let is_sample_due = (1..=sample_count * interval_s).map(|second| second % interval_s == 0);
    is_sample_due.filter(|is_due| !harness.run_second([if *is_due { CLEAN } else { SILENT }]).faults.is_empty()).count()
}

/// Returns the seconds of silence until the node is a fault.
fn measure_timeout(harness: &mut TestHarness) -> Option<u32> {
    (1..3000).find(|_| harness.run_second([SILENT]).faults == [Fault::NodeSilent { node: "a".into() }])
}

/// Sends `readings` at `time_ms`, and returns the zone's state.
fn send_at(harness: &mut TestHarness, time_ms: u64, readings: Readings) -> State {
    harness.now = Millis(time_ms);
    harness.send_message("a", readings, None);
    harness.get_status().zones[0].state
}

/// Returns the second at which a serial node that reports `value_at(second)`, if any, reaches a fixed limit.
fn measure_trip_time(max_s: u64, quantity: Quantity, mut value_at: impl FnMut(u64) -> Option<f32>) -> Option<u64> {
    let mut harness = start_node(2, false);
    (0..max_s).find(|second| {
        value_at(*second)
            .is_some_and(|value| send_at(&mut harness, second * 1000, &[(quantity, value)]) == State::Critical)
    })
}

/// A temperature that is 20 °C until `start_s`, and then rises by 9 °C a minute.
fn compute_ramp_c(second: u64, start_s: u64) -> f32 {
    20.0 + second.saturating_sub(start_s) as f32 * 0.15
}

#[test]
fn configured_interval_gives_the_same_timeout_at_any_reporting_rate() {
    for (configured_s, actual_s, expected_timeout_s) in [(1, 1, 6), (1, 20, 6), (900, 12, 2703), (10, 1, 33)] {
        let mut harness = start_node(configured_s, true);
        send_samples(&mut harness, 10, actual_s);
        assert_eq!(measure_timeout(&mut harness), Some(expected_timeout_s), "{configured_s} s and {actual_s} s");
    }
}

#[test]
fn reload_applies_a_new_interval_to_the_last_reading() {
    for (old_interval, new_interval, expected_timeout_s) in [
        ((900, true), (1, true), 6),
        ((1, true), (60, true), 183),
        ((2, false), (60, true), 183),
        ((900, true), (2, false), 9),
    ] {
        let mut harness = start_node(old_interval.0, old_interval.1);
        send_samples(&mut harness, 20, 1);
        harness.reload(create_site(new_interval.0, new_interval.1, 0.0));
        assert_eq!(measure_timeout(&mut harness), Some(expected_timeout_s), "{old_interval:?} to {new_interval:?}");
    }
}

#[test]
fn reload_applies_a_new_interval_to_a_node_that_has_never_reported() {
    let mut harness = start_node(900, true);
    harness.reload(create_site(1, true, 0.0));
    assert_eq!(measure_timeout(&mut harness), Some(8));
}

#[test]
fn node_that_slows_down_from_1_hz_is_a_fault_within_ten_seconds() {
    for initial_s in DEFAULT_INTERVALS_S {
        let mut harness = start_node(initial_s, false);
        send_samples(&mut harness, 6, 1);
        for interval_s in [2, 5, 15, 45, 130] {
            send_samples(&mut harness, 6, interval_s);
        }
        assert_eq!(measure_timeout(&mut harness), Some(9), "initial estimate {initial_s} s");
    }
}

#[test]
fn learned_timeout_survives_a_rename_and_restarts_on_a_new_connection() {
    let measure_after_reload = |edit_site: fn(&mut ZoneConfig)| {
        let mut harness = start_node(2, false);
        send_samples(&mut harness, 10, 1);
        let mut site = create_site(2, false, 0.0);
        edit_site(&mut site.zones[0]);
        harness.reload(site);
        send_samples(&mut harness, 10, 20);
        measure_timeout(&mut harness)
    };
    assert_eq!(measure_after_reload(|zone| zone.name = "Lobby".into()), Some(9));
    assert_eq!(measure_after_reload(|zone| zone.nodes[0].connection = "other-port".into()), Some(63));
}

#[test]
fn node_that_is_slow_from_the_start_is_healthy_even_after_a_short_burst() {
    for initial_s in DEFAULT_INTERVALS_S {
        let mut harness = start_node(initial_s, false);
        send_samples(&mut harness, 5, 60);
        send_samples(&mut harness, 4, 1);
        send_samples(&mut harness, 3, 60);
        assert_eq!(send_samples(&mut harness, 10, 60), 0, "initial estimate {initial_s} s");
        assert_eq!(measure_timeout(&mut harness), Some(183), "initial estimate {initial_s} s");
    }
}

#[test]
fn timeout_of_a_recording_follows_a_logger_that_slows_down() {
    let mut zone = ZoneDetector::new([Millis::from_secs(1)], &[]);
    for second in (0..60).chain((60..=600).step_by(60)) {
        zone.process_sample(0, &CLEAN.iter().copied().collect(), Millis::from_secs(second));
    }
    assert_eq!(zone.evaluate(Millis::from_secs(660)).state, State::Normal);
}

#[test]
fn wild_sample_that_is_repeated_within_milliseconds_is_not_critical() {
    for (interval_ms, drift) in [(1000, 0.0), (10_000, 0.0), (1000, 0.1), (10_000, 0.1)] {
        let mut harness = TestHarness::start(create_site(2, false, 1.0), PersistentState::default());
        for sample_index in 0..20 {
            for copy_index in 0..5 {
                let mut readings = if sample_index == 10 { WILD } else { CLEAN }.to_vec();
                readings.iter_mut().for_each(|(_, value)| *value += drift * copy_index as f32);
                let state = send_at(&mut harness, sample_index * interval_ms + copy_index * 20, &readings);
                assert_ne!(state, State::Critical, "every {interval_ms} ms with a drift of {drift}");
            }
        }
    }
}

#[test]
fn copies_of_each_sample_do_not_change_the_evidence() {
    let mut zones = [1, 3].map(|copy_count| (copy_count, ZoneDetector::new([Millis::from_secs(10)], &[])));
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for sample_index in 0..200 {
        let readings = [TemperatureC, Pm25Ugm3, CoPpm].map(|quantity| (quantity, rng.random_range(20.0..80.0)));
        for (copy_count, zone) in &mut zones {
            for copy_index in 0..*copy_count {
                zone.process_sample(
                    0,
                    &readings.into_iter().collect(),
                    Millis(sample_index * 10_000 + copy_index * 20),
                );
            }
        }
        assert_eq!(zones[0].1.evidence(), zones[1].1.evidence(), "sample {sample_index}");
    }
}

#[test]
fn heat_limit_of_a_10_hz_node_trips_after_three_distinct_samples() {
    let mut harness = start_node(2, false);
    let trip_time_ms = (0..5000).step_by(100).find(|time_ms| send_at(&mut harness, *time_ms, HOT) == State::Critical);
    assert_eq!(trip_time_ms, Some(800));
}

#[test]
fn wild_sample_next_to_a_gap_is_not_critical() {
    for gap_s in [1, 10, 600, 86_400] {
        for wild_index in [0, 9, 10, 11] {
            let mut harness = TestHarness::start(create_site(2, false, 1.0), PersistentState::default());
            for index in 0..30 {
                let time_s = if index < 10 { index } else { index + gap_s };
                let state = send_at(&mut harness, time_s * 1000, if index == wild_index { WILD } else { CLEAN });
                assert_ne!(state, State::Critical, "sample {wild_index} with a gap of {gap_s} s");
            }
        }
    }
}

#[test]
fn wild_sample_followed_by_silence_is_not_critical() {
    let mut harness = TestHarness::start(create_site(900, true, 1.0), PersistentState::default());
    send_samples(&mut harness, 10, 1);
    harness.run_second([WILD]);
    assert_ne!(harness.run_for(3000, [SILENT]).state, State::Critical);
}

#[test]
fn co_limit_trips_within_the_ul_2034_windows_when_readings_come_in_bursts() {
    for (ppm, window_minutes) in [(70.0, 60..240), (150.0, 10..50), (400.0, 4..15)] {
        for (burst_length, period_s) in [(3, 12), (1, 12), (2, 60), (5, 120)] {
            let value_at = |second| (second % period_s < burst_length).then_some(ppm);
            let trip_time_s = measure_trip_time(240 * 60, CoPpm, value_at).unwrap();
            assert!(
                window_minutes.contains(&(trip_time_s / 60)),
                "{ppm} ppm, {burst_length} readings in {period_s} s: {trip_time_s} s"
            );
        }
    }
}

#[test]
fn co_that_rose_during_a_gap_counts_from_the_start_of_the_gap() {
    let value_at = |second| (!(60..500).contains(&second)).then_some(if second < 60 { 0.0 } else { 400.0 });
    let trip_time_s = measure_trip_time(3600, CoPpm, value_at).unwrap();
    assert!((60 + 500..60 + 570).contains(&trip_time_s), "{trip_time_s}");
}

#[test]
fn long_gap_does_not_turn_brief_or_low_co_into_an_alarm() {
    const GAP_END_S: u64 = 8 * 3600;
    for (before_ppm, first_two_ppm, after_ppm) in
        [(400.0, 0.0, 0.0), (0.0, 400.0, 0.0), (0.0, 70.0, 70.0), (30.0, 30.0, 30.0)]
    {
        let value_at = |second| match second {
            ..10 => Some(before_ppm),
            10..GAP_END_S => None,
            _ => Some(if second < GAP_END_S + 2 { first_two_ppm } else { after_ppm }),
        };
        assert_eq!(measure_trip_time(GAP_END_S + 3600, CoPpm, value_at), None, "{before_ppm} then {first_two_ppm} ppm");
    }
}

#[test]
fn single_dropouts_delay_no_limit_by_more_than_two_samples() {
    let fires: [(Quantity, Signal); 4] = [
        (ObscurationPctFt, |_| 8.0),
        (TemperatureC, |_| 70.0),
        (TemperatureC, |second| compute_ramp_c(second, 0)),
        (CoPpm, |_| 400.0),
    ];
    for (fire_index, (quantity, value_at)) in fires.into_iter().enumerate() {
        let expected_s = measure_trip_time(900, quantity, |second| Some(value_at(second))).unwrap();
        for (period_s, phase_s) in
            [3, 4, 10].into_iter().flat_map(|period_s| (0..period_s).map(move |phase_s| (period_s, phase_s)))
        {
            let value_with_dropouts = |second| Some(if second % period_s == phase_s { 0.1 } else { value_at(second) });
            let trip_time_s = measure_trip_time(expected_s + 3, quantity, value_with_dropouts);
            assert!(trip_time_s.is_some(), "fire {fire_index}, dropout {phase_s} of every {period_s}");
        }
    }
}

#[test]
fn dropouts_in_a_room_at_a_constant_temperature_are_not_a_rise() {
    for interval_s in [1, 2, 10] {
        for period in 2..12 {
            let value_at = |second| {
                (second % interval_s == 0).then_some(if second / interval_s % period == 1 { 5.0 } else { 25.0 })
            };
            assert_eq!(measure_trip_time(600, TemperatureC, value_at), None, "1 in {period}, every {interval_s} s");
        }
    }
}

#[test]
fn smoke_that_rose_during_a_gap_trips_after_three_samples() {
    let value_at = |second| (!(20..40).contains(&second)).then_some(if second < 20 { 0.0 } else { 8.0 });
    assert_eq!(measure_trip_time(100, ObscurationPctFt, value_at), Some(42));
}

#[test]
fn temperature_rise_that_began_during_a_gap_trips_once_it_is_distinct_from_a_step() {
    let value_at = |second| (!(60..120).contains(&second)).then_some(compute_ramp_c(second, 60));
    assert_eq!(measure_trip_time(200, TemperatureC, value_at), Some(132));
}

#[test]
fn temperature_step_next_to_a_gap_is_not_a_rise() {
    for gap_s in [4, 8, 20, 29, 60] {
        for step_at_s in (56..=61).chain([60 + gap_s, 61 + gap_s]) {
            let value_at =
                |second| (!(60..60 + gap_s).contains(&second)).then_some(if second < step_at_s { 20.0 } else { 45.0 });
            assert_eq!(measure_trip_time(200, TemperatureC, value_at), None, "step at {step_at_s} s, gap of {gap_s} s");
        }
    }
}

#[test]
fn random_gaps_delay_a_limit_only_until_readings_can_confirm_it() {
    const ONSET_S: u64 = 60;
    // Each fire has its trip time without gaps, and the number of further readings that confirm it.
    let fires: [(Quantity, Signal, u64, usize); 4] = [
        (ObscurationPctFt, |second| if second < ONSET_S { 0.0 } else { 8.0 }, 10, 3),
        (TemperatureC, |second| if second < ONSET_S { 20.0 } else { 70.0 }, 0, 3),
        (TemperatureC, |second| 20.0 + second.saturating_sub(ONSET_S) as f32 * 0.2, 40, 13),
        (CoPpm, |second| if second < ONSET_S { 0.0 } else { 400.0 }, 562, 3),
    ];
    for (fire_index, (quantity, value_at, delay_s, reading_count)) in fires.into_iter().enumerate() {
        for seed in 0..40 {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let mut times_s = vec![0];
            let mut time_s = 0;
            while time_s < 1500 {
                time_s += if rng.random_bool(0.15) { rng.random_range(2..25) } else { 1 };
                times_s.push(time_s);
            }
            let deadline_s = times_s[times_s.partition_point(|time_s| *time_s < ONSET_S + delay_s) + reading_count - 1];
            let received_value_at = |second| times_s.binary_search(&second).is_ok().then(|| value_at(second));
            let trip_time_s = measure_trip_time(deadline_s + 1, quantity, received_value_at);
            assert!(trip_time_s.is_some(), "fire {fire_index}, seed {seed}");
        }
    }
}
