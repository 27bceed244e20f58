//! Writes the state file and the accounts file, and writes them again if they are lost.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use emberwatch_auth::Accounts;
use emberwatch_core::{Fault, PersistentState};
use emberwatch_store::{FallbackFiles, FileStamp, StateFile};
use jiff::Timestamp;

use crate::daemon::accounts_file::AccountsFile;
use crate::daemon::data_dir::{DataDirLock, LockError};
use crate::daemon::message::{EngineMessage, EngineSender};
use crate::daemon::panic_injection::panic_if_injected;
use crate::daemon::threading::JobHandler;

/// The lock on `data_dir`, shared by the writers.
#[derive(Clone)]
pub(super) struct DataDirMonitor {
    pub lock: Arc<Mutex<DataDirLock>>,
    pub engine: EngineSender,
}

impl DataDirMonitor {
    /// Fails if `data_dir` is unusable or another gateway has locked it, in which case nothing may be written there.
    fn renew_lock(&self) -> Result<(), LockError> {
        let mut lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        if lock.renew()? {
            self.report_loss(lock.data_dir().to_owned());
        }
        Ok(())
    }

    fn report_loss(&self, path: PathBuf) {
        self.engine.blocking_send(EngineMessage::RaiseLatchedFault(Fault::StoredFileLost { path })).ok();
    }
}

pub(super) struct CapturedState {
    pub state: Box<PersistentState>,
    pub captured_at: Timestamp,
}

/// A job that repeats the saved one only checks the file.
pub(super) struct StateWriter {
    pub monitor: DataDirMonitor,
    pub state_file: StateFile,
    pub fallback_files: FallbackFiles,
    /// `None` unless the file holds this job.
    pub saved_job: Option<Arc<CapturedState>>,
}

impl StateWriter {
    fn check_file(&mut self) -> Result<()> {
        self.monitor.renew_lock()?;
        if self.state_file.detect_loss()? {
            self.saved_job = None;
            self.monitor.report_loss(self.state_file.get_path());
        }
        Ok(())
    }
}

impl JobHandler for StateWriter {
    type Job = Arc<CapturedState>;

    fn handle_jobs(&mut self, jobs: &[Self::Job]) -> Result<()> {
        let Some(job) = jobs.last() else { return Ok(()) };
        if let Err(error) = self.check_file() {
            self.saved_job = None;
            self.state_file.save_to_fallback(&job.state, job.captured_at)?;
            return Err(error);
        }
        if !is_same_job(self.saved_job.as_ref(), job) {
            panic_if_injected("state-file");
            self.state_file.save(&job.state, job.captured_at)?;
            self.saved_job = Some(job.clone());
        }
        Ok(())
    }

    fn reset_state(&mut self) {
        self.saved_job = None;
        self.fallback_files.mark_unsaved();
    }
}

/// Each job records that the state is unsaved. It has its own thread, since that of [`StateWriter`] may be blocked.
pub(super) struct UnsavedStateMarker(pub FallbackFiles);

impl JobHandler for UnsavedStateMarker {
    type Job = ();

    fn handle_jobs(&mut self, _jobs: &[()]) -> Result<()> {
        self.0.mark_unsaved();
        Ok(())
    }
}

/// A job that repeats the saved one only checks the file.
pub(super) struct AccountsWriter {
    pub monitor: DataDirMonitor,
    pub data_dir: PathBuf,
    /// `None` unless the file holds this job.
    pub saved_job: Option<Arc<Accounts>>,
    /// The file as it was last checked or written.
    pub stamp: Option<FileStamp>,
}

impl JobHandler for AccountsWriter {
    type Job = Arc<Accounts>;

    fn handle_jobs(&mut self, jobs: &[Self::Job]) -> Result<()> {
        let Some(job) = jobs.last() else { return Ok(()) };
        self.monitor.renew_lock()?;
        let file = AccountsFile(&self.data_dir);
        let stamp = FileStamp::from_path(&file.get_path())?;
        let has_changed = stamp.is_none() || stamp != self.stamp;
        if self.saved_job.is_some() && has_changed && !matches!(file.load(), Ok(Some(_))) {
            self.saved_job = None;
            self.monitor.report_loss(file.get_path());
        }
        self.stamp = stamp;
        if !is_same_job(self.saved_job.as_ref(), job) {
            file.save(job)?;
            self.saved_job = Some(job.clone());
        }
        Ok(())
    }
}

fn is_same_job<Job>(saved_job: Option<&Arc<Job>>, job: &Arc<Job>) -> bool {
    saved_job.is_some_and(|saved_job| Arc::ptr_eq(saved_job, job))
}
