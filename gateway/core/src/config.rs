//! The resolved configuration: which zones, nodes, outputs and inputs exist, without their ports, pins or files.

use emberwatch_detect::{Pattern, Profile};
use emberwatch_quantities::{Millis, Quantity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::full_scale::FullScale;
use crate::risk_model::SharedModel;
use crate::schedule::Schedule;

#[derive(Default)]
pub struct SiteConfig {
    /// The readings come from the demo, not from sensors.
    pub simulated: bool,
    pub zones: Vec<ZoneConfig>,
    pub outputs: Vec<OutputConfig>,
    pub inputs: Vec<InputConfig>,
}

#[derive(Default)]
pub struct ZoneConfig {
    pub name: String,
    pub floor: Option<String>,
    pub nodes: Vec<NodeConfig>,
    /// The profile outside the periods of `schedule`.
    pub profile: Option<Profile>,
    pub schedule: Schedule,
    /// In failover order.
    pub risk_models: Vec<SharedModel>,
    /// The loader's error, if the zone's model is missing from `risk_models`.
    pub model_load_error: Option<String>,
    /// Below a fixed limit, Critical requires a second node.
    pub needs_confirmation: bool,
    /// The zone keeps the sensitivity of a new zone.
    pub is_learning_disabled: bool,
}

#[derive(Clone, Default)]
pub struct NodeConfig {
    pub name: String,
    /// The id that the node must report, or `None` to accept any.
    pub id: Option<String>,
    /// The port and address, or the topic, in any stable form. A node with a new name and the same connection is the
    /// same node. Empty if unknown.
    pub connection: String,
    /// The gateway drives the node's sensors directly.
    pub is_wired: bool,
    /// The node publishes to an MQTT broker, so it has no cable or baud rate to check.
    pub is_mqtt: bool,
    /// The time between samples. Unless `is_interval_configured`, it is only the initial estimate.
    pub expected_interval: Millis,
    /// `expected_interval` alone determines the node's timeout, at whatever rate the node reports.
    pub is_interval_configured: bool,
    /// An availability topic supervises the node, so having no channel is not a fault.
    pub is_supervised_by_availability: bool,
    /// Each of these is a fault if it never reports. If empty, every channel that has ever reported is expected.
    pub expected_sensors: Vec<Quantity>,
    pub full_scales: Vec<FullScale>,
}

#[derive(Clone, Debug, Default)]
pub struct OutputConfig {
    pub name: String,
    /// The pin or file, in any stable form. An output with a new name and the same connection is the same output.
    /// Empty if unknown.
    pub connection: String,
    pub trigger: Trigger,
    /// The zones that drive the output; all zones if empty.
    pub zones: Vec<String>,
    pub pattern: Pattern,
    /// A silence inhibits the output.
    pub is_sounder: bool,
}

/// What energises an output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    /// Watch, Warning or Critical.
    Watch,
    /// Warning or Critical.
    Warning,
    #[default]
    Critical,
    /// A fixed limit, regardless of the model.
    Limit,
    Co,
    /// A conventional smoke or CO alarm is sounding.
    #[serde(rename = "smoke-alarm")]
    SmokeAlarm,
    /// Energised while there is no fault, so that a dead gateway signals a fault too.
    Fault,
    /// Toggles while detection is running.
    Heartbeat,
}

impl Trigger {
    pub fn is_alarm(self) -> bool {
        !matches!(self, Self::Fault | Self::Heartbeat)
    }
}

#[derive(Clone)]
pub struct InputConfig {
    pub name: String,
    pub role: InputRole,
    /// `None` unless [`InputRole::requires_zone`].
    pub zone: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum InputRole {
    Silence,
    Reset,
    MainsFail,
    BatteryLow,
    SmokeAlarm,
    CoAlarm,
    /// A manual call point, which latches a fire in its zone.
    CallPoint,
    Hush,
}

impl InputRole {
    pub fn requires_zone(self) -> bool {
        matches!(self, Self::SmokeAlarm | Self::CoAlarm | Self::CallPoint | Self::Hush)
    }

    /// Whether a person operates the input.
    pub fn is_button(self) -> bool {
        matches!(self, Self::Silence | Self::Reset | Self::CallPoint | Self::Hush)
    }
}
