//! One single-ended input of TI's ADS1115 ADC.

use emberwatch_quantities::Sample;

use super::device::Device;
use crate::error::{Error, check_reply};
use crate::scale::Scale;

pub const INPUT_COUNT: u8 = 4;

const CONVERSION_REGISTER: u8 = 0;
const CONFIG_REGISTER: u8 = 1;
/// A single conversion of input 0 at 128 samples/s, with the comparator off. It selects the widest range, so that the
/// input does not clip at any supply voltage.
const CONVERT_INPUT_0: u16 = 0xC183;
const FULL_SCALE_V: f32 = 6.144;
const CONVERSION_TIME_MS: u32 = 10;

#[derive(Clone, Debug)]
pub struct AnalogInput {
    pub input: u8,
    pub scale: Scale,
}

impl AnalogInput {
    pub fn read_sample(&self, device: &mut Device) -> Result<Sample, Error> {
        check_reply(self.input < INPUT_COUNT)?;
        let [high, low] = (CONVERT_INPUT_0 | u16::from(self.input) << 12).to_be_bytes();
        device.write(&[CONFIG_REGISTER, high, low])?;
        device.delay.delay_ms(CONVERSION_TIME_MS);
        // The top bit reads as 1 when the conversion is complete. The other bits confirm the selected input.
        check_reply(device.read_registers(CONFIG_REGISTER)? == [high, low])?;
        let raw_value = i16::from_be_bytes(device.read_registers(CONVERSION_REGISTER)?);
        let volts = f32::from(raw_value) * (FULL_SCALE_V / 32768.0);
        let value = self.scale.convert_volts(volts).map_err(|_| Error::BadReply)?;
        Ok(Sample::from_iter([(self.scale.quantity, value)]))
    }
}
