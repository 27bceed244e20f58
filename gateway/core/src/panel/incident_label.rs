use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The cause of an incident, as stated by a person. This is a stored format: add variants only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Mark")]
pub enum IncidentLabel {
    Fire,
    Cooking,
    Steam,
    Test,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("use fire, cooking, steam, test or other")]
pub struct UnknownLabelError;

impl IncidentLabel {
    pub const ALL: [Self; 5] = [Self::Fire, Self::Cooking, Self::Steam, Self::Test, Self::Other];

    /// Whether the cause is harmless and likely to recur, so that the zone should learn to tolerate it.
    pub fn is_nuisance(self) -> bool {
        matches!(self, Self::Cooking | Self::Steam | Self::Other)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Fire => "fire",
            Self::Cooking => "cooking",
            Self::Steam => "steam",
            Self::Test => "test",
            Self::Other => "other",
        }
    }
}

impl FromStr for IncidentLabel {
    type Err = UnknownLabelError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|label| label.name().eq_ignore_ascii_case(name)).ok_or(UnknownLabelError)
    }
}
