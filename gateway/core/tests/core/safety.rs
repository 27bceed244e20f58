//! The fixed limits and the safety rules, which hold regardless of the model.

use emberwatch_core::*;
use emberwatch_quantities::Quantity::{self, *};

use crate::harness::*;

/// Returns the second at which a zone whose model never reacts becomes Critical.
fn measure_trip_time(max_seconds: u32, quantity: Quantity, value_at: impl Fn(f32) -> f32) -> Option<u32> {
    TestHarness::with_constant_risk(0.0).run_until_critical(max_seconds, quantity, value_at)
}

#[test]
fn fixed_limits_trip_on_time_without_the_model_or_a_second_node() {
    assert_eq!(measure_trip_time(60, TemperatureC, |_| 57.0), Some(2));
    assert_eq!(measure_trip_time(60, ObscurationPctFt, |_| 4.0), Some(10));
    assert_eq!(measure_trip_time(60, Pm25Ugm3, |time_s| 15_500.5 + time_s), Some(10));
    let ramp_trip_time = measure_trip_time(120, TemperatureC, |time_s| 20.0 + time_s * 9.0 / 60.0).unwrap();
    assert!((30..=41).contains(&ramp_trip_time), "{ramp_trip_time}");
}

#[test]
fn steps_slow_ramps_and_short_bursts_do_not_trip_a_fixed_limit() {
    assert_eq!(measure_trip_time(200, TemperatureC, |time_s| if time_s < 60.0 { 20.0 } else { 45.0 }), None);
    assert_eq!(measure_trip_time(200, TemperatureC, |time_s| 20.0 + time_s * 7.5 / 60.0), None);
    assert_eq!(measure_trip_time(200, ObscurationPctFt, |time_s| if time_s % 20.0 < 9.0 { 8.0 } else { 0.0 }), None);
}

#[test]
fn carbon_monoxide_trips_within_the_ul_2034_windows() {
    for (ppm, window_minutes) in [(70.0, 60..240), (150.0, 10..50), (400.0, 4..15)] {
        let trip_time_s = measure_trip_time(240 * 60, CoPpm, |_| ppm).unwrap();
        assert!(window_minutes.contains(&(trip_time_s / 60)), "{ppm} ppm tripped after {trip_time_s} s");
    }
    assert_eq!(measure_trip_time(10 * 3600, CoPpm, |_| 30.0), None);
}

#[test]
fn intermittent_link_does_not_delay_a_fixed_limit() {
    let measure_with_gaps = |quantity, value_at: fn(f32) -> f32, is_connected: fn(u32) -> bool| {
        let mut harness = TestHarness::with_constant_risk(0.0);
        (0..150).find(|second| {
            let readings = [(quantity, value_at(*second as f32))];
            let zone = harness.run_second([if is_connected(*second) { &readings } else { SILENT }, CLEAN]);
            zone.state == State::Critical
        })
    };
    assert_eq!(measure_with_gaps(Pm25Ugm3, |time_s| 50_000.5 + time_s, |second| second % 60 < 5), Some(60));
    let trip_time_s = measure_with_gaps(TemperatureC, |time_s| 20.0 + time_s / 5.0, |second| second % 30 < 23).unwrap();
    assert!(trip_time_s < 45, "{trip_time_s}");
}

#[test]
fn model_needs_two_modalities_for_critical() {
    let mut harness = TestHarness::with_constant_risk(1.0);
    assert_eq!(harness.run_for(60, [&[(Pm25Ugm3, 5000.5), (CoPpm, 0.0)], CLEAN]).state, State::Warning);
    assert_eq!(harness.run_for(60, [&[(Pm25Ugm3, 5000.6), (CoPpm, 24.0)], CLEAN]).state, State::Critical);
    assert_eq!(harness.list_energised(), "early panel healthy");
}

#[test]
fn warmer_node_joining_a_zone_is_not_a_temperature_rise() {
    let mut harness = TestHarness::with_constant_risk(0.0);
    harness.run_for(120, [CLEAN, SILENT]);
    for _ in 0..120 {
        assert_eq!(harness.run_second([CLEAN, &[(TemperatureC, 35.0)]]).state, State::Normal);
    }
}

