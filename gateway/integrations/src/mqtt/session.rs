//! Subscribes, publishes and receives on one connection. No refusal by the broker ends a session.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rumqttc::v5::mqttbytes::v5::Filter;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::connection::{Connection, SessionError};
use super::health::RefusedFilters;
use super::limits::{BrokerLimits, Refusal};
use super::protocol::{ProtocolClient, ProtocolEventLoop, SessionEvent};
use super::publisher::{OutgoingMessage, Publisher};
use super::session_context::SessionContext;
use super::subscriber::Subscriber;
use crate::context::lock_mutex;

/// Without a new snapshot the status is checked this often, so that a stalled gateway publishes `offline`.
const SNAPSHOT_TIMEOUT: Duration = Duration::from_secs(1);
const COMMAND_POLL_INTERVAL: Duration = Duration::from_secs(1);
const RESUBSCRIBE_INTERVAL: Duration = Duration::from_secs(10);
const SUBACK_TIMEOUT: Duration = Duration::from_secs(10);

/// What a connection is used for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Publishes, and receives everything but readings.
    Gateway,
    Readings,
    /// Both of the above, for a broker that allows only one connection.
    Shared,
}

impl Role {
    pub fn is_publisher(self) -> bool {
        self != Self::Readings
    }

    pub fn is_reader(self) -> bool {
        self != Self::Gateway
    }
}

/// Runs until `connection` fails. Each session starts clean, so no stale message is sent and every subscription is
/// renewed.
pub(super) async fn run_session(
    connection: Connection,
    role: Role,
    shared: &SessionContext<'_>,
) -> Result<Infallible, SessionError> {
    let Connection { client, event_loop, limits, has_last_will } = connection;
    let SessionContext { gateway_name, settings, topics, .. } = shared;
    let session = Session {
        shared,
        role,
        client,
        limits,
        has_last_will,
        publisher: Mutex::new(Publisher::new(gateway_name, settings, topics)),
        queued_topics: Mutex::default(),
        refused_filters: Mutex::default(),
        subscribe_reasons: watch::Sender::default(),
        home_assistant_started: Notify::new(),
    };
    let subscriber = Subscriber::new(shared, role.is_reader(), role.is_publisher(), &session.home_assistant_started);
    let filters = subscriber.list_filters();
    tokio::select! {
        result = session.receive_packets(event_loop, subscriber) => result,
        result = session.send_packets(filters) => result,
    }
}

struct Session<'a, 'shared> {
    shared: &'a SessionContext<'shared>,
    role: Role,
    client: ProtocolClient,
    limits: BrokerLimits,
    has_last_will: bool,
    publisher: Mutex<Publisher<'a>>,
    /// The topics of the messages in rumqttc's request queue, which have no packet id yet.
    queued_topics: Mutex<VecDeque<String>>,
    refused_filters: Mutex<RefusedFilters>,
    /// The contents of the last SUBACK. Only one SUBSCRIBE is in flight at a time.
    subscribe_reasons: watch::Sender<Vec<Option<String>>>,
    home_assistant_started: Notify,
}

impl Session<'_, '_> {
    async fn receive_packets(
        &self,
        mut event_loop: ProtocolEventLoop,
        mut subscriber: Subscriber<'_, '_>,
    ) -> Result<Infallible, SessionError> {
        let mut topics_by_packet_id = HashMap::new();
        loop {
            match event_loop.poll_event().await? {
                SessionEvent::Message(message) => subscriber.handle_message(&message),
                SessionEvent::SubscribeResult(rejections) => {
                    self.subscribe_reasons.send_replace(rejections);
                }
                SessionEvent::PublishSent { packet_id } => {
                    if let Some(topic) = lock_mutex(&self.queued_topics).pop_front() {
                        topics_by_packet_id.insert(packet_id, topic);
                    }
                }
                SessionEvent::PublishResult { packet_id, rejection } => {
                    if let Some(topic) = topics_by_packet_id.remove(&packet_id)
                        && let Some(reason) = rejection
                    {
                        self.record_refused_message(&topic, &Refusal::Rejected { reason });
                    }
                }
                SessionEvent::PingResponse => self.record_ping_response(),
                SessionEvent::Other => {}
            }
        }
    }

    fn record_ping_response(&self) {
        let refused_filters = lock_mutex(&self.refused_filters);
        if self.role.is_publisher() {
            let mut health = lock_mutex(&self.shared.gateway_health);
            health.record_ping_response();
            health.report_subscriptions(&refused_filters, self.shared.nodes);
        }
        if self.role.is_reader() {
            lock_mutex(&self.shared.node_health).record_ping_response(&refused_filters);
        }
    }

