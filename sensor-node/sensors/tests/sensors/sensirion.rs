use emberwatch_quantities::Quantity::*;
use emberwatch_sensors::{Chip, I2cSensors};

use crate::assertions::{SENSOR_ERROR, WARMING_UP, assert_near};
use crate::fakes::sensirion::{Sensirion, Sgp30, Sht, Sps30};
use crate::harness::TestHarness;

#[test]
fn each_sht_family_is_identified_and_uses_its_own_humidity_scale() {
    for (fake, chip, humidity_pct) in [(Sht::Sht3x, Chip::Sht31, 60.0), (Sht::Sht4x, Chip::Sht4x, 69.0)] {
        let mut harness = TestHarness::with_discovery();
        harness.bus.attach_chip(0x44, Sensirion::new(fake));
        let sample = harness.run_for(2);
        assert_eq!(harness.sensors.iter_detected().collect::<Vec<_>>(), [(chip, 0x44)]);
        assert_near(sample.get(TemperatureC), 25.0, 0.01);
        assert_near(sample.get(HumidityPct), humidity_pct, 0.01);
    }
}

#[test]
fn an_sps30_reports_each_particle_size_after_its_warm_up() {
    let mut harness = TestHarness::with_discovery();
    harness.bus.attach_chip(0x69, Sps30::in_clean_air());
    assert_eq!(harness.collect_readings(Pm25Ugm3, 9), [WARMING_UP; 9]);
    let sample = harness.read_sample();
    let values = [Pm1Ugm3, Pm25Ugm3, Pm10Ugm3, Nc05Cm3, Nc1Cm3, Nc25Cm3].map(|quantity| sample.get(quantity));
    assert_eq!(values, [1.17, 1.24, 1.26, 8.02, 9.28, 9.32].map(Ok));
}

#[test]
fn a_crc_error_at_start_up_is_a_sensor_error_until_a_retry_succeeds() {
    let mut harness = TestHarness::new(I2cSensors::new());
    harness.sensors.add_chip(Chip::Sps30, None).unwrap();
    harness.bus.attach_chip(0x69, Sps30::in_clean_air()).borrow_mut().corrupt_reply_count = 1;
    assert_eq!(harness.collect_readings(Pm25Ugm3, 10), [SENSOR_ERROR; 10]);
    assert_eq!(harness.read_sample().get(Pm25Ugm3), Ok(1.24));
}

#[test]
fn an_sps30_that_sends_zeros_after_a_spike_stays_failed_across_restarts() {
    let mut harness = TestHarness::with_discovery();
    let sps30 = harness.bus.attach_chip(0x69, Sps30::in_clean_air());
    sps30.borrow_mut().chip.frame = [67_718.0; 10];
    assert_eq!(harness.run_for(10).get(Pm25Ugm3), Ok(67_718.0));
    sps30.borrow_mut().chip.frame = Sps30::ZERO_FRAME;
    sps30.borrow_mut().chip.is_frozen = true;
    assert_eq!(harness.collect_readings(Pm25Ugm3, 3600), [SENSOR_ERROR; 3600]);
    assert!(sps30.borrow().chip.reset_count > 10);

    sps30.borrow_mut().chip.frame = Sps30::CLEAN_AIR_FRAME;
    assert_eq!(harness.run_for(30).get(Pm25Ugm3), Ok(1.24));
}

#[test]
fn sps30_zeros_are_valid_until_the_frame_has_repeated_for_24_hours() {
    let mut harness = TestHarness::with_discovery();
    let sps30 = harness.bus.attach_chip(0x69, Sps30::in_clean_air());
    sps30.borrow_mut().chip.frame = Sps30::ZERO_FRAME;
    sps30.borrow_mut().chip.is_frozen = true;
    harness.run_for(9);
    assert!(harness.collect_readings(Pm25Ugm3, 24 * 3600).iter().all(|reading| *reading == Ok(0.0)));
    assert_eq!(harness.read_sample().get(Pm25Ugm3), SENSOR_ERROR);
}

