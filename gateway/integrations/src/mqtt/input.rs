//! Converts the messages of one MQTT input to levels.

use std::time::{Duration, Instant};

use emberwatch_config::MqttInput;
use emberwatch_core::InputRole;
use emberwatch_formats::{DevicePayload, FlagKind, NodeMap, PayloadFlag, parse_boolean};

use super::availability::Availability;
use super::device_error::DeviceError;
use super::payload::extract_value;

/// The values that press a button without `payload_on`, besides the words for "on".
const PRESS_WORDS: [&str; 7] = ["single", "press", "pressed", "toggle", "single_push", "emergency", "sos"];
/// The core acts on a rising edge, so a press starts from the inactive level.
const PRESS_LEVELS: &[bool] = &[false, true, false];
const TIMEOUT_INTERVAL_COUNT: u32 = 3;
const TIMEOUT_MARGIN: Duration = Duration::from_secs(3);

pub(super) struct InputMonitor<'a> {
    pub config: &'a MqttInput,
    availability: Availability<'a>,
    /// `None` until a message has held a state.
    is_active: Option<bool>,
    has_unreadable_message: bool,
    /// At most one for each of `FlagKind::BatteryLow` and `FlagKind::Fault`.
    fault_flags: Vec<PayloadFlag>,
    last_message_at: Instant,
}

impl<'a> InputMonitor<'a> {
    pub fn new(config: &'a MqttInput, now: Instant) -> Self {
        Self {
            config,
            availability: Availability::new(&config.availability_topics, now),
            is_active: None,
            has_unreadable_message: false,
            fault_flags: Vec::new(),
            last_message_at: now,
        }
    }

    /// Returns the levels to pass to the core, in order.
    pub fn record_message(&mut self, topic: &str, payload: &str, is_retained: bool, now: Instant) -> &'static [bool] {
        self.availability.record_message(topic, payload);
        if topic != self.config.topic {
            return &[];
        }
        if !is_retained {
            self.last_message_at = now;
        }
        let flags = DevicePayload::parse(topic, payload, &NodeMap::default()).flags;
        self.record_fault_flags(&flags);
        let value = extract_value(payload, self.config.key.as_deref());
        let Some(is_active) = self.parse_level(payload, value.as_deref(), &flags) else {
            self.has_unreadable_message = true;
            return &[];
        };
        let is_active = is_active != self.config.active_low;
        let was_active = self.is_active.replace(is_active);
        if !self.config.role.is_button() {
            return match is_active {
                _ if was_active == Some(is_active) => &[],
                true => &[true],
                false => &[false],
            };
        }
        // A device repeats the state in its JSON object whenever any other key changes. An action is not a state.
        let is_state = payload.trim_start().starts_with('{')
            && !payload.contains("\"action\"")
            && value.as_deref().and_then(parse_boolean).is_some();
        let is_repeated_state = is_state && was_active == Some(true);
        if is_active && !is_retained && !is_repeated_state { PRESS_LEVELS } else { &[] }
    }

    pub fn find_error(&self, now: Instant) -> Option<DeviceError> {
        let topic = self.config.topic.clone();
        let timeout = self.config.interval.map(|interval| interval * TIMEOUT_INTERVAL_COUNT + TIMEOUT_MARGIN);
        if let Some(error) = self.availability.find_error(now) {
            Some(error.into())
        } else if timeout.is_some_and(|timeout| now - self.last_message_at >= timeout) {
            Some(DeviceError::Silent { topic })
        } else if self.has_unreadable_message && self.is_active.is_none() && !self.config.role.is_button() {
            Some(DeviceError::UnreadablePayload { topic })
        } else {
            self.fault_flags.first().map(|flag| DeviceError::FaultFlag { key: flag.key.clone() })
        }
    }

    fn record_fault_flags(&mut self, flags: &[PayloadFlag]) {
        for kind in [FlagKind::BatteryLow, FlagKind::Fault] {
            if Some(kind) != self.get_flag_kind() && flags.iter().any(|flag| flag.kind == kind) {
                self.fault_flags.retain(|flag| flag.kind != kind);
                self.fault_flags.extend(flags.iter().find(|flag| flag.kind == kind && flag.is_active).cloned());
            }
        }
    }

    /// Returns the kind of flag that holds the input's level, if its role has one.
    fn get_flag_kind(&self) -> Option<FlagKind> {
        match self.config.role {
            InputRole::SmokeAlarm => Some(FlagKind::SmokeAlarm),
            InputRole::CoAlarm => Some(FlagKind::CoAlarm),
            InputRole::BatteryLow => Some(FlagKind::BatteryLow),
            _ => None,
        }
    }

    fn parse_level(&self, payload: &str, value: Option<&str>, flags: &[PayloadFlag]) -> Option<bool> {
        if let Some(payload_on) = &self.config.payload_on {
            return if payload == payload_on { Some(true) } else { Some(value?.eq_ignore_ascii_case(payload_on)) };
        }
        let role_flags =
            flags.iter().filter(|flag| self.config.key.is_none() && Some(flag.kind) == self.get_flag_kind());
        if let Some(is_active) = role_flags.map(|flag| flag.is_active).max() {
            return Some(is_active);
        }
        let value = value?;
        let is_press = self.config.role.is_button() && PRESS_WORDS.iter().any(|word| word.eq_ignore_ascii_case(value));
        parse_boolean(value).or(is_press.then_some(true))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_config(role: InputRole) -> MqttInput {
        MqttInput {
            name: "input".into(),
            role,
            topic: "t".into(),
            key: None,
            payload_on: None,
            active_low: false,
            availability_topics: Vec::new(),
            interval: Some(Duration::from_secs(3600)),
        }
    }

    #[test]
    fn retained_message_and_repeated_state_do_not_press_a_button() {
        let config = create_config(InputRole::Reset);
        let now = Instant::now();
        let mut monitor = InputMonitor::new(&config, now);
        for (payload, is_retained, is_pressed) in [
            (r#"{"state":"ON"}"#, true, false),
            (r#"{"state":"ON","linkquality":7}"#, false, false),
            (r#"{"state":"OFF"}"#, false, false),
            (r#"{"state":"ON"}"#, false, true),
            (r#"{"action":"single"}"#, true, false),
            (r#"{"action":"single"}"#, false, true),
            (r#"{"action":"single"}"#, false, true),
            (r#"{"action":"","battery":80}"#, false, false),
        ] {
            assert_eq!(monitor.record_message("t", payload, is_retained, now) == PRESS_LEVELS, is_pressed, "{payload}");
        }
    }

    #[test]
    fn alarm_input_is_supervised() {
        let config = create_config(InputRole::SmokeAlarm);
        let now = Instant::now();
        let mut monitor = InputMonitor::new(&config, now);
        monitor.record_message("t", r#"{"Switch1":"ON"}"#, false, now);
        assert_eq!(monitor.find_error(now), Some(DeviceError::UnreadablePayload { topic: "t".into() }));
        assert_eq!(monitor.record_message("t", r#"{"smoke":true,"battery_low":true}"#, false, now), [true]);
        assert_eq!(monitor.find_error(now), Some(DeviceError::FaultFlag { key: "battery_low".into() }));
        assert_eq!(monitor.record_message("t", r#"{"smoke":false,"battery_low":false}"#, false, now), [false]);
        assert_eq!(monitor.find_error(now + Duration::from_hours(3)), None);
        assert_eq!(monitor.find_error(now + Duration::from_hours(4)), Some(DeviceError::Silent { topic: "t".into() }));
    }
}
