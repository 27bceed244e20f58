//! Tracks the topics on which a device, or the bridge in front of it, says whether it is online.

use std::time::{Duration, Instant};

use emberwatch_core::LinkError;
use emberwatch_formats::parse_boolean;

use super::payload::extract_value;

/// Availability messages are retained, so one must arrive within this time of the client's start.
const FIRST_MESSAGE_TIMEOUT: Duration = Duration::from_secs(15);

pub(super) struct Availability<'a> {
    topics: &'a [String],
    /// By topic index. `None` until the first message.
    online_states: Vec<Option<bool>>,
    created_at: Instant,
}

impl<'a> Availability<'a> {
    pub fn new(topics: &'a [String], now: Instant) -> Self {
        Self { topics, online_states: vec![None; topics.len()], created_at: now }
    }

    /// Returns whether `topic` is one of the availability topics.
    pub fn record_message(&mut self, topic: &str, payload: &str) -> bool {
        let Some(index) = self.topics.iter().position(|candidate| candidate == topic) else { return false };
        self.online_states[index] = extract_value(payload, None).and_then(|value| parse_boolean(&value));
        true
    }

    pub fn find_error(&self, now: Instant) -> Option<LinkError> {
        let is_overdue = now - self.created_at >= FIRST_MESSAGE_TIMEOUT;
        self.topics.iter().zip(&self.online_states).find_map(|(topic, is_online)| match is_online {
            Some(false) => Some(LinkError::DeviceOffline { topic: topic.clone() }),
            None if is_overdue => Some(LinkError::AvailabilityUnknown { topic: topic.clone() }),
            _ => None,
        })
    }
}
