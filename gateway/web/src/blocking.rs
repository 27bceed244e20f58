//! Runs blocking jobs off the server's thread, and forwards their panics to it.

use std::any::Any;
use std::array;
use std::future;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task;

type PanicPayload = Box<dyn Any + Send>;

/// Slow jobs run one at a time per group, so that they cannot exhaust the thread pool and delay a `silence` command.
#[derive(Clone, Copy)]
pub(crate) enum ConcurrencyGroup {
    Log,
    /// Streamed bodies last as long as their clients take, so each kind has a group that no page waits for.
    IncidentList,
    Export,
    Password,
    Setup,
}

/// Panics travel through a channel rather than the job's `JoinHandle`, which is dropped if the client disconnects.
pub(crate) struct BlockingExecutor {
    panics: UnboundedSender<PanicPayload>,
    /// Indexed by [`ConcurrencyGroup`].
    semaphores: [Arc<Semaphore>; 5],
}

pub(crate) struct PanicReceiver(UnboundedReceiver<PanicPayload>);

impl BlockingExecutor {
    pub fn new() -> (Self, PanicReceiver) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let semaphores = array::from_fn(|_| Arc::new(Semaphore::new(1)));
        (Self { panics: sender, semaphores }, PanicReceiver(receiver))
    }

    /// Returns the result of `job`. If `job` panics, this never completes, because the server is about to stop.
    pub async fn run_job<T: Send + 'static>(
        &self,
        group: Option<ConcurrencyGroup>,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let permit = match group {
            Some(group) => self.semaphores[group as usize].clone().acquire_owned().await.ok(),
            None => None,
        };
        let panics = self.panics.clone();
        let handle = task::spawn_blocking(move || {
            // The job owns the permit, because it keeps running if the client disconnects.
            let _permit = permit;
            match panic::catch_unwind(AssertUnwindSafe(job)) {
                Ok(result) => Some(result),
                Err(payload) => {
                    // The receiver is closed only if the server has already stopped.
                    panics.send(payload).ok();
                    None
                }
            }
        });
        match handle.await {
            Ok(Some(result)) => result,
            Ok(None) | Err(_) => future::pending().await,
        }
    }
}

impl PanicReceiver {
    /// Waits for the first job that panics, and resumes its panic on the calling thread.
    pub async fn propagate_panic(mut self) {
        if let Some(payload) = self.0.recv().await {
            panic::resume_unwind(payload);
        }
    }
}
