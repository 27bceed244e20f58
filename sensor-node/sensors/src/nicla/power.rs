//! The BQ25120A power management IC, on the internal I2C bus.

use embedded_hal::i2c::I2c;

use crate::error::{Error, check_reply};
use crate::i2c::Bus;

const ADDRESS: u8 = 0x6A;
const LDO_CONTROL_REGISTER: u8 = 0x07;
const LDO_ENABLED: u8 = 0x80;
const LDO_3V3: u8 = 0x64;

/// Sets the LDO that supplies the pin header to 3.3 V, unless it is already set. Call every few seconds: after 50 s
/// without I2C traffic the chip resets its registers.
pub fn ensure_header_power(bus: &mut impl I2c) -> Result<(), Error> {
    let ldo_control = read_ldo_control(bus)?;
    if ldo_control == LDO_ENABLED | LDO_3V3 {
        return Ok(());
    }
    // The output is disabled while the voltage changes.
    for value in [ldo_control & !LDO_ENABLED, LDO_3V3, LDO_ENABLED | LDO_3V3] {
        bus.transfer(ADDRESS, &[LDO_CONTROL_REGISTER, value], &mut [])?;
    }
    check_reply(read_ldo_control(bus)? == LDO_ENABLED | LDO_3V3)
}

fn read_ldo_control(bus: &mut dyn Bus) -> Result<u8, Error> {
    let mut reply = [0];
    bus.transfer(ADDRESS, &[LDO_CONTROL_REGISTER], &mut reply)?;
    Ok(reply[0])
}
