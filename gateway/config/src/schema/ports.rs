//! The serial ports and I2C buses that the `[[node]]` entries describe.

use std::path::PathBuf;

use emberwatch_formats::NodeMap;
use emberwatch_sensors::{AnalogChannel, Chip, I2cSensors};
use emberwatch_wire::BAUD_RATE;

const PLANTOWER_BAUD_RATE: u32 = 9600;

#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub path: PathBuf,
    /// Only an RS-485 bus has more than one node. Nodes that share an I2C bus each have a `Port`.
    pub node_names: Vec<String>,
    pub protocol: PortProtocol,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PortProtocol {
    /// One node that sends frames or text lines without being polled.
    Direct {
        baud: u32,
        map: NodeMap,
    },
    /// An RS-485 bus, with the address of each node in the order of `Port::node_names`.
    Bus(Vec<u8>),
    /// A PMS5003 that is wired directly to the serial port.
    Plantower,
    I2c(I2cConfig),
}

impl PortProtocol {
    pub fn get_baud_rate(&self) -> u32 {
        match self {
            Self::Direct { baud, .. } => *baud,
            Self::Plantower => PLANTOWER_BAUD_RATE,
            Self::Bus(_) | Self::I2c(_) => BAUD_RATE,
        }
    }
}

/// The sensors of one node on an I2C bus.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct I2cConfig {
    /// `None` discovers the chips on the bus.
    pub(crate) chips: Option<Vec<ChipConfig>>,
    pub(crate) analog_channels: Vec<AnalogChannel>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ChipConfig {
    pub chip: Chip,
    /// `None` tries every address that the chip supports.
    pub address: Option<u8>,
}

impl I2cConfig {
    /// Returns `None` if the sensors exceed the capacity of one node.
    pub fn build_sensors(&self) -> Option<I2cSensors> {
        let mut sensors = if self.chips.is_some() { I2cSensors::new() } else { I2cSensors::with_discovery() };
        for ChipConfig { chip, address } in self.chips.iter().flatten() {
            sensors.add_chip(*chip, *address).ok()?;
        }
        AnalogChannel::add_ads1115_channels(&self.analog_channels, &mut sensors).ok()?;
        Some(sensors)
    }

    /// Whether no address can be used by both. Two nodes that drive one chip would read each other's responses.
    pub(crate) fn can_share_bus_with(&self, other: &Self) -> bool {
        let (Some(addresses), Some(other_addresses)) = (self.list_addresses(), other.list_addresses()) else {
            return false;
        };
        !addresses.iter().any(|address| other_addresses.contains(address))
    }

    /// Returns every address that the node may use, or `None` if it discovers its chips.
    fn list_addresses(&self) -> Option<Vec<u8>> {
        let mut addresses = Vec::new();
        for ChipConfig { chip, address } in self.chips.as_ref()? {
            match address {
                Some(address) => addresses.push(*address),
                None => addresses.extend(chip.get_addresses()),
            }
        }
        addresses.extend(self.analog_channels.iter().filter_map(|channel| channel.ads1115_address));
        Some(addresses)
    }
}
