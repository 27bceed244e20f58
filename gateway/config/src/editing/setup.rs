//! The config's entries as the set-up page and the API read and edit them.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The keys and values of one entry, spelt as in the config file.
pub type EntryValues = BTreeMap<String, serde_json::Value>;

/// The entries as they are written in the config file, without defaults.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Setup")]
pub struct SetupEntries {
    #[serde(rename = "node")]
    pub nodes: Vec<EntryValues>,
    #[serde(rename = "zone")]
    pub zones: Vec<EntryValues>,
    #[serde(rename = "output")]
    pub outputs: Vec<EntryValues>,
    #[serde(rename = "input")]
    pub inputs: Vec<EntryValues>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Section")]
pub enum SetupSection {
    Node,
    Zone,
    Output,
    Input,
}

impl SetupSection {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Zone => "zone",
            Self::Output => "output",
            Self::Input => "input",
        }
    }
}

/// Adds, changes or removes one entry.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Edit")]
pub struct SetupEdit {
    pub section: SetupSection,
    /// The name of the entry to change. Without it, an entry is added.
    pub name: Option<String>,
    /// The keys to set. A key whose value is `null` is removed. If `values` itself is `null`, the entry is removed.
    #[serde(deserialize_with = "Option::deserialize")]
    pub values: Option<EntryValues>,
}

impl fmt::Display for SetupEdit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let new_name = self.values.as_ref().and_then(|values| values.get("name")?.as_str());
        let (name, verb) = match (&self.name, &self.values) {
            (None, _) => (new_name.unwrap_or_default(), "added"),
            (Some(name), Some(_)) => (name.as_str(), "changed"),
            (Some(name), None) => (name.as_str(), "removed"),
        };
        write!(formatter, "Set-up: {} {name} {verb}", self.section.as_str())
    }
}
