use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The override that keeps an output off although its trigger is active. This is a stored format: add variants only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InhibitReason {
    Disabled,
    #[serde(rename = "on trial")]
    Trial,
    Silenced,
}

impl InhibitReason {
    pub fn code(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::Trial => "trial",
            Self::Silenced => "silenced",
        }
    }
}

/// Completes "the output is ...".
impl fmt::Display for InhibitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Disabled => "disabled",
            Self::Trial => "on trial",
            Self::Silenced => "silenced",
        })
    }
}
