//! Turns outages and refusals into the faults of the gateway and of its MQTT nodes.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use emberwatch_config::MqttNode;
use emberwatch_core::{Component, Fault, LinkError};

use super::availability::Availability;
use super::connection::SessionError;
use super::limits::Refusal;
use crate::context::Context;
use crate::host::IntegrationEvent;

/// An outage raises a fault only after this long, so that a restart of the broker does not.
const OUTAGE_GRACE_PERIOD: Duration = Duration::from_secs(15);
/// A refused message is published again every 5 s, so a refusal that does not recur for this long has ended.
const REFUSAL_EXPIRY: Duration = Duration::from_secs(12);
const PUBLISH_FAULT_SOURCE: &str = "publish";
const SUBSCRIBE_FAULT_SOURCE: &str = "subscribe";

/// The refusals of one session's subscriptions, by topic filter.
pub(super) type RefusedFilters = BTreeMap<String, Refusal>;

/// The health of the connection that publishes.
pub(super) struct GatewayHealth<'a> {
    context: &'a Context,
    last_ping_response_at: Instant,
    /// The fault that is shown for refused messages, and when its own cause last occurred.
    publish_fault: Option<(Fault, Instant)>,
    last_refusal_at: Instant,
}

impl<'a> GatewayHealth<'a> {
    pub fn new(context: &'a Context) -> Self {
        let now = Instant::now();
        Self { context, last_ping_response_at: now, publish_fault: None, last_refusal_at: now }
    }

    /// Only a ping response ends an outage. A connection that is accepted and then dropped repeatedly, as when two
    /// gateways share a name, must count as one.
    pub fn record_ping_response(&mut self) {
        self.last_ping_response_at = Instant::now();
        self.context.set_fault(Component::Mqtt, None);
        if self.last_refusal_at.elapsed() >= REFUSAL_EXPIRY {
            self.publish_fault = None;
            self.context.replace_fault(Component::Mqtt, PUBLISH_FAULT_SOURCE, None);
        }
    }

    pub fn is_in_outage(&self) -> bool {
        self.last_ping_response_at.elapsed() >= OUTAGE_GRACE_PERIOD
    }

    pub fn record_session_error(&self, error: &SessionError) {
        if self.is_in_outage() {
            self.context.set_fault(Component::Mqtt, Some(Fault::BrokerUnavailable { cause: error.to_string() }));
        }
    }

    /// The fault names one refusal for as long as that recurs, so that its text is stable.
    pub fn record_refused_message(&mut self, topic: &str, refusal: &Refusal) {
        self.last_refusal_at = Instant::now();
        let fault = Fault::PublishRefused { topic: topic.to_owned(), cause: refusal.to_string() };
        let is_replaceable =
            |(shown, refused_at): &(Fault, Instant)| *shown == fault || refused_at.elapsed() >= REFUSAL_EXPIRY;
        if self.publish_fault.as_ref().is_none_or(is_replaceable) {
            self.context.replace_fault(Component::Mqtt, PUBLISH_FAULT_SOURCE, Some(fault.clone()));
            self.publish_fault = Some((fault, self.last_refusal_at));
        }
    }

    /// Reports the first of `refused_filters` that belongs to none of `nodes`.
    pub fn report_subscriptions(&self, refused_filters: &RefusedFilters, nodes: &[MqttNode]) {
        let refused = refused_filters.iter().find(|(filter, _)| nodes.iter().all(|node| node.topic_filter != **filter));
        let fault = refused
            .map(|(filter, refusal)| Fault::SubscriptionRefused { filter: filter.clone(), cause: refusal.to_string() });
        self.context.replace_fault(Component::Mqtt, SUBSCRIBE_FAULT_SOURCE, fault);
    }
}

/// The health of the connection that receives readings.
pub(super) struct NodeHealth<'a> {
    context: &'a Context,
    nodes: &'a [MqttNode],
    last_ping_response_at: Instant,
    is_in_outage: bool,
    refused_filters: RefusedFilters,
    /// By node index.
    availabilities: Vec<Availability<'a>>,
    /// By node index, whether the detection thread has been told that the link works.
    is_recovery_reported: Vec<bool>,
}

impl<'a> NodeHealth<'a> {
    pub fn new(context: &'a Context, nodes: &'a [MqttNode]) -> Self {
        let now = Instant::now();
        Self {
            context,
            nodes,
            last_ping_response_at: now,
            is_in_outage: false,
            refused_filters: RefusedFilters::new(),
            availabilities: nodes.iter().map(|node| Availability::new(&node.availability_topics, now)).collect(),
            is_recovery_reported: vec![false; nodes.len()],
        }
    }

    pub fn last_ping_response_at(&self) -> Instant {
        self.last_ping_response_at
    }

    /// Ends an outage, and reports each node whose filter is in `refused_filters`.
    pub fn record_ping_response(&mut self, refused_filters: &RefusedFilters) {
        self.last_ping_response_at = Instant::now();
        self.is_in_outage = false;
        self.refused_filters.clone_from(refused_filters);
        self.report_links();
    }

    pub fn record_session_error(&mut self) {
        if self.last_ping_response_at.elapsed() >= OUTAGE_GRACE_PERIOD {
            self.is_in_outage = true;
            self.report_links();
        }
    }

    /// Returns whether `topic` is an availability topic of any node.
    pub fn record_availability(&mut self, topic: &str, payload: &str) -> bool {
        let mut is_availability_topic = false;
        for node_index in 0..self.nodes.len() {
            if self.availabilities[node_index].record_message(topic, payload) {
                is_availability_topic = true;
                self.report_link(node_index);
            }
        }
        is_availability_topic
    }

    /// Returns the reason why the messages of `filter` cannot be received.
    pub fn find_link_error(&self, filter: &str) -> Option<LinkError> {
        if self.is_in_outage {
            return Some(LinkError::BrokerUnavailable);
        }
        let cause = self.refused_filters.get(filter)?.to_string();
        Some(LinkError::SubscriptionRefused { filter: filter.to_owned(), cause })
    }

    fn report_links(&mut self) {
        for node_index in 0..self.nodes.len() {
            self.report_link(node_index);
        }
    }

    /// An event that does not fit in the detection thread's queue is sent again by the next call.
    fn report_link(&mut self, node_index: usize) {
        let node = &self.nodes[node_index];
        let error = self
            .find_link_error(&node.topic_filter)
            .or_else(|| self.availabilities[node_index].find_error(Instant::now()));
        let is_working = error.is_none();
        if !is_working || !self.is_recovery_reported[node_index] {
            let event = IntegrationEvent::LinkChanged { node: node.name.clone(), error };
            self.is_recovery_reported[node_index] = self.context.host.send_event(event) && is_working;
        }
    }
}
