use std::net::SocketAddr;
use std::path::PathBuf;

use emberwatch_detect::Source;
use emberwatch_quantities::{Quantity, ReadingError};

use super::component::Component;
use super::diagnostic::{Diagnostic, DiagnosticRecord};
use super::link_error::LinkError;
use crate::identity::{EntityKind, Renames};
use crate::risk_model::InferenceError;

/// A condition that impairs detection, alarming or logging. Any fault de-energises the `fault` outputs.
///
/// Each `cause` is the message of an error from the OS, a library or a file parser. It is displayed, and is not
/// part of the fault's [key](Diagnostic::to_key). Every code is listed in docs/codes.md.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    // Faults of a node.
    #[error("Node {node}: {error}")]
    Link { node: String, error: LinkError },
    #[error("Node {node} is silent; check its cable and power")]
    NodeSilent { node: String },
    #[error(
        "Node {node} sends no readings that can be understood; check the baud rate, and that it prints lines such \
         as temperature_c:21.5"
    )]
    NodeUnreadable { node: String },
    #[error("Node {node} is silent; check its power, its connection to the broker and its `mqtt` topic")]
    MqttNodeSilent { node: String },
    #[error(
        "Node {node} publishes no readings that can be understood; check its `mqtt` topic, and name its keys in `map`"
    )]
    MqttNodeUnreadable { node: String },
    #[error("Node {node} finds no sensor; check their wiring")]
    NodeWithoutSensors { node: String },
    #[error("Node {node} reports a low battery; replace it")]
    NodeBatteryLow { node: String },
    #[error("Node {node} reports a fault of its own, in `{key}`; test or replace it")]
    NodeDeviceFault { node: String, key: String },
    #[error("Node {node} keeps restarting; check its power")]
    NodeRestartLoop { node: String },
    #[error("Node {node}: its port has the node {id:?} on it; check the cables")]
    UnexpectedNodeId { node: String, id: String },
    #[error("Node {node} taken out, until someone enables it")]
    NodeDisabled { node: String },
    #[error("Node {node}: {quantity} taken out, until someone enables it")]
    ChannelDisabled { node: String, quantity: Quantity },
    #[error("Node {node}: {quantity} {error}")]
    Channel { node: String, quantity: Quantity, error: ReadingError },
    /// One of the node's several sensors of `quantity` has failed.
    #[error("Node {node}: {quantity} of sensor {sensor} {error}")]
    NamedChannel { node: String, quantity: Quantity, sensor: String, error: ReadingError },

    // Faults of a zone.
    #[error("No working smoke, CO, heat or gas sensor")]
    NoFireSensor,
    #[error("The model is out of use: {cause}")]
    ModelNotLoaded { cause: String },
    #[error("The {} is out of use: {error}", layer.name())]
    InferenceFailed { layer: Source, error: InferenceError },

    // Faults of the configuration.
    #[error("No nodes are configured, so nothing is being watched")]
    NoNodes,
    #[error("The config was not reloaded, because {cause}")]
    ConfigReloadFailed { cause: String },
    #[error("The last good config is in use, because {cause}")]
    LastGoodConfigInUse { cause: String },
    /// The model or formula at `path` was rejected, and its last good copy is used.
    #[error("The last good {} is in use, because {cause}", layer.name())]
    LastGoodModelInUse { layer: Source, path: PathBuf, cause: String },
    /// The model or formula at `path` was rejected and has no last good copy, so the site's default is used.
    #[error("The usual {} is in use, because {cause}", layer.name())]
    DefaultModelInUse { layer: Source, path: PathBuf, cause: String },
    #[error(
        "Output {output} would stay energised after a crash; add dtparam=strict_gpiod to config.txt and reboot, or \
         add a heartbeat output"
    )]
    FaultOutputNotFailSafe { output: String },

    // Faults of the power supply.
    #[error("Input {input}: the mains supply has failed")]
    MainsFailed { input: String },
    #[error("Input {input}: the standby battery is low")]
    BatteryLow { input: String },

    // Faults of the daemon's workers.
    #[error("{component} is not working: {cause}")]
    WorkerFailed { component: Component, cause: String },
    #[error("{component} does not respond")]
    WorkerStalled { component: Component },
    #[error("{component} has no thread: {cause}")]
    WorkerNotStarted { component: Component, cause: String },
    #[error("{component} has stopped; restart the gateway")]
    WorkerExited { component: Component },
    #[error("{component} crashed, and restarts by itself: {cause}")]
    WorkerPanicked { component: Component, cause: String },
    #[error("The log cannot be kept in order: {cause}")]
    LogMaintenanceFailed { cause: String },

    // Faults of the integrations.
    #[error("The MQTT broker cannot be used: {cause}")]
    BrokerUnavailable { cause: String },
    #[error("The MQTT broker refuses what this gateway publishes on {topic}: {cause}")]
    PublishRefused { topic: String, cause: String },
    #[error("The MQTT broker refuses the subscription to {filter}: {cause}")]
    SubscriptionRefused { filter: String, cause: String },
    #[error("Notifications to {recipient} cannot be delivered: {cause}")]
    NotificationFailed { recipient: String, cause: String },
    #[error("Notifications cannot be queued on disk: {cause}")]
    OutboxWriteFailed { cause: String },
    #[error("The ping cannot be delivered: {cause}")]
    PingFailed { cause: String },
    #[error("Modbus cannot listen on {address}: {cause}")]
    ModbusListenFailed { address: SocketAddr, cause: String },
    #[error(
        "Modbus answers no client on {address}; under [modbus], add the addresses that may read it, such as \
         clients = [\"192.0.2.10\"]"
    )]
    ModbusClientsMissing { address: SocketAddr },

    // Faults that are raised as latched, and last until a reset of all zones.
    #[error("Node {node} is another board than before; check the cables, then reset")]
    BoardReplaced { node: String },
    #[error("Node {node} alarmed while it had no gateway; check the room, then reset all zones")]
    NodeAlarmedOffline { node: String },
    #[error("An alarm may have been lost; check the building, then reset. {} cannot be read: {cause}", path.display())]
    StateFileUnreadable { path: PathBuf, cause: String },
    /// The state was restored, but a newer one may have existed.
    #[error("An alarm may have been lost; check the building, then reset. {} may be outdated: {cause}", path.display())]
    StateUncertain { path: PathBuf, cause: String },
    #[error("An alarm in the former data_dir may have been lost; check the building, then reset. {cause}")]
    StateCopyFailed { cause: String },
    #[error(
        "{} was deleted or overwritten while the gateway was running; a reset of all zones clears this fault",
        path.display()
    )]
    StoredFileLost { path: PathBuf },
    #[error("The accounts must be made again, because {cause}")]
    AccountsFileUnreadable { cause: String },
    #[error("Notifications may have been lost; a reset of all zones clears this. {file_name}: {cause}")]
    OutboxUnreadable { file_name: &'static str, cause: String },
    #[error(
        "Part of the log was damaged, and is kept at {}; a reset of all zones clears this fault",
        quarantine_path.display()
    )]
    LogDamaged { quarantine_path: PathBuf },
    #[error("Part of the log was lost, because {} is missing or truncated; a reset of all zones clears this fault", path.display())]
    LogLost { path: PathBuf },

    // Faults that appear only in the site view.
    #[error("Gateway {gateway} is silent")]
    PeerSilent { gateway: String },
    #[error("Its gateway is silent")]
    ZoneGatewaySilent,
    #[error("Gateway {gateway}: {fault}")]
    Peer { gateway: String, fault: Box<Fault> },
    #[error("its summary cannot be read")]
    PeerSummaryUnreadable,
    #[error("Some gateways are left out: this view holds {max_peers}, and {max_zones} zones")]
    PeerLimitExceeded { max_peers: usize, max_zones: usize },

    /// A fault that was read back from a file, the control socket or another gateway.
    #[error("{0}")]
    Recorded(DiagnosticRecord),
}

