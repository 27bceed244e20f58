//! Maintains the connections to the broker.
//!
//! A broker may drop a client for anything that it publishes. Readings therefore have a connection of their own, which
//! has no last will and publishes nothing.

use std::convert::Infallible;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use emberwatch_config::{IntegrationSettings, MqttSettings};
use tokio::time::sleep;

use super::connection::{SessionError, open_connection};
use super::devices::Devices;
use super::health::{GatewayHealth, NodeHealth};
use super::session::{Role, run_session};
use super::session_context::SessionContext;
use super::topics::{Topics, slugify_name};
use crate::context::{Context, lock_mutex};

const SUPERVISION_INTERVAL: Duration = Duration::from_millis(500);
const RECONNECT_INTERVAL: Duration = Duration::from_secs(1);
/// Appended to the client id of the readings' connection. It is in upper case, so no gateway's slug ends with it.
const READINGS_CLIENT_ID_SUFFIX: &str = "-RX";
/// The number of consecutive failures of the readings' connection, while the other works, after which they are merged.
const MIN_FAILURES_FOR_SHARING: u32 = 2;

/// Runs until it is cancelled.
pub(crate) async fn run_client(integrations: &IntegrationSettings, settings: &MqttSettings, context: &Context) {
    let IntegrationSettings { gateway_name, mqtt_nodes: nodes, .. } = integrations;
    context.lock_peers().is_enabled = settings.site_view;
    let session_context = SessionContext {
        gateway_name,
        settings,
        nodes,
        context,
        topics: Topics::new(gateway_name, settings),
        gateway_health: Mutex::new(GatewayHealth::new(context)),
        node_health: Mutex::new(NodeHealth::new(context, nodes)),
        devices: Mutex::new(Devices::new(integrations, context)),
    };
    let client = Client { session_context, is_gateway_connected: AtomicBool::new(false) };
    tokio::select! {
        never = client.maintain_connections() => match never {},
        never = client.supervise_devices() => match never {},
    }
}

struct Client<'a> {
    session_context: SessionContext<'a>,
    is_gateway_connected: AtomicBool,
}

impl Client<'_> {
    async fn maintain_connections(&self) -> Infallible {
        let SessionContext { nodes, devices, .. } = &self.session_context;
        if nodes.is_empty() && lock_mutex(devices).list_topics().is_empty() {
            match self.maintain_gateway_connection().await {}
        }
        loop {
            tokio::select! {
                never = self.maintain_gateway_connection() => match never {},
                () = self.maintain_readings_connection() => {}
            }
            tracing::warn!("the MQTT broker allows only one connection, so readings share the one that publishes");
            self.run_connection(Role::Shared).await;
        }
    }

    /// Keeps the faults of the inputs and outputs current, with or without a connection.
    async fn supervise_devices(&self) -> Infallible {
        let SessionContext { devices, gateway_health, node_health, .. } = &self.session_context;
        loop {
            sleep(SUPERVISION_INTERVAL).await;
            let is_publisher_down = lock_mutex(gateway_health).is_in_outage();
            let mut devices = lock_mutex(devices);
            devices.flush_events();
            devices.report_faults(is_publisher_down, |topic| lock_mutex(node_health).find_link_error(topic));
        }
    }

    async fn maintain_gateway_connection(&self) -> Infallible {
        loop {
            self.run_connection(Role::Gateway).await;
        }
    }

    /// Returns if the broker allows only the gateway's connection, as one that binds a user to one client id does.
    async fn maintain_readings_connection(&self) {
        let mut failure_count = 0;
        while failure_count < MIN_FAILURES_FOR_SHARING {
            let started_at = Instant::now();
            self.run_connection(Role::Readings).await;
            let was_stable = lock_mutex(&self.session_context.node_health).last_ping_response_at() > started_at;
            let is_excluded = !was_stable && self.is_gateway_connected.load(Ordering::Relaxed);
            failure_count = if is_excluded { failure_count + 1 } else { 0 };
        }
    }

    /// Runs one connection until it fails, reports the failure and waits for `RECONNECT_INTERVAL`.
    async fn run_connection(&self, role: Role) {
        let Err(error) = self.connect_and_run_session(role).await;
        if role.is_publisher() {
            self.is_gateway_connected.store(false, Ordering::Relaxed);
            lock_mutex(&self.session_context.gateway_health).record_session_error(&error);
        }
        if role.is_reader() {
            lock_mutex(&self.session_context.node_health).record_session_error();
        }
        sleep(RECONNECT_INTERVAL).await;
    }

    async fn connect_and_run_session(&self, role: Role) -> Result<Infallible, SessionError> {
        let SessionContext { gateway_name, settings, topics, .. } = &self.session_context;
        let suffix = if role.is_publisher() { "" } else { READINGS_CLIENT_ID_SUFFIX };
        let client_id = format!("emberwatch-{}{suffix}", slugify_name(gateway_name));
        let will_topic = role.is_publisher().then_some(topics.status.as_str());
        let connection = open_connection(settings, &client_id, will_topic).await?;
        if role.is_publisher() {
            self.is_gateway_connected.store(true, Ordering::Relaxed);
        }
        run_session(connection, role, &self.session_context).await
    }
}
