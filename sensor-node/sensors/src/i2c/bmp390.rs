//! Bosch's BMP388 and BMP390 barometers.

use emberwatch_quantities::Sample;

use super::chip::Chip;
use super::device::Device;
use super::{bme680, bosch};
use crate::error::{Error, check_reply};
use crate::samples::build_sample;

const CHIP_ID_REGISTER: u8 = 0x00;
/// The data registers follow it.
const STATUS_REGISTER: u8 = 0x03;
const POWER_CONTROL_REGISTER: u8 = 0x1B;
const CALIBRATION_REGISTER: u8 = 0x31;
const COMMAND_REGISTER: u8 = 0x7E;

const BMP388_CHIP_ID: u8 = 0x50;
const BMP390_CHIP_ID: u8 = 0x60;
/// Forced mode: one measurement of pressure and temperature.
const START_MEASUREMENT: [u8; 2] = [POWER_CONTROL_REGISTER, 0x13];
const PRESSURE_AND_TEMPERATURE_READY: u8 = 0x60;

#[derive(Clone, Debug, Default)]
pub struct Bmp390 {
    calibration: [u8; 21],
}

impl Bmp390 {
    pub fn start_chip(&mut self, device: &mut Device) -> Result<(), Error> {
        check_reply(matches!(device.read_registers(CHIP_ID_REGISTER)?, [BMP388_CHIP_ID | BMP390_CHIP_ID]))?;
        // On a BME680, `CHIP_ID_REGISTER` holds a calibration byte, which can have any value.
        check_reply(bme680::has_chip_id(device) != Ok(true))?;
        bosch::reset_chip(device, COMMAND_REGISTER)?;
        self.calibration = bosch::read_calibration(device, CALIBRATION_REGISTER)?;
        device.write(&START_MEASUREMENT)
    }

    /// Reads the previous measurement, and starts the next one even if the read fails.
    pub fn read_sample(&self, device: &mut Device) -> Result<Sample, Error> {
        let read_result = bosch::read_block(device, STATUS_REGISTER);
        device.write(&START_MEASUREMENT)?;
        let block: [u8; 7] = read_result?;
        check_reply(block[0] & PRESSURE_AND_TEMPERATURE_READY == PRESSURE_AND_TEMPERATURE_READY)?;
        let read_u24 =
            |offset: usize| u32::from_le_bytes([block[offset], block[offset + 1], block[offset + 2], 0]) as f32;
        let temperature_c = self.compute_temperature_c(read_u24(4));
        let pressure_pa = self.compute_pressure_pa(read_u24(1), temperature_c);
        Ok(build_sample(Chip::Bmp390.get_quantities(), &[temperature_c, pressure_pa / 100.0]))
    }

    /// Evaluates the data sheet's temperature compensation.
    fn compute_temperature_c(&self, raw_temperature: f32) -> f32 {
        let coefficients = [(0.0, 0), (self.get_calibration_u16(2), -30), (self.get_calibration_i8(4), -48)];
        evaluate_polynomial(raw_temperature - self.get_calibration_u16(0) * 256.0, &coefficients)
    }

    /// Evaluates the data sheet's pressure compensation: a cubic whose coefficients depend on `temperature_c`.
    fn compute_pressure_pa(&self, raw_pressure: f32, temperature_c: f32) -> f32 {
        let constant = evaluate_polynomial(
            temperature_c,
            &[
                (self.get_calibration_u16(11), 3),
                (self.get_calibration_u16(13), -6),
                (self.get_calibration_i8(15), -8),
                (self.get_calibration_i8(16), -15),
            ],
        );
        let linear = evaluate_polynomial(
            temperature_c,
            &[
                (self.get_calibration_i16(5) - 16384.0, -20),
                (self.get_calibration_i16(7) - 16384.0, -29),
                (self.get_calibration_i8(9), -32),
                (self.get_calibration_i8(10), -37),
            ],
        );
        let quadratic = self.get_calibration_i16(17) + self.get_calibration_i8(19) * temperature_c;
        evaluate_polynomial(
            raw_pressure,
            &[(constant, 0), (linear, 0), (quadratic, -48), (self.get_calibration_i8(20), -65)],
        )
    }

    // Each of these returns the integer at `offset` in `calibration`, converted to `f32`.
    fn get_calibration_u16(&self, offset: usize) -> f32 {
        f32::from(u16::from_le_bytes([self.calibration[offset], self.calibration[offset + 1]]))
    }

    fn get_calibration_i16(&self, offset: usize) -> f32 {
        f32::from(i16::from_le_bytes([self.calibration[offset], self.calibration[offset + 1]]))
    }

    fn get_calibration_i8(&self, offset: usize) -> f32 {
        f32::from(self.calibration[offset].cast_signed())
    }
}

/// `coefficients` start at the constant term. Each is a pair `(mantissa, exponent)` for `mantissa * 2^exponent`, as the
/// chip stores its calibration.
fn evaluate_polynomial(x: f32, coefficients: &[(f32, i32)]) -> f32 {
    let exp2 = |exponent: i32| f32::from_bits((127 + exponent).cast_unsigned() << 23);
    coefficients.iter().rev().fold(0.0, |sum, (mantissa, exponent)| sum * x + mantissa * exp2(*exponent))
}
