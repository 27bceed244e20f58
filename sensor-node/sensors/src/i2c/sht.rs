//! Sensirion's SHT3x and SHT4x temperature and humidity sensors.

use emberwatch_quantities::Sample;

use super::chip::Chip;
use super::device::Device;
use super::sensirion;
use crate::error::Error;
use crate::samples::build_sample;

/// The commands and the humidity scale of one family.
#[derive(Debug)]
pub struct ShtFamily {
    /// Both families use the same addresses, but neither responds to the other's commands.
    identify_command: &'static [u8],
    measure_command: &'static [u8],
    measurement_time_ms: u32,
    humidity_offset_pct: f32,
    humidity_span_pct: f32,
}

pub const SHT31: ShtFamily = ShtFamily {
    // Reads the status register.
    identify_command: &[0xF3, 0x2D],
    measure_command: &[0x24, 0x00],
    measurement_time_ms: 16,
    humidity_offset_pct: 0.0,
    humidity_span_pct: 100.0,
};

pub const SHT4X: ShtFamily = ShtFamily {
    // Reads the serial number.
    identify_command: &[0x89],
    measure_command: &[0xFD],
    measurement_time_ms: 10,
    humidity_offset_pct: -6.0,
    humidity_span_pct: 125.0,
};

impl ShtFamily {
    pub fn start_chip(&self, device: &mut Device) -> Result<(), Error> {
        sensirion::read_words::<1>(device, self.identify_command, 10)?;
        Ok(())
    }

    pub fn read_sample(&self, device: &mut Device) -> Result<Sample, Error> {
        let [raw_temperature, raw_humidity] =
            sensirion::read_words(device, self.measure_command, self.measurement_time_ms)?;
        let to_fraction = |raw_value: u16| f32::from(raw_value) / 65535.0;
        let temperature_c = -45.0 + 175.0 * to_fraction(raw_temperature);
        let humidity_pct = self.humidity_offset_pct + self.humidity_span_pct * to_fraction(raw_humidity);
        Ok(build_sample(Chip::Sht31.get_quantities(), &[temperature_c, humidity_pct.clamp(0.0, 100.0)]))
    }
}
