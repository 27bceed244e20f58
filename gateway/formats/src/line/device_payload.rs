//! Separates the alarm, battery and fault flags of an MQTT message from its readings.

use std::borrow::Cow;

use emberwatch_quantities::Quantity;
use serde_json::{Map, Value};

use super::label_kind::LabelKind;
use super::node_map::NodeMap;
use super::sensor_name::strip_sensor_number;

/// A longer payload is not searched for flags.
const MAX_PAYLOAD_BYTES: usize = 64 << 10;
/// Applies to the flags and to the ignored keys of one payload.
const MAX_KEYS: usize = 32;
const MAX_KEY_CHARS: usize = 64;
const MAX_LOW_BATTERY_PCT: f64 = 10.0;

const TRUE_WORDS: [&str; 8] = ["1", "true", "on", "yes", "alarm", "detected", "active", "online"];
const FALSE_WORDS: [&str; 10] = ["0", "false", "off", "no", "normal", "clear", "none", "ok", "inactive", "offline"];
/// Words that may end a key without changing its meaning.
const REDUNDANT_WORDS: [&str; 8] = ["alarm", "alert", "detected", "detector", "sensor", "state", "status", "warning"];
/// A key with one of these words is a setting or a control.
const CONTROL_WORDS: [&str; 8] = ["disable", "enable", "hush", "mute", "reset", "silence", "simulate", "test"];
/// The root key of Tasmota's Zigbee bridge, whose flags are 0 or 1.
const TASMOTA_ZIGBEE_KEY: &str = "ZbReceived";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagKind {
    SmokeAlarm,
    CoAlarm,
    BatteryLow,
    Fault,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PayloadFlag {
    pub kind: FlagKind,
    /// The last component of the JSON path, or the topic's label.
    pub key: String,
    pub is_active: bool,
}

#[derive(Debug, Default)]
pub struct DevicePayload<'a> {
    pub flags: Vec<PayloadFlag>,
    /// The JSON keys that are neither a flag nor a quantity, and that the node's `map` does not list.
    pub ignored_keys: Vec<String>,
    /// The payload without its flags, for [`crate::LineReader::parse_message`]. Empty if it was a bare flag.
    pub remainder: Cow<'a, str>,
}

impl<'a> DevicePayload<'a> {
    /// A key that `map` lists is never a flag.
    pub fn parse(topic: &str, payload: &'a str, map: &NodeMap) -> Self {
        let mut parsed = Self { remainder: payload.into(), ..Self::default() };
        if payload.len() > MAX_PAYLOAD_BYTES {
            return parsed;
        }
        let topic_label = topic.trim_end_matches("/state").rsplit('/').next().unwrap_or_default();
        let value = serde_json::from_str(payload).unwrap_or_else(|_| Value::from(payload.trim()));
        if let Value::Object(mut object) = value {
            // Shelly names the component in the topic, as in `status/smoke:0`.
            let component = if topic_label.contains(':') { topic_label } else { "" };
            if parsed.extract_flags(&mut object, "", component, map) {
                parsed.normalize_alarm_readings(&mut object, map);
                parsed.remainder = Value::Object(object).to_string().into();
            }
        } else if map.find_mapped_kind(topic_label).is_none() {
            if let Some(flag) = parse_flag(topic_label, topic_label, &value) {
                parsed.flags.push(flag);
                parsed.remainder = "".into();
            } else if !payload.contains([':', '=', ',']) {
                parsed.record_ignored_key(topic_label);
            }
        }
        parsed
    }

    /// Removes the flags of `object`, whose path is `prefix`. Returns whether it found any.
    fn extract_flags(&mut self, object: &mut Map<String, Value>, prefix: &str, component: &str, map: &NodeMap) -> bool {
        let mut has_flag = false;
        object.retain(|key, value| {
            let path = format!("{prefix}{key}");
            if map.find_mapped_kind(&path).is_some() {
                return true;
            }
            if let Value::Object(child) = value {
                has_flag |= self.extract_flags(child, &format!("{path}."), component, map);
                return true;
            }
            let Some(flag) = parse_flag(&format!("{component}.{path}"), key, value) else {
                self.record_ignored_key(&path);
                return true;
            };
            if self.flags.len() < MAX_KEYS {
                self.flags.push(flag);
            }
            has_flag = true;
            false
        });
        has_flag
    }

