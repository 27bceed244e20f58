//! Connects the integrations to the engine and to `data_dir`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use emberwatch_core::{Component, Snapshot};
use emberwatch_integrations::{Host, IntegrationEvent, IntegrationSupervisor, OutboxStore, PanicPayload};
use emberwatch_store::{allocate_quarantine_path, write_file_atomically};
use tokio::sync::watch;

use crate::daemon::data_dir::OUTBOX_FILE_NAME;
use crate::daemon::message::{EngineMessage, EngineSender};
use crate::daemon::panic_injection::panic_if_injected;
use crate::daemon::threading::record_panic;

pub fn create_integrations(
    data_dir: &Path,
    snapshots: watch::Sender<Snapshot>,
    engine: EngineSender,
) -> IntegrationSupervisor {
    IntegrationSupervisor::new(snapshots, DaemonHost { engine }, OutboxFile { data_dir: data_dir.to_owned() })
}

struct DaemonHost {
    engine: EngineSender,
}

impl Host for DaemonHost {
    fn send_event(&self, event: IntegrationEvent) -> bool {
        panic_if_injected("integration-event");
        let message = match event {
            IntegrationEvent::NodeMessage { node, message } => {
                EngineMessage::NodeMessage { node: node.into(), message }
            }
            IntegrationEvent::LinkChanged { node, error } => EngineMessage::LinkChanged { node: node.into(), error },
            IntegrationEvent::DeviceFlags { node, flags, is_retained } => {
                EngineMessage::DeviceFlags { node, flags, is_retained }
            }
            IntegrationEvent::InputChanged { name, is_active } => EngineMessage::InputChanged { name, is_active },
            IntegrationEvent::LatchedFault(fault) => EngineMessage::RaiseLatchedFault(fault),
            IntegrationEvent::Command(command) => {
                let (reply, _unused_receiver) = mpsc::channel();
                EngineMessage::Command { command, actor: "MQTT".into(), reply }
            }
        };
        self.engine.try_send(message).is_ok()
    }

    fn report_panic(&self, component: &Component, payload: PanicPayload) -> Duration {
        record_panic(component, &*payload)
    }
}

struct OutboxFile {
    data_dir: PathBuf,
}

impl OutboxFile {
    fn get_path(&self) -> PathBuf {
        self.data_dir.join(OUTBOX_FILE_NAME)
    }
}

impl OutboxStore for OutboxFile {
    fn file_name(&self) -> &'static str {
        OUTBOX_FILE_NAME
    }

    fn load(&self) -> io::Result<Option<Vec<u8>>> {
        match fs::read(self.get_path()) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            result => result.map(Some),
        }
    }

    fn save(&self, bytes: &[u8]) -> io::Result<()> {
        panic_if_injected("outbox");
        write_file_atomically(&self.get_path(), bytes)
    }

    fn quarantine(&self) -> io::Result<()> {
        fs::rename(self.get_path(), allocate_quarantine_path(&self.data_dir, OUTBOX_FILE_NAME)?)
    }
}
