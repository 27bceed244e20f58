//! A thread with a bounded job queue. Enqueueing never blocks.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use emberwatch_core::{Component, Fault};

use super::job_queue::JobQueue;
use super::panics::record_panic;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const STALL_TIMEOUT: Duration = Duration::from_secs(5);

/// The work that a [`Worker`] does.
pub trait JobHandler: Send + 'static {
    type Job: Send + 'static;

    /// Above this many queued jobs, the oldest are dropped. With the default, only the newest job is handled.
    const QUEUE_CAPACITY: usize = 1;

    /// Handles one or more `jobs`. After an error or a panic, they are retried.
    fn handle_jobs(&mut self, jobs: &[Self::Job]) -> anyhow::Result<()>;

    /// Discards the state that a panic in [`Self::handle_jobs`] may have left inconsistent.
    fn reset_state(&mut self) {}
}

/// Dropping it ends the thread, after the queued jobs have been tried.
pub struct Worker<Job>(Arc<SharedState<Job>>);

impl<Job: Send + 'static> Worker<Job> {
    /// `component` is the subject of the worker's faults.
    pub fn spawn<Handler: JobHandler<Job = Job>>(component: Component, handler: Handler) -> io::Result<Self> {
        // A thread's name must not contain NUL, which a name from the config could.
        let thread_name = component.to_id().replace('\0', "");
        let state = WorkerState {
            component,
            queue: JobQueue::new(Handler::QUEUE_CAPACITY),
            busy_since: None,
            last_error: None,
            is_flush_requested: false,
            is_closed: false,
        };
        let shared = Arc::new(SharedState { state: Mutex::new(state), state_changed: Condvar::new() });
        let worker = Self(shared.clone());
        thread::Builder::new().name(thread_name).spawn(move || shared.run_jobs(handler))?;
        Ok(worker)
    }

    pub fn set_component(&self, component: Component) {
        self.0.lock_state().component = component;
    }

    pub fn enqueue(&self, job: Job) {
        self.0.lock_state().queue.push(job);
        self.0.state_changed.notify_all();
    }

    pub fn count_queued_jobs(&self) -> usize {
        self.0.lock_state().queue.len()
    }

    /// Returns the number of jobs that were dropped for lack of capacity since the last call.
    pub fn take_dropped_count(&self) -> usize {
        self.0.lock_state().queue.take_dropped_count()
    }

    /// Returns the fault of a stalled or failing worker. Panics are listed by `list_panic_faults`.
    pub fn get_fault(&self) -> Option<Fault> {
        let state = self.0.lock_state();
        if state.busy_since.is_some_and(|since| since.elapsed() > STALL_TIMEOUT) {
            return Some(Fault::WorkerStalled { component: state.component.clone() });
        }
        let cause = state.last_error.clone()?;
        Some(Fault::WorkerFailed { component: state.component.clone(), cause })
    }

    /// Waits until the queued jobs are done or have failed, but not past `deadline`. Returns whether they are done.
    /// It ends a restart delay early, so that a recent panic does not lose the jobs at shutdown.
    pub fn flush_until(&self, deadline: Instant) -> bool {
        let is_working = |state: &mut WorkerState<Job>| {
            state.last_error.is_none() && (state.busy_since.is_some() || !state.queue.is_empty())
        };
        let mut state = self.0.lock_state();
        if is_working(&mut state) {
            state.is_flush_requested = true;
            self.0.state_changed.notify_all();
        }
        let timeout = deadline.saturating_duration_since(Instant::now());
        let (state, wait_result) =
            self.0.state_changed.wait_timeout_while(state, timeout, is_working).unwrap_or_else(PoisonError::into_inner);
        state.last_error.is_none() && !wait_result.timed_out()
    }
}

impl<Job> Drop for Worker<Job> {
    fn drop(&mut self) {
        self.0.lock_state().is_closed = true;
        self.0.state_changed.notify_all();
    }
}

struct WorkerState<Job> {
    component: Component,
    queue: JobQueue<Job>,
    busy_since: Option<Instant>,
    /// The message of the error that the latest batch returned.
    last_error: Option<String>,
    is_flush_requested: bool,
    is_closed: bool,
}

