//! Smoke and CO alarms that are nodes, slow devices, call points and hush buttons.

use emberwatch_core::*;
use emberwatch_quantities::Millis;

use crate::harness::*;

fn create_site() -> SiteConfig {
    let create_input = |name: &str, role| InputConfig { name: name.into(), role, zone: Some("Hall".into()) };
    let mut site = create_one_zone_site(create_co_model());
    site.outputs.push(OutputConfig { is_sounder: true, ..create_output("siren", Trigger::SmokeAlarm) });
    site.inputs = vec![create_input("door", InputRole::CallPoint), create_input("wall", InputRole::Hush)];
    site
}

fn send_flag(harness: &mut TestHarness, kind: DeviceFlagKind, is_active: bool) {
    harness.gateway.set_device_flags("b", &[DeviceFlag { kind, key: "key".into(), is_active }], false, harness.now);
    harness.apply_actions();
}

fn advance_time(harness: &mut TestHarness, duration: Millis) -> ZoneStatus {
    harness.now = harness.now + duration;
    harness.run_second([])
}

#[test]
fn silenced_siren_sounds_again_for_a_second_alarm_and_survives_a_rename() {
    let mut harness = TestHarness::with_baselines(create_site());
    send_flag(&mut harness, DeviceFlagKind::SmokeAlarm, true);
    assert_eq!(harness.list_energised(), "healthy siren");
    let silence = Command::begin_overrides(vec![Override::Silence], None);
    harness.gateway.execute_command(&silence, "test", harness.now).unwrap();
    harness.apply_actions();
    assert_eq!(harness.list_energised(), "healthy");
    send_flag(&mut harness, DeviceFlagKind::CoAlarm, true);
    assert_eq!(harness.list_energised(), "healthy siren");
    assert!(harness.has_logged("CO alarm b sounds"));

    let mut site = create_site();
    site.zones[0].nodes[1].name = "renamed".into();
    harness.gateway.reload(site, "test", harness.now);
    let zone = harness.run_second([CLEAN]);
    assert!(zone.smoke_alarm && zone.co_alarm);
}

#[test]
fn alarm_without_readings_is_supervised_by_its_interval_and_holds_its_state() {
    let mut site = create_site();
    site.zones[0].nodes.remove(0);
    site.zones[0].nodes[0].expected_interval = Millis::from_mins(24 * 60);
    let mut harness = TestHarness::start(site, PersistentState::default());
    send_flag(&mut harness, DeviceFlagKind::SmokeAlarm, true);
    assert_eq!(advance_time(&mut harness, Millis::from_mins(71 * 60)).faults, []);
    let zone = advance_time(&mut harness, Millis::from_mins(2 * 60));
    assert_eq!(zone.faults, [Fault::NodeSilent { node: "b".into() }]);
    assert!(zone.smoke_alarm);
}

#[test]
fn node_that_reports_on_change_is_normal_within_its_interval() {
    let mut site = create_site();
    site.zones[0].nodes.truncate(1);
    site.zones[0].nodes[0].expected_interval = Millis::from_mins(24 * 60);
    site.zones[0].nodes[0].is_interval_configured = true;
    let mut harness = TestHarness::with_baselines(site);
    for gap_s in [12, 12, 12, 12, 87, 12, 3600, 86_400] {
        let zone = advance_time(&mut harness, Millis::from_secs(gap_s));
        assert_eq!((zone.state, zone.faults), (State::Normal, Vec::new()), "after {gap_s} s");
        harness.run_second([CLEAN]);
    }
    assert_eq!(advance_time(&mut harness, Millis::from_mins(73 * 60)).state, State::Unknown);
}

#[test]
fn call_point_latches_a_fire_and_blocks_the_reset_until_it_is_restored() {
    let mut harness = TestHarness::with_baselines(create_site());
    let reset = Command::Reset { zone: None, force: false };
    harness.set_input("door", true);
    assert_eq!(harness.list_energised(), "early panel limit healthy");
    assert!(harness.gateway.execute_command(&reset, "test", harness.now).is_err());
    harness.set_input("door", false);
    let zone = harness.run_second([CLEAN; 2]);
    assert_eq!((zone.state, zone.reason.as_str()), (State::Critical, "call point door was operated"));
    harness.gateway.execute_command(&reset, "test", harness.now).unwrap();
    assert_eq!(harness.run_second([CLEAN; 2]).state, State::Normal);
}

#[test]
fn hush_button_hushes_its_zone() {
    let mut harness = TestHarness::with_baselines(create_site());
    harness.set_input("wall", false);
    harness.set_input("wall", true);
    assert_eq!(harness.get_status().overrides[0].target, Override::Hush { zone: "Hall".into() });
}
