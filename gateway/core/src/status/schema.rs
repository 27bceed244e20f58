//! The schema of `status --json` and the web API. The doc comments are published in the OpenAPI document.

use std::collections::BTreeMap;

use emberwatch_detect::{Hazard, Hazards, Limit, Profile, Source, State};
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use super::profile::describe_profile;
use crate::config::{InputRole, Trigger};
use crate::diagnostics::{Fault, Notice, fields};
use crate::learning::LearningStatus;
use crate::panel::{InhibitReason, Override};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// The readings come from the demo, not from sensors.
    pub simulated: bool,
    pub zones: Vec<ZoneStatus>,
    pub outputs: Vec<OutputStatus>,
    pub inputs: Vec<InputStatus>,
    /// The active silence, hushes, cooking modes, tests, trials and disablements.
    pub overrides: Vec<OverrideStatus>,
    // The faults of the gateway itself. Each zone lists its own.
    #[serde(flatten, with = "fields::faults")]
    #[schemars(with = "fields::faults::Fields")]
    pub faults: Vec<Fault>,
    /// At least one of the gateway's `faults` is latched until a reset of all zones.
    pub awaits_reset: bool,
    /// An operator has acknowledged or silenced the alarms since they last became worse.
    pub acknowledged: bool,
    #[serde(flatten, with = "fields::notices")]
    #[schemars(with = "fields::notices::Fields")]
    pub notices: Vec<Notice>,
}

