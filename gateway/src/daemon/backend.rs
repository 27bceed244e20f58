//! The web server's backend.

use std::path::{Path, PathBuf};
use std::sync::{MutexGuard, PoisonError};

use emberwatch_auth::{AccountChange, Accounts};
use emberwatch_config::{Config, SetupEdit, SetupEntries};
use emberwatch_core::{Command, Event, ModelInfo, Peers};
use emberwatch_store::{Incident, LogReader};
use emberwatch_web::{Backend, BackendError, BodyWriter, DiscoveredNode};

use super::discovery;
use super::export::{ReadingsExport, write_timeline};
use super::handle::EngineHandle;
use super::message::EngineMessage;
use super::panic_injection::panic_if_injected;

impl Backend for EngineHandle {
    fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    fn execute_command(&self, command: Command, actor: &str) -> Result<(Vec<Event>, bool), BackendError> {
        panic_if_injected("web-command");
        let events = self.send_command(command, actor)?;
        Ok((events, self.flush_storage()))
    }

    fn get_model_info(&self, zone: &str) -> Result<Option<ModelInfo>, BackendError> {
        Ok(self.send_request(|reply| EngineMessage::GetModelInfo { zone: zone.into(), reply })?)
    }

    fn lock_accounts(&self) -> MutexGuard<'_, Accounts> {
        let accounts = EngineHandle::lock_accounts(self);
        panic_if_injected("web-accounts");
        accounts
    }

    fn lock_peers(&self) -> MutexGuard<'_, Peers> {
        self.peers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn save_sessions(&self) {
        self.save_accounts();
    }

    fn record_account_change(&self, change: &AccountChange, actor: &str) -> Result<(), BackendError> {
        self.commit_account_change(change, actor)
    }

    fn read_setup(&self) -> Result<SetupEntries, BackendError> {
        SetupEntries::from_file(&self.config_path).map_err(|error| BackendError::ConfigRejected(error.into()))
    }

    fn edit_setup(&self, edit: &SetupEdit, actor: &str) -> Result<Vec<Event>, BackendError> {
        edit.apply_to_file(&self.config_path).map_err(|error| BackendError::ConfigRejected(error.into()))?;
        self.record_change(edit.to_string(), actor)?;
        self.reload_config(actor)
    }

    fn discover_nodes(&self, port: Option<&Path>) -> Result<Vec<DiscoveredNode>, BackendError> {
        scan_unused_ports(&self.config_path, port).map_err(BackendError::DiscoveryFailed)
    }

    fn prepare_export(&self, incident: Incident, node: Option<&str>) -> Result<BodyWriter, BackendError> {
        prepare_incident_csv(self.data_dir.clone(), incident, node).map_err(BackendError::ExportFailed)
    }
}

/// Scans `port`, or else the default ports, but none that the config at `config_path` uses.
fn scan_unused_ports(config_path: &Path, port: Option<&Path>) -> anyhow::Result<Vec<DiscoveredNode>> {
    let config = Config::from_file(config_path)?;
    let used_paths: Vec<PathBuf> = config.ports.iter().flat_map(|port| port.path.canonicalize()).collect();
    let mut paths = port.map_or_else(discovery::list_default_paths, |port| vec![port.into()]);
    paths.retain(|path| path.canonicalize().is_ok_and(|path| !used_paths.contains(&path)));
    let mut nodes = Vec::new();
    for node in discovery::scan_ports(&paths)?.into_iter().filter_map(Result::ok).flatten() {
        let values = serde_json::from_value(serde_json::to_value(&node.config_keys)?)?;
        nodes.push(DiscoveredNode { values, notes: node.format_notes() });
    }
    Ok(nodes)
}

/// Returns a writer of the readings of `node` during `incident`, or of the incident's events if `node` is `None`.
fn prepare_incident_csv(data_dir: PathBuf, incident: Incident, node: Option<&str>) -> anyhow::Result<BodyWriter> {
    let readings = node
        .map(|node| ReadingsExport::from_incident(&mut LogReader::new(&data_dir), &incident, Some(node)))
        .transpose()?;
    Ok(Box::new(move |mut output| {
        let mut reader = LogReader::new(&data_dir);
        match readings {
            Some(readings) => readings.write_csv(&mut output, &mut reader)?,
            None => write_timeline(&mut output, &mut reader, &incident)?,
        }
        Ok(())
    }))
}
