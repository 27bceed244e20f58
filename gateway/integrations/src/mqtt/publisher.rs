//! Decides what to publish: a significant change immediately, and an unchanged state periodically.

use std::collections::HashMap;
use std::mem;
use std::time::{Duration, Instant};

use emberwatch_config::MqttSettings;
use emberwatch_core::{Fault, GatewaySummary, NodeStatus, State, Status, ZoneStatus};
use serde_json::{Value, json};

use super::home_assistant::Discovery;
use super::topics::Topics;

const REPUBLISH_INTERVAL: Duration = GatewaySummary::PUBLISH_INTERVAL;

pub(super) struct OutgoingMessage {
    pub topic: String,
    pub payload: String,
    pub is_retained: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PublishMode {
    /// Published only when its fingerprint changes.
    OnChange,
    /// Also published every `REPUBLISH_INTERVAL`.
    Periodic,
    /// As `Periodic`, and retained by the broker.
    PeriodicRetained,
}

struct Publication {
    /// The significant part of the payload, which leaves out values that change with every reading.
    fingerprint: String,
    published_at: Instant,
    /// The broker refused it, so it is repeated whatever its mode.
    is_refused: bool,
}

pub(super) struct Publisher<'a> {
    gateway_name: &'a str,
    topics: &'a Topics,
    /// `None` if Home Assistant discovery is switched off.
    discovery: Option<Discovery<'a>>,
    last_publication_by_topic: HashMap<String, Publication>,
}

impl<'a> Publisher<'a> {
    pub fn new(gateway_name: &'a str, settings: &'a MqttSettings, topics: &'a Topics) -> Self {
        let discovery = settings.discovery.then_some(Discovery { gateway_name, settings, topics });
        Self { gateway_name, topics, discovery, last_publication_by_topic: HashMap::new() }
    }

    /// Makes every message due again.
    pub fn clear_history(&mut self) {
        self.last_publication_by_topic.clear();
    }

    /// Makes the last message on `topic` due again `REPUBLISH_INTERVAL` after it was published.
    pub fn schedule_retry(&mut self, topic: &str) {
        if let Some(publication) = self.last_publication_by_topic.get_mut(topic) {
            publication.is_refused = true;
        }
    }

    /// Returns the messages that are due at `now`, and records them as published. `status` is `None` if the detection
    /// thread has stalled.
    pub fn take_due_messages(&mut self, status: Option<&Status>, now: Instant) -> Vec<OutgoingMessage> {
        let mut messages = Vec::new();
        // Only the topics that are still in use are carried over.
        let mut previous_publications = mem::take(&mut self.last_publication_by_topic);
        let mut add_if_due = |topic: String, mode, fingerprint: String, build_payload: &dyn Fn() -> String| {
            let current_publication = previous_publications.remove(&topic).filter(|last| {
                let is_repeated = mode != PublishMode::OnChange || last.is_refused;
                let is_repeat_due = is_repeated && now - last.published_at >= REPUBLISH_INTERVAL;
                !is_repeat_due && last.fingerprint == fingerprint
            });
            let publication = current_publication.unwrap_or_else(|| {
                let is_retained = mode == PublishMode::PeriodicRetained;
                messages.push(OutgoingMessage { topic: topic.clone(), payload: build_payload(), is_retained });
                Publication { fingerprint, published_at: now, is_refused: false }
            });
            self.last_publication_by_topic.insert(topic, publication);
        };

        let availability = if status.is_some() { "online" } else { "offline" };
        let build_availability = || availability.to_owned();
        add_if_due(self.topics.status.clone(), PublishMode::PeriodicRetained, availability.into(), &build_availability);
        let Some(status) = status else { return messages };

        let zone_fingerprints: Vec<String> = status.zones.iter().map(compute_zone_fingerprint).collect();
        let fingerprint = format!("{zone_fingerprints:?}{:?}", status.faults);
        let build_summary =
            || serde_json::to_string(&GatewaySummary::from_status(self.gateway_name, status)).unwrap_or_default();
        add_if_due(self.topics.summary.clone(), PublishMode::PeriodicRetained, fingerprint, &build_summary);

        if let Some(discovery) = &self.discovery {
            let build_config = || discovery.build_gateway_config().to_string();
            add_if_due(discovery.format_config_topic(None), PublishMode::OnChange, String::new(), &build_config);
            for zone in &status.zones {
                let channels: Vec<_> =
                    zone.nodes.iter().map(|node| (&node.id, &node.name, node.readings.keys())).collect();
                let topic = discovery.format_config_topic(Some(zone));
                let build_config = || discovery.build_zone_config(zone).to_string();
                add_if_due(topic, PublishMode::OnChange, format!("{}{channels:?}", zone.name), &build_config);
            }
        }

        for (zone, fingerprint) in status.zones.iter().zip(zone_fingerprints) {
            let build_state = || build_zone_state(zone).to_string();
            add_if_due(self.topics.format_zone_topic(&zone.name), PublishMode::Periodic, fingerprint, &build_state);
        }
        messages
    }
}

fn compute_zone_fingerprint(zone: &ZoneStatus) -> String {
    let ZoneStatus {
        name,
        state,
        live_state,
        hazards,
        hazard,
        isolated,
        smoke_alarm,
        co_alarm,
        faults,
        profile,
        cooking,
        ..
    } = zone;
    let flags = [isolated, smoke_alarm, co_alarm, cooking];
    format!("{name}{state}{live_state}{hazards:?}{hazard:?}{flags:?}{faults:?}{profile:?}")
}

/// Every key is always present, with `null` for an unknown value.
fn build_zone_state(zone: &ZoneStatus) -> Value {
    let is_state_known = zone.effective_state != State::Unknown;
    let readings: HashMap<_, _> = zone.nodes.iter().map(|node| (&node.name, collect_readings(node))).collect();
    json!({
        "id": zone.id,
        "name": zone.name,
        "state": zone.effective_state,
        "hazard": zone.hazard.filter(|_| is_state_known),
        "risk": zone.risk.and_then(to_shortest_f64),
        "fire": is_state_known.then_some(zone.effective_hazards.fire),
        "co": is_state_known.then_some(zone.effective_hazards.co),
        "smoke_alarm": zone.smoke_alarm,
        "co_alarm": zone.co_alarm,
        "isolated": zone.isolated,
        "profile": zone.profile,
        "cooking": zone.cooking,
        "reason": zone.reason,
        "recommendation": zone.recommendation,
        "faults": zone.faults.iter().map(Fault::to_string).collect::<Vec<_>>(),
        "readings": readings,
    })
}

fn collect_readings(node: &NodeStatus) -> HashMap<&String, Option<f64>> {
    node.readings.iter().map(|(label, value)| (label, value.and_then(to_shortest_f64))).collect()
}

/// Converts `value` through its decimal form. A JSON value holds an f64, and a cast would turn 0.2 into 0.20000000298.
fn to_shortest_f64(value: f32) -> Option<f64> {
    value.to_string().parse().ok()
}
