use emberwatch_quantities::Quantity::*;
use emberwatch_sensors::{Chip, I2cSensors};

use crate::assertions::{SENSOR_ERROR, WARMING_UP, assert_near};
use crate::fakes::registers::ByteRegisterChip;
use crate::harness::TestHarness;

#[test]
fn a_bme680_returns_the_reference_values() {
    let mut harness = TestHarness::with_discovery();
    harness.bus.attach_chip(0x77, ByteRegisterChip::new_bme680());
    let sample = harness.run_for(2);
    assert_near(sample.get(TemperatureC), 21.4199, 0.001);
    assert_near(sample.get(HumidityPct), 59.515, 0.01);
    assert_near(sample.get(PressureHpa), 950.588, 0.02);
}

#[test]
fn each_bme68x_variant_uses_its_own_gas_registers_and_discards_the_first_gas_value() {
    for (variant, expected_gas_control, expected_ohm) in [(0, 0x10, 125_000.0), (1, 0x20, 125_000.0 * 2.0)] {
        let mut harness = TestHarness::with_discovery();
        let bme680 = harness.bus.attach_chip(0x76, ByteRegisterChip::new_bme680());
        bme680.borrow_mut().bytes[0xF0] = variant;
        bme680.borrow_mut().bytes[0x2D] = 0x38;
        assert_eq!(harness.collect_readings(GasResistanceOhm, 2), [WARMING_UP; 2]);
        assert_near(harness.read_sample().get(GasResistanceOhm), expected_ohm, 1.0);
        assert_eq!(bme680.borrow().bytes[0x71], expected_gas_control);
    }
}

#[test]
fn an_unstable_heater_fails_only_the_gas_channel() {
    let mut harness = TestHarness::with_discovery();
    harness.bus.attach_chip(0x76, ByteRegisterChip::new_bme680()).borrow_mut().bytes[0x2B] = 0x26;
    let sample = harness.run_for(3);
    assert_eq!(sample.get(GasResistanceOhm), SENSOR_ERROR);
    assert!(sample.get(TemperatureC).is_ok());
}

#[test]
fn blank_calibration_is_a_sensor_error_until_a_retry_succeeds() {
    let mut harness = TestHarness::new(I2cSensors::new());
    harness.sensors.add_chip(Chip::Bme680, None).unwrap();
    harness.bus.attach_chip(0x77, ByteRegisterChip::new_bme680()).borrow_mut().bytes[0x8A..0xA1].fill(0);
    assert_eq!(harness.collect_readings(TemperatureC, 5), [SENSOR_ERROR; 5]);
    harness.bus.attach_chip(0x77, ByteRegisterChip::new_bme680());
    assert_near(harness.run_for(5).get(TemperatureC), 21.42, 0.01);
}

#[test]
fn a_data_line_that_reads_all_ones_is_a_sensor_error() {
    let mut harness = TestHarness::with_discovery();
    let bme680 = harness.bus.attach_chip(0x76, ByteRegisterChip::new_bme680());
    harness.run_for(2);
    bme680.borrow_mut().bytes.fill(0xFF);
    assert_eq!(harness.collect_readings(TemperatureC, 10), [SENSOR_ERROR; 10]);
}

#[test]
fn a_bmp390_and_a_bmp388_return_the_reference_values() {
    for chip_id in [0x60, 0x50] {
        let mut harness = TestHarness::with_discovery();
        harness.bus.attach_chip(0x77, ByteRegisterChip::new_bmp390()).borrow_mut().bytes[0] = chip_id;
        let sample = harness.run_for(3);
        assert_near(sample.get(TemperatureC), 25.7707, 0.001);
        assert_near(sample.get(PressureHpa), 983.7055, 0.002);
    }
}

#[test]
fn a_bme680_whose_calibration_matches_the_bmp390_id_is_not_identified_as_a_bmp390() {
    let mut harness = TestHarness::new(I2cSensors::new());
    harness.sensors.add_chip(Chip::Bmp390, None).unwrap();
    let bme680 = harness.bus.attach_chip(0x76, ByteRegisterChip::new_bme680());
    bme680.borrow_mut().bytes[0] = 0x60;
    assert_eq!(harness.run_for(5).get(PressureHpa), SENSOR_ERROR);
    assert!(bme680.borrow().writes.is_empty());
}
