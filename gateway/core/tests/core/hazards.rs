//! The hazard that a zone's status and its log entries name.

use emberwatch_core::*;
use serde_json::json;

use crate::harness::*;

#[test]
fn co_warning_keeps_its_hazard_when_it_is_held_across_a_restart() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let zone = harness.run_for(90, [LOW_CO, CLEAN, CLEAN]);
    assert_eq!((zone.state, zone.hazard), (State::Warning, Some(Hazard::Co)));
    assert!(harness.has_logged("Hall: warning, CO hazard"));
    let restored = harness.restart(create_two_zone_site()).get_status().zones.remove(0);
    assert_eq!((restored.live_state, restored.hazard), (State::Unknown, Some(Hazard::Co)));
    assert_eq!(restored.recommendation, zone.recommendation);
}

#[test]
fn latched_alarm_keeps_its_hazard_in_clear_air_and_a_fire_outranks_co() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(120, [HIGH_CO, CLEAN, CLEAN]);
    assert_eq!(harness.run_for(600, [CLEAN; 3]).hazard, Some(Hazard::Co));
    harness.run_for(5, [CLEAN, HOT, CLEAN]);
    harness.run_for(600, [CLEAN; 3]);
    assert_eq!(harness.run_for(120, [HIGH_CO, CLEAN, CLEAN]).hazard, Some(Hazard::Fire));
}

#[test]
fn zone_of_a_peer_parses_with_an_unknown_hazard_and_profile() {
    let mut zone = json!(TestHarness::with_constant_risk(0.0).get_status().zones[0]);
    for (hazard, expected) in [("flood", None), ("gas", Some(Hazard::Gas))] {
        zone["hazard"] = hazard.into();
        zone["profile"] = "sauna".into();
        let parsed: ZoneStatus = serde_json::from_value(zone.clone()).unwrap();
        assert_eq!((parsed.hazard, parsed.profile), (expected, None));
    }
}