    fn record_refused_message(&self, topic: &str, refusal: &Refusal) {
        lock_mutex(&self.publisher).schedule_retry(topic);
        lock_mutex(&self.shared.gateway_health).record_refused_message(topic, refusal);
    }

    async fn send_packets(&self, filters: Vec<Filter>) -> Result<Infallible, SessionError> {
        self.subscribe_filters(&filters).await?;
        tokio::select! {
            result = self.retry_refused_filters(filters) => result,
            result = self.publish_commands(), if self.role.is_publisher() => result,
            result = self.publish_status(), if self.role.is_publisher() => result,
        }
    }

    async fn retry_refused_filters(&self, mut filters: Vec<Filter>) -> Result<Infallible, SessionError> {
        loop {
            filters.retain(|filter| lock_mutex(&self.refused_filters).contains_key(&filter.path));
            sleep(RESUBSCRIBE_INTERVAL).await;
            self.subscribe_filters(&filters).await?;
        }
    }

    /// Subscribes to `filters` in packets within the broker's limits, and records the result for each.
    async fn subscribe_filters(&self, mut filters: &[Filter]) -> Result<(), SessionError> {
        while !filters.is_empty() {
            let mut filter_count = filters.len();
            while filter_count > 1 && self.limits.check_filters(&filters[..filter_count]).is_err() {
                filter_count /= 2;
            }
            let (batch, remainder) = filters.split_at(filter_count);
            filters = remainder;
            let refusals = self.subscribe_batch(batch).await?;
            let mut refused_filters = lock_mutex(&self.refused_filters);
            for (filter, refusal) in batch.iter().zip(refusals) {
                match refusal {
                    Some(refusal) => refused_filters.insert(filter.path.clone(), refusal),
                    None => refused_filters.remove(&filter.path),
                };
            }
        }
        Ok(())
    }

    /// Returns the refusal, if any, of each filter in `batch`.
    async fn subscribe_batch(&self, batch: &[Filter]) -> Result<Vec<Option<Refusal>>, SessionError> {
        if let Err(refusal) = self.limits.check_filters(batch) {
            return Ok(vec![Some(refusal); batch.len()]);
        }
        let mut reasons = self.subscribe_reasons.subscribe();
        self.client.subscribe_filters(batch).await?;
        timeout(SUBACK_TIMEOUT, reasons.changed()).await.map_err(|_| SessionError::SubscribeTimeout)?.ok();
        let to_refusal = |reason: &Option<String>| reason.clone().map(|reason| Refusal::Rejected { reason });
        Ok(reasons.borrow().iter().map(to_refusal).collect())
    }

    /// Sends the command of every output at the start of the session, and then each one that is due.
    async fn publish_commands(&self) -> Result<Infallible, SessionError> {
        let mut levels = self.shared.context.output_levels.subscribe();
        lock_mutex(&self.shared.devices).schedule_commands();
        loop {
            let commands = lock_mutex(&self.shared.devices).take_due_commands();
            for command in commands {
                self.publish_message(command).await?;
            }
            timeout(COMMAND_POLL_INTERVAL, levels.changed()).await.ok();
        }
    }

    async fn publish_status(&self) -> Result<Infallible, SessionError> {
        let SessionContext { context, topics, gateway_health, .. } = self.shared;
        let missing_feature =
            self.limits.find_missing_feature().or((!self.has_last_will).then_some(Refusal::LastWillRejected));
        let mut snapshots = context.snapshots.subscribe();
        loop {
            if let Some(refusal) = &missing_feature {
                lock_mutex(gateway_health).record_refused_message(&topics.status, refusal);
            }
            let status = context.get_fresh_status();
            let messages = lock_mutex(&self.publisher).take_due_messages(status.as_deref(), Instant::now());
            drop(status);
            for message in messages {
                self.publish_message(message).await?;
            }
            tokio::select! {
                _ = timeout(SNAPSHOT_TIMEOUT, snapshots.changed()) => {}
                () = self.home_assistant_started.notified() => lock_mutex(&self.publisher).clear_history(),
            }
        }
    }

    async fn publish_message(&self, message: OutgoingMessage) -> Result<(), SessionError> {
        if let Err(refusal) = self.limits.check_message(&message) {
            self.record_refused_message(&message.topic, &refusal);
            return Ok(());
        }
        lock_mutex(&self.queued_topics).push_back(message.topic.clone());
        let is_retained = message.is_retained && self.limits.is_retain_available;
        Ok(self.client.publish_message(message.topic, self.limits.qos, is_retained, message.payload).await?)
    }
}
