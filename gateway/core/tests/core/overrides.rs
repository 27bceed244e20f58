//! Silence, hush, disablements, tests and trials.

use emberwatch_core::*;
use emberwatch_quantities::Millis;
use emberwatch_quantities::Quantity::TemperatureC;

use crate::harness::*;

/// In lower case, since names are resolved case-insensitively.
const HALL: &str = "hall";

#[test]
fn silence_inhibits_only_sounders_and_ends_on_timeout_a_new_zone_or_a_worse_state() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let events = harness.begin_override(Override::Silence, None).unwrap();
    assert_eq!(events[0].code(), Some("no_alarm_to_silence"));
    harness.run_for(60, [LOW_CO, CLEAN, CLEAN]);
    assert_eq!(harness.list_energised(), "early healthy horn");
    for (seconds, readings) in
        [(600, [LOW_CO, CLEAN, CLEAN]), (30, [LOW_CO, CLEAN, LOW_CO]), (45, [SMOULDERING, CLEAN, LOW_CO])]
    {
        harness.begin_override(Override::Silence, None).unwrap();
        harness.run_second(readings);
        assert_eq!(harness.list_energised(), "early healthy");
        harness.run_for(seconds - 1, readings);
        assert!(harness.list_energised().ends_with("horn"), "{readings:?}");
    }
    harness.begin_override(Override::Silence, None).unwrap();
    assert_eq!(harness.list_energised(), "early panel healthy");
    assert_eq!(
        harness.begin_override(Override::Silence, Some(7200)),
        Err(CommandError::DurationOutOfRange { target: Override::Silence, seconds: 7200, max_seconds: 1800 })
    );
}

#[test]
fn silence_ends_when_a_latched_zone_returns_to_critical() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(5, [HOT, CLEAN, CLEAN]);
    harness.begin_override(Override::Silence, None).unwrap();
    harness.run_for(60, [CLEAN; 3]);
    assert!(!harness.list_energised().contains("horn"));
    harness.run_for(5, [HOT, CLEAN, CLEAN]);
    assert!(harness.list_energised().contains("horn"));
}

#[test]
fn hush_suppresses_a_warning_for_ten_minutes_and_never_a_limit() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let hush = Override::Hush { zone: HALL.into() };
    assert_eq!(harness.begin_override(hush.clone(), Some(601)).unwrap_err().code(), "duration_out_of_range");
    harness.begin_override(hush.clone(), None).unwrap();
    let zone = harness.run_for(599, [LOW_CO, CLEAN, CLEAN]);
    assert_eq!(zone.state, State::Watch);
    assert_eq!(zone.live_state, State::Warning);
    assert_eq!(harness.list_energised(), "healthy");
    assert_eq!(harness.begin_override(hush.clone(), None), Err(CommandError::AlreadyHushed { zone: "Hall".into() }));
    assert_eq!(harness.run_second([LOW_CO, CLEAN, CLEAN]).state, State::Warning);
    harness.begin_override(hush.clone(), None).unwrap();
    harness.run_for(3, [HOT, CLEAN, CLEAN]);
    assert_eq!(harness.list_energised(), "early panel limit healthy horn");
    assert_eq!(harness.get_status().overrides, []);
    assert_eq!(harness.begin_override(hush, None), Err(CommandError::HushAtCritical { zone: "Hall".into() }));
}

#[test]
fn disablement_is_shown_survives_a_restart_and_expires() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.begin_override(Override::DisabledZone { zone: HALL.into() }, Some(900)).unwrap();
    harness.begin_override(Override::DisabledOutput { output: "LIMIT".into() }, Some(1000)).unwrap();
    let saved_state = harness.saved_state.apply_downtime(Millis::from_secs(600));
    let mut harness = TestHarness::start(create_two_zone_site(), saved_state);
    let zone = harness.run_for(200, [HOT, CLEAN, CLEAN]);
    assert_eq!(zone.state, State::Critical);
    assert!(!zone.latched);
    assert_eq!(harness.list_energised(), "");
    assert_eq!(harness.get_status().overrides[0].text, "Hall disabled by tester, ABOUT TO END, in 2 min");
    harness.run_for(100, [HOT, CLEAN, CLEAN]);
    assert_eq!(harness.list_energised(), "early panel horn");
    harness.run_for(100, [HOT, CLEAN, CLEAN]);
    assert_eq!(harness.list_energised(), "early panel limit healthy horn");
}

