use std::sync::{Arc, Mutex, PoisonError};

use crate::daemon::threading::Worker;

/// A worker that can be given its latest job again.
pub(super) struct RepeatingWorker<Job> {
    pub worker: Worker<Arc<Job>>,
    /// Locked while a job is enqueued, so that a repeat never displaces a newer job.
    latest_job: Mutex<Option<Arc<Job>>>,
}

impl<Job: Send + Sync + 'static> RepeatingWorker<Job> {
    pub fn new(worker: Worker<Arc<Job>>) -> Self {
        Self { worker, latest_job: Mutex::new(None) }
    }

    pub fn enqueue(&self, job: Arc<Job>) {
        let mut latest_job = self.latest_job.lock().unwrap_or_else(PoisonError::into_inner);
        self.worker.enqueue(latest_job.insert(job).clone());
    }

    pub fn repeat_latest_job(&self) {
        if let Some(job) = &*self.latest_job.lock().unwrap_or_else(PoisonError::into_inner) {
            self.worker.enqueue(job.clone());
        }
    }
}
