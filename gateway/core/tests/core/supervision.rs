//! Faults and notices of nodes and channels.

use emberwatch_core::*;
use emberwatch_quantities::Quantity::*;
use emberwatch_quantities::{Millis, ReadingError, Sample};

use crate::harness::*;

#[test]
fn silent_nodes_give_unknown_and_a_fault_within_ten_seconds() {
    let mut harness = TestHarness::with_constant_risk(0.0);
    assert_eq!(harness.run_for(20, [CLEAN; 2]).state, State::Normal);
    let zone = harness.run_for(9, [SILENT; 2]);
    assert_eq!(zone.state, State::Unknown);
    assert_eq!(zone.risk, None);
    assert_eq!(zone.faults, [Fault::NodeSilent { node: "a".into() }, Fault::NodeSilent { node: "b".into() }]);
    assert_eq!(harness.list_energised(), "");
    assert_eq!(harness.run_second([CLEAN; 2]).faults, []);
}

#[test]
fn outage_does_not_lengthen_the_estimated_interval() {
    for (interval_ms, sample_count) in [(100, 300), (1000, 300), (1000, 1)] {
        let mut zone = ZoneDetector::new([Millis::from_secs(2)], &[]);
        let mut now = Millis::ZERO;
        for burst_start_ms in [0, 900_000] {
            for sample_index in 0..sample_count {
                now = Millis(burst_start_ms + sample_index * interval_ms);
                zone.process_sample(0, &CLEAN.iter().copied().collect(), now);
            }
        }
        let state = zone.evaluate(now + Millis::from_secs(10)).state;
        assert_eq!(state, State::Unknown, "{sample_count} samples every {interval_ms} ms");
    }
}

#[test]
fn zone_with_only_humidity_is_unknown_and_a_fault() {
    let zone = TestHarness::with_constant_risk(0.0).run_for(15, [&[(HumidityPct, 40.0)]; 2]);
    assert_eq!(zone.state, State::Unknown);
    assert_eq!(zone.faults, [Fault::NoFireSensor]);
}

#[test]
fn model_that_returns_nan_is_a_fault() {
    let zone = TestHarness::with_constant_risk(f32::NAN).run_for(3, [CLEAN; 2]);
    assert_eq!(list_codes(&zone.faults), ["inference_failed"]);
}

#[test]
fn swapped_cables_are_a_fault_and_readings_count_for_the_senders_zone() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.send_message("a", &[], Some("C"));
    harness.send_message("c", &[], Some("A"));
    harness.run_for(5, [HOT, CLEAN, CLEAN]);
    let zones = harness.get_status().zones;
    assert_eq!(zones[0].state, State::Normal);
    assert_eq!(zones[1].state, State::Critical);
    assert_eq!(zones[0].faults[0], Fault::UnexpectedNodeId { node: "a".into(), id: "C".into() });
    harness.send_message("a", &[], Some("a"));
    assert_eq!(harness.run_second([CLEAN; 3]).faults, []);
}

#[test]
fn board_with_an_unconfigured_id_is_a_fault_and_still_detects_a_fire() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    for _ in 0..3 {
        harness.send_message("a", HOT, Some("spare"));
        harness.run_second([SILENT, CLEAN, CLEAN]);
    }
    assert_eq!(harness.list_energised(), "early panel limit horn");
}

#[test]
fn warm_up_masks_neither_a_silent_node_nor_a_sensor_that_never_becomes_ready() {
    let mut warming_up = Sample::EMPTY;
    warming_up.set(Pm25Ugm3, Err(ReadingError::WarmingUp));
    let mut harness = TestHarness::with_constant_risk(0.0);
    let mut collect_faults_after = |seconds: u32, is_reporting: bool| {
        for _ in 0..seconds {
            if is_reporting {
                harness.gateway.handle_node_message("a", &warming_up.into(), harness.now);
            }
            harness.run_second([SILENT, CLEAN]);
        }
        harness.get_status().zones.remove(0).faults
    };
    assert_eq!(collect_faults_after(30, true), []);
    assert_eq!(collect_faults_after(10, false), [Fault::NodeSilent { node: "a".into() }]);
    let expected = Fault::Channel { node: "a".into(), quantity: Pm25Ugm3, error: ReadingError::SensorError };
    assert_eq!(collect_faults_after(150, true), [expected]);
}

#[test]
fn baseline_near_its_cap_is_a_maintenance_notice() {
    let zone = TestHarness::with_constant_risk(0.0).run_for(10, [&[(Pm25Ugm3, 850.0)], CLEAN]);
    assert_eq!(zone.notices, [Notice::BaselineDrifted { node: "a".into(), quantity: Pm25Ugm3 }]);
    assert_eq!(zone.faults, []);
}

#[test]
fn dense_smoke_since_the_start_is_a_notice_and_never_becomes_the_baseline() {
    let mut harness = TestHarness::with_constant_risk(0.0);
    // The reading varies, because a high value that stays constant counts as saturation.
    for minute in 0..180 {
        harness.run_for(60, [&[(Pm25Ugm3, 5645.3 + (minute % 2) as f32)], CLEAN]);
    }
    let zone = harness.get_status().zones.remove(0);
    assert!(zone.notices.contains(&Notice::DenseSmokeSinceStart { node: "a".into() }), "{zone:?}");
    assert_eq!(zone.state, State::Watch);
}