impl Fault {
    /// The zone's sensors are unaffected: only a model or formula is out of use.
    pub(crate) fn is_model_fault(&self) -> bool {
        matches!(self, Self::ModelNotLoaded { .. } | Self::InferenceFailed { .. })
    }

    /// Replaces the name of the node or output that the fault concerns, so that a rename is not a new fault.
    pub(crate) fn apply_renames(&mut self, renames: &Renames) {
        if let Some((kind, name)) = self.get_entity_name_mut()
            && let Some(new_name) = renames.get_new_name(kind, name)
        {
            *name = new_name;
        }
    }

    /// Returns the kind and the name of the node or output that the fault concerns.
    pub fn get_entity_name_mut(&mut self) -> Option<(EntityKind, &mut String)> {
        match self {
            Self::Link { node, .. }
            | Self::NodeSilent { node }
            | Self::NodeUnreadable { node }
            | Self::MqttNodeSilent { node }
            | Self::MqttNodeUnreadable { node }
            | Self::NodeWithoutSensors { node }
            | Self::NodeRestartLoop { node }
            | Self::NodeBatteryLow { node }
            | Self::NodeDeviceFault { node, .. }
            | Self::UnexpectedNodeId { node, .. }
            | Self::NodeDisabled { node }
            | Self::ChannelDisabled { node, .. }
            | Self::Channel { node, .. }
            | Self::NamedChannel { node, .. }
            | Self::BoardReplaced { node }
            | Self::NodeAlarmedOffline { node } => Some((EntityKind::Node, node)),
            Self::WorkerFailed { component: Component::Output { name }, .. }
            | Self::WorkerStalled { component: Component::Output { name } }
            | Self::WorkerNotStarted { component: Component::Output { name }, .. }
            | Self::WorkerExited { component: Component::Output { name } }
            | Self::WorkerPanicked { component: Component::Output { name }, .. }
            | Self::FaultOutputNotFailSafe { output: name } => Some((EntityKind::Output, name)),
            _ => None,
        }
    }

