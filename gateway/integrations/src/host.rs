//! What the integrations need from the daemon.

use std::any::Any;
use std::io;
use std::time::Duration;

use emberwatch_core::{Command, Component, DeviceFlag, Fault, LinkError, NodeMessage};

pub type PanicPayload = Box<dyn Any + Send>;

/// A message from an integration to the detection thread.
#[derive(Clone)]
pub enum IntegrationEvent {
    NodeMessage {
        node: String,
        message: Box<NodeMessage>,
    },
    /// `error` is `None` when the link to `node` works again.
    LinkChanged {
        node: String,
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
    Command(Command),
    /// A fault that lasts until a reset of all zones.
    LatchedFault(Fault),
}

/// The daemon, as the integrations see it. Neither method may block.
pub trait Host: Send + Sync {
    /// Returns `false` if `event` was dropped because the detection thread's queue is full.
    fn send_event(&self, event: IntegrationEvent) -> bool;

    /// Raises the fault for a panic in `component`, and returns the delay before its restart.
    fn report_panic(&self, component: &Component, payload: PanicPayload) -> Duration;
}

/// Persistent storage for the serialized queue of undelivered notifications. Its methods may block.
pub trait OutboxStore: Send + Sync {
    /// The name by which a fault refers to the stored outbox.
    fn file_name(&self) -> &'static str;

    /// Returns `None` if nothing has been saved yet.
    fn load(&self) -> io::Result<Option<Vec<u8>>>;

    /// Replaces the stored outbox with `bytes` atomically.
    fn save(&self, bytes: &[u8]) -> io::Result<()>;

    /// Moves an unreadable outbox to where [`Self::save`] does not overwrite it.
    fn quarantine(&self) -> io::Result<()>;
}
