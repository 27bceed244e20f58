use std::path::PathBuf;

/// A failure of the port, bus or broker between the gateway and a node. The text follows "Node NAME: ".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("{} cannot be opened: {cause}", path.display())]
    OpenFailed { path: PathBuf, cause: String },
    #[error("{} was disconnected", path.display())]
    Disconnected { path: PathBuf },
    #[error("its {chip} does not work; check the wiring")]
    ChipFailed { chip: &'static str },
    #[error("its MQTT broker cannot be used")]
    BrokerUnavailable,
    #[error("its MQTT broker refuses the subscription to {filter}: {cause}")]
    SubscriptionRefused { filter: String, cause: String },
    #[error("it is offline, according to {topic}")]
    DeviceOffline { topic: String },
    #[error("nothing on {topic} says that it is online; check `availability`")]
    AvailabilityUnknown { topic: String },
    #[error("its firmware speaks version {version} of the wire format; update the gateway")]
    UnsupportedWireVersion { version: u8 },
    #[error("two nodes answer to address {address}; give one of them another")]
    DuplicateAddress { address: u8 },
    #[error("it talks out of turn, which jams the bus; restart or replace it")]
    UnsolicitedReport,
    #[error("address {address} gives only noise; two nodes may have it, or one may be jamming the bus")]
    CorruptReplies { address: u8 },
}

impl LinkError {
    pub(super) fn code(&self) -> &'static str {
        match self {
            Self::OpenFailed { .. } => "port_open_failed",
            Self::Disconnected { .. } => "port_disconnected",
            Self::ChipFailed { .. } => "chip_failed",
            Self::BrokerUnavailable => "node_broker_unavailable",
            Self::SubscriptionRefused { .. } => "node_subscription_refused",
            Self::DeviceOffline { .. } => "node_offline",
            Self::AvailabilityUnknown { .. } => "node_availability_unknown",
            Self::UnsupportedWireVersion { .. } => "unsupported_wire_version",
            Self::DuplicateAddress { .. } => "bus_duplicate_address",
            Self::UnsolicitedReport => "bus_unsolicited_report",
            Self::CorruptReplies { .. } => "bus_corrupt_replies",
        }
    }
}
