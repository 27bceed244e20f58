//! Temperature sensors with the LM75's register map, such as the TMP105.
//!
//! The driver keeps the power-on resolution, because the TMP105's resolution bits are reserved on an LM75.

use emberwatch_quantities::Sample;

use super::chip::Chip;
use super::device::Device;
use crate::error::{Error, check_reply};
use crate::samples::build_sample;

const TEMPERATURE_REGISTER: u8 = 0;
const LOW_LIMIT_REGISTER: u8 = 2;
const HIGH_LIMIT_REGISTER: u8 = 3;

const DEFAULT_LOW_LIMIT_C: u8 = 75;
const DEFAULT_HIGH_LIMIT_C: u8 = 80;

/// These chips have no id register, so their power-on alarm limits identify them. An ADS1115 can have the same address,
/// but its limit registers default to the ends of its range.
pub fn verify_identity(device: &mut Device) -> Result<(), Error> {
    check_reply(matches!(device.read_registers(LOW_LIMIT_REGISTER)?, [DEFAULT_LOW_LIMIT_C, _]))?;
    check_reply(matches!(device.read_registers(HIGH_LIMIT_REGISTER)?, [DEFAULT_HIGH_LIMIT_C, _]))
}

pub fn read_sample(device: &mut Device) -> Result<Sample, Error> {
    let sixteenths_c = i16::from_be_bytes(device.read_registers(TEMPERATURE_REGISTER)?) >> 4;
    // The reply has no CRC, so reading known values confirms that the bus still transfers data.
    verify_identity(device)?;
    Ok(build_sample(Chip::Tmp105.get_quantities(), &[f32::from(sixteenths_c) / 16.0]))
}
