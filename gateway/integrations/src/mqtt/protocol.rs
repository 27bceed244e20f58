//! One interface to rumqttc's separate clients for MQTT 5 and MQTT 3.1.1.

use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{Filter, Packet, PubAckReason, Publish, SubscribeReasonCode};
use rumqttc::{Outgoing, SubscribeFilter, v5};

/// The reason why a request or a connection failed.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) struct ProtocolError(Box<dyn std::error::Error + Send + Sync>);

impl ProtocolError {
    pub fn new(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self(Box::new(cause))
    }
}

pub(super) enum SessionEvent {
    Message(Box<Publish>),
    /// The reason for the rejection, if any, of each filter.
    SubscribeResult(Vec<Option<String>>),
    PublishSent {
        packet_id: u16,
    },
    /// MQTT 3.1.1 cannot report a `rejection`.
    PublishResult {
        packet_id: u16,
        rejection: Option<String>,
    },
    PingResponse,
    Other,
}

pub(super) enum ProtocolClient {
    V5(v5::AsyncClient),
    V311(rumqttc::AsyncClient),
}

impl ProtocolClient {
    pub async fn subscribe_filters(&self, filters: &[Filter]) -> Result<(), ProtocolError> {
        match self {
            Self::V5(client) => client.subscribe_many(filters.to_vec()).await.map_err(ProtocolError::new),
            Self::V311(client) => {
                let convert_filter =
                    |filter: &Filter| SubscribeFilter::new(filter.path.clone(), convert_qos(filter.qos));
                let filters: Vec<_> = filters.iter().map(convert_filter).collect();
                client.subscribe_many(filters).await.map_err(ProtocolError::new)
            }
        }
    }

    pub async fn publish_message(
        &self,
        topic: String,
        qos: QoS,
        is_retained: bool,
        payload: String,
    ) -> Result<(), ProtocolError> {
        match self {
            Self::V5(client) => client.publish(topic, qos, is_retained, payload).await.map_err(ProtocolError::new),
            Self::V311(client) => {
                client.publish(topic, convert_qos(qos), is_retained, payload).await.map_err(ProtocolError::new)
            }
        }
    }
}

pub(super) enum ProtocolEventLoop {
    V5(Box<v5::EventLoop>),
    V311(Box<rumqttc::EventLoop>),
}

impl ProtocolEventLoop {
    pub async fn poll_event(&mut self) -> Result<SessionEvent, ProtocolError> {
        match self {
            Self::V5(event_loop) => event_loop.poll().await.map(convert_v5_event).map_err(ProtocolError::new),
            Self::V311(event_loop) => event_loop.poll().await.map(convert_v311_event).map_err(ProtocolError::new),
        }
    }
}

fn convert_qos(qos: QoS) -> rumqttc::QoS {
    if qos == QoS::AtMostOnce { rumqttc::QoS::AtMostOnce } else { rumqttc::QoS::AtLeastOnce }
}

fn convert_v5_event(event: v5::Event) -> SessionEvent {
    match event {
        v5::Event::Incoming(Packet::Publish(message)) => SessionEvent::Message(Box::new(message)),
        v5::Event::Incoming(Packet::SubAck(acknowledgement)) => {
            let to_rejection = |code| (!matches!(code, SubscribeReasonCode::Success(_))).then(|| format!("{code:?}"));
            SessionEvent::SubscribeResult(acknowledgement.return_codes.into_iter().map(to_rejection).collect())
        }
        v5::Event::Incoming(Packet::PubAck(acknowledgement)) => {
            let reason = acknowledgement.reason;
            let is_accepted = matches!(reason, PubAckReason::Success | PubAckReason::NoMatchingSubscribers);
            let rejection = (!is_accepted).then(|| format!("{reason:?}"));
            SessionEvent::PublishResult { packet_id: acknowledgement.pkid, rejection }
        }
        v5::Event::Incoming(Packet::PingResp(_)) => SessionEvent::PingResponse,
        v5::Event::Outgoing(Outgoing::Publish(packet_id)) => SessionEvent::PublishSent { packet_id },
        _ => SessionEvent::Other,
    }
}

fn convert_v311_event(event: rumqttc::Event) -> SessionEvent {
    use rumqttc::{Event, Packet, SubscribeReasonCode};
    match event {
        Event::Incoming(Packet::Publish(message)) => {
            let converted = Publish::new(message.topic, QoS::AtMostOnce, message.payload, None);
            SessionEvent::Message(Box::new(Publish { retain: message.retain, ..converted }))
        }
        Event::Incoming(Packet::SubAck(acknowledgement)) => {
            let to_rejection = |code| (code == SubscribeReasonCode::Failure).then(|| format!("{code:?}"));
            SessionEvent::SubscribeResult(acknowledgement.return_codes.into_iter().map(to_rejection).collect())
        }
        Event::Incoming(Packet::PubAck(acknowledgement)) => {
            SessionEvent::PublishResult { packet_id: acknowledgement.pkid, rejection: None }
        }
        Event::Incoming(Packet::PingResp) => SessionEvent::PingResponse,
        Event::Outgoing(Outgoing::Publish(packet_id)) => SessionEvent::PublishSent { packet_id },
        _ => SessionEvent::Other,
    }
}