#[test]
fn disabled_channel_is_ignored_and_is_a_fault_until_it_is_enabled() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let target = Override::DisabledNode { node: "a".into(), channel: Some("temperature_c".into()) };
    harness.run_for(5, [HOT, CLEAN, CLEAN]);
    harness.begin_override(target.clone(), None).unwrap();
    assert!(harness.get_status().zones[0].latched, "disabling a channel is not a reset");
    harness.reset_all().unwrap();
    let saved_state = harness.saved_state.apply_downtime(Millis::from_mins(100_000));
    let mut harness = TestHarness::start(create_two_zone_site(), saved_state);
    let zone = harness.run_for(600, [HOT, CLEAN, CLEAN]);
    assert_eq!(zone.state, State::Normal);
    assert_eq!(zone.faults, [Fault::ChannelDisabled { node: "a".into(), quantity: TemperatureC }]);
    assert_eq!(harness.run_for(60, [LOW_CO, CLEAN, CLEAN]).state, State::Warning, "the other channels still count");
    harness.end_override(target).unwrap();
    harness.run_for(3, [HOT, CLEAN, CLEAN]);
    assert_eq!(harness.list_energised(), "early panel limit healthy horn");
}

#[test]
fn override_does_not_affect_another_kind_of_target_with_the_same_name() {
    let mut site = create_two_zone_site();
    site.zones[0].name = "a".into();
    site.outputs[1].name = "a".into();
    let mut harness = TestHarness::with_baselines(site);
    harness.begin_override(Override::DisabledOutput { output: "a".into() }, None).unwrap();
    let zone = harness.run_for(5, [HOT, CLEAN, CLEAN]);
    assert!(!zone.isolated);
    assert_eq!(zone.faults, []);
    assert_eq!(harness.list_energised(), "early limit horn");
}

#[test]
fn zone_test_isolates_only_its_zone_announces_its_end_and_reports_across_a_restart() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.begin_override(Override::Test { zone: HALL.into() }, Some(600)).unwrap();
    harness.run_for(20, [HOT, CLEAN, CLEAN]);
    assert_eq!(harness.list_energised(), "");
    harness.run_for(459, [CLEAN, CLEAN, LOW_CO]);
    assert_eq!(harness.list_energised(), "early horn");
    assert!(!harness.has_logged("Ending"));
    harness.run_second([CLEAN; 3]);
    assert!(harness.has_logged("Ending in 2 min: Hall in test"));
    let mut harness = harness.restart(create_two_zone_site());
    assert!(!harness.run_for(120, [CLEAN; 3]).latched);
    assert!(harness.has_logged("Hall: Tested: a (heat). Not responding: a (smoke, CO). Not tested: b"));
    assert_eq!(harness.list_energised(), "healthy");
}

#[test]
fn zone_test_that_ends_in_clean_air_trips_no_output() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.begin_override(Override::Test { zone: HALL.into() }, None).unwrap();
    harness.run_for(5, [HOT, CLEAN, CLEAN]);
    assert_eq!(harness.run_for(5, [CLEAN; 3]).state, State::Critical);
    harness.end_override(Override::Test { zone: HALL.into() }).unwrap();
    assert_eq!(harness.list_energised(), "healthy");
}

#[test]
fn output_on_trial_follows_only_fixed_limits_and_logs_its_inhibition() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.begin_override(Override::Trial { output: "panel".into() }, None).unwrap();
    harness.run_for(60, [SMOULDERING, CLEAN, CLEAN]);
    assert_eq!(harness.list_energised(), "early healthy horn");
    assert_eq!(harness.get_status().outputs[1].inhibit_reason, Some(InhibitReason::Trial));
    assert!(harness.has_logged("Output panel would be energised, but is on trial"));
    harness.run_for(3, [SMOULDERING, CLEAN, HOT]);
    assert_eq!(harness.list_energised(), "early panel limit healthy horn");
}