#[test]
fn sps30_zeros_with_the_laser_failure_flag_are_an_immediate_sensor_error() {
    let mut harness = TestHarness::with_discovery();
    let sps30 = harness.bus.attach_chip(0x69, Sps30::in_clean_air());
    sps30.borrow_mut().chip.frame = Sps30::ZERO_FRAME;
    sps30.borrow_mut().chip.status = 1 << 5;
    assert_eq!(harness.run_for(10).get(Pm25Ugm3), SENSOR_ERROR);
}

#[test]
fn a_frozen_sps30_frame_is_a_sensor_error_unless_it_is_over_range() {
    for (frame, expected) in [(Sps30::CLEAN_AIR_FRAME, SENSOR_ERROR), ([5645.0; 10], Ok(5645.0))] {
        let mut harness = TestHarness::with_discovery();
        let sps30 = harness.bus.attach_chip(0x69, Sps30::in_clean_air());
        sps30.borrow_mut().chip.frame = frame;
        sps30.borrow_mut().chip.is_frozen = true;
        harness.run_for(70);
        assert_eq!(harness.collect_readings(Pm25Ugm3, 200), [expected; 200]);
    }
}

#[test]
fn sps30_fan_cleaning_is_a_sensor_error_only_after_the_value_timeout() {
    let mut harness = TestHarness::with_discovery();
    let sps30 = harness.bus.attach_chip(0x69, Sps30::in_clean_air());
    harness.run_for(10);
    sps30.borrow_mut().chip.is_cleaning = true;
    for reading in harness.collect_readings(Pm25Ugm3, 19) {
        assert!(reading.is_err());
        assert_ne!(reading, SENSOR_ERROR);
    }
    assert_eq!(harness.collect_readings(Pm25Ugm3, 100), [SENSOR_ERROR; 100]);
}

#[test]
fn an_sgp30_is_measured_every_second_and_its_warm_up_values_are_discarded() {
    let mut harness = TestHarness::with_discovery();
    let sgp30 = harness.bus.attach_chip(0x58, Sensirion::<Sgp30>::default());
    sgp30.borrow_mut().chip.tvoc_ppb = 35;
    assert_eq!(harness.collect_readings(TvocPpb, 16), [WARMING_UP; 16]);
    let sample = harness.read_sample();
    let values = [TvocPpb, Eco2Ppm, H2Raw, EthanolRaw].map(|quantity| sample.get(quantity));
    assert_eq!(values, [35.0, 450.0, 13_500.0, 19_000.0].map(Ok));
    assert_eq!(sgp30.borrow().chip.measurement_times_ms, (1..=16).map(|second| second * 1000).collect::<Vec<_>>());
}

#[test]
fn one_crc_error_loses_one_reading_without_a_restart() {
    let mut harness = TestHarness::with_discovery();
    let sgp30 = harness.bus.attach_chip(0x58, Sensirion::<Sgp30>::default());
    harness.run_for(20);
    sgp30.borrow_mut().corrupt_reply_count = 1;
    assert_eq!(harness.collect_readings(TvocPpb, 2), [SENSOR_ERROR, Ok(0.0)]);
}

#[test]
fn an_sgp30_stuck_at_full_scale_in_clean_air_is_restarted() {
    let mut harness = TestHarness::with_discovery();
    let sgp30 = harness.bus.attach_chip(0x58, Sensirion::<Sgp30>::default());
    harness.run_for(20);
    sgp30.borrow_mut().chip.is_stuck = true;
    assert_eq!(harness.collect_readings(TvocPpb, 60), [Ok(60_000.0); 60]);
    assert_eq!(harness.collect_readings(TvocPpb, 17), [SENSOR_ERROR; 17]);
    assert_eq!(harness.read_sample().get(TvocPpb), Ok(0.0));
}

#[test]
fn an_sgp30_saturated_by_gas_is_restarted_only_after_30_minutes() {
    let mut harness = TestHarness::with_discovery();
    let sgp30 = harness.bus.attach_chip(0x58, Sensirion::<Sgp30>::default());
    harness.run_for(20);
    sgp30.borrow_mut().chip.tvoc_ppb = 60_000;
    sgp30.borrow_mut().chip.raw_signal_drop = 3000;
    assert_eq!(harness.collect_readings(TvocPpb, 1800), [Ok(60_000.0); 1800]);
    harness.run_for(2);
    assert_eq!(sgp30.borrow().chip.init_times_ms.len(), 2);
}
