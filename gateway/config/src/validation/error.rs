use std::path::PathBuf;

use emberwatch_core::{FullScaleError, ScheduleOverlap};
use emberwatch_formats::{NodeMapError, find_closest_match};
use emberwatch_quantities::Quantity;
use emberwatch_sensors::{AnalogChannelError, Chip};
use emberwatch_wire::{BAUD_RATE, MAX_ADDRESS};
use toml::Spanned;

use super::limits::{
    INTERVAL_RANGE_S, MAX_NAME_LENGTH, MAX_NODES, MAX_OUTPUTS_OR_INPUTS, MAX_PWM_CHANNEL, MAX_RECIPIENTS,
    MAX_REGISTER_BLOCK, MAX_SCHEDULE_ENTRIES, TONE_RANGE_HZ,
};
use crate::text_file::Located;

pub(super) type ValidationResult<T = ()> = Result<T, Located<ValidationError>>;

/// A violated rule.
///
/// No variant holds a password, a token or a URL. None holds an MQTT host or topic either, since people paste a
/// broker's URL there, with its credentials.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ValidationError {
    // Any section.
    #[error("`{key}` must be one line of 1 to {MAX_NAME_LENGTH} characters")]
    InvalidName { key: &'static str },
    #[error("`{key}` must be a path, written out without ~, not {path:?}")]
    InvalidPath { key: &'static str, path: PathBuf },
    #[error("another {section} has this `{key}` ({value:?}); give each its own")]
    DuplicateValue { section: &'static str, key: &'static str, value: String },

    // `[web]` and `[log]`.
    #[error("HTTPS takes both `certificate` and `key`")]
    IncompleteTls,
    #[error("under [log], `{key}` must be at least {min}, not {value}; leave a key out for its default")]
    RetentionTooSmall { key: &'static str, value: u32, min: u32 },

    // `[[node]]`.
    #[error("one gateway takes at most {MAX_NODES} nodes, not {count}")]
    TooManyNodes { count: usize },
    #[error("`baud` must be the node's rate, such as 9600 or 115200, not {baud}")]
    InvalidBaudRate { baud: u32 },
    #[error(
        "`interval_s` must be between {} and {} seconds, not {interval_s}",
        INTERVAL_RANGE_S.start(),
        INTERVAL_RANGE_S.end()
    )]
    InvalidInterval { interval_s: f64 },
    #[error("write `service_date` as year, month and day, such as 2032-05-01")]
    InvalidServiceDate,
    #[error("an `id` is up to 32 letters, digits, dots, dashes and underscores, not {id:?}")]
    InvalidNodeId { id: String },
    #[error(
        "`sensors` lists {label:?}, which is no label; {}",
        format_alternatives(label, &Quantity::ALL.map(Quantity::name))
    )]
    UnknownSensorLabel { label: String },
    #[error("{cause}")]
    InvalidNodeMap { cause: NodeMapError },
    #[error("in `range`, {cause}")]
    InvalidRange { cause: FullScaleError },

    // Ports.
    #[error("say where this node is, with `serial = \"/dev/...\"` or `i2c = \"/dev/i2c-1\"`")]
    MissingPort,
    #[error("a node has one of `serial` and `i2c`; add a second [[node]] to the zone")]
    SerialAndI2c,
    #[error(
        "wired sensors take no `baud`, `address`, `columns` or `map`; an I2C address is written as \
         chips = [\"sht31@0x45\"]"
    )]
    SerialKeysOnWiredNode,
    #[error("a node with an `address` sends frames at {BAUD_RATE} baud; remove `baud`, `columns` and `map`")]
    TextKeysOnBusNode,
    #[error("`analog` goes with `i2c`; a board's own inputs are set when its firmware is built")]
    AnalogWithoutI2c,
    #[error("on a serial port, `chips` can only be [\"pms5003\"]; a node finds its own sensors")]
    I2cChipOnSerialPort,
    #[error("`address` must be from 1 to {MAX_ADDRESS}, not {address}")]
    InvalidBusAddress { address: u8 },
    #[error("another node on this port has the same `address` ({address}); give each its own")]
    DuplicateBusAddress { address: u8 },
    #[error(
        "another node uses this `serial` port ({}); give each its own, or on an RS-485 bus an `address`",
        path.display()
    )]
    SerialPortInUse { path: PathBuf },
    #[error("nodes that share an `i2c` bus ({}) must each list `chips`, at addresses of their own", path.display())]
    I2cAddressConflict { path: PathBuf },
    #[error("there is no driver for {name:?}; {}", format_alternatives(name, &Chip::ALL.map(Chip::name)))]
    UnknownChip { name: String },
    #[error("this chip is at {}, not {address:?}", format_addresses(*chip))]
    InvalidChipAddress { chip: Chip, address: String },
    #[error("a PMS5003 is on a serial port, as a [[node]] of its own")]
    PlantowerOnI2c,
    #[error("an ADS1115 is set up under `analog`, not `chips`")]
    Ads1115InChips,
    #[error("{cause}")]
    InvalidAnalogChannel { cause: AnalogChannelError },
    #[error("this node has too many sensors, or one twice")]
    TooManySensors,

    // Zones.
    #[error("this `zone` is spelt {first_spelling:?} above; spell both alike")]
    InconsistentZoneSpelling { first_spelling: String },
    #[error("no node is in a zone named {zone:?}; {}", format_zone_advice(suggestion.as_deref()))]
    UnknownZone { zone: String, suggestion: Option<String> },
    #[error("`confirm` needs a second [[node]] in this zone")]
    ConfirmWithOneNode,
    #[error("another [[zone]] has this `name` ({zone:?}); merge the two")]
    DuplicateZone { zone: String },
    #[error("a `schedule` has at most {MAX_SCHEDULE_ENTRIES} entries, not {count}")]
    TooManyPeriods { count: usize },
    #[error("`days` is empty; name some, such as [\"sat\", \"sun\"], or remove it for every day")]
    EmptyDayList,
    #[error("{0}")]
    OverlappingPeriods(ScheduleOverlap),
    #[error(
        "`boiler` changes the fixed heat limit, which must not depend on the clock; use it as the `profile` of a zone \
         without a `schedule`"
    )]
    BoilerWithSchedule,

    // `[[output]]` and `[[input]]`.
    #[error("one gateway takes at most {MAX_OUTPUTS_OR_INPUTS} outputs and as many inputs, not {count}")]
    TooManyOutputsOrInputs { count: usize },
    #[error("this output drives nothing; add `gpio = 17` or `file = \"/path\"`")]
    MissingOutputTarget,
    #[error("an output has one of `gpio`, `file`, `pwm` and `mqtt`; add a second [[output]]")]
    MultipleOutputTargets,
    #[error("`chip` goes with `gpio`; remove it")]
    ChipWithoutGpio,
    #[error("`tone_hz` goes with `pwm`; remove it")]
    ToneWithoutPwm,
    #[error("`tone_hz` must be from {} to {}, not {tone_hz}", TONE_RANGE_HZ.start(), TONE_RANGE_HZ.end())]
    InvalidTone { tone_hz: u32 },
    #[error("`pwm` is a channel from 0 to {MAX_PWM_CHANNEL}, not a GPIO number such as {channel}")]
    InvalidPwmChannel { channel: u8 },
    #[error("a `pwm` tone has no polarity; remove `active_low`")]
    ActiveLowPwm,
    #[error(
        "a fault or heartbeat output is energised while all is well, so it cannot be a sounder or have a `pattern`"
    )]
    SounderWithoutAlarm,
    #[error(
        "Watch is not an alarm and cannot be silenced, so an output with on = \"watch\" cannot be a sounder; use \
         on = \"warning\", or set `sounder = false`"
    )]
    SounderAtWatch,
    #[error("a heartbeat is for the whole gateway; remove `zones`")]
    HeartbeatWithZones,
    #[error("`zones` is empty; name some, or remove it to follow all")]
    EmptyZoneList,
    #[error("an input reads one of `gpio = 23`, `file = \"/path\"` and `mqtt = \"topic\"`")]
    InvalidInputSource,
    #[error("say which `zone` this input belongs to")]
    MissingInputZone,
    #[error("only an alarm, a call point or a hush button has a `zone`; remove it")]
    UnexpectedInputZone,
    #[error("another output drives this `pwm` channel ({channel}); give each its own")]
    DuplicatePwmChannel { channel: u8 },
    #[error("another output or input has this `file` ({}); give each its own", path.display())]
    DuplicateFile { path: PathBuf },
    #[error("another output or input has this `gpio` ({gpio}); give each its own")]
    DuplicateGpio { gpio: u32 },

    // Integrations.
    #[error("[mqtt] takes a plain `host`, such as \"broker.local\", and any `port` apart")]
    InvalidMqttHost,
    #[error("`{key}` must be a topic with no wildcard and no / at its end")]
    InvalidMqttPrefix { key: &'static str },
    #[error("a password takes a `username`")]
    PasswordWithoutUsername,
    #[error("an `mqtt` topic takes an [mqtt] section that names the broker")]
    MissingMqttSection,
    #[error("a node with an `mqtt` topic has no port, address or id")]
    PortKeysOnMqttNode,
    #[error("`mqtt` is a topic, in which + stands for one level and a last # for the rest")]
    InvalidTopicFilter,
    #[error("another node has this `mqtt` topic; give each its own")]
    DuplicateTopicFilter,
    #[error("`{key}` applies only to an entry with an `mqtt` topic; remove it")]
    KeyWithoutMqtt { key: &'static str },
    #[error("`{key}` must be a topic without wildcards, not {topic:?}")]
    InvalidTopic { key: &'static str, topic: String },
    #[error("another output publishes on {topic}; give each its own topic")]
    DuplicateOutputTopic { topic: String },
    #[error("`state_topic` equals `mqtt`, so the output would read its own commands; use the device's state topic")]
    StateTopicIsCommandTopic,
    #[error("`payload_on` and `payload_off` are both {payload:?}; they must differ")]
    IdenticalPayloads { payload: String },
    #[error("[notify] takes 1 to {MAX_RECIPIENTS} of [[notify.contact]], and one without `after_s`; it has {count}")]
    InvalidRecipientList { count: usize },
    #[error("`link` must begin with https:// or http://")]
    InvalidLink,
    #[error("contact {name:?} takes one of ntfy = \"https://SERVER/TOPIC\" and webhook = \"https://...\"")]
    InvalidRecipientUrl { name: String },
    #[error("each contact takes a `name` of its own, not {name:?}")]
    InvalidRecipientName { name: String },
    #[error("the ping's address must begin with https:// or http://")]
    InvalidPingUrl,
    #[error("`modbus` is a place from 1 to {MAX_REGISTER_BLOCK}, not {block}")]
    InvalidRegisterBlock { block: u16 },
    #[error("another zone has this `modbus` place ({block}); give each its own")]
    DuplicateRegisterBlock { block: u16 },
}

impl ValidationError {
    /// Locates the error at the start of `value`.
    pub(super) fn locate_at<T>(self, value: &Spanned<T>) -> Located<Self> {
        Located { offset: value.span().start, cause: self }
    }
}

fn format_alternatives(name: &str, candidates: &[&str]) -> String {
    match find_closest_match(name, candidates.iter().copied()) {
        Some(suggestion) => format!("did you mean {suggestion:?}?"),
        None => format!("use {}", candidates.join(", ")),
    }
}

fn format_zone_advice(suggestion: Option<&str>) -> String {
    match suggestion {
        Some(suggestion) => format!("did you mean {suggestion:?}?"),
        None => "add a node to it, or take it out of the output, input or [[zone]] that names it".to_owned(),
    }
}

fn format_addresses(chip: Chip) -> String {
    chip.get_addresses().iter().map(|address| format!("{address:#04x}")).collect::<Vec<_>>().join(" or ")
}
