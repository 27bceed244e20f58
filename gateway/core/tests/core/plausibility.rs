//! Values that failed sensors report, and the fires that resemble them.

use emberwatch_core::*;
use emberwatch_quantities::Millis;
use emberwatch_quantities::Quantity::{self, *};

use crate::harness::*;

/// One node under the fixed rules alone, which has been in clean air for 20 s.
fn start_in_clean_air() -> TestHarness {
    let zones = vec![create_zone("Hall", &["a"], create_constant_model(0.0))];
    let mut harness = TestHarness::start(SiteConfig { zones, ..SiteConfig::default() }, PersistentState::default());
    harness.run_for(20, [CLEAN]);
    harness
}

/// Sends each of `values` for one second, with clean air on the other channels. Returns each second's status.
fn send_values(
    harness: &mut TestHarness,
    quantity: Quantity,
    values: impl IntoIterator<Item = f32>,
) -> Vec<ZoneStatus> {
    values.into_iter().map(|value| harness.run_second([&[CLEAN, &[(quantity, value)]].concat()])).collect()
}

fn find_critical_index(statuses: &[ZoneStatus]) -> Option<usize> {
    statuses.iter().position(|zone| zone.state == State::Critical)
}

fn has_implausible_channel(zone: &ZoneStatus) -> bool {
    list_codes(&zone.faults) == ["channel_implausible"]
}

#[test]
fn sentinel_is_a_fault_from_its_second_sample_until_the_next_measurement() {
    for (quantity, sentinel) in
        [(TemperatureC, 85.0), (TemperatureC, 0.0), (TemperatureC, 130.0), (Pm25Ugm3, -1.0), (CoPpm, -1.0)]
    {
        let mut harness = start_in_clean_air();
        let statuses = send_values(&mut harness, quantity, [sentinel; 30]);
        assert!(statuses[1..].iter().all(has_implausible_channel), "{quantity} {sentinel}");
        assert!(statuses.iter().all(|zone| zone.state == State::Normal), "{quantity} {sentinel}");
        assert_eq!(statuses[1].nodes[0].readings[quantity.name()], None);
        assert!(harness.run_second([CLEAN]).faults.is_empty());
    }
}

#[test]
fn sentinel_value_is_a_measurement_when_the_readings_approach_it() {
    for approach in [&[30.0][..], &[24.0, 40.0, 60.0], &[56.0, 71.0]] {
        let statuses = send_values(&mut start_in_clean_air(), TemperatureC, [approach, &[85.0; 20]].concat());
        assert!(find_critical_index(&statuses).is_some_and(|index| index <= approach.len() + 2), "{approach:?}");
        assert!(statuses.iter().all(|zone| zone.faults.is_empty()), "{approach:?}");
    }
    for (quantity, values) in [(TemperatureC, [3.0, 0.0, 0.0, 0.0]), (CoPpm, [-0.4, -1.0, -1.0, -1.0])] {
        let statuses = send_values(&mut start_in_clean_air(), quantity, values);
        assert_eq!(statuses[3].nodes[0].readings[quantity.name()], Some(values[3]));
    }
}

#[test]
fn constant_value_after_an_impossible_step_is_a_fault_and_never_critical() {
    for (quantity, value) in
        [(Pm25Ugm3, 43_521.0), (Pm25Ugm3, 65_535.0), (CoPpm, 32_767.0), (TemperatureC, 127.94), (TemperatureC, 1023.75)]
    {
        let mut harness = start_in_clean_air();
        let statuses = send_values(&mut harness, quantity, [value; 120]);
        assert!(statuses.iter().all(|zone| zone.state <= State::Watch), "{quantity} {value}");
        assert!(statuses[10..].iter().all(has_implausible_channel), "{quantity} {value}");
        let zone = harness.run_for(120, [CLEAN]);
        assert_eq!((zone.state, zone.faults), (State::Normal, vec![]), "{quantity} {value}");
    }
}

#[test]
fn fire_that_steps_as_far_reaches_the_limit_as_fast_as_a_smaller_one() {
    for (quantity, smaller_value, value) in [(Pm25Ugm3, 20_000.0, 43_521.0), (TemperatureC, 80.0, 127.94)] {
        let expected = find_critical_index(&send_values(&mut start_in_clean_air(), quantity, [smaller_value; 20]));
        let values = (0..20_u8).map(|index| value + f32::from(index));
        assert!(expected.is_some());
        assert_eq!(find_critical_index(&send_values(&mut start_in_clean_air(), quantity, values)), expected);
    }
}

