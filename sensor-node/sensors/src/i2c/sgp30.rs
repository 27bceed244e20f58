//! Sensirion's SGP30 gas sensor. Its internal baseline compensation requires one measurement a second.

use emberwatch_quantities::{Millis, Sample};

use super::chip::Chip;
use super::device::Device;
use super::sensirion;
use crate::error::{Error, check_reply};
use crate::samples::build_sample;

const GET_FEATURE_SET: [u8; 2] = [0x20, 0x2F];
const INIT_AIR_QUALITY: [u8; 2] = [0x20, 0x03];
const MEASURE_AIR_QUALITY: [u8; 2] = [0x20, 0x08];
const MEASURE_RAW: [u8; 2] = [0x20, 0x50];

/// For 15 s after initialisation, the chip reports fixed clean-air values.
const WARM_UP_PERIOD: Millis = Millis::from_secs(16);
const FULL_SCALE_TVOC_PPB: u16 = 60_000;
const MAX_BACKGROUND_TVOC_PPB: u16 = 1000;
/// The raw signal falls by this many counts when the concentration rises by a factor of e.
const RAW_COUNTS_PER_E_FOLD: u16 = 512;
/// The number of consecutive saturated readings that are reported before a restart, if the raw signal shows no gas.
const MAX_SATURATED_READINGS_IN_CLEAN_AIR: u16 = 60;
/// The same limit if the raw signal shows gas, or has no background value to be compared with.
const MAX_SATURATED_READINGS_IN_GAS: u16 = 30 * 60;

#[derive(Clone, Debug, Default)]
pub struct Sgp30 {
    saturated_reading_count: u16,
    /// The raw ethanol signal of the last reading at or below `MAX_BACKGROUND_TVOC_PPB`.
    background_ethanol_raw: Option<u16>,
}

impl Sgp30 {
    pub fn start_chip(&mut self, device: &mut Device) -> Result<(), Error> {
        let [feature_set] = sensirion::read_words(device, &GET_FEATURE_SET, 10)?;
        let product_type = feature_set >> 12;
        check_reply(product_type == 0)?;
        *self = Self::default();
        device.write(&INIT_AIR_QUALITY)
    }

    pub fn read_sample(&mut self, device: &mut Device, uptime: Millis) -> Result<Sample, Error> {
        let [eco2, tvoc] = sensirion::read_words(device, &MEASURE_AIR_QUALITY, 12)?;
        if uptime < WARM_UP_PERIOD {
            return Ok(Sample::EMPTY);
        }
        let [h2_raw, ethanol_raw] = sensirion::read_words(device, &MEASURE_RAW, 25)?;
        if tvoc <= MAX_BACKGROUND_TVOC_PPB {
            self.background_ethanol_raw = Some(ethanol_raw);
        }
        self.saturated_reading_count = if tvoc >= FULL_SCALE_TVOC_PPB { self.saturated_reading_count + 1 } else { 0 };
        if self.saturated_reading_count > self.get_max_saturated_readings(ethanol_raw) {
            return Err(Error::NeedsRestart);
        }
        Ok(build_sample(Chip::Sgp30.get_quantities(), &[tvoc, eco2, h2_raw, ethanol_raw].map(f32::from)))
    }

    /// A restart recovers a chip that is stuck at full scale, but during a fire it would adopt the smoke as its
    /// baseline. `ethanol_raw` has no baseline compensation, so it distinguishes the two cases.
    fn get_max_saturated_readings(&self, ethanol_raw: u16) -> u16 {
        match self.background_ethanol_raw {
            Some(background) if background.saturating_sub(ethanol_raw) < RAW_COUNTS_PER_E_FOLD => {
                MAX_SATURATED_READINGS_IN_CLEAN_AIR
            }
            _ => MAX_SATURATED_READINGS_IN_GAS,
        }
    }
}
