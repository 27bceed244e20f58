//! The interface between the web server and the daemon.

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::MutexGuard;

use emberwatch_auth::{AccountChange, Accounts};
use emberwatch_config::{EntryValues, SetupEdit, SetupEntries};
use emberwatch_core::{Command, CommandError, Diagnostic, EngineStalled, Event, ModelInfo, Peers};
use emberwatch_store::Incident;
use schemars::JsonSchema;
use serde::Serialize;

/// Writes a response body of any length. It runs on a blocking thread, after the response's head has been sent.
pub type BodyWriter = Box<dyn FnOnce(&mut dyn Write) -> Result<(), Box<dyn Error>> + Send>;

/// A failed request to the daemon.
#[derive(Debug, thiserror::Error)]
pub enum BackendError {
    #[error(transparent)]
    EngineStalled(#[from] EngineStalled),
    #[error(transparent)]
    CommandRejected(#[from] CommandError),
    /// The config could not be read, edited or reloaded.
    #[error("{0:#}")]
    ConfigRejected(anyhow::Error),
    #[error(
        "account change applied, but not yet written to {}, so a restart could undo it; run `emberwatch status` for \
         the storage error",
        data_dir.display()
    )]
    AccountsNotStored { data_dir: PathBuf },
    #[error("{0:#}")]
    DiscoveryFailed(anyhow::Error),
    #[error("{0:#}")]
    ExportFailed(anyhow::Error),
}

impl BackendError {
    /// A snake_case identifier that API clients rely on. Never change or reuse one.
    pub(crate) fn code(&self) -> &str {
        match self {
            Self::EngineStalled(_) => "engine_stalled",
            Self::CommandRejected(error) => error.code(),
            Self::ConfigRejected(_) => "config_rejected",
            Self::AccountsNotStored { .. } => "accounts_not_stored",
            Self::DiscoveryFailed(_) => "discovery_failed",
            Self::ExportFailed(_) => "export_failed",
        }
    }
}

/// Every method except `data_dir`, `lock_accounts` and `lock_peers` may block. `actor` is recorded in the log.
pub trait Backend: Send + Sync {
    fn data_dir(&self) -> &Path;

    /// Returns the resulting events, and whether the new state has been written to disk.
    fn execute_command(&self, command: Command, actor: &str) -> Result<(Vec<Event>, bool), BackendError>;

    /// Returns `None` if no zone is named `zone`.
    fn get_model_info(&self, zone: &str) -> Result<Option<ModelInfo>, BackendError>;

    /// Called on the server's thread, so the lock must never be held for long.
    fn lock_accounts(&self) -> MutexGuard<'_, Accounts>;

    /// Called on the server's thread, so the lock must never be held for long.
    fn lock_peers(&self) -> MutexGuard<'_, Peers>;

    /// Stores the accounts after a login or a logout.
    fn save_sessions(&self);

    /// Logs and stores `change`, which the caller has already applied.
    fn record_account_change(&self, change: &AccountChange, actor: &str) -> Result<(), BackendError>;

    fn read_setup(&self) -> Result<SetupEntries, BackendError>;

    /// Writes `edit` to the config file, reloads it, and returns the events of the reload.
    fn edit_setup(&self, edit: &SetupEdit, actor: &str) -> Result<Vec<Event>, BackendError>;

    /// Scans `port`, or the default ports if it is `None`. Ports of configured nodes are skipped.
    fn discover_nodes(&self, port: Option<&Path>) -> Result<Vec<DiscoveredNode>, BackendError>;

    /// Returns a writer of CSV: the readings of `node`, or the incident's events if it is `None`.
    fn prepare_export(&self, incident: Incident, node: Option<&str>) -> Result<BodyWriter, BackendError>;
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Found")]
pub struct DiscoveredNode {
    /// The keys and values of a `[[node]]` entry for this node.
    pub values: EntryValues,
    #[serde(rename = "says")]
    pub notes: Vec<String>,
}
