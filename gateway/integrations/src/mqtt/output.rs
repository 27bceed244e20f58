//! Decides when to send the command of one MQTT output, and checks that the device follows it.

use std::time::{Duration, Instant};

use emberwatch_config::MqttOutput;
use emberwatch_formats::parse_boolean;

use super::availability::Availability;
use super::device_error::DeviceError;
use super::payload::extract_value;
use super::publisher::OutgoingMessage;

/// A command is repeated this often while the reported state differs from it.
const RETRY_INTERVAL: Duration = Duration::from_secs(3);
const STATE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct OutputMonitor<'a> {
    pub config: &'a MqttOutput,
    availability: Availability<'a>,
    /// `None` until the core has set the output.
    level: Option<bool>,
    reported_level: Option<bool>,
    /// `None` if the command must be sent at once.
    sent_at: Option<Instant>,
    /// Since when no report has confirmed `level`.
    unconfirmed_since: Option<Instant>,
}

impl<'a> OutputMonitor<'a> {
    pub fn new(config: &'a MqttOutput, now: Instant) -> Self {
        let availability = Availability::new(&config.availability_topics, now);
        Self { config, availability, level: None, reported_level: None, sent_at: None, unconfirmed_since: None }
    }

    pub fn schedule_command(&mut self) {
        self.sent_at = None;
    }

    pub fn record_message(&mut self, topic: &str, payload: &str, now: Instant) {
        // A device that has restarted may have lost its state.
        if self.availability.record_message(topic, payload) && self.availability.find_error(now).is_none() {
            self.schedule_command();
        }
        if self.config.state_topic.as_deref() == Some(topic)
            && let Some(reported_level) = self.parse_state(payload)
        {
            self.reported_level = Some(reported_level);
            self.update_confirmation(now);
        }
    }

    /// Returns the command for `level` if it is due. It is not retained, since a device would obey it days later.
    pub fn take_due_command(&mut self, level: bool, now: Instant) -> Option<OutgoingMessage> {
        if self.level.replace(level) != Some(level) {
            self.schedule_command();
            self.update_confirmation(now);
        }
        let is_due = self.sent_at.is_none_or(|at| self.unconfirmed_since.is_some() && now - at >= RETRY_INTERVAL);
        if !is_due {
            return None;
        }
        self.sent_at = Some(now);
        let payload = if level { &self.config.payload_on } else { &self.config.payload_off };
        Some(OutgoingMessage { topic: self.config.topic.clone(), payload: payload.clone(), is_retained: false })
    }

    pub fn find_error(&self, now: Instant) -> Option<DeviceError> {
        if let Some(error) = self.availability.find_error(now) {
            return Some(error.into());
        }
        self.unconfirmed_since.filter(|since| now - *since >= STATE_TIMEOUT)?;
        let expected = if self.level? { "on" } else { "off" };
        Some(DeviceError::StateMismatch { topic: self.config.state_topic.clone()?, expected })
    }

    fn update_confirmation(&mut self, now: Instant) {
        let is_unconfirmed = self.config.state_topic.is_some() && self.reported_level != self.level;
        self.unconfirmed_since = is_unconfirmed.then(|| self.unconfirmed_since.unwrap_or(now));
    }

    /// A state that equals the value of a command has that command's level.
    fn parse_state(&self, payload: &str) -> Option<bool> {
        let key = self.config.key.as_deref();
        let value = extract_value(payload, key)?;
        let is_value_of =
            |command: &str| extract_value(command, key).is_some_and(|sent| sent.eq_ignore_ascii_case(&value));
        match (is_value_of(&self.config.payload_on), is_value_of(&self.config.payload_off)) {
            (is_on, is_off) if is_on != is_off => Some(is_on),
            _ => parse_boolean(&value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn command_is_repeated_and_is_a_fault_until_the_plug_reports_it() {
        let zigbee = r#"{"child_lock":"UNLOCK","state":"ON","update":{"state":"idle"}}"#;
        let shelly = r#"{"id":0,"source":"mqtt","output":true,"apower":3.5}"#;
        for (report, key) in [
            ("ON", None),
            ("on", None),
            (zigbee, None),
            (shelly, None),
            (r#"{"POWER":"ON"}"#, None),
            (r#"{"method":"NotifyStatus","params":{"switch:0":{"output":true}}}"#, Some("params.switch:0.output")),
        ] {
            let config = MqttOutput {
                name: "plug".into(),
                topic: "set".into(),
                payload_on: "ON".into(),
                payload_off: "OFF".into(),
                state_topic: Some("state".into()),
                key: key.map(String::from),
                availability_topics: Vec::new(),
            };
            let start = Instant::now();
            let later = start + STATE_TIMEOUT;
            let mut monitor = OutputMonitor::new(&config, start);
            monitor.record_message("state", "OFF", start);
            assert_eq!(monitor.take_due_command(true, start).unwrap().payload, "ON");
            assert!(monitor.take_due_command(true, start).is_none());
            assert!(monitor.take_due_command(true, later).is_some());
            assert_eq!(
                monitor.find_error(later),
                Some(DeviceError::StateMismatch { topic: "state".into(), expected: "on" })
            );
            monitor.record_message("state", report, later);
            assert_eq!(monitor.find_error(later), None, "{report}");
            assert!(monitor.take_due_command(true, later + STATE_TIMEOUT).is_none());
        }
    }
}