    /// An alarm publishes `null` for a value that it has not measured yet, and its CO concentration in ppm.
    fn normalize_alarm_readings(&self, object: &mut Map<String, Value>, map: &NodeMap) {
        let has_flag = |kind| self.flags.iter().any(|flag| flag.kind == kind);
        if has_flag(FlagKind::SmokeAlarm) || has_flag(FlagKind::CoAlarm) {
            object.retain(|_, value| !value.is_null());
        }
        if has_flag(FlagKind::CoAlarm)
            && map.find_mapped_kind("co").is_none()
            && let Some(ppm) = object.remove("co")
        {
            object.entry("co_ppm").or_insert(ppm);
        }
    }

    /// Records `path` unless the line reader uses it.
    fn record_ignored_key(&mut self, path: &str) {
        let is_unit = path.to_ascii_lowercase().trim_end_matches('s').ends_with("unit");
        let is_thermometer = |label| {
            matches!(LabelKind::from_label(label), LabelKind::Measurement { quantity: Quantity::TemperatureC, .. })
        };
        let is_unused = match LabelKind::from_label(path) {
            LabelKind::Unknown => !strip_sensor_number(path).is_some_and(is_thermometer),
            kind => kind == LabelKind::Ignored,
        };
        if is_unused && !is_unit && self.ignored_keys.len() < MAX_KEYS {
            self.ignored_keys.push(sanitize_key(path));
        }
    }
}

/// Parses the words that devices use for on and off, in any letter case.
pub fn parse_boolean(text: &str) -> Option<bool> {
    let is_listed = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_listed(&TRUE_WORDS) { Some(true) } else { is_listed(&FALSE_WORDS).then_some(false) }
}

fn sanitize_key(key: &str) -> String {
    key.chars().filter(|character| !character.is_control()).take(MAX_KEY_CHARS).collect()
}

fn split_words(text: &str) -> Vec<&str> {
    text.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// `key` is the last component of `path`.
fn parse_flag(path: &str, key: &str, value: &Value) -> Option<PayloadFlag> {
    if split_words(&key.to_ascii_lowercase()).iter().any(|word| CONTROL_WORDS.contains(word)) {
        return None;
    }
    let lowercase_path = path.to_ascii_lowercase();
    let mut words = split_words(&lowercase_path);
    // `"smoke": 1` and `"co": 1` may be concentrations.
    let may_be_concentration = value.is_number() || value.as_str().is_some_and(|text| text.parse::<f64>().is_ok());
    let is_alarm_value = !may_be_concentration
        || path.contains(TASMOTA_ZIGBEE_KEY)
        || words.iter().rev().take(2).any(|word| matches!(*word, "alarm" | "detected"));
    while words.pop_if(|word| REDUNDANT_WORDS.contains(word) || word.parse::<u8>().is_ok()).is_some() {}
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase);
    let (kind, is_active) = match words.as_slice() {
        [.., "smoke" | "fire" | "smokealarm"] if is_alarm_value => (FlagKind::SmokeAlarm, parse_boolean(&text)?),
        [.., "co" | "monoxide" | "carbonmonoxide"] if is_alarm_value => (FlagKind::CoAlarm, parse_boolean(&text)?),
        [.., "battery", "low"] | [.., "low", "battery"] | [.., "batterylow" | "lowbattery"] => {
            (FlagKind::BatteryLow, parse_boolean(&text)?)
        }
        [.., "battery", "percent"] | [.., "batterypercentage"] => {
            (FlagKind::BatteryLow, value.as_f64()? <= MAX_LOW_BATTERY_PCT)
        }
        [.., "battery"] if matches!(text.as_str(), "low" | "middle" | "medium" | "high" | "full" | "normal") => {
            (FlagKind::BatteryLow, text == "low")
        }
        [.., "fault" | "trouble" | "malfunction"] | [.., "end", "of", "life"] | [.., "battery", "defect"] => {
            let has_fault_code = || value.as_u64().map(|code| code != 0);
            (FlagKind::Fault, parse_boolean(&text).or_else(has_fault_code).or(text.contains("fault").then_some(true))?)
        }
        _ => return None,
    };
    Some(PayloadFlag { kind, key: sanitize_key(key), is_active })
}

