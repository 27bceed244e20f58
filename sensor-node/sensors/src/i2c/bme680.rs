//! Bosch's BME680 and BME688 gas sensors.

use bme68x::Variant;
use bme68x::float::{self, FloatCalibrationData};
use emberwatch_quantities::{Quantity, ReadingError, Sample};

use super::bosch;
use super::chip::Chip;
use super::device::Device;
use crate::error::{Error, check_reply};
use crate::samples::build_sample;

const MEASUREMENT_REGISTER: u8 = 0x1D;
const HEATER_RESISTANCE_REGISTER: u8 = 0x5A;
const HEATER_TIME_REGISTER: u8 = 0x64;
const GAS_CONTROL_REGISTER: u8 = 0x71;
const HUMIDITY_CONTROL_REGISTER: u8 = 0x72;
const MEASUREMENT_CONTROL_REGISTER: u8 = 0x74;
const CHIP_ID_REGISTER: u8 = 0xD0;
const RESET_REGISTER: u8 = 0xE0;
const VARIANT_REGISTER: u8 = 0xF0;

const CHIP_ID: u8 = 0x61;
const NEW_DATA: u8 = 0x80;
const GAS_VALID_AND_HEATER_STABLE: u8 = 0x30;
const HEATER_TEMPERATURE_C: u16 = 320;
const AMBIENT_TEMPERATURE_C: i8 = 25;
const HEATER_TIME_100_MS: u8 = 0x59;
const HUMIDITY_OVERSAMPLING_1X: u8 = 0x01;
/// Forced mode (one measurement, then sleep), with 2x oversampling of temperature and 4x of pressure.
const FORCED_MEASUREMENT: u8 = 0b010 << 5 | 0b011 << 2 | 0b01;

#[derive(Clone, Debug, Default)]
pub struct Bme680 {
    calibration: FloatCalibrationData,
    is_bme688: bool,
    has_heated: bool,
}

/// Returns whether `device` has the chip id of a BME680 or BME688.
pub fn has_chip_id(device: &mut Device) -> Result<bool, Error> {
    Ok(device.read_registers(CHIP_ID_REGISTER)? == [CHIP_ID])
}

impl Bme680 {
    pub fn start_chip(&mut self, device: &mut Device) -> Result<(), Error> {
        check_reply(has_chip_id(device)?)?;
        bosch::reset_chip(device, RESET_REGISTER)?;
        let calibration = FloatCalibrationData::from_register_blocks(
            &bosch::read_calibration(device, 0x8A)?,
            &bosch::read_calibration(device, 0xE1)?,
            &bosch::read_calibration(device, 0x00)?,
        );
        *self = Self { calibration, is_bme688: device.read_registers(VARIANT_REGISTER)? == [1], has_heated: false };
        self.start_measurement(device)
    }

    /// Reads the previous measurement, and starts the next one even if the read fails.
    pub fn read_sample(&mut self, device: &mut Device) -> Result<Sample, Error> {
        let read_result = bosch::read_block(device, MEASUREMENT_REGISTER);
        self.start_measurement(device)?;
        let block: [u8; 17] = read_result?;
        check_reply(block[0] & NEW_DATA != 0)?;

        let read_u20 =
            |offset: usize| u32::from_be_bytes([0, block[offset], block[offset + 1], block[offset + 2]]) >> 4;
        let gas_bytes = if self.is_bme688 { [block[15], block[16]] } else { [block[13], block[14]] };
        let raw_measurement = bme68x::RawMeasurement {
            pressure_adc: read_u20(2),
            temperature_adc: read_u20(5),
            humidity_adc: u16::from_be_bytes([block[8], block[9]]),
            gas_resistance_adc: u16::from_be_bytes(gas_bytes) >> 6,
            gas_range: gas_bytes[1] & 0x0F,
        };
        let variant = if self.is_bme688 { Variant::GasHigh } else { Variant::GasLow };
        let measurement = float::compensate(raw_measurement, variant, &mut self.calibration);
        let values =
            [measurement.temperature, measurement.humidity, measurement.pressure / 100.0, measurement.gas_resistance];
        let mut sample = build_sample(Chip::Bme680.get_quantities(), &values);

        if !self.has_heated {
            self.has_heated = true;
            // The first gas resistance, from a cold heater plate, is several times the later values.
            sample.set(Quantity::GasResistanceOhm, Err(ReadingError::WarmingUp));
        } else if gas_bytes[1] & GAS_VALID_AND_HEATER_STABLE != GAS_VALID_AND_HEATER_STABLE {
            sample.set(Quantity::GasResistanceOhm, Err(ReadingError::SensorError));
        }
        Ok(sample)
    }

    /// Writes every setting with each measurement, so that a brown-out loses only one reading.
    fn start_measurement(&self, device: &mut Device) -> Result<(), Error> {
        let heater_resistance =
            float::calculate_heater_resistance(HEATER_TEMPERATURE_C, AMBIENT_TEMPERATURE_C, &self.calibration);
        let run_gas_bit = if self.is_bme688 { 0x20 } else { 0x10 };
        let settings = [
            [HEATER_RESISTANCE_REGISTER, heater_resistance],
            [HEATER_TIME_REGISTER, HEATER_TIME_100_MS],
            [GAS_CONTROL_REGISTER, run_gas_bit],
            [HUMIDITY_CONTROL_REGISTER, HUMIDITY_OVERSAMPLING_1X],
            [MEASUREMENT_CONTROL_REGISTER, FORCED_MEASUREMENT],
        ];
        device.write(settings.as_flattened())
    }
}
