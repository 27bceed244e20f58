//! The IS31FL3194 LED driver, on the internal I2C bus.

use embedded_hal::i2c::I2c;

use crate::error::Error;
use crate::i2c::Bus;

const ADDRESS: u8 = 0x53;
const BLUE_REGISTER: u8 = 0x10;
const GREEN_REGISTER: u8 = 0x21;
const RED_REGISTER: u8 = 0x32;

// Each of these is a register and its value.
const ENABLE_CONSTANT_CURRENT_MODE: [u8; 2] = [0x01, 0x01];
const ENABLE_ALL_OUTPUTS: [u8; 2] = [0x02, 0x07];
const LIMIT_CURRENT_TO_10_MA: [u8; 2] = [0x03, 0x00];
const UPDATE_COLOR: [u8; 2] = [0x40, 0xC5];

/// Writes the full configuration with the colour, so the chip needs no initialisation and recovers from a reset.
pub fn set_led(bus: &mut impl I2c, [red, green, blue]: [u8; 3]) -> Result<(), Error> {
    let writes = [
        ENABLE_CONSTANT_CURRENT_MODE,
        ENABLE_ALL_OUTPUTS,
        LIMIT_CURRENT_TO_10_MA,
        [RED_REGISTER, red],
        [GREEN_REGISTER, green],
        [BLUE_REGISTER, blue],
        UPDATE_COLOR,
    ];
    for write in &writes {
        bus.transfer(ADDRESS, write, &mut [])?;
    }
    Ok(())
}
