//! The configuration of an analog channel, shared by the gateway's config and the firmware's settings.

use emberwatch_quantities::Quantity;
use serde::Deserialize;

use crate::i2c::{ADS1115_INPUT_COUNT, CapacityError, Chip, I2cSensors};
use crate::scale::Scale;

/// The largest magnitude of `zero_v`, just inside the ADS1115's range.
const MAX_ZERO_V: f32 = 6.0;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnalogChannel {
    /// The index of the ADC input.
    pub input: u8,
    #[serde(rename = "label")]
    pub quantity: Quantity,
    /// The voltage at a value of zero. It has no default, because an omitted offset would read as hundreds of ppm.
    pub zero_v: f32,
    pub per_volt: f32,
    /// The I2C address of the ADS1115, or `None` for the board's built-in ADC.
    #[serde(rename = "ads1115")]
    pub ads1115_address: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum AnalogChannelError {
    #[error("`ads1115` must be an address from 0x48 to 0x4b, but is {address:#04x}")]
    InvalidAddress { address: u8 },
    #[error("`input` must be 0 to 3 on an ADS1115, and 0 or 1 on a board that has analog inputs, but is {input}")]
    InvalidInput { input: u8 },
    #[error("`zero_v` must be from -{MAX_ZERO_V} to {MAX_ZERO_V} volts, but is {zero_v}")]
    InvalidZeroVoltage { zero_v: f32 },
    #[error("`per_volt` must be a finite number and not 0, but is {per_volt}")]
    InvalidGain { per_volt: f32 },
    #[error("two analog channels have the `label` {quantity}")]
    DuplicateQuantity { quantity: Quantity },
    #[error("two analog channels use `input` {input} of the same converter")]
    DuplicateInput { input: u8 },
    #[error("`analog` has {count} ADS1115 channels, but a node supports at most {}", I2cSensors::CAPACITY)]
    TooManyChannels { count: usize },
}

impl AnalogChannel {
    pub fn to_scale(&self) -> Scale {
        Scale { quantity: self.quantity, zero_v: self.zero_v, per_volt: self.per_volt }
    }

    /// Adds each of `channels` that has an `ads1115_address` to `sensors`.
    pub fn add_ads1115_channels(channels: &[Self], sensors: &mut I2cSensors) -> Result<(), CapacityError> {
        for channel in channels {
            if let Some(address) = channel.ads1115_address {
                sensors.add_analog_input(address, channel.input, channel.to_scale())?;
            }
        }
        Ok(())
    }

    fn validate_fields(&self, board_input_count: u8) -> Result<(), AnalogChannelError> {
        if let Some(address) = self.ads1115_address
            && !Chip::Ads1115.get_addresses().contains(&address)
        {
            return Err(AnalogChannelError::InvalidAddress { address });
        }
        let input_count = if self.ads1115_address.is_some() { ADS1115_INPUT_COUNT } else { board_input_count };
        if self.input >= input_count {
            return Err(AnalogChannelError::InvalidInput { input: self.input });
        }
        if !(-MAX_ZERO_V..=MAX_ZERO_V).contains(&self.zero_v) {
            return Err(AnalogChannelError::InvalidZeroVoltage { zero_v: self.zero_v });
        }
        if self.to_scale().convert_volts(self.zero_v).is_err() {
            return Err(AnalogChannelError::InvalidGain { per_volt: self.per_volt });
        }
        Ok(())
    }
}

/// Validates the analog channels of one node, whose built-in ADC has `board_input_count` inputs.
pub fn validate_analog_channels(channels: &[AnalogChannel], board_input_count: u8) -> Result<(), AnalogChannelError> {
    for (index, channel) in channels.iter().enumerate() {
        channel.validate_fields(board_input_count)?;
        for earlier in &channels[..index] {
            if earlier.quantity == channel.quantity {
                return Err(AnalogChannelError::DuplicateQuantity { quantity: channel.quantity });
            }
            if earlier.ads1115_address == channel.ads1115_address && earlier.input == channel.input {
                return Err(AnalogChannelError::DuplicateInput { input: channel.input });
            }
        }
    }
    let count = channels.iter().filter(|channel| channel.ads1115_address.is_some()).count();
    if count > I2cSensors::CAPACITY {
        return Err(AnalogChannelError::TooManyChannels { count });
    }
    Ok(())
}
