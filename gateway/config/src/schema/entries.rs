//! The sections that repeat: nodes, zones, outputs and inputs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use emberwatch_core::{FullScale, InputRole, Pattern, Profile, Schedule, Trigger};
use emberwatch_quantities::Quantity;
use emberwatch_sensors::{AnalogChannel, Chip};
use serde::Deserialize;
use toml::Spanned;

use super::schedule::PeriodEntry;

/// A `[[node]]` entry.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeEntry {
    pub name: Spanned<String>,
    pub zone: Spanned<String>,
    pub serial: Option<Spanned<PathBuf>>,
    pub baud: Option<Spanned<u32>>,
    /// The node's address on an RS-485 bus.
    pub address: Option<Spanned<u8>>,
    /// The label of each column, for a node that prints unlabelled numbers.
    pub columns: Option<Spanned<Vec<String>>>,
    /// Maps the non-standard names that the node prints to labels.
    pub map: Option<Spanned<BTreeMap<String, String>>>,
    /// An MQTT topic filter, with or without wildcards.
    pub mqtt: Option<Spanned<String>>,
    /// One MQTT topic or a list of them, each of which must report `online`.
    pub availability: Option<Spanned<toml::Value>>,
    pub i2c: Option<Spanned<PathBuf>>,
    /// Sensors that are wired directly to the gateway, each as `NAME` or `NAME@0x45`.
    pub chips: Option<Spanned<Vec<Spanned<String>>>>,
    pub analog: Option<Spanned<Vec<AnalogChannel>>>,
    pub interval_s: Option<Spanned<f64>>,
    /// The labels of the quantities that the node is expected to report.
    pub sensors: Option<Vec<Spanned<String>>>,
    /// By label, the top of a channel's range.
    #[serde(default)]
    pub range: BTreeMap<String, Spanned<f32>>,
    pub id: Option<Spanned<String>>,
    /// A TOML date, or a string that holds one.
    pub service_date: Option<Spanned<toml::Value>>,
}

impl NodeEntry {
    /// Returns `None` if `service_date` is absent or is not a date.
    pub fn parse_service_date(&self) -> Option<jiff::civil::Date> {
        match self.service_date.as_ref()?.get_ref() {
            toml::Value::String(text) => text.parse().ok(),
            toml::Value::Datetime(date) => date.to_string().parse().ok(),
            _ => None,
        }
    }

    /// Returns `serial`, or else `i2c`.
    pub fn get_device_path(&self) -> Option<&Spanned<PathBuf>> {
        self.serial.as_ref().or(self.i2c.as_ref())
    }

    /// Whether the gateway drives the node's sensors itself.
    pub fn is_wired(&self) -> bool {
        self.i2c.is_some() || self.chips.is_some()
    }

    /// Yields the quantities that `chips` and `analog` measure.
    pub fn iter_wired_quantities(&self) -> impl Iterator<Item = Quantity> {
        let get_quantities = |chip: &Spanned<String>| {
            let name = chip.get_ref().split('@').next().unwrap_or_default().trim();
            // The only valid name that is not an I2C `Chip` is the PMS5003.
            Chip::from_name(name).map_or(&[Quantity::Pm25Ugm3][..], Chip::get_quantities)
        };
        let chip_quantities = self.chips.iter().flat_map(Spanned::get_ref).flat_map(get_quantities).copied();
        chip_quantities.chain(self.analog.iter().flat_map(Spanned::get_ref).map(|channel| channel.quantity))
    }

    /// Yields the valid entries of `range`.
    pub fn iter_full_scales(&self) -> impl Iterator<Item = FullScale> {
        self.range.iter().filter_map(|(label, value)| FullScale::new(label, *value.get_ref()).ok())
    }

    /// Yields the quantities that `sensors` lists.
    pub fn iter_expected_quantities(&self) -> impl Iterator<Item = Quantity> + '_ {
        self.sensors.iter().flatten().filter_map(|label| Quantity::from_name(label.get_ref()))
    }
}

/// A `[[zone]]` entry. A zone exists as soon as a node names it, so most zones need no entry.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ZoneEntry {
    pub name: Spanned<String>,
    pub model: Option<PathBuf>,
    /// A string or an integer.
    pub floor: Option<Spanned<toml::Value>>,
    /// The number of the zone's register block in the Modbus map.
    pub modbus: Option<Spanned<u16>>,
    /// The profile outside the periods of the schedule.
    pub profile: Option<Profile>,
    #[serde(default, rename = "schedule")]
    pub periods: Vec<PeriodEntry>,
    /// Derived from `periods` during validation.
    #[serde(skip)]
    pub schedule: Schedule,
    #[serde(default)]
    pub confirm: bool,
    /// `false` stops the zone from learning its own air.
    pub learning: Option<bool>,
}

impl ZoneEntry {
    /// Returns `None` if `floor` is absent, or is neither a string nor an integer.
    pub fn get_floor_name(&self) -> Option<String> {
        match self.floor.as_ref()?.get_ref() {
            toml::Value::String(name) => Some(name.trim().to_owned()),
            toml::Value::Integer(number) => Some(number.to_string()),
            _ => None,
        }
    }
}

/// An `[[output]]` entry.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutputEntry {
    pub name: Spanned<String>,
    pub on: Trigger,
    pub file: Option<Spanned<PathBuf>>,
    pub gpio: Option<Spanned<u32>>,
    /// The label of a GPIO chip other than the Pi's own.
    pub chip: Option<Spanned<String>>,
    /// A Pi's hardware PWM channel, for a piezo element without an oscillator.
    pub pwm: Option<Spanned<u8>>,
    pub tone_hz: Option<Spanned<u32>>,
    /// The MQTT topic on which the device takes commands.
    pub mqtt: Option<Spanned<String>>,
    pub payload_on: Option<String>,
    pub payload_off: Option<String>,
    /// The MQTT topic on which the device reports its state.
    pub state_topic: Option<String>,
    /// The dotted path of the state in a JSON payload.
    pub key: Option<String>,
    pub availability: Option<Spanned<toml::Value>>,
    #[serde(default)]
    pub active_low: bool,
    pub zones: Option<Spanned<Vec<Spanned<String>>>>,
    #[serde(default)]
    pub pattern: Pattern,
    pub sounder: Option<bool>,
}

impl OutputEntry {
    /// Returns `sounder`, which defaults to true for an output with a `pattern` or a `pwm` tone.
    pub fn is_sounder(&self) -> bool {
        self.sounder.unwrap_or(self.pattern != Pattern::Steady || self.pwm.is_some())
    }

    pub fn iter_zones(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.zones.iter().flat_map(Spanned::get_ref)
    }

    /// Whether an alarm in `zone` applies to this output. An output without `zones` covers every zone.
    pub fn covers_zone(&self, zone: &str) -> bool {
        self.zones.is_none() || self.iter_zones().any(|name| name.get_ref() == zone)
    }
}

/// An `[[input]]` entry.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputEntry {
    pub name: Spanned<String>,
    pub role: InputRole,
    pub mqtt: Option<Spanned<String>>,
    /// The dotted path of the value in a JSON payload.
    pub key: Option<String>,
    /// The value that makes the input active.
    pub payload_on: Option<String>,
    pub availability: Option<Spanned<toml::Value>>,
    /// The longest time between the device's messages.
    pub interval_s: Option<Spanned<f64>>,
    pub zone: Option<Spanned<String>>,
    pub file: Option<Spanned<PathBuf>>,
    pub gpio: Option<Spanned<u32>>,
    pub chip: Option<Spanned<String>>,
    #[serde(default)]
    pub active_low: bool,
}
