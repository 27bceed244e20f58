//! The built-in ADC, on the board's inputs A0 and A1.

use embassy_futures::block_on;
use embassy_nrf::saadc::{self, AnyInput, ChannelConfig, Oversample, Resolution, Saadc};
use embassy_nrf::{Peri, bind_interrupts, peripherals};
use emberwatch_quantities::Sample;

use crate::settings;

/// The full scale is 3.6 V, at a resolution of 14 bits.
const VOLTS_PER_COUNT: f32 = 3.6 / 16384.0;

bind_interrupts!(struct Irqs { SAADC => saadc::InterruptHandler; });

pub struct Adc(Saadc<'static, 2>);

impl Adc {
    pub fn new(peripheral: Peri<'static, peripherals::SAADC>, pins: [AnyInput<'static>; 2]) -> Self {
        let mut config = saadc::Config::default();
        config.resolution = Resolution::_14bit;
        config.oversample = Oversample::Over256x;
        let saadc = Saadc::new(peripheral, Irqs, config, pins.map(ChannelConfig::single_ended));
        block_on(saadc.calibrate());
        Self(saadc)
    }

    /// Returns the readings of the configured analog channels that are not on an ADS1115.
    pub fn read_sample(&mut self) -> Sample {
        let mut counts = [0; 2];
        block_on(self.0.sample(&mut counts));
        let mut sample = Sample::EMPTY;
        for channel in settings::ANALOG_CHANNELS.iter().filter(|channel| channel.ads1115_address.is_none()) {
            let volts = f32::from(counts[usize::from(channel.input)]) * VOLTS_PER_COUNT;
            sample.set(channel.quantity, channel.to_scale().convert_volts(volts));
        }
        sample
    }
}
