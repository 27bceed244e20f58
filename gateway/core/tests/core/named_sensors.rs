//! Several sensors of one quantity in one message.

use emberwatch_core::*;
use emberwatch_quantities::Millis;
use emberwatch_quantities::Quantity::{self, *};

use crate::harness::*;

fn create_site(node_name: &str) -> SiteConfig {
    let mut zone = create_zone("Hall", &["a"], create_constant_model(0.0));
    zone.nodes[0].name = node_name.into();
    SiteConfig { zones: vec![zone], ..SiteConfig::default() }
}

/// Sends the named `values` of `quantity` once a second for `seconds`, and returns the zone's status.
fn send_for(harness: &mut TestHarness, seconds: u32, quantity: Quantity, values: &[(&str, f32)]) -> ZoneStatus {
    let node = harness.get_status().zones[0].nodes[0].name.clone();
    let message = NodeMessage {
        named_readings: values.iter().map(|(name, value)| (quantity, (*name).into(), Ok(*value))).collect(),
        ..NodeMessage::from([(quantity, values[0].1)].into_iter().collect::<emberwatch_quantities::Sample>())
    };
    for _ in 0..seconds {
        harness.now = harness.now + Millis::from_secs(1);
        harness.gateway.handle_node_message(&node, &message, harness.now);
        harness.gateway.tick(harness.now);
        harness.apply_actions();
    }
    harness.get_status().zones.remove(0)
}

fn start_with_two_probes() -> TestHarness {
    let mut harness = TestHarness::start(create_site("a"), PersistentState::default());
    let zone = send_for(&mut harness, 20, TemperatureC, &[("first", 21.0), ("second", 45.0)]);
    assert_eq!((zone.state, zone.faults), (State::Normal, vec![]));
    harness
}

#[test]
fn lost_sensor_stays_a_fault_across_a_restart_and_a_rename() {
    for (remaining, lost_name, label) in
        [(("second", 45.0), "first", "temperature_c@second"), (("first", 21.0), "second", "temperature_c")]
    {
        let mut harness = start_with_two_probes();
        for node_name in ["a", "renamed"] {
            let zone = send_for(&mut harness, 60, TemperatureC, &[remaining]);
            assert_eq!((zone.state, zone.faults.len()), (State::Normal, 1));
            assert!(zone.faults[0].to_string().contains(&format!("of sensor {lost_name} ")), "{:?}", zone.faults);
            assert_eq!(zone.nodes[0].readings[label], Some(remaining.1));
            assert_eq!(zone.nodes[0].readings.values().flatten().count(), 1);
            harness = harness.restart(create_site(node_name));
        }
        assert_eq!(
            list_codes(&send_for(&mut harness, 20, TemperatureC, &[remaining]).faults),
            ["channel_not_reported"]
        );
        let zone = send_for(&mut harness, 5, TemperatureC, &[("second", 45.0), ("first", 21.0)]);
        assert_eq!((zone.faults, zone.nodes[0].readings["temperature_c"]), (vec![], Some(21.0)));
    }
}

#[test]
fn reset_is_refused_while_the_sensor_that_raised_the_alarm_is_lost() {
    let mut harness = start_with_two_probes();
    assert_eq!(send_for(&mut harness, 3, TemperatureC, &[("first", 21.0), ("second", 80.0)]).state, State::Critical);
    send_for(&mut harness, 300, TemperatureC, &[("first", 21.0)]);
    harness.reset_all().unwrap_err();
    let mut harness = harness.restart(create_site("a"));
    send_for(&mut harness, 300, TemperatureC, &[("first", 21.0)]);
    harness.reset_all().unwrap_err();
}

#[test]
fn co_dose_of_a_second_sensor_survives_a_restart() {
    let values = [("first", 0.0), ("second", 402.0)];
    let mut harness = TestHarness::start(create_site("a"), PersistentState::default());
    assert_ne!(send_for(&mut harness, 420, CoPpm, &values).state, State::Critical);
    let mut harness = harness.restart(create_site("a"));
    assert_eq!(send_for(&mut harness, 240, CoPpm, &values).state, State::Critical);
}

#[test]
fn replaced_only_sensor_and_corrupted_name_are_not_lost_sensors() {
    let mut harness = TestHarness::start(create_site("a"), PersistentState::default());
    send_for(&mut harness, 20, TemperatureC, &[("old", 21.0)]);
    send_for(&mut harness, 1, TemperatureC, &[("old", 21.0), ("corrupted", 21.0)]);
    let zone = send_for(&mut harness, 20, TemperatureC, &[("new", 22.0)]);
    assert_eq!((zone.faults, zone.nodes[0].readings["temperature_c"]), (vec![], Some(22.0)));
}

#[test]
fn disabling_the_channel_forgets_a_removed_sensor() {
    let mut harness = start_with_two_probes();
    assert_eq!(send_for(&mut harness, 20, TemperatureC, &[("second", 45.0)]).faults.len(), 1);
    let target = Override::DisabledNode { node: "a".into(), channel: Some("temperature_c".into()) };
    harness.begin_override(target.clone(), None).unwrap();
    harness.end_override(target).unwrap();
    let zone = send_for(&mut harness, 20, TemperatureC, &[("second", 45.0)]);
    assert_eq!((zone.state, zone.faults), (State::Normal, vec![]));
}
