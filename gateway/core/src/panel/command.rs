use serde::{Deserialize, Serialize};

use super::incident_label::IncidentLabel;
use super::overrides::Override;
use crate::learning::IncidentEvidence;

/// An operator's request to the panel. The serialised form is the control socket's protocol.
///
/// `force` overrides a guard that finds no evidence of clear air, and is logged.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Clears the latch of `zone`. If that is `None`, it clears every zone's latch and the latched faults.
    Reset {
        zone: Option<String>,
        #[serde(default)]
        force: bool,
    },
    /// If `seconds` is `None`, each override lasts for its default duration.
    #[serde(rename = "begin")]
    BeginOverrides {
        #[serde(rename = "what")]
        targets: Vec<Override>,
        seconds: Option<u64>,
        #[serde(default)]
        force: bool,
    },
    #[serde(rename = "end")]
    EndOverrides {
        #[serde(rename = "what")]
        targets: Vec<Override>,
        #[serde(default)]
        force: bool,
    },
    /// Stops repeated notifications of the current alarms.
    Acknowledge,
    #[serde(rename = "mark")]
    LabelIncident {
        incident: u64,
        /// `None` removes the label.
        #[serde(rename = "mark")]
        label: Option<IncidentLabel>,
        note: Option<String>,
        /// Without it, the label teaches no zone anything.
        #[serde(default)]
        evidence: Option<IncidentEvidence>,
    },
    /// Discards everything that `zone` has learned.
    ResetLearning { zone: String },
}

impl Command {
    pub fn begin_overrides(targets: Vec<Override>, minutes: Option<f64>) -> Self {
        Self::BeginOverrides { targets, seconds: minutes.map(|minutes| (60.0 * minutes).round() as u64), force: false }
    }

    /// Returns the command with `force` set to `is_forced`, if it has that field.
    pub fn with_force(mut self, is_forced: bool) -> Self {
        if let Self::Reset { force, .. } | Self::BeginOverrides { force, .. } | Self::EndOverrides { force, .. } =
            &mut self
        {
            *force = is_forced;
        }
        self
    }
}
