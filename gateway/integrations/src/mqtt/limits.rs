//! The limits that a broker declares in its CONNACK. A packet that exceeds one would end the connection.

use rumqttc::v5::mqttbytes::v5::{ConnAckProperties, Filter, Publish, Subscribe};
use rumqttc::v5::mqttbytes::{QoS, has_wildcards};

use super::publisher::OutgoingMessage;

/// The reason why the broker does not accept a message or a subscription.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it answers {reason}; check its ACL")]
    Rejected { reason: String },
    #[error("the packet exceeds its maximum packet size of {max_bytes} bytes")]
    PacketTooLarge { max_bytes: usize },
    #[error("its maximum QoS is 0, so a lost message goes unnoticed; allow QoS 1")]
    QosUnavailable,
    #[error("it does not retain messages, so a new subscriber cannot see that a gateway is offline; allow retain")]
    RetainUnavailable,
    #[error("it does not accept the last will, so subscribers cannot see that a gateway is offline; check its ACL")]
    LastWillRejected,
    #[error("it does not support wildcards")]
    WildcardsUnavailable,
}

pub(super) struct BrokerLimits {
    /// The QoS of this gateway's messages. A broker reports a rejected message only at QoS 1 or above.
    pub qos: QoS,
    pub is_retain_available: bool,
    are_wildcards_available: bool,
    max_packet_bytes: usize,
}

impl BrokerLimits {
    pub fn from_properties(properties: Option<&ConnAckProperties>) -> Self {
        let is_allowed = |get_value: fn(&ConnAckProperties) -> Option<u8>| properties.and_then(get_value) != Some(0);
        let max_packet_size = properties.and_then(|properties| properties.max_packet_size);
        Self {
            qos: if is_allowed(|properties| properties.max_qos) { QoS::AtLeastOnce } else { QoS::AtMostOnce },
            is_retain_available: is_allowed(|properties| properties.retain_available),
            are_wildcards_available: is_allowed(|properties| properties.wildcard_subscription_available),
            max_packet_bytes: max_packet_size.map_or(usize::MAX, |size| size as usize),
        }
    }

    /// Returns the feature that this gateway's messages need and the broker lacks.
    pub fn find_missing_feature(&self) -> Option<Refusal> {
        if self.qos == QoS::AtMostOnce {
            Some(Refusal::QosUnavailable)
        } else {
            (!self.is_retain_available).then_some(Refusal::RetainUnavailable)
        }
    }

    pub fn check_message(&self, message: &OutgoingMessage) -> Result<(), Refusal> {
        // `size` counts the packet id only if it is not 0.
        let packet = Publish { pkid: 1, ..Publish::new(&message.topic, self.qos, message.payload.clone(), None) };
        self.check_packet_size(packet.size())
    }

    /// Checks one SUBSCRIBE packet with all of `filters`.
    pub fn check_filters(&self, filters: &[Filter]) -> Result<(), Refusal> {
        if !self.are_wildcards_available && filters.iter().any(|filter| has_wildcards(&filter.path)) {
            return Err(Refusal::WildcardsUnavailable);
        }
        self.check_packet_size(Subscribe::new_many(filters.to_vec(), None).size())
    }

    fn check_packet_size(&self, size_bytes: usize) -> Result<(), Refusal> {
        if size_bytes > self.max_packet_bytes {
            return Err(Refusal::PacketTooLarge { max_bytes: self.max_packet_bytes });
        }
        Ok(())
    }
}
