//! Handles incoming messages: readings, commands, other gateways' summaries and Home Assistant's birth message.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use emberwatch_config::{MqttNode, MqttSettings};
use emberwatch_core::{Command, DeviceFlag, DeviceFlagKind, NodeMessage, Override};
use emberwatch_formats::{DevicePayload, FlagKind, LineReader, ParsedLine, PayloadFlag};
use rumqttc::v5::mqttbytes::v5::{Filter, Publish};
use rumqttc::v5::mqttbytes::{QoS, matches};
use serde::Deserialize;
use tokio::sync::Notify;

use super::peers::apply_peer_message;
use super::session_context::SessionContext;
use super::topics::{STATUS_LEVEL, SUMMARY_LEVEL, Topics};
use crate::context::{Context, lock_mutex};
use crate::host::IntegrationEvent;

/// The limit for each node, and for commands. Further messages are dropped.
const MAX_MESSAGES_PER_SECOND: u32 = 50;
const PEER_LEVELS: [&str; 2] = [SUMMARY_LEVEL, STATUS_LEVEL];

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase", deny_unknown_fields)]
enum CommandPayload {
    Acknowledge,
    Silence,
    Hush {
        zone: String,
    },
    Cooking {
        zone: String,
        minutes: Option<f64>,
        #[serde(default)]
        end: bool,
    },
    Reset {
        zone: Option<String>,
    },
}

impl From<CommandPayload> for Command {
    fn from(payload: CommandPayload) -> Self {
        match payload {
            CommandPayload::Acknowledge => Self::Acknowledge,
            CommandPayload::Silence => Self::begin_overrides(vec![Override::Silence], None),
            CommandPayload::Hush { zone } => Self::begin_overrides(vec![Override::Hush { zone }], None),
            CommandPayload::Cooking { zone, minutes, end } => {
                let targets = vec![Override::Cooking { zone }];
                if end { Self::EndOverrides { targets, force: false } } else { Self::begin_overrides(targets, minutes) }
            }
            CommandPayload::Reset { zone } => Self::Reset { zone, force: false },
        }
    }
}

/// Counts messages in fixed windows of one second.
struct RateLimiter {
    window_started_at: Instant,
    message_count: u32,
}

impl RateLimiter {
    fn new() -> Self {
        Self { window_started_at: Instant::now(), message_count: 0 }
    }

    /// Counts one message, and returns whether it is within the limit.
    fn try_acquire(&mut self) -> bool {
        if self.window_started_at.elapsed() >= Duration::from_secs(1) {
            *self = Self::new();
        }
        self.message_count += 1;
        self.message_count <= MAX_MESSAGES_PER_SECOND
    }
}

struct NodeSubscription<'a> {
    node: &'a MqttNode,
    reader: LineReader,
    last_flags: Vec<PayloadFlag>,
    rate_limiter: RateLimiter,
}

pub(super) struct Subscriber<'a, 'shared> {
    shared: &'a SessionContext<'shared>,
    /// The topics of nodes, inputs and outputs are handled.
    handles_devices: bool,
    settings: &'a MqttSettings,
    topics: &'a Topics,
    /// Commands, summaries and the birth message are handled.
    handles_gateway_topics: bool,
    context: &'a Context,
    home_assistant_started: &'a Notify,
    node_subscriptions: Vec<NodeSubscription<'a>>,
    command_rate_limiter: RateLimiter,
}

