//! Groups the `[[node]]` entries into ports, and validates how each node is connected.

use std::path::Path;

use emberwatch_sensors::{Chip, validate_analog_channels};
use emberwatch_wire::{BAUD_RATE, MAX_ADDRESS};
use toml::Spanned;

use super::error::{ValidationError, ValidationResult};
use super::nodes::build_node_map;
use crate::schema::{ChipConfig, I2cConfig, NodeEntry, Port, PortProtocol};

const PLANTOWER_CHIP_NAME: &str = "pms5003";

/// Returns the ports of all `nodes` that are not MQTT nodes.
pub(crate) fn build_ports(nodes: &[NodeEntry]) -> ValidationResult<Vec<Port>> {
    let mut ports = Vec::new();
    for node in nodes.iter().filter(|node| node.mqtt.is_none()) {
        let path = node.get_device_path().ok_or_else(|| ValidationError::MissingPort.locate_at(&node.name))?;
        let protocol = build_protocol(node)?;
        add_node(&mut ports, node.name.get_ref(), path.get_ref(), protocol).map_err(|error| error.locate_at(path))?;
    }
    Ok(ports)
}

/// Adds the node to the RS-485 bus at `path` if `ports` has one, or else as a new port.
fn add_node(ports: &mut Vec<Port>, name: &str, path: &Path, protocol: PortProtocol) -> Result<(), ValidationError> {
    for port in ports.iter_mut().filter(|port| port.path == path) {
        match (&mut port.protocol, &protocol) {
            (PortProtocol::Bus(used_addresses), PortProtocol::Bus(addresses)) => {
                let address = addresses[0];
                if used_addresses.contains(&address) {
                    return Err(ValidationError::DuplicateBusAddress { address });
                }
                used_addresses.push(address);
                port.node_names.push(name.to_owned());
                return Ok(());
            }
            (PortProtocol::I2c(existing), PortProtocol::I2c(added)) if existing.can_share_bus_with(added) => {}
            (PortProtocol::I2c(_), _) => return Err(ValidationError::I2cAddressConflict { path: path.to_owned() }),
            _ => return Err(ValidationError::SerialPortInUse { path: path.to_owned() }),
        }
    }
    ports.push(Port { path: path.to_owned(), node_names: vec![name.to_owned()], protocol });
    Ok(())
}

fn build_protocol(node: &NodeEntry) -> ValidationResult<PortProtocol> {
    validate_connection_keys(node).map_err(|error| error.locate_at(&node.name))?;
    if node.i2c.is_some() {
        Ok(PortProtocol::I2c(build_i2c_config(node)?))
    } else if node.chips.is_some() {
        Ok(PortProtocol::Plantower)
    } else if let Some(address) = &node.address {
        if !(1..=MAX_ADDRESS).contains(address.get_ref()) {
            return Err(ValidationError::InvalidBusAddress { address: *address.get_ref() }.locate_at(address));
        }
        Ok(PortProtocol::Bus(vec![*address.get_ref()]))
    } else {
        let baud = node.baud.as_ref().map_or(BAUD_RATE, |baud| *baud.get_ref());
        Ok(PortProtocol::Direct { baud, map: build_node_map(node)? })
    }
}

/// Rejects a combination of keys that belong to different kinds of connection.
fn validate_connection_keys(node: &NodeEntry) -> Result<(), ValidationError> {
    let NodeEntry { serial, i2c, baud, address, columns, map, chips, analog, .. } = node;
    let has_text_keys = baud.is_some() || columns.is_some() || map.is_some();
    let has_i2c_chips = chips.as_ref().is_some_and(|chips| !is_single_plantower(chips.get_ref()));
    if serial.is_some() && i2c.is_some() {
        Err(ValidationError::SerialAndI2c)
    } else if node.is_wired() && (has_text_keys || address.is_some()) {
        Err(ValidationError::SerialKeysOnWiredNode)
    } else if address.is_some() && has_text_keys {
        Err(ValidationError::TextKeysOnBusNode)
    } else if analog.is_some() && i2c.is_none() {
        Err(ValidationError::AnalogWithoutI2c)
    } else if has_i2c_chips && i2c.is_none() {
        Err(ValidationError::I2cChipOnSerialPort)
    } else {
        Ok(())
    }
}

fn is_single_plantower(chips: &[Spanned<String>]) -> bool {
    matches!(chips, [chip] if chip.get_ref().eq_ignore_ascii_case(PLANTOWER_CHIP_NAME))
}

fn build_i2c_config(node: &NodeEntry) -> ValidationResult<I2cConfig> {
    let mut config = I2cConfig::default();
    if let Some(chips) = &node.chips {
        let chips =
            chips.get_ref().iter().map(|text| parse_chip(text.get_ref()).map_err(|error| error.locate_at(text)));
        config.chips = Some(chips.collect::<Result<_, _>>()?);
    }
    if let Some(channels) = &node.analog {
        config.analog_channels = channels.get_ref().clone();
        // The Pi has no analog inputs, so every channel is on an ADS1115.
        for channel in &mut config.analog_channels {
            channel.ads1115_address.get_or_insert(Chip::Ads1115.get_addresses()[0]);
        }
        validate_analog_channels(&config.analog_channels, 0)
            .map_err(|cause| ValidationError::InvalidAnalogChannel { cause }.locate_at(channels))?;
    }
    if config.build_sensors().is_none() {
        return Err(ValidationError::TooManySensors.locate_at(&node.name));
    }
    Ok(config)
}

/// Parses `NAME` or `NAME@0x45`.
fn parse_chip(text: &str) -> Result<ChipConfig, ValidationError> {
    let (name, address) = text.split_once('@').map_or((text, None), |(name, address)| (name, Some(address)));
    if name.eq_ignore_ascii_case(PLANTOWER_CHIP_NAME) {
        return Err(ValidationError::PlantowerOnI2c);
    }
    let chip = Chip::from_name(name.trim()).ok_or_else(|| ValidationError::UnknownChip { name: name.to_owned() })?;
    if chip == Chip::Ads1115 {
        return Err(ValidationError::Ads1115InChips);
    }
    let address = address.map(|address| parse_chip_address(chip, address)).transpose()?;
    Ok(ChipConfig { chip, address })
}

/// Accepts only an address that `chip` supports, as `0x` and two hexadecimal digits.
fn parse_chip_address(chip: Chip, text: &str) -> Result<u8, ValidationError> {
    let mut addresses = chip.get_addresses().iter().copied();
    addresses
        .find(|address| format!("{address:#04x}").eq_ignore_ascii_case(text.trim()))
        .ok_or_else(|| ValidationError::InvalidChipAddress { chip, address: text.to_owned() })
}
