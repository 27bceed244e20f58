//! The requests that the control socket and the web server make to the running gateway.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use anyhow::ensure;
use emberwatch_auth::{AccountChange, Accounts};
use emberwatch_config::Config;
use emberwatch_core::{Command, EngineStalled, Event, Peers};
use emberwatch_web::BackendError;

use super::control::REQUEST_TIMEOUT;
use super::loading::LoadedConfig;
use super::message::{EngineMessage, EngineSender};
use super::storage::Storage;

const STORAGE_FLUSH_TIMEOUT: Duration = Duration::from_millis(2500);

/// Its methods block, so they must not be called on the detection thread.
#[derive(Clone)]
pub struct EngineHandle {
    pub sender: EngineSender,
    pub storage: Arc<Storage>,
    /// Kept in memory, so that logging in works although the disk fails.
    pub accounts: Arc<Mutex<Accounts>>,
    pub peers: Arc<Mutex<Peers>>,
    pub config_path: PathBuf,
    pub data_dir: PathBuf,
}

impl EngineHandle {
    /// Sends the message that `build_message` makes from a reply channel, and waits for the reply.
    pub fn send_request<Reply>(
        &self,
        build_message: impl FnOnce(mpsc::Sender<Reply>) -> EngineMessage,
    ) -> Result<Reply, EngineStalled> {
        let (reply_sender, reply_receiver) = mpsc::channel();
        self.sender.blocking_send(build_message(reply_sender)).map_err(|_| EngineStalled)?;
        reply_receiver.recv_timeout(REQUEST_TIMEOUT).map_err(|_| EngineStalled)
    }

    pub fn send_command(&self, command: Command, actor: &str) -> Result<Vec<Event>, BackendError> {
        Ok(self.send_request(|reply| EngineMessage::Command { command, actor: actor.into(), reply })??)
    }

    /// Loads the config and its models on the calling thread, so that detection continues meanwhile.
    pub fn reload_config(&self, actor: &str) -> Result<Vec<Event>, BackendError> {
        let loaded = self.load_config().map(Box::new);
        let result = self.send_request(|reply| EngineMessage::Reload { loaded, actor: actor.into(), reply })?;
        result.map_err(BackendError::ConfigRejected)
    }

    /// Logs `description` as a change that `actor` made outside the core.
    pub fn record_change(&self, description: String, actor: &str) -> Result<(), EngineStalled> {
        self.send_request(|reply| EngineMessage::RecordChange { description, actor: actor.into(), reply })
    }

    /// Returns whether all queued writes reached the disk within `STORAGE_FLUSH_TIMEOUT`.
    pub fn flush_storage(&self) -> bool {
        self.storage.flush_until(Instant::now() + STORAGE_FLUSH_TIMEOUT)
    }

    pub fn lock_accounts(&self) -> MutexGuard<'_, Accounts> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn save_accounts(&self) {
        self.storage.save_accounts(self.lock_accounts().clone());
    }

    /// Saves the accounts and logs `change`, which has already been applied to them.
    pub fn commit_account_change(&self, change: &AccountChange, actor: &str) -> Result<(), BackendError> {
        self.save_accounts();
        self.record_change(change.to_string(), actor)?;
        if !self.flush_storage() {
            return Err(BackendError::AccountsNotStored { data_dir: self.data_dir.clone() });
        }
        Ok(())
    }

    fn load_config(&self) -> anyhow::Result<LoadedConfig> {
        let config = Config::from_file(&self.config_path)?;
        ensure!(*config.data_dir.get_ref() == self.data_dir, "a new `data_dir` needs a restart");
        LoadedConfig::new(config, &self.config_path)
    }
}
