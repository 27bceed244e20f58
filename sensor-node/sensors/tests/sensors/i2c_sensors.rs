use emberwatch_quantities::Quantity::*;
use emberwatch_sensors::{CapacityError, Chip, I2cSensors, Scale};

use crate::assertions::{SENSOR_ERROR, assert_near};
use crate::fakes::registers::{ByteRegisterChip, WordRegisterChip};
use crate::fakes::sensirion::{Sensirion, Sgp30, Sht, Sps30};
use crate::harness::TestHarness;

const CO_SCALE: Scale = Scale { quantity: CoPpm, zero_v: 0.375, per_volt: 100.0 };

fn build_harness_with_all_chips() -> TestHarness {
    let mut harness = TestHarness::with_discovery();
    assert_eq!(harness.sensors.add_analog_input(0x49, 0, CO_SCALE), Ok(()));
    harness.bus.attach_chip(0x44, Sensirion::new(Sht::Sht3x));
    harness.bus.attach_chip(0x45, Sensirion::new(Sht::Sht4x));
    harness.bus.attach_chip(0x48, WordRegisterChip::new_tmp105(0x1900));
    harness.bus.attach_chip(0x49, WordRegisterChip::new_ads1115([4000; 4]));
    harness.bus.attach_chip(0x58, Sensirion::<Sgp30>::default());
    harness.bus.attach_chip(0x69, Sps30::in_clean_air());
    harness.bus.attach_chip(0x76, ByteRegisterChip::new_bme680());
    harness.bus.attach_chip(0x77, ByteRegisterChip::new_bmp390());
    harness
}

#[test]
fn discovery_detects_every_chip_in_the_first_sample_and_prefers_the_lowest_rank() {
    let mut harness = build_harness_with_all_chips();
    harness.read_sample();
    for chip in Chip::ALL {
        assert!(harness.sensors.iter_detected().any(|(detected, _)| detected == chip), "{chip:?} was not detected");
    }
    let sample = harness.run_for(20);
    assert_eq!(sample.iter_reported().filter(|(_, reading)| reading.is_ok()).count(), 15);
    assert_near(sample.get(HumidityPct), 69.0, 0.01);
    assert_near(sample.get(PressureHpa), 983.7, 0.1);
    assert_eq!(harness.sensors.add_chip(Chip::Sht31, None), Err(CapacityError));
}

#[test]
fn a_hung_bus_fails_every_quantity_until_it_recovers() {
    let mut harness = build_harness_with_all_chips();
    let healthy_sample = harness.run_for(20);
    harness.bus.is_hung = true;
    for _ in 0..100 {
        let sample = harness.read_sample();
        assert!(healthy_sample.iter_reported().all(|(quantity, _)| sample.get(quantity) == SENSOR_ERROR));
    }
    harness.bus.is_hung = false;
    assert_eq!(harness.run_for(300), healthy_sample);
}

#[test]
fn a_failing_sensor_is_listed_and_does_not_affect_the_others() {
    let mut harness = build_harness_with_all_chips();
    harness.run_for(20);
    harness.bus.chips.remove(&0x69);
    harness.bus.chips.remove(&0x45);
    let sample = harness.run_for(10);
    assert_eq!(sample.get(Pm25Ugm3), SENSOR_ERROR);
    assert_near(sample.get(HumidityPct), 60.0, 0.01);
    assert_eq!(sample.get(TvocPpb), Ok(0.0));
    assert_eq!(
        harness.sensors.iter_failing().collect::<Vec<_>>(),
        [(Chip::Sps30, Some(0x69)), (Chip::Sht4x, Some(0x45))]
    );
}

#[test]
fn a_missing_sensor_is_retried_indefinitely_with_back_off() {
    let mut harness = TestHarness::new(I2cSensors::new());
    harness.sensors.add_chip(Chip::Tmp105, Some(0x48)).unwrap();
    assert_eq!(harness.collect_readings(TemperatureC, 8000), [SENSOR_ERROR; 8000]);
    assert!(harness.bus.transfer_count < 8000 / 15);
    assert_eq!(harness.sensors.iter_detected().count(), 0);
    harness.bus.attach_chip(0x48, WordRegisterChip::new_tmp105(0xE680));
    assert_eq!(harness.run_for(18).get(TemperatureC), Ok(-25.5));
}

#[test]
fn a_preferred_sensor_that_is_connected_later_takes_over_after_a_gap() {
    let mut harness = TestHarness::with_discovery();
    assert!(harness.run_for(5).is_empty());
    harness.bus.attach_chip(0x48, WordRegisterChip::new_tmp105(0x1200));
    assert_eq!(harness.run_for(25).get(TemperatureC), Ok(18.0));
    harness.bus.attach_chip(0x44, Sensirion::new(Sht::Sht3x));
    let mut temperatures_c: Vec<_> =
        harness.collect_readings(TemperatureC, 300).iter().map(|reading| reading.ok().map(f32::round)).collect();
    temperatures_c.dedup();
    assert_eq!(temperatures_c, [Some(18.0), None, Some(25.0)]);
}

#[test]
fn two_chips_of_one_type_without_addresses_get_different_addresses() {
    let mut harness = TestHarness::new(I2cSensors::new());
    for address in [0x44, 0x45] {
        harness.sensors.add_chip(Chip::Sht31, None).unwrap();
        harness.bus.attach_chip(address, Sensirion::new(Sht::Sht3x));
    }
    harness.read_sample();
    assert_eq!(harness.sensors.iter_detected().collect::<Vec<_>>(), [(Chip::Sht31, 0x44), (Chip::Sht31, 0x45)]);
}

#[test]
fn discovery_neither_detects_an_ads1115_as_a_tmp105_nor_writes_to_it() {
    let mut harness = TestHarness::with_discovery();
    let ads1115 = harness.bus.attach_chip(0x48, WordRegisterChip::new_ads1115([0x1900; 4]));
    assert!(harness.run_for(60).is_empty());
    assert_eq!(ads1115.borrow().write_count, 0);
}

#[test]
fn analog_inputs_are_scaled_and_a_voltage_at_the_rail_is_reported() {
    let mut harness = TestHarness::new(I2cSensors::new());
    harness.sensors.add_analog_input(0x48, 1, CO_SCALE).unwrap();
    harness
        .sensors
        .add_analog_input(0x48, 3, Scale { quantity: ObscurationPctFt, zero_v: 0.0, per_volt: 2.0 })
        .unwrap();
    harness.sensors.add_analog_input(0x48, 4, Scale { quantity: TransmittancePct, ..CO_SCALE }).unwrap();
    harness.bus.attach_chip(0x48, WordRegisterChip::new_ads1115([0, 4000, 0, i16::MAX]));
    let sample = harness.run_for(2);
    assert_near(sample.get(CoPpm), 37.5, 0.001);
    assert_near(sample.get(ObscurationPctFt), 12.288, 0.001);
    assert_eq!(sample.get(TransmittancePct), SENSOR_ERROR);
}

#[test]
fn from_name_accepts_canonical_and_compatible_part_names() {
    for chip in Chip::ALL {
        assert_eq!(Chip::from_name(chip.name()), Some(chip));
    }
    let chips = ["BME688", "sht45", "Lm75", "bme280"].map(Chip::from_name);
    assert_eq!(chips, [Some(Chip::Bme680), Some(Chip::Sht4x), Some(Chip::Tmp105), None]);
}
