//! Extracts the state of a switch, a contact or a button from a payload.

use serde_json::Value;

/// The keys under which Zigbee2MQTT, Tasmota and Shelly report a state, in order of precedence.
const STATE_KEYS: [&str; 7] = ["action", "state", "POWER", "output", "ison", "alarm", "value"];

/// Returns the value at the dotted path `key` of a JSON object, or under one of `STATE_KEYS` if `key` is `None`. A
/// payload that is not an object is its own value.
pub(super) fn extract_value(payload: &str, key: Option<&str>) -> Option<String> {
    let Ok(object @ Value::Object(_)) = serde_json::from_str(payload) else {
        return Some(payload.trim().trim_matches('"').to_owned()).filter(|text| !text.is_empty());
    };
    let find_value = |path: &str| match path.split('.').try_fold(&object, |parent, key| parent.get(key))? {
        Value::String(text) => Some(text.clone()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
        value => Some(value.to_string()),
    };
    match key {
        Some(key) => find_value(key),
        None => STATE_KEYS.into_iter().find_map(find_value),
    }
}