    /// Whether this fault means that the output named `output_name` cannot be driven.
    pub(crate) fn is_output_failure(&self, output_name: &str) -> bool {
        matches!(self.component(), Some(Component::Output { name }) if name == output_name)
    }

    fn component(&self) -> Option<&Component> {
        match self {
            Self::WorkerFailed { component, .. }
            | Self::WorkerStalled { component }
            | Self::WorkerNotStarted { component, .. }
            | Self::WorkerExited { component }
            | Self::WorkerPanicked { component, .. } => Some(component),
            _ => None,
        }
    }
}

/// Returns the stable code of a channel's error.
pub(crate) fn get_channel_error_code(error: ReadingError) -> &'static str {
    match error {
        ReadingError::NotReported => "channel_not_reported",
        ReadingError::SensorError => "channel_sensor_error",
        ReadingError::Implausible => "channel_implausible",
        ReadingError::Stale => "channel_stale",
        ReadingError::Stuck => "channel_stuck",
        ReadingError::WarmingUp => "channel_warming_up",
    }
}

impl Diagnostic for Fault {
    fn code(&self) -> &str {
        match self {
            Self::Link { error, .. } => error.code(),
            Self::NodeSilent { .. } | Self::MqttNodeSilent { .. } => "node_silent",
            Self::NodeUnreadable { .. } | Self::MqttNodeUnreadable { .. } => "node_unreadable",
            Self::NodeWithoutSensors { .. } => "node_without_sensors",
            Self::NodeBatteryLow { .. } => "node_battery_low",
            Self::NodeDeviceFault { .. } => "node_device_fault",
            Self::NodeRestartLoop { .. } => "node_restart_loop",
            Self::UnexpectedNodeId { .. } => "unexpected_node_id",
            Self::NodeDisabled { .. } => "node_disabled",
            Self::ChannelDisabled { .. } => "channel_disabled",
            Self::Channel { error, .. } | Self::NamedChannel { error, .. } => get_channel_error_code(*error),
            Self::NoFireSensor => "no_fire_sensor",
            Self::ModelNotLoaded { .. } => "model_not_loaded",
            Self::InferenceFailed { .. } => "inference_failed",
            Self::NoNodes => "no_nodes",
            Self::ConfigReloadFailed { .. } => "config_reload_failed",
            Self::LastGoodConfigInUse { .. } => "last_good_config_in_use",
            Self::LastGoodModelInUse { .. } => "last_good_model_in_use",
            Self::DefaultModelInUse { .. } => "default_model_in_use",
            Self::FaultOutputNotFailSafe { .. } => "fault_output_not_fail_safe",
            Self::MainsFailed { .. } => "mains_failed",
            Self::BatteryLow { .. } => "battery_low",
            Self::WorkerFailed { .. } => "worker_failed",
            Self::WorkerStalled { .. } => "worker_stalled",
            Self::WorkerNotStarted { .. } => "worker_not_started",
            Self::WorkerExited { .. } => "worker_exited",
            Self::WorkerPanicked { .. } => "worker_panicked",
            Self::LogMaintenanceFailed { .. } => "log_maintenance_failed",
            Self::StateCopyFailed { .. } => "state_copy_failed",
            Self::BrokerUnavailable { .. } => "broker_unavailable",
            Self::PublishRefused { .. } => "publish_refused",
            Self::SubscriptionRefused { .. } => "subscription_refused",
            Self::NotificationFailed { .. } => "notification_failed",
            Self::OutboxWriteFailed { .. } => "outbox_write_failed",
            Self::PingFailed { .. } => "ping_failed",
            Self::ModbusListenFailed { .. } => "modbus_listen_failed",
            Self::ModbusClientsMissing { .. } => "modbus_clients_missing",
            Self::BoardReplaced { .. } => "board_replaced",
            Self::NodeAlarmedOffline { .. } => "node_alarmed_offline",
            Self::StateFileUnreadable { .. } => "state_file_unreadable",
            Self::StateUncertain { .. } => "state_uncertain",
            Self::StoredFileLost { .. } => "stored_file_lost",
            Self::AccountsFileUnreadable { .. } => "accounts_file_unreadable",
            Self::OutboxUnreadable { .. } => "outbox_unreadable",
            Self::LogDamaged { .. } => "log_damaged",
            Self::LogLost { .. } => "log_lost",
            Self::PeerSilent { .. } => "peer_silent",
            Self::ZoneGatewaySilent => "zone_gateway_silent",
            Self::Peer { fault, .. } => fault.code(),
            Self::PeerSummaryUnreadable => "peer_summary_unreadable",
            Self::PeerLimitExceeded { .. } => "peer_limit_exceeded",
            Self::Recorded(record) => &record.code,
        }
    }

