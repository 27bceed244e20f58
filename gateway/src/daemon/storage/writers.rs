use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use emberwatch_auth::Accounts;
use emberwatch_core::{Component, Fault, PersistentState};
use emberwatch_quantities::Millis;
use emberwatch_store::{LogEntry, Retention};
use jiff::Timestamp;

use super::file_writers::{AccountsWriter, CapturedState, DataDirMonitor, StateWriter, UnsavedStateMarker};
use super::log_writer::{LogJob, LogWriter, RetentionRequest};
use super::repeating_worker::RepeatingWorker;
use super::stored_data::OpenFiles;
use crate::daemon::message::EngineSender;
use crate::daemon::threading::Worker;

const MARKER_FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
/// With this many log jobs queued, history is dropped so that the queue has room for events.
const MAX_QUEUED_JOBS_FOR_HISTORY: usize = 60;

/// Queues writes to `data_dir`. Only the `flush_*` methods block.
pub struct Storage {
    log_worker: Worker<LogJob>,
    retention_request: RetentionRequest,
    state_worker: RepeatingWorker<CapturedState>,
    marker_worker: Worker<()>,
    accounts_worker: RepeatingWorker<Accounts>,
}

impl Storage {
    /// Saves `accounts`, unless `files` already hold them.
    pub fn start(files: OpenFiles, accounts: Accounts, engine: EngineSender) -> io::Result<Self> {
        let OpenFiles { lock, state_file, fallback_files, are_accounts_stored } = files;
        let data_dir = lock.data_dir().to_owned();
        let accounts = Arc::new(accounts);
        let monitor = DataDirMonitor { lock: Arc::new(Mutex::new(lock)), engine: engine.clone() };
        let marker = UnsavedStateMarker(fallback_files.clone());
        let state_writer = StateWriter { monitor: monitor.clone(), state_file, fallback_files, saved_job: None };
        let saved_job = are_accounts_stored.then(|| accounts.clone());
        let accounts_writer = AccountsWriter { monitor, data_dir: data_dir.clone(), saved_job, stamp: None };
        let log_writer = LogWriter::new(&data_dir, engine);
        let storage = Self {
            retention_request: log_writer.retention_request.clone(),
            log_worker: Worker::spawn(Component::Log, log_writer)?,
            state_worker: RepeatingWorker::new(Worker::spawn(Component::StateFile, state_writer)?),
            marker_worker: Worker::spawn(Component::StateFile, marker)?,
            accounts_worker: RepeatingWorker::new(Worker::spawn(Component::AccountsFile, accounts_writer)?),
        };
        storage.accounts_worker.enqueue(accounts);
        Ok(storage)
    }

    pub fn save_state(&self, state: Box<PersistentState>) {
        self.state_worker.enqueue(Arc::new(CapturedState { state, captured_at: Timestamp::now() }));
    }

    pub fn save_accounts(&self, accounts: Accounts) {
        self.accounts_worker.enqueue(Arc::new(accounts));
    }

    /// Makes the workers check that `data_dir` is still locked, and still holds the state and the accounts.
    pub fn check_files(&self) {
        self.state_worker.repeat_latest_job();
        self.accounts_worker.repeat_latest_job();
        if let Some(Fault::WorkerStalled { .. }) = self.state_worker.worker.get_fault() {
            self.marker_worker.enqueue(());
        }
    }

    pub fn append_event(&self, entry: LogEntry) {
        self.log_worker.enqueue(LogJob { entries: vec![entry], retention: None });
    }

    /// With a `retention`, the log's maintenance runs afterwards.
    pub fn append_history(&self, entries: Vec<LogEntry>, retention: Option<Retention>, uptime: Millis) {
        if let Some(retention) = retention {
            self.retention_request.set(retention, uptime);
        }
        if self.log_worker.count_queued_jobs() < MAX_QUEUED_JOBS_FOR_HISTORY {
            self.log_worker.enqueue(LogJob { entries, retention });
        }
    }

    pub fn iter_faults(&self) -> impl Iterator<Item = Fault> {
        [self.log_worker.get_fault(), self.state_worker.worker.get_fault(), self.accounts_worker.worker.get_fault()]
            .into_iter()
            .flatten()
    }

    /// Returns whether everything queued so far was written by `deadline`.
    pub fn flush_until(&self, deadline: Instant) -> bool {
        let is_state_written = self.state_worker.worker.flush_until(deadline);
        let is_log_written = self.log_worker.flush_until(deadline);
        let are_accounts_written = self.accounts_worker.worker.flush_until(deadline);
        is_state_written && is_log_written && are_accounts_written
    }

    /// As [`Self::flush_until`], and records for the next start if the final state was not saved.
    pub fn flush_at_shutdown(&self, deadline: Instant) {
        if !self.state_worker.worker.flush_until(deadline) {
            self.marker_worker.enqueue(());
            self.marker_worker.flush_until(Instant::now() + MARKER_FLUSH_TIMEOUT);
        }
        self.flush_until(deadline);
    }
}