#[test]
fn kitchen_profile_lowers_model_sensitivity_but_not_the_limits() {
    let mut site = create_one_zone_site(create_co_model());
    site.zones[0].profile = Some(Profile::Kitchen);
    let mut harness = TestHarness::with_baselines(site);
    assert_eq!(harness.run_for(120, [&[(CoPpm, 3.5)], CLEAN]).state, State::Normal);
    assert_eq!(harness.run_until_critical(60, ObscurationPctFt, |_| 4.0), Some(10));
}

#[test]
fn reset_is_rejected_at_critical_and_needs_force_after_the_node_is_lost() {
    let mut harness = TestHarness::with_constant_risk(0.0);
    harness.run_for(5, [HOT, SILENT]);
    let error = harness.reset_all().unwrap_err();
    assert_eq!(error.code(), "reset_at_critical");
    assert!(error.to_string().contains("Hall is still critical: Temperature"), "{error}");
    assert_eq!(harness.run_for(600, [SILENT; 2]).state, State::Critical);
    assert_eq!(harness.list_energised(), "early panel limit");
    assert_eq!(harness.reset_all().unwrap_err().code(), "no_evidence");
    assert_eq!(harness.force_reset_all().unwrap()[1].format_with_context(), "Hall: Reset (by tester)");
    assert_eq!(harness.run_second([SILENT; 2]).state, State::Unknown);
}

#[test]
fn warning_is_latched_when_its_node_is_lost() {
    let mut harness = TestHarness::with_constant_risk(0.0);
    assert_eq!(harness.run_for(120, [&[(Pm25Ugm3, 1000.0)], CLEAN]).state, State::Warning);
    let zone = harness.run_for(600, [SILENT, CLEAN]);
    assert_eq!(zone.state, State::Warning);
    assert_eq!(zone.live_state, State::Normal);
    assert_eq!(harness.run_for(90, [CLEAN; 2]).state, State::Normal);
}

#[test]
fn high_co_changes_the_recommendation_before_it_is_an_alarm() {
    let zone = TestHarness::with_baselines(create_two_zone_site()).run_for(20, [HIGH_CO, CLEAN, CLEAN]);
    assert_eq!(zone.state, State::Warning);
    assert!(zone.recommendation.contains("do not go in"), "{zone:?}");
}

fn start_with_confirmation() -> TestHarness {
    let mut site = create_two_zone_site();
    site.zones[0].needs_confirmation = true;
    TestHarness::with_baselines(site)
}

#[test]
fn confirmation_requires_a_second_node_unless_it_is_faulty_or_a_limit_trips() {
    for (first, second, expected_state) in [
        (SMOULDERING, CLEAN, State::Warning),
        (SMOULDERING, LOW_CO, State::Critical),
        (SMOULDERING, SILENT, State::Critical),
        (HOT, CLEAN, State::Critical),
    ] {
        let zone = start_with_confirmation().run_for(60, [first, second, CLEAN]);
        assert_eq!(zone.state, expected_state, "{first:?} {second:?}");
    }
}

#[test]
fn confirmation_is_not_required_from_a_node_with_a_disabled_channel() {
    let mut harness = start_with_confirmation();
    harness.begin_override(Override::DisabledNode { node: "b".into(), channel: Some("co_ppm".into()) }, None).unwrap();
    assert_eq!(harness.run_for(60, [SMOULDERING, CLEAN, CLEAN]).state, State::Critical);
}

#[test]
fn hush_does_not_suppress_an_unconfirmed_critical() {
    let mut harness = start_with_confirmation();
    let hush = Override::Hush { zone: "Hall".into() };
    harness.begin_override(hush.clone(), None).unwrap();
    assert_eq!(harness.run_for(60, [SMOULDERING, CLEAN, CLEAN]).state, State::Warning);
    assert_eq!(harness.begin_override(hush, None).unwrap_err().code(), "hush_at_critical");
}