    fn subject(&self) -> Option<String> {
        match self {
            Self::Link { node, error: LinkError::ChipFailed { chip } } => Some(format!("{node}/{chip}")),
            Self::Link { node: name, .. }
            | Self::NodeSilent { node: name }
            | Self::NodeUnreadable { node: name }
            | Self::MqttNodeSilent { node: name }
            | Self::MqttNodeUnreadable { node: name }
            | Self::NodeWithoutSensors { node: name }
            | Self::NodeRestartLoop { node: name }
            | Self::NodeBatteryLow { node: name }
            | Self::NodeDeviceFault { node: name, .. }
            | Self::UnexpectedNodeId { node: name, .. }
            | Self::NodeDisabled { node: name }
            | Self::BoardReplaced { node: name }
            | Self::NodeAlarmedOffline { node: name }
            | Self::FaultOutputNotFailSafe { output: name }
            | Self::MainsFailed { input: name }
            | Self::BatteryLow { input: name }
            | Self::NotificationFailed { recipient: name, .. }
            | Self::PeerSilent { gateway: name } => Some(name.clone()),
            Self::ChannelDisabled { node, quantity } | Self::Channel { node, quantity, .. } => {
                Some(format!("{node}/{quantity}"))
            }
            Self::NamedChannel { node, quantity, sensor, .. } => Some(format!("{node}/{quantity}@{sensor}")),
            Self::InferenceFailed { layer, .. } => Some(layer.name().to_owned()),
            Self::LastGoodModelInUse { path, .. }
            | Self::StoredFileLost { path }
            | Self::DefaultModelInUse { path, .. }
            | Self::LogLost { path }
            | Self::LogDamaged { quarantine_path: path } => Some(path.display().to_string()),
            Self::WorkerFailed { component, .. }
            | Self::WorkerStalled { component }
            | Self::WorkerNotStarted { component, .. }
            | Self::WorkerExited { component }
            | Self::WorkerPanicked { component, .. } => Some(component.to_id()),
            Self::Peer { gateway, fault } => {
                Some(fault.subject().map_or_else(|| gateway.clone(), |subject| format!("{gateway}/{subject}")))
            }
            Self::Recorded(record) => record.subject.clone(),
            Self::NoFireSensor
            | Self::ModelNotLoaded { .. }
            | Self::NoNodes
            | Self::ConfigReloadFailed { .. }
            | Self::LastGoodConfigInUse { .. }
            | Self::LogMaintenanceFailed { .. }
            | Self::StateCopyFailed { .. }
            | Self::BrokerUnavailable { .. }
            | Self::PublishRefused { .. }
            | Self::SubscriptionRefused { .. }
            | Self::OutboxWriteFailed { .. }
            | Self::PingFailed { .. }
            | Self::ModbusListenFailed { .. }
            | Self::ModbusClientsMissing { .. }
            | Self::StateFileUnreadable { .. }
            | Self::StateUncertain { .. }
            | Self::AccountsFileUnreadable { .. }
            | Self::OutboxUnreadable { .. }
            | Self::ZoneGatewaySilent
            | Self::PeerSummaryUnreadable
            | Self::PeerLimitExceeded { .. } => None,
        }
    }
}

impl From<DiagnosticRecord> for Fault {
    fn from(record: DiagnosticRecord) -> Self {
        Self::Recorded(record)
    }
}
