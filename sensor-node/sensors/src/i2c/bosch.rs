//! Operations common to Bosch's chips. Their replies have no CRC, so these functions validate the contents.

use super::device::Device;
use crate::error::{Error, check_reply};

const SOFT_RESET: u8 = 0xB6;
const RESET_TIME_MS: u32 = 10;

pub fn reset_chip(device: &mut Device, reset_register: u8) -> Result<(), Error> {
    device.write(&[reset_register, SOFT_RESET])?;
    device.delay.delay_ms(RESET_TIME_MS);
    Ok(())
}

/// Reads `N` registers, and rejects a block of identical bytes, which a data line that is stuck low or open produces.
pub fn read_block<const N: usize>(device: &mut Device, first_register: u8) -> Result<[u8; N], Error> {
    let block = device.read_registers(first_register)?;
    check_reply(block.iter().any(|byte| *byte != block[0]))?;
    Ok(block)
}

/// Reads `N` registers twice and compares them, because one bit error would corrupt every value until the next restart.
pub fn read_calibration<const N: usize>(device: &mut Device, first_register: u8) -> Result<[u8; N], Error> {
    let block = read_block(device, first_register)?;
    check_reply(block == device.read_registers(first_register)?)?;
    Ok(block)
}
