//! What survives a restart or a reload.

use emberwatch_core::*;
use emberwatch_quantities::Quantity::*;

use crate::harness::*;

#[test]
fn restart_during_a_fire_keeps_the_warning_the_baselines_and_the_co_dose() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(100, [LOW_CO, CLEAN, CLEAN]);
    let mut harness = harness.restart(create_two_zone_site());
    for _ in 0..300 {
        assert_eq!(harness.run_second([LOW_CO, CLEAN, CLEAN]).state, State::Warning);
    }
    for change in harness.level_changes.iter().filter(|change| change.output_index == 0) {
        assert!(change.energised, "the Warning output dropped: {change:?}");
    }

    let mut harness = TestHarness::with_constant_risk(0.0);
    assert_eq!(harness.run_until_critical(25 * 60, CoPpm, |_| 150.0), None);
    let mut harness = harness.restart(create_one_zone_site(create_constant_model(0.0)));
    assert!(harness.run_until_critical(5 * 60, CoPpm, |_| 150.0).is_some());
}

#[test]
fn reload_keeps_baselines_and_the_latch_of_a_removed_zone() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(60, [LOW_CO, CLEAN, HOT]);
    harness.level_changes.clear();
    harness.gateway.reload(create_one_zone_site(create_co_model()), "tester", harness.now);
    for _ in 0..120 {
        assert_eq!(harness.run_second([LOW_CO, CLEAN]).live_state, State::Warning);
    }
    for change in &harness.level_changes {
        assert!(change.energised, "an output dropped: {change:?}");
    }
    assert!(harness.get_status().zones[1].latched);
}

#[test]
fn renaming_a_zone_is_not_a_reset() {
    let mut harness = TestHarness::with_constant_risk(0.0);
    harness.run_for(5, [HOT, CLEAN]);
    let mut renamed_site = create_one_zone_site(create_constant_model(0.0));
    renamed_site.zones[0].name = "Lobby".into();
    renamed_site.outputs[1].zones = vec!["Lobby".into()];
    let mut harness = harness.restart(renamed_site);
    harness.run_for(5, [CLEAN; 2]);
    assert_eq!(harness.list_energised(), "early panel limit healthy");
}

#[test]
fn latched_fault_survives_a_restart_and_a_single_zone_reset() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.gateway.raise_latched_fault(Fault::BoardReplaced { node: "a".into() });
    harness.execute_command(Command::Reset { zone: Some("Hall".into()), force: false }).unwrap();
    let mut harness = harness.restart(create_two_zone_site());
    assert_eq!(list_codes(&harness.get_status().faults), ["board_replaced"]);
    harness.reset_all().unwrap();
    assert_eq!(harness.restart(create_two_zone_site()).get_status().faults, []);
}

#[test]
fn lost_channel_is_a_fault_after_a_restart_unless_the_config_lists_the_remaining_sensors() {
    let thermometer_only = [&CLEAN[..1], CLEAN, CLEAN];
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(10, thermometer_only);
    harness.gateway.stop();
    harness.apply_actions();
    let mut restarted = harness.restart(create_two_zone_site());
    assert_eq!(restarted.run_for(20, thermometer_only).faults[0].to_string(), "Node a: co_ppm is not reported");
    assert!(!restarted.has_logged("healthy energised"));

    let mut site = create_two_zone_site();
    site.zones[0].nodes[0].expected_sensors = vec![TemperatureC];
    assert_eq!(harness.restart(site).run_for(20, thermometer_only).faults, []);
}

#[test]
fn sensor_removed_from_the_list_by_a_reload_is_not_a_fault() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let mut site = create_two_zone_site();
    site.zones[0].nodes[0].expected_sensors = vec![TemperatureC];
    harness.gateway.reload(site, "tester", harness.now);
    assert_eq!(harness.run_for(20, [&CLEAN[..1], CLEAN, CLEAN]).faults, []);
}

#[test]
fn reset_is_rejected_while_a_restarted_zone_is_elevated() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(5, [HOT, CLEAN, CLEAN]);
    let mut harness = harness.restart(create_two_zone_site());
    harness.run_second([HOT, CLEAN, CLEAN]);
    assert_eq!(harness.reset_all().unwrap_err().code(), "air_not_clear");
}
