//! Sequences of restarts, reloads and slow sensors that must not drop an alarm or hide a fault.

use emberwatch_core::*;
use emberwatch_quantities::Quantity::*;
use emberwatch_quantities::{Millis, Sample};
use emberwatch_wire::NodeHealth;

use crate::harness::*;

const WITHOUT_CO: Readings = CLEAN.split_at(2).0;

/// Makes every node of `site` report once in `interval_s`.
fn set_interval(mut site: SiteConfig, interval_s: u64) -> SiteConfig {
    for node in site.zones.iter_mut().flat_map(|zone| &mut zone.nodes) {
        node.expected_interval = Millis::from_secs(interval_s);
        node.is_interval_configured = true;
    }
    site
}

/// The two-zone site, in which node a's `sensors` list omits CO.
fn create_site_without_listed_co() -> SiteConfig {
    let mut site = create_two_zone_site();
    site.zones[0].nodes[0].expected_sensors = vec![TemperatureC, Pm25Ugm3];
    site
}

fn lose_co_channel_at_warning(site: SiteConfig) -> TestHarness {
    let mut harness = TestHarness::with_baselines(site);
    assert_eq!(harness.run_for(60, [LOW_CO, CLEAN, CLEAN]).state, State::Warning);
    assert!(harness.run_for(20, [WITHOUT_CO, CLEAN, CLEAN]).latched);
    harness
}

#[test]
fn warning_is_held_after_a_restart_until_a_slow_node_has_given_three_samples() {
    let create_site = || set_interval(create_two_zone_site(), 60);
    let mut harness = TestHarness::with_baselines(create_site());
    assert_eq!(harness.run_for(60, [LOW_CO, CLEAN, CLEAN]).state, State::Warning);
    let mut harness = harness.restart(create_site());
    for _ in 0..4 {
        harness.run_second([LOW_CO, CLEAN, CLEAN]);
        assert_eq!(harness.run_for(59, [SILENT; 3]).state, State::Warning);
    }
}

#[test]
fn warning_of_a_lost_channel_that_is_not_listed_is_held_across_a_restart() {
    let mut harness =
        lose_co_channel_at_warning(create_site_without_listed_co()).restart(create_site_without_listed_co());
    assert_eq!(harness.run_for(120, [WITHOUT_CO, CLEAN, CLEAN]).state, State::Warning);
    assert_eq!(harness.reset_all().unwrap_err().code(), "no_evidence");
    harness.force_reset_all().unwrap();
    assert_eq!(harness.list_energised(), "healthy");

    harness.run_for(5, [WITHOUT_CO, HOT, CLEAN]);
    harness.run_for(60, [WITHOUT_CO, CLEAN, CLEAN]);
    harness.reset_all().unwrap();
}

#[test]
fn warning_of_a_lost_channel_is_held_when_a_reload_after_a_restart_unlists_it() {
    let mut harness = lose_co_channel_at_warning(create_two_zone_site()).restart(create_two_zone_site());
    harness.reload(create_site_without_listed_co());
    assert_eq!(harness.run_for(120, [WITHOUT_CO, CLEAN, CLEAN]).state, State::Warning);
}

#[test]
fn channel_that_dies_in_a_crash_soon_after_its_first_reading_is_a_fault() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site()).restart(create_two_zone_site());
    let zone = harness.run_for(20, [WITHOUT_CO, CLEAN, CLEAN]);
    assert_eq!(list_codes(&zone.faults), ["channel_not_reported"]);
}

#[test]
fn reset_just_after_a_restart_is_rejected_while_the_co_feature_is_still_rising() {
    let mut harness = TestHarness::with_baselines(create_one_zone_site(create_constant_model(0.0)));
    assert!(harness.run_for(5, [HOT, CLEAN]).latched);
    let mut harness = harness.restart(create_one_zone_site(create_constant_model(0.0)));
    harness.run_for(3, [&[(TemperatureC, 21.0), (Pm25Ugm3, 4.0), (CoPpm, 29.0)], CLEAN]);
    let error = harness.reset_all().unwrap_err();
    assert!(error.to_string().starts_with("Hall does not read clear air"), "{error}");
}

#[test]
fn latch_survives_a_rename_to_the_name_of_a_removed_zone_that_was_reset() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(5, [HOT, CLEAN, HOT]);
    harness.reload(create_one_zone_site(create_co_model()));
    harness.run_for(60, [CLEAN; 2]);
    harness.execute_command(Command::Reset { zone: Some("Loft".into()), force: true }).unwrap();
    let mut site = create_one_zone_site(create_co_model());
    site.zones[0].name = "Loft".into();
    harness.reload(site);
    let zone = harness.run_second([CLEAN; 2]);
    assert_eq!(zone.state, State::Critical);
    assert_eq!(zone.id, "Hall");
}

#[test]
fn latched_zone_keeps_its_id_after_it_is_removed_and_across_a_restart() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(5, [CLEAN, CLEAN, HOT]);
    let mut site = create_two_zone_site();
    site.zones[1].name = "Attic".into();
    harness.reload(site);
    harness.reload(create_one_zone_site(create_co_model()));
    assert_eq!(harness.get_status().zones[1].id, "Loft");
    assert_eq!(harness.restart(create_one_zone_site(create_co_model())).get_status().zones[1].id, "Loft");
}

#[test]
fn silence_of_a_node_buzzer_ends_when_its_zone_reaches_warning() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let health = NodeHealth {
        sequence: 5,
        uptime_s: 5,
        state: State::Normal,
        risk_pct: 0,
        is_latched: true,
        press_count: 0,
        failing_sensor_count: 0,
    };
    let mut site = create_two_zone_site();
    site.zones[0].nodes[1].expected_interval = Millis::from_secs(60);
    harness.reload(site);
    let sample: Sample = CLEAN.iter().copied().collect();
    let message = NodeMessage { id: Some("B".into()), health: Some(health), ..sample.into() };
    harness.gateway.handle_node_message("b", &message, harness.now);
    harness.begin_override(Override::Silence, None).unwrap();
    assert_eq!(harness.get_status().overrides.len(), 1);
    harness.run_for(60, [LOW_CO, SILENT, CLEAN]);
    assert_eq!(harness.list_energised(), "early horn");
}

#[test]
fn failing_model_stays_a_fault_between_the_samples_of_a_slow_node() {
    let site = set_interval(create_one_zone_site(create_constant_model(f32::NAN)), 300);
    let mut harness = TestHarness::start(site, PersistentState::default());
    harness.run_second([CLEAN; 2]);
    assert_eq!(list_codes(&harness.run_for(200, [SILENT; 2]).faults), ["inference_failed"]);
}

#[test]
fn reset_is_rejected_when_a_channel_has_given_only_one_sample_since_the_restart() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    assert!(harness.run_for(5, [HOT, CLEAN, CLEAN]).latched);
    let mut harness = harness.restart(create_two_zone_site());
    harness.run_second([CLEAN; 3]);
    harness.run_for(3, [&CLEAN[1..], CLEAN, CLEAN]);
    assert_eq!(harness.reset_all().unwrap_err().code(), "no_evidence");
}
