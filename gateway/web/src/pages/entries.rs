//! Reads config entries for the Set-up page and its forms.

use emberwatch_config::{EntryValues, SetupEntries};
use serde_json::Value;

/// Returns the value of `key` without quotes, or an empty string if the key is absent.
pub(super) fn format_value(entry: &EntryValues, key: &str) -> String {
    match entry.get(key) {
        Some(Value::String(text)) => text.clone(),
        Some(value) => value.to_string(),
        None => String::new(),
    }
}

/// Returns an entry for each zone that a node names. A zone without a `[[zone]]` entry gets one with only its name.
pub(super) fn list_zone_entries(setup: &SetupEntries) -> Vec<EntryValues> {
    let mut zones: Vec<EntryValues> = Vec::new();
    for name in setup.nodes.iter().filter_map(|node| node.get("zone")) {
        let has_name = |zone: &EntryValues| zone.get("name") == Some(name);
        if !zones.iter().any(has_name) {
            let configured = setup.zones.iter().find(|zone| has_name(zone)).cloned();
            zones.push(configured.unwrap_or([("name".into(), name.clone())].into()));
        }
    }
    zones
}