#[test]
fn fire_that_saturates_a_particle_counter_is_critical() {
    for (approach, full_scale) in [(150.0, 65_535.0), (900.0, 65_535.0), (30_000.0, 43_521.0), (4.0, 50_000.0)] {
        let statuses = send_values(&mut start_in_clean_air(), Pm25Ugm3, [&[approach][..], &[full_scale; 30]].concat());
        assert!(find_critical_index(&statuses).is_some_and(|index| index <= 11), "{full_scale}");
        assert!(statuses.iter().all(|zone| zone.faults.is_empty()), "{full_scale}");
    }
}

#[test]
fn channel_with_many_impossible_values_stays_a_fault_until_they_end() {
    let overflowed_ppm = [22_179.0, -22_873.0, -16_298.0, 23_545.0, -793.0, 14_444.0, 24_542.0, 22_285.0, 202.0];
    let mut harness = start_in_clean_air();
    let statuses = send_values(&mut harness, CoPpm, overflowed_ppm.repeat(40));
    assert!(statuses.iter().all(|zone| zone.state <= State::Watch));
    assert!(statuses[2..].iter().all(has_implausible_channel));
    assert!(harness.run_for(31, [CLEAN]).faults.is_empty());
}

#[test]
fn erratic_values_after_a_gradual_onset_do_not_hide_a_fire() {
    let temperatures_c = (0..60).map(|second| match second {
        10.. if second % 5 == 0 => 2000.0 + second as f32,
        _ => 40.0 + second as f32,
    });
    let statuses = send_values(&mut start_in_clean_air(), TemperatureC, temperatures_c);
    assert!(find_critical_index(&statuses).is_some_and(|index| index <= 21));
    assert!(statuses.iter().all(|zone| zone.faults.is_empty()));
}

#[test]
fn failed_reads_between_the_readings_of_a_fire_do_not_hide_it() {
    for failed_read in [-127.0, -45.0, f32::NAN] {
        let statuses = send_values(&mut start_in_clean_air(), TemperatureC, [80.0, failed_read].repeat(10));
        assert_eq!(find_critical_index(&statuses), Some(4), "{failed_read}");
    }
}

#[test]
fn one_hot_sample_that_is_published_three_times_stops_at_watch() {
    let mut harness = start_in_clean_air();
    for temperature_c in [21.41, 21.42, 21.43, 21.44, 100.0, 21.45, 21.46] {
        for delay_ms in [9960, 20, 20] {
            harness.now = harness.now + Millis(delay_ms);
            harness.send_message("a", &[(TemperatureC, temperature_c)], None);
            assert!(harness.get_status().zones[0].state <= State::Watch);
        }
    }
}

#[test]
fn voc_index_warms_up_at_zero_and_counts_as_gas() {
    let mut harness = start_in_clean_air();
    let statuses = send_values(&mut harness, VocIndex, [&[0.0; 45][..], &[100.0; 60]].concat());
    assert!(statuses.iter().all(|zone| zone.state == State::Normal && zone.faults.is_empty()));
    assert_eq!(statuses[44].nodes[0].readings["voc_index"], None);
    let zone = send_values(&mut harness, VocIndex, [500.0; 60]).pop().unwrap();
    assert_eq!((zone.state, zone.hazard), (State::Watch, Some(Hazard::Gas)));
}

#[test]
fn gas_sensor_that_drifts_for_days_gets_a_maintenance_notice() {
    let mut zone = create_zone("Hall", &["a"], create_constant_model(0.0));
    zone.nodes[0].expected_interval = Millis::from_mins(2);
    let site = SiteConfig { zones: vec![zone], ..SiteConfig::default() };
    let mut harness = TestHarness::start(site, PersistentState::default());
    for index in 0..2160_u16 {
        harness.now = harness.now + Millis::from_mins(2);
        harness.send_message("a", &[(Eco2Ppm, 400.0 + 3.5 * f32::from(index))], None);
    }
    let zone = &harness.get_status().zones[0];
    assert!(zone.state <= State::Watch);
    assert_eq!(list_codes(&zone.notices), ["baseline_drifted"]);
}
