//! The messages that the engine receives.

use std::sync::{Arc, mpsc};

use emberwatch_core::{Command, CommandError, DeviceFlag, Event, Fault, LinkError, ModelInfo, NodeMessage, Status};
use emberwatch_wire::NodeCommand;
use tokio::sync::oneshot;

use super::loading::LoadedConfig;

pub type EngineSender = tokio::sync::mpsc::Sender<EngineMessage>;

pub enum EngineMessage {
    NodeMessage {
        node: Arc<str>,
        message: Box<NodeMessage>,
    },
    /// `error` is `None` when the link to `node` works again.
    LinkChanged {
        node: Arc<str>,
        error: Option<LinkError>,
    },
    DeviceFlags {
        node: String,
        flags: Vec<DeviceFlag>,
        is_retained: bool,
    },
    InputChanged {
        name: String,
        is_active: bool,
    },
    GetNodeCommand {
        node: Arc<str>,
        reply: oneshot::Sender<Option<NodeCommand>>,
    },
    GetStatus {
        reply: mpsc::Sender<Status>,
    },
    GetModelInfo {
        zone: String,
        reply: mpsc::Sender<Option<ModelInfo>>,
    },
    Command {
        command: Command,
        actor: String,
        reply: mpsc::Sender<Result<Vec<Event>, CommandError>>,
    },
    /// Applies `loaded`, or raises its error as a fault and returns it.
    Reload {
        loaded: anyhow::Result<Box<LoadedConfig>>,
        actor: String,
        reply: mpsc::Sender<anyhow::Result<Vec<Event>>>,
    },
    /// Logs a change that was made outside the core, to the accounts or the config file.
    RecordChange {
        description: String,
        actor: String,
        reply: mpsc::Sender<()>,
    },
    RaiseLatchedFault(Fault),
    /// `fault` is `None` if the maintenance of the log succeeded.
    LogMaintenanceFinished {
        fault: Option<Fault>,
    },
}
