//! Opens one connection to the broker.

use std::io::ErrorKind;
use std::panic;
use std::path::Path;
use std::time::Duration;

use emberwatch_config::{CertificateError, MqttSettings, Secret, load_certificates};
use rumqttc::Transport;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{ConnectReturnCode, LastWill, Packet};
use rumqttc::v5::{AsyncClient, ConnectionError, Event, MqttOptions};
use tokio::task::spawn_blocking;
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};

use super::limits::BrokerLimits;
use super::protocol::{ProtocolClient, ProtocolError, ProtocolEventLoop};
use crate::tls::{SYSTEM_ROOT_CERTIFICATES, create_crypto_provider};

const DEFAULT_PORT: u16 = 1883;
const DEFAULT_TLS_PORT: u16 = 8883;
/// The broker publishes the last will after 1.5 times this interval.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);
/// The broker drops larger packets. The summary of 1,024 zones fits.
const MAX_PACKET_BYTES: u32 = 1 << 20;
/// rumqttc preallocates a slot for each message in flight, which takes 13 MB at its default limit.
const MAX_MESSAGES_IN_FLIGHT: u16 = 128;
const REQUEST_QUEUE_CAPACITY: usize = 64;

/// The reason why a session ended. Its text is the cause of `Fault::BrokerUnavailable`.
#[derive(Debug, thiserror::Error)]
pub(super) enum SessionError {
    #[error(transparent)]
    CaFile(#[from] CertificateError),
    #[error(transparent)]
    Tls(#[from] rustls::Error),
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    #[error("it does not answer a subscription")]
    SubscribeTimeout,
}

pub(super) struct Connection {
    pub client: ProtocolClient,
    pub event_loop: ProtocolEventLoop,
    pub limits: BrokerLimits,
    pub has_last_will: bool,
}

/// Connects with a clean session, by MQTT 5 or else by MQTT 3.1.1.
pub(super) async fn open_connection(
    settings: &MqttSettings,
    client_id: &str,
    will_topic: Option<&str>,
) -> Result<Connection, SessionError> {
    let options = build_options(settings, client_id).await?;
    match connect_v5(&options, will_topic).await {
        Ok(connection) => Ok(connection),
        Err(error) if may_be_version_mismatch(&error) => Ok(connect_v311(&options, settings, will_topic).await?),
        Err(error) => Err(ProtocolError::new(error).into()),
    }
}

/// A broker without MQTT 5 answers with a CONNACK of its own version, closes the connection or does not answer.
fn may_be_version_mismatch(error: &ConnectionError) -> bool {
    match error {
        ConnectionError::ConnectionRefused(code) => *code == ConnectReturnCode::UnsupportedProtocolVersion,
        ConnectionError::Io(error) => error.kind() != ErrorKind::ConnectionRefused,
        ConnectionError::Tls(_) => false,
        _ => true,
    }
}

async fn connect_v311(
    v5_options: &MqttOptions,
    settings: &MqttSettings,
    will_topic: Option<&str>,
) -> Result<Connection, ProtocolError> {
    let (host, port) = v5_options.broker_address();
    let mut options = rumqttc::MqttOptions::new(v5_options.client_id(), host, port);
    options.set_transport(v5_options.transport());
    options.set_keep_alive(KEEP_ALIVE_INTERVAL);
    options.set_max_packet_size(MAX_PACKET_BYTES as usize, usize::MAX);
    options.set_inflight(MAX_MESSAGES_IN_FLIGHT);
    if let Some(username) = &settings.username {
        options.set_credentials(username, settings.password.as_ref().map_or("", Secret::expose));
    }
    if let Some(topic) = will_topic {
        options.set_last_will(rumqttc::LastWill::new(topic, "offline", rumqttc::QoS::AtLeastOnce, true));
    }
    let (client, mut event_loop) = rumqttc::AsyncClient::new(options, REQUEST_QUEUE_CAPACITY);
    event_loop.poll().await.map_err(ProtocolError::new)?;
    Ok(Connection {
        client: ProtocolClient::V311(client),
        event_loop: ProtocolEventLoop::V311(Box::new(event_loop)),
        limits: BrokerLimits::from_properties(None),
        has_last_will: will_topic.is_some(),
    })
}

/// If the broker refuses the last will on `will_topic`, it tries again at once with a lower QoS, without retain or
/// without the will.
async fn connect_v5(base_options: &MqttOptions, will_topic: Option<&str>) -> Result<Connection, Box<ConnectionError>> {
    let mut last_will = will_topic.map(|topic| LastWill::new(topic, "offline", QoS::AtLeastOnce, true, None));
    loop {
        let mut options = base_options.clone();
        if let Some(last_will) = &last_will {
            options.set_last_will(last_will.clone());
        }
        let (client, mut event_loop) = AsyncClient::new(options, REQUEST_QUEUE_CAPACITY);
        // The first poll makes the connection, and returns the CONNACK.
        let error = match event_loop.poll().await {
            Ok(event) => {
                let properties = match &event {
                    Event::Incoming(Packet::ConnAck(acknowledgement)) => acknowledgement.properties.as_ref(),
                    _ => None,
                };
                let limits = BrokerLimits::from_properties(properties);
                let client = ProtocolClient::V5(client);
                let event_loop = ProtocolEventLoop::V5(Box::new(event_loop));
                return Ok(Connection { client, event_loop, limits, has_last_will: last_will.is_some() });
            }
            Err(error) => error,
        };
        let (ConnectionError::ConnectionRefused(code), Some(will)) = (&error, last_will) else {
            return Err(error.into());
        };
        last_will = match code {
            ConnectReturnCode::QoSNotSupported if will.qos != QoS::AtMostOnce => {
                Some(LastWill { qos: QoS::AtMostOnce, ..will })
            }
            ConnectReturnCode::RetainNotSupported if will.retain => Some(LastWill { retain: false, ..will }),
            ConnectReturnCode::NotAuthorized
            | ConnectReturnCode::TopicNameInvalid
            | ConnectReturnCode::PacketTooLarge => None,
            _ => return Err(error.into()),
        };
    }
}

async fn build_options(settings: &MqttSettings, client_id: &str) -> Result<MqttOptions, SessionError> {
    let is_tls_enabled = settings.tls || settings.ca_file.is_some();
    let port = settings.port.unwrap_or(if is_tls_enabled { DEFAULT_TLS_PORT } else { DEFAULT_PORT });
    let mut options = MqttOptions::new(client_id, &settings.host, port);
    options.set_keep_alive(KEEP_ALIVE_INTERVAL);
    options.set_max_packet_size(Some(MAX_PACKET_BYTES));
    options.set_outgoing_inflight_upper_limit(MAX_MESSAGES_IN_FLIGHT);
    if let Some(username) = &settings.username {
        options.set_credentials(username, settings.password.as_ref().map_or("", Secret::expose));
    }
    if is_tls_enabled {
        let ca_file = settings.ca_file.clone();
        let result = spawn_blocking(move || build_tls_config(ca_file.as_deref())).await;
        let tls_config = result.unwrap_or_else(|error| panic::resume_unwind(error.into_panic()))?;
        options.set_transport(Transport::tls_with_config(tls_config.into()));
    }
    Ok(options)
}

/// Trusts the certificates in `ca_file`, or else those of the system. It reads files, so it may block.
fn build_tls_config(ca_file: Option<&Path>) -> Result<ClientConfig, SessionError> {
    let certificates = match ca_file {
        Some(path) => load_certificates(path)?,
        None => SYSTEM_ROOT_CERTIFICATES.clone(),
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    let builder =
        ClientConfig::builder_with_provider(create_crypto_provider()).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