/// The lock is never held while the handler runs.
struct SharedState<Job> {
    state: Mutex<WorkerState<Job>>,
    state_changed: Condvar,
}

impl<Job> SharedState<Job> {
    fn lock_state(&self) -> MutexGuard<'_, WorkerState<Job>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run_jobs(&self, mut handler: impl JobHandler<Job = Job>) {
        let mut needs_reset = false;
        while let Some(batch) = self.wait_for_batch() {
            let result = panic::catch_unwind(AssertUnwindSafe(|| {
                if mem::take(&mut needs_reset) {
                    handler.reset_state();
                }
                handler.handle_jobs(&batch).map_err(|error| format!("{error:#}"))
            }));
            match result {
                Ok(Ok(())) => self.finish_batch(None).queue.record_success(),
                Ok(Err(message)) => self.retry_after_error(batch, message),
                Err(payload) => {
                    needs_reset = true;
                    let component = self.lock_state().component.clone();
                    self.retry_after_panic(batch, record_panic(&component, &*payload));
                }
            }
        }
    }

    /// Returns `None` once the worker is closed and its queue is empty.
    fn wait_for_batch(&self) -> Option<Vec<Job>> {
        let is_idle = |state: &mut WorkerState<Job>| state.queue.is_empty() && !state.is_closed;
        let mut state =
            self.state_changed.wait_while(self.lock_state(), is_idle).unwrap_or_else(PoisonError::into_inner);
        if state.queue.is_empty() {
            return None;
        }
        state.busy_since = Some(Instant::now());
        state.is_flush_requested = false;
        Some(state.queue.take_batch())
    }

    /// Returns the lock, so that the caller can update the queue before a flush sees the worker as idle.
    fn finish_batch(&self, error: Option<String>) -> MutexGuard<'_, WorkerState<Job>> {
        let mut state = self.lock_state();
        state.busy_since = None;
        state.last_error = error;
        self.state_changed.notify_all();
        state
    }

    /// Queues `batch` again, and waits for `RETRY_INTERVAL` or a new job.
    fn retry_after_error(&self, batch: Vec<Job>, message: String) {
        let mut state = self.finish_batch(Some(message));
        if !state.is_closed {
            state.queue.record_failure(batch);
            self.state_changed.wait_timeout(state, RETRY_INTERVAL).ok();
        }
    }

    /// Queues `batch` again, and waits for `restart_delay` or a flush.
    fn retry_after_panic(&self, batch: Vec<Job>, restart_delay: Duration) {
        let mut state = self.finish_batch(None);
        if state.is_closed {
            return;
        }
        let is_discarded = state.queue.record_panic(batch);
        let component = state.component.to_id();
        // Logging enqueues a line, which would deadlock the stderr worker on its own lock.
        drop(state);
        if is_discarded {
            tracing::error!(component, "A job was discarded, because it panics every time");
        }
        let is_delayed = |state: &mut WorkerState<Job>| !state.is_flush_requested && !state.is_closed;
        self.state_changed.wait_timeout_while(self.lock_state(), restart_delay, is_delayed).ok();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::daemon::threading::panics::list_panic_faults;

    struct CorruptHandler {
        is_corrupt: bool,
        completed_jobs: mpsc::Sender<u8>,
    }

    impl JobHandler for CorruptHandler {
        type Job = u8;

        fn handle_jobs(&mut self, jobs: &[u8]) -> anyhow::Result<()> {
            assert!(!self.is_corrupt, "corrupt state");
            Ok(self.completed_jobs.send(jobs[0])?)
        }

        fn reset_state(&mut self) {
            self.is_corrupt = false;
        }
    }

    #[test]
    fn panic_raises_a_fault_and_the_job_is_retried_with_reset_state() {
        let (sender, receiver) = mpsc::channel();
        let component = Component::Output { name: "corrupt".into() };
        let worker =
            Worker::spawn(component.clone(), CorruptHandler { is_corrupt: true, completed_jobs: sender }).unwrap();
        worker.enqueue(7);
        assert!(worker.flush_until(Instant::now() + Duration::from_secs(60)));
        assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [7]);
        assert!(list_panic_faults().contains(&Fault::WorkerPanicked { component, cause: "corrupt state".into() }));
    }
}