impl Status {
    /// Whether any zone has an effective Warning or Critical, or a sounding smoke alarm.
    pub fn is_in_alarm(&self) -> bool {
        self.zones.iter().any(|zone| zone.effective_state >= State::Warning || zone.has_sounding_alarm())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ZoneStatus {
    /// Unchanged by a rename. It is the first name that the gateway knew, with a number added if that was taken.
    #[serde(default)]
    pub id: String,
    pub name: String,
    pub floor: Option<String>,
    /// The worse of the latch and `live_state`, with a hushed Warning counted as Watch.
    pub state: State,
    /// The classification of the current readings.
    pub live_state: State,
    /// Every sensor has given enough readings, and they show the clear air that a reset needs.
    #[serde(default)]
    pub air_clear: bool,
    pub latched: bool,
    pub hazards: Hazards,
    /// What the zone's state is about; `null` at Normal and Unknown.
    #[serde(default, deserialize_with = "deserialize_if_known")]
    pub hazard: Option<Hazard>,
    /// The profile in force; `null` for an ordinary room.
    #[serde(default, deserialize_with = "deserialize_if_known")]
    pub profile: Option<Profile>,
    /// `profile` comes from a period of the zone's schedule.
    #[serde(default)]
    pub profile_scheduled: bool,
    /// The fixed limit on temperature, in °C.
    #[serde(default = "get_default_heat_limit_c")]
    pub heat_limit_c: f32,
    /// The zone is in cooking mode. `overrides` has the remaining time.
    #[serde(default)]
    pub cooking: bool,
    /// The state that other systems should act on. For an isolated zone it is the latch, or `unknown` without one.
    #[serde(rename = "acting_state")]
    pub effective_state: State,
    /// The latched hazards.
    #[serde(rename = "acting_hazards")]
    pub effective_hazards: Hazards,
    /// The zone is disabled or in test, so its live state drives no output.
    pub isolated: bool,
    /// A conventional smoke alarm is sounding.
    pub smoke_alarm: bool,
    /// A conventional CO alarm is sounding.
    #[serde(default)]
    pub co_alarm: bool,
    pub risk: Option<f32>,
    pub source: Source,
    pub reason: String,
    pub recommendation: String,
    /// What the zone has learned about its own air; `null` if the config switches learning off.
    #[serde(default)]
    pub learning: Option<LearningStatus>,
    #[serde(flatten, with = "fields::faults")]
    #[schemars(with = "fields::faults::Fields")]
    pub faults: Vec<Fault>,
    #[serde(flatten, with = "fields::notices")]
    #[schemars(with = "fields::notices::Fields")]
    pub notices: Vec<Notice>,
    pub nodes: Vec<NodeStatus>,
}

impl ZoneStatus {
    /// Whether a conventional smoke or CO alarm is sounding.
    pub fn has_sounding_alarm(&self) -> bool {
        self.smoke_alarm || self.co_alarm
    }

    /// Returns a sentence that names the profile in force, if there is one.
    pub fn describe_profile(&self) -> Option<String> {
        let origin = if self.profile_scheduled { "Scheduled profile" } else { "Profile" };
        Some(format!("{origin}: {}.", describe_profile(self.profile?)))
    }
}

fn get_default_heat_limit_c() -> f32 {
    Limit::HEAT_C
}

/// Returns `None` for a variant that only a peer with a later release defines.
fn deserialize_if_known<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Variant<T> {
        Known(T),
        Unknown(IgnoredAny),
    }
    Ok(match Variant::deserialize(deserializer)? {
        Variant::Known(value) => Some(value),
        Variant::Unknown(_) => None,
    })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeStatus {
    /// Unchanged by a rename. It is the first name that the gateway knew, with a number added if that was taken.
    #[serde(default)]
    pub id: String,
    pub name: String,
    /// By standard label; `null` for a channel with no valid reading.
    pub readings: BTreeMap<String, Option<f32>>,
    /// By standard label, the error of each channel with no valid reading.
    #[serde(rename = "troubles")]
    pub channel_errors: BTreeMap<String, ChannelError>,
    // The subset of the zone's faults that concerns this node.
    #[serde(flatten, with = "fields::faults")]
    #[schemars(with = "fields::faults::Fields")]
    pub faults: Vec<Fault>,
    /// Seconds since the last reading; `null` before the first.
    #[serde(rename = "heard_s")]
    pub reading_age_s: Option<u64>,
    /// `null` unless the node runs the Emberwatch firmware.
    pub board: Option<BoardStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Trouble")]
pub struct ChannelError {
    /// Stable across releases, unlike `text`.
    #[serde(default)]
    pub code: String,
    pub text: String,
    /// `null` if the error clears without intervention.
    #[serde(rename = "cure")]
    pub remediation: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BoardStatus {
    pub id: String,
    /// The node's own classification.
    pub state: State,
    pub risk: f32,
    pub uptime_s: u32,
    /// Samples lost since the gateway first received a report from this board.
    #[serde(rename = "lost")]
    pub lost_sample_count: u64,
    /// Restarts since the gateway first received a report from this board.
    #[serde(rename = "restarts")]
    pub restart_count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutputStatus {
    /// Unchanged by a rename. It is the first name that the gateway knew, with a number added if that was taken.
    #[serde(default)]
    pub id: String,
    pub name: String,
    #[serde(rename = "on")]
    pub trigger: Trigger,
    /// The requested level, which stays true throughout a pattern and while the output cannot be driven.
    pub energised: bool,
    /// Why the output is off although its trigger is active.
    #[serde(rename = "withheld")]
    pub inhibit_reason: Option<InhibitReason>,
    /// The stable code of `withheld`.
    #[serde(rename = "withheld_code")]
    pub inhibit_code: Option<String>,
    /// A silence inhibits the output.
    pub sounder: bool,
    /// Why the output cannot be driven. It is also listed among the gateway's faults.
    pub fault: Option<String>,
    /// The stable code of `fault`.
    pub fault_code: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InputStatus {
    pub name: String,
    pub role: InputRole,
    /// `null` until the input has been read.
    pub active: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OverrideStatus {
    #[serde(flatten)]
    pub target: Override,
    /// The user, button or integration that began the override.
    #[serde(rename = "by")]
    pub actor: String,
    /// `null` if the override does not expire.
    pub remaining_s: Option<u64>,
    pub text: String,
}
