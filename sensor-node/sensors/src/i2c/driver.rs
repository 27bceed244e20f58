use emberwatch_quantities::{Millis, Quantity, Sample};

use super::ads1115::AnalogInput;
use super::bme680::Bme680;
use super::bmp390::Bmp390;
use super::chip::Chip;
use super::device::Device;
use super::sgp30::Sgp30;
use super::sht::{SHT4X, SHT31};
use super::sps30::Sps30;
use super::tmp105;
use crate::error::Error;

/// Dispatches to the driver of one chip.
#[derive(Clone, Debug)]
pub(super) enum Driver {
    Sps30(Sps30),
    Sgp30(Sgp30),
    Sht31,
    Sht4x,
    Bme680(Bme680),
    Bmp390(Bmp390),
    Tmp105,
    Analog(AnalogInput),
}

impl Driver {
    /// Returns `None` for the ADS1115, whose driver needs an input and a scale.
    pub fn from_chip(chip: Chip) -> Option<Self> {
        Some(match chip {
            Chip::Sps30 => Self::Sps30(Sps30::default()),
            Chip::Sgp30 => Self::Sgp30(Sgp30::default()),
            Chip::Sht31 => Self::Sht31,
            Chip::Sht4x => Self::Sht4x,
            Chip::Bme680 => Self::Bme680(Bme680::default()),
            Chip::Bmp390 => Self::Bmp390(Bmp390::default()),
            Chip::Tmp105 => Self::Tmp105,
            Chip::Ads1115 => return None,
        })
    }

    pub fn get_chip(&self) -> Chip {
        match self {
            Self::Sps30(_) => Chip::Sps30,
            Self::Sgp30(_) => Chip::Sgp30,
            Self::Sht31 => Chip::Sht31,
            Self::Sht4x => Chip::Sht4x,
            Self::Bme680(_) => Chip::Bme680,
            Self::Bmp390(_) => Chip::Bmp390,
            Self::Tmp105 => Chip::Tmp105,
            Self::Analog(_) => Chip::Ads1115,
        }
    }

    pub fn get_quantities(&self) -> &'static [Quantity] {
        match self {
            Self::Analog(analog) => core::slice::from_ref(&Quantity::ALL[analog.scale.quantity as usize]),
            _ => self.get_chip().get_quantities(),
        }
    }

    /// Verifies the chip's identity and initialises it.
    pub fn start_chip(&mut self, device: &mut Device) -> Result<(), Error> {
        match self {
            Self::Sps30(sps30) => sps30.start_chip(device),
            Self::Sgp30(sgp30) => sgp30.start_chip(device),
            Self::Sht31 => SHT31.start_chip(device),
            Self::Sht4x => SHT4X.start_chip(device),
            Self::Bme680(bme680) => bme680.start_chip(device),
            Self::Bmp390(bmp390) => bmp390.start_chip(device),
            Self::Tmp105 => tmp105::verify_identity(device),
            Self::Analog(analog) => analog.read_sample(device).map(|_| ()),
        }
    }

    /// Returns the new measurement, or an empty sample. `uptime` is the time since `start_chip`.
    pub fn read_sample(&mut self, device: &mut Device, uptime: Millis) -> Result<Sample, Error> {
        match self {
            Self::Sps30(sps30) => sps30.read_sample(device, uptime),
            Self::Sgp30(sgp30) => sgp30.read_sample(device, uptime),
            Self::Sht31 => SHT31.read_sample(device),
            Self::Sht4x => SHT4X.read_sample(device),
            Self::Bme680(bme680) => bme680.read_sample(device),
            Self::Bmp390(bmp390) => bmp390.read_sample(device),
            Self::Tmp105 => tmp105::read_sample(device),
            Self::Analog(analog) => analog.read_sample(device),
        }
    }
}
