use emberwatch_quantities::Quantity::{self, *};
use emberwatch_sensors::{AnalogChannel, AnalogChannelError, Scale, validate_analog_channels};

use crate::assertions::SENSOR_ERROR;

const CO_CHANNEL: AnalogChannel =
    AnalogChannel { input: 0, quantity: CoPpm, zero_v: 0.4, per_volt: 62.5, ads1115_address: None };
const BOARD_INPUT_COUNT: u8 = 2;

#[test]
fn a_nan_voltage_or_a_zero_gain_is_a_sensor_error() {
    let scale = Scale { quantity: CoPpm, zero_v: 0.375, per_volt: 100.0 };
    assert_eq!(scale.convert_volts(f32::NAN), SENSOR_ERROR);
    assert_eq!(Scale { per_volt: 0.0, ..scale }.convert_volts(1.0), SENSOR_ERROR);
}

#[test]
fn an_open_circuit_is_a_sensor_error() {
    let scale = CO_CHANNEL.to_scale();
    assert_eq!(scale.convert_volts(0.0), SENSOR_ERROR);
    assert!(scale.convert_volts(0.39).is_ok());
}

#[test]
fn an_invalid_field_is_reported_with_its_value() {
    use AnalogChannelError::*;
    let cases = [
        (AnalogChannel { ads1115_address: Some(0x4C), ..CO_CHANNEL }, InvalidAddress { address: 0x4C }),
        (AnalogChannel { input: 2, ..CO_CHANNEL }, InvalidInput { input: 2 }),
        (AnalogChannel { input: 4, ads1115_address: Some(0x48), ..CO_CHANNEL }, InvalidInput { input: 4 }),
        (AnalogChannel { zero_v: 400.0, ..CO_CHANNEL }, InvalidZeroVoltage { zero_v: 400.0 }),
        (AnalogChannel { per_volt: 0.0, ..CO_CHANNEL }, InvalidGain { per_volt: 0.0 }),
    ];
    for (channel, expected) in cases {
        assert_eq!(validate_analog_channels(&[channel], BOARD_INPUT_COUNT), Err(expected));
    }
}

#[test]
fn two_channels_cannot_share_a_quantity_or_an_input_of_one_converter() {
    let validate_with = |channel| validate_analog_channels(&[CO_CHANNEL, channel], BOARD_INPUT_COUNT);
    let same_quantity = AnalogChannel { input: 1, ..CO_CHANNEL };
    assert_eq!(validate_with(same_quantity), Err(AnalogChannelError::DuplicateQuantity { quantity: CoPpm }));
    let same_input = AnalogChannel { quantity: TemperatureC, ..CO_CHANNEL };
    assert_eq!(validate_with(same_input), Err(AnalogChannelError::DuplicateInput { input: 0 }));
    assert_eq!(validate_with(AnalogChannel { ads1115_address: Some(0x48), ..same_input }), Ok(()));
}

#[test]
fn a_node_supports_eight_ads1115_channels() {
    let build_channel = |(index, quantity): (u8, Quantity)| AnalogChannel {
        input: index % 4,
        quantity,
        ads1115_address: Some(0x48 + index / 4),
        ..CO_CHANNEL
    };
    let channels: Vec<_> = (0..9).zip(Quantity::ALL).map(build_channel).collect();
    assert_eq!(validate_analog_channels(&channels[..8], 0), Ok(()));
    assert_eq!(validate_analog_channels(&channels, 0), Err(AnalogChannelError::TooManyChannels { count: 9 }));
}
