//! A reset, a hush and the end of a test need evidence about the air.

use emberwatch_core::*;
use emberwatch_quantities::Quantity::*;

use crate::harness::*;

const DENSE_SMOKE: Readings = &[(TemperatureC, 21.0), (Pm25Ugm3, 13_000.5), (CoPpm, 0.0)];
const CO_ONLY: Readings = &[(TemperatureC, 21.0), (Pm25Ugm3, 4.0), (CoPpm, 450.5)];

fn create_test_override() -> Override {
    Override::Test { zone: "Hall".into() }
}

fn create_hush_override() -> Override {
    Override::Hush { zone: "Hall".into() }
}

fn start_with_latched_fire() -> TestHarness {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    assert!(harness.run_for(5, [HOT, CLEAN, CLEAN]).latched);
    harness
}

#[test]
fn reset_is_accepted_once_every_sensor_shows_clear_air() {
    let mut harness = start_with_latched_fire();
    harness.run_for(40, [CLEAN; 3]);
    assert_eq!(harness.reset_all().unwrap()[0].kind(), "reset");
    assert_eq!(harness.list_energised(), "healthy");
}

#[test]
fn reset_after_the_alarming_node_died_quotes_its_last_reading_although_a_neighbour_is_clear() {
    let mut harness = start_with_latched_fire();
    harness.run_for(120, [SILENT, CLEAN, CLEAN]);
    let error = harness.reset_all().unwrap_err();
    assert_eq!(error.code(), "no_evidence");
    assert!(error.is_overridable());
    assert!(error.to_string().contains("Last reading of a, 2 min ago: temperature_c 70"), "{error}");
    assert!(harness.list_energised().contains("panel"));

    let mut harness = harness.restart(create_two_zone_site());
    harness.run_for(60, [SILENT, CLEAN, CLEAN]);
    let error = harness.reset_all().unwrap_err();
    assert!(error.to_string().contains("Last reading of a, before the restart: temperature_c 70"), "{error}");
    harness.force_reset_all().unwrap();
    assert!(harness.has_logged("Hall: Forced, although Hall has sensors that are not reporting"));
    assert!(!harness.list_energised().contains("panel"));
}

#[test]
fn reset_is_rejected_when_only_the_alarming_channel_died() {
    let mut harness = start_with_latched_fire();
    harness.run_for(120, [&CLEAN[1..], CLEAN, CLEAN]);
    assert_eq!(harness.reset_all().unwrap_err().code(), "no_evidence");
}

#[test]
fn reset_is_rejected_in_dense_smoke_below_critical() {
    let mut harness = start_with_latched_fire();
    let zone = harness.run_for(400, [DENSE_SMOKE, CLEAN, CLEAN]);
    assert!(zone.live_state < State::Critical);
    let error = harness.reset_all().unwrap_err();
    assert_eq!(error.code(), "air_not_clear");
    assert!(error.to_string().contains("pm2_5_ugm3 13000.5"), "{error}");
    harness.force_reset_all().unwrap();
}

#[test]
fn reset_after_a_restart_waits_for_three_distinct_samples_of_clear_air() {
    let mut harness = start_with_latched_fire().restart(create_two_zone_site());
    assert_eq!(harness.reset_all().unwrap_err().code(), "no_evidence");
    for _ in 0..5 {
        harness.send_message("a", CLEAN, None);
        harness.send_message("b", CLEAN, None);
    }
    assert_eq!(harness.reset_all().unwrap_err().code(), "no_evidence");
    harness.run_for(2, [CLEAN; 3]);
    harness.reset_all().unwrap();
}

#[test]
fn force_does_not_reset_a_zone_that_is_still_critical() {
    let mut harness = start_with_latched_fire();
    let error = harness.force_reset_all().unwrap_err();
    assert_eq!(error.code(), "reset_at_critical");
    assert!(!error.is_overridable());
}

#[test]
fn unlatched_zone_without_data_does_not_block_a_reset_of_all_zones() {
    let mut harness = start_with_latched_fire();
    harness.run_for(40, [CLEAN, CLEAN, SILENT]);
    harness.reset_all().unwrap();
}

#[test]
fn hush_needs_readings_unless_it_is_forced() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(20, [SILENT, SILENT, CLEAN]);
    assert_eq!(harness.begin_override(create_hush_override(), None).unwrap_err().code(), "no_evidence");
    let events = harness.execute_command(Command::begin_overrides(vec![create_hush_override()], None).with_force(true));
    assert_eq!(events.unwrap().iter().map(Event::kind).collect::<Vec<_>>(), ["forced", "began"]);
}

