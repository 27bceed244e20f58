use core::fmt;

use serde::{Deserialize, Serialize};

use crate::features::BaselineMode;

/// A zone's risk state, in ascending order of severity. `Unknown` sorts above `Normal`, because missing data is worse
/// than clean air. The order is also part of the wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum State {
    Normal,
    Unknown,
    Watch,
    Warning,
    Critical,
}

impl State {
    pub const ALL: [Self; 5] = [Self::Normal, Self::Unknown, Self::Watch, Self::Warning, Self::Critical];
    pub const ELEVATED: [Self; 3] = [Self::Watch, Self::Warning, Self::Critical];

    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Unknown => "unknown",
            Self::Watch => "watch",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }

    /// Baselines are frozen at Watch and above, so that they do not absorb a slow fire.
    pub fn to_baseline_mode(self) -> BaselineMode {
        if self >= Self::Watch { BaselineMode::Frozen } else { BaselineMode::Adaptive }
    }

    /// Returns the advice that is shown to people in this state.
    pub fn get_recommendation(self) -> &'static str {
        match self {
            Self::Normal => "No action needed.",
            Self::Unknown => "This zone is not being watched. Check its sensors.",
            Self::Watch => "Look in on the room if you do not know the cause.",
            Self::Warning => "Check the room now. Feel the door first and be ready to leave.",
            Self::Critical => "Get everyone out and call the fire service.",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The detection layer that determined a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Model,
    Formula,
    Limit,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Formula => "formula",
            Self::Limit => "limit",
        }
    }
}