#[cfg(test)]
mod tests {
    use super::FlagKind::{BatteryLow, CoAlarm, Fault, SmokeAlarm};
    use super::*;
    use crate::LineReader;

    fn list_flags(topic: &str, payload: &str) -> Vec<(FlagKind, bool)> {
        let parsed = DevicePayload::parse(topic, payload, &NodeMap::default());
        parsed.flags.iter().map(|flag| (flag.kind, flag.is_active)).collect()
    }

    #[test]
    fn flags_of_common_devices_are_recognized() {
        let aqara = r#"{"buzzer_manual_alarm":false,"linkage_alarm":true,"smoke":true,"smoke_density":1,"test":false}"#;
        assert_eq!(list_flags("zigbee2mqtt/a", aqara), [(SmokeAlarm, true)]);
        let tuya = r#"{"battery_state":"low","fault_alarm":true,"smoke_state":"normal"}"#;
        assert_eq!(list_flags("zigbee2mqtt/a", tuya), [(BatteryLow, true), (Fault, true), (SmokeAlarm, false)]);
        assert_eq!(list_flags("s/status/smoke:0", r#"{"id":0,"alarm":true,"mute":false}"#), [(SmokeAlarm, true)]);
        let shelly = r#"{"method":"NotifyFullStatus","params":{"devicepower:0":{"battery":{"V":2.4,"percent":6}},
            "smoke:0":{"id":0,"alarm":false,"mute":true}}}"#;
        assert_eq!(list_flags("s/events/rpc", shelly), [(BatteryLow, true), (SmokeAlarm, false)]);
        let tasmota = r#"{"ZbReceived":{"0x51C2":{"CO":0,"Device":"0x51C2","Endpoint":1,"Fire":1}}}"#;
        assert_eq!(list_flags("tele/bridge/SENSOR", tasmota), [(CoAlarm, false), (SmokeAlarm, true)]);
        assert_eq!(list_flags("hall/binary_sensor/hall_smoke_detector/state", "ON"), [(SmokeAlarm, true)]);
        assert_eq!(list_flags("hall/binary_sensor/co_alarm/state", "OFF"), [(CoAlarm, false)]);
    }

    #[test]
    fn concentrations_and_controls_are_not_flags() {
        assert_eq!(list_flags("a", r#"{"smoke":1,"co":1,"co2":true,"battery":3.1,"mute_smoke_alarm":true}"#), []);
        assert_eq!(list_flags("hall/sensor/co/state", "1"), []);
        assert_eq!(list_flags("hall/switch/smoke_fan/state", "ON"), []);
        assert_eq!(list_flags("zigbee2mqtt/smoke", r#"{"alarm":true}"#), []);
    }

    #[test]
    fn co_is_not_reported_until_the_alarm_measures_it() {
        let mut reader = LineReader::new(NodeMap::default());
        let mut read_sample = |payload| {
            let parsed = DevicePayload::parse("a", payload, &NodeMap::default());
            reader.parse_message("a", &parsed.remainder).sample
        };
        assert!(read_sample(r#"{"battery":null,"carbon_monoxide":false,"co":null,"smoke":null}"#).is_empty());
        let sample = read_sample(r#"{"battery":null,"carbon_monoxide":true,"co":410,"smoke":null}"#);
        assert_eq!(sample.get(Quantity::CoPpm), Ok(410.0));
    }

    #[test]
    fn unused_keys_are_named_unless_the_map_ignores_them() {
        let map = NodeMap::from_labels(&[], &[("fault", "ignore"), ("voltage", "ignore")]).unwrap();
        let payload =
            r#"{"battery":9,"fault":true,"gas_leak":true,"temperature":21,"update":{"state":"idle"},"voltage":3}"#;
        let parsed = DevicePayload::parse("a", payload, &map);
        assert_eq!(parsed.ignored_keys, ["battery", "gas_leak", "update.state"]);
        assert_eq!(parsed.flags, []);
    }
}