#[test]
fn high_co_is_a_co_hazard_that_ends_a_hush_and_cannot_be_hushed() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.begin_override(create_hush_override(), None).unwrap();
    let zone = harness.run_for(30, [CO_ONLY, CLEAN, CLEAN]);
    assert_eq!(zone.state, State::Warning);
    assert_eq!(zone.hazard, Some(Hazard::Co));
    let forced_hush = Command::begin_overrides(vec![create_hush_override()], None).with_force(true);
    assert_eq!(harness.execute_command(forced_hush).unwrap_err().code(), "hush_at_high_co");
    assert_eq!(harness.run_for(30, [CO_ONLY, DENSE_SMOKE, CLEAN]).hazard, Some(Hazard::Fire));
}

#[test]
fn test_cannot_be_ended_at_critical_unless_it_is_forced() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.begin_override(create_test_override(), None).unwrap();
    harness.run_for(5, [HOT, CLEAN, CLEAN]);
    let error = harness.end_override(create_test_override()).unwrap_err();
    assert_eq!(error.code(), "air_not_clear");
    assert!(error.to_string().contains("temperature_c 70"), "{error}");
    assert_eq!(harness.list_energised(), "");
    harness.execute_command(Command::EndOverrides { targets: vec![create_test_override()], force: true }).unwrap();
    assert_eq!(harness.list_energised(), "early panel limit healthy horn");
}

#[test]
fn test_cannot_be_ended_after_its_alarming_node_died() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.begin_override(create_test_override(), None).unwrap();
    harness.run_for(5, [HOT, CLEAN, CLEAN]);
    harness.run_for(120, [SILENT, CLEAN, CLEAN]);
    assert_eq!(harness.end_override(create_test_override()).unwrap_err().code(), "no_evidence");
}

#[test]
fn test_report_lists_a_co_cell_that_did_not_respond() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.begin_override(Override::Test { zone: "Loft".into() }, None).unwrap();
    harness.run_for(10, [CLEAN, CLEAN, &[(TemperatureC, 70.0), (Pm25Ugm3, 5000.5), (CoPpm, 0.0)]]);
    harness.run_for(60, [CLEAN; 3]);
    let events = harness.end_override(Override::Test { zone: "Loft".into() }).unwrap();
    assert!(events[1].to_string().ends_with("). Not responding: c (CO)"), "{}", events[1]);
}

#[test]
fn disabled_output_is_never_energised_by_a_test() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let output_test = Override::OutputTest { output: "panel".into() };
    harness.begin_override(output_test.clone(), None).unwrap();
    assert_eq!(harness.list_energised(), "panel healthy");
    harness.begin_override(Override::DisabledOutput { output: "panel".into() }, None).unwrap();
    assert_eq!(harness.list_energised(), "");
    assert_eq!(harness.begin_override(output_test, None).unwrap_err().code(), "test_of_disabled_output");
}

#[test]
fn test_of_an_output_that_cannot_be_driven_is_reported_as_failed() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let output_test = Override::OutputTest { output: "panel".into() };
    harness.begin_override(output_test.clone(), None).unwrap();
    let component = Component::Output { name: "panel".into() };
    harness.set_daemon_faults(vec![Fault::WorkerFailed { component, cause: "no such line".into() }]);
    assert!(harness.has_logged("the test of output panel failed: Output panel is not working: no such line"));
    assert_eq!(harness.get_status().overrides, []);
    assert_eq!(harness.begin_override(output_test, None).unwrap_err().code(), "output_test_failed");
}

#[test]
fn warning_is_held_when_its_channel_is_lost_beside_another_of_the_same_modality() {
    let model = std::sync::Arc::new(ClosureModel {
        compute: |row: &[f32]| Ok(if row[0] > 1.0 { 0.6 } else { 0.0 }),
        inputs: vec!["smoke_rise_pct_ft".parse().unwrap(), "ionization_rise_pct".parse().unwrap()],
    });
    let create_site = || create_one_zone_site(model.clone());
    let mut harness = TestHarness::start(create_site(), PersistentState::default());
    let clean: Readings = &[(IonizationDropPct, 0.1), (ObscurationPctFt, 0.01)];
    harness.run_for(10, [clean; 2]);
    assert_eq!(
        harness.run_for(30, [&[(IonizationDropPct, 0.1), (ObscurationPctFt, 3.2)], clean]).state,
        State::Warning
    );
    assert_eq!(harness.run_for(300, [&clean[..1], clean]).state, State::Warning);
    let mut harness = harness.restart(create_site());
    assert_eq!(harness.run_for(300, [&clean[..1], clean]).state, State::Warning);
    assert_eq!(harness.run_for(60, [clean; 2]).state, State::Normal);
}