impl<'a, 'shared> Subscriber<'a, 'shared> {
    pub fn new(
        shared: &'a SessionContext<'shared>,
        handles_devices: bool,
        handles_gateway_topics: bool,
        home_assistant_started: &'a Notify,
    ) -> Self {
        let SessionContext { settings, topics, context, .. } = shared;
        let nodes = if handles_devices { shared.nodes } else { &[] };
        let create_subscription = |node: &'a MqttNode| NodeSubscription {
            node,
            reader: LineReader::new(node.map.clone()),
            last_flags: Vec::new(),
            rate_limiter: RateLimiter::new(),
        };
        Self {
            shared,
            handles_devices,
            settings,
            topics,
            handles_gateway_topics,
            context,
            home_assistant_started,
            node_subscriptions: nodes.iter().map(create_subscription).collect(),
            command_rate_limiter: RateLimiter::new(),
        }
    }

    pub fn list_filters(&self) -> Vec<Filter> {
        let create_filter = |topic: &str| Filter::new(topic, QoS::AtMostOnce);
        let mut device_topics = BTreeSet::new();
        for NodeSubscription { node, .. } in &self.node_subscriptions {
            device_topics.extend(node.availability_topics.iter().chain([&node.topic_filter]));
        }
        if self.handles_devices {
            device_topics.extend(lock_mutex(&self.shared.devices).list_topics());
        }
        let mut filters: Vec<Filter> = device_topics.into_iter().map(|topic| create_filter(topic)).collect();
        if !self.handles_gateway_topics {
            return filters;
        }
        if self.settings.discovery {
            filters.push(create_filter(&self.topics.home_assistant_status));
        }
        if self.settings.commands {
            // Without `preserve_retain`, the broker clears the flag of a retained command that it forwards live.
            filters.push(Filter { preserve_retain: true, ..create_filter(&self.topics.command) });
        }
        if self.settings.site_view {
            filters.extend(PEER_LEVELS.map(|level| create_filter(&format!("{}/+/{level}", self.settings.prefix))));
        }
        filters
    }

    pub fn handle_message(&mut self, message: &Publish) {
        let topic = String::from_utf8_lossy(&message.topic);
        let payload = String::from_utf8_lossy(&message.payload);
        if topic == self.topics.command {
            if self.handles_gateway_topics && self.settings.commands && !message.retain {
                self.handle_command(&payload);
            }
        } else if topic == self.topics.status || topic == self.topics.summary {
            // This gateway's own publications, which the filters of the site view match too.
        } else if let Some((peer_id, level)) = self.parse_peer_topic(&topic) {
            let has_changed = self.handles_gateway_topics
                && apply_peer_message(&mut self.context.lock_peers(), peer_id, level, &payload, message.retain);
            if has_changed {
                // Wakes the snapshot's subscribers, so that open pages update.
                self.context.snapshots.send_modify(|_| {});
            }
        } else if topic == self.topics.home_assistant_status {
            if payload == "online" {
                self.home_assistant_started.notify_one();
            }
        } else if self.handles_devices {
            lock_mutex(&self.shared.devices).record_message(&topic, &payload, message.retain);
            if !lock_mutex(&self.shared.node_health).record_availability(&topic, &payload) {
                self.handle_node_message(&topic, &payload, message.retain);
            }
        }
    }

    /// Splits `PREFIX/ID/LEVEL` into the gateway's id and one of `PEER_LEVELS`.
    fn parse_peer_topic<'topic>(&self, topic: &'topic str) -> Option<(&'topic str, &'topic str)> {
        let (peer_id, level) = topic.strip_prefix(&self.settings.prefix)?.strip_prefix('/')?.split_once('/')?;
        PEER_LEVELS.contains(&level).then_some((peer_id, level))
    }

    fn handle_command(&mut self, payload: &str) {
        if let Ok(command) = serde_json::from_str::<CommandPayload>(payload)
            && self.command_rate_limiter.try_acquire()
        {
            self.context.host.send_event(IntegrationEvent::Command(command.into()));
        }
    }

    fn handle_node_message(&mut self, topic: &str, payload: &str, is_retained: bool) {
        for NodeSubscription { node, reader, last_flags, rate_limiter } in &mut self.node_subscriptions {
            if !is_topic_match(topic, &node.topic_filter) {
                continue;
            }
            let is_within_limit = rate_limiter.try_acquire();
            let DevicePayload { flags, ignored_keys, remainder } = DevicePayload::parse(topic, payload, &node.map);
            // A change of the flags is exempt from the rate limit, since the device may not repeat it.
            if !flags.is_empty() && (is_within_limit || flags != *last_flags) {
                last_flags.clone_from(&flags);
                let flags = flags.into_iter().map(convert_flag).collect();
                let event = IntegrationEvent::DeviceFlags { node: node.name.clone(), flags, is_retained };
                lock_mutex(&self.shared.devices).enqueue_event(event);
            }
            // A retained reading is ignored, since it may be days old.
            if is_within_limit && !is_retained && !remainder.is_empty() {
                let ParsedLine { sample, named_readings, mut unknown_labels, .. } =
                    reader.parse_message(topic, &remainder);
                unknown_labels.extend(ignored_keys);
                let message = Box::new(NodeMessage { named_readings, unknown_labels, ..sample.into() });
                self.context.host.send_event(IntegrationEvent::NodeMessage { node: node.name.clone(), message });
            }
        }
    }
}

fn convert_flag(PayloadFlag { kind, key, is_active }: PayloadFlag) -> DeviceFlag {
    let kind = match kind {
        FlagKind::SmokeAlarm => DeviceFlagKind::SmokeAlarm,
        FlagKind::CoAlarm => DeviceFlagKind::CoAlarm,
        FlagKind::BatteryLow => DeviceFlagKind::BatteryLow,
        FlagKind::Fault => DeviceFlagKind::Fault,
    };
    DeviceFlag { kind, key, is_active }
}

/// Prefixes both arguments with a slash, since rumqttc panics on a topic that begins with a non-ASCII character.
fn is_topic_match(topic: &str, filter: &str) -> bool {
    matches(&format!("/{topic}"), &format!("/{filter}"))
}
