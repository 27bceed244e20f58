//! The state that all integrations share, and their recovery from panics.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use emberwatch_core::{Component, Fault, Peers, Snapshot, Status};
use futures_util::FutureExt;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::host::{Host, OutboxStore};

/// The part of an integration that can have one fault at a time.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FaultSource {
    component: Component,
    /// The recipient of notifications, or the operation of the MQTT client.
    part: Option<String>,
}

pub(crate) struct Context {
    pub snapshots: watch::Sender<Snapshot>,
    pub host: Box<dyn Host>,
    pub outbox_store: Arc<dyn OutboxStore>,
    pub peers: Arc<Mutex<Peers>>,
    /// By command topic, whether each MQTT output must be on.
    pub output_levels: watch::Sender<BTreeMap<String, bool>>,
    faults: Mutex<BTreeMap<FaultSource, Fault>>,
}

impl Context {
    pub fn new(snapshots: watch::Sender<Snapshot>, host: Box<dyn Host>, outbox_store: Arc<dyn OutboxStore>) -> Self {
        Self {
            snapshots,
            host,
            outbox_store,
            peers: Arc::default(),
            output_levels: watch::Sender::default(),
            faults: Mutex::default(),
        }
    }

    /// Returns `None` if the detection thread has stalled.
    pub fn get_fresh_status(&self) -> Option<Arc<Status>> {
        self.snapshots.borrow().get_fresh_status(Instant::now()).ok()
    }

    pub fn lock_peers(&self) -> MutexGuard<'_, Peers> {
        lock_mutex(&self.peers)
    }

    /// Raises or clears the fault of `component`. A raised fault keeps its first cause until it is cleared.
    pub fn set_fault(&self, component: Component, fault: Option<Fault>) {
        self.update_fault(FaultSource { component, part: None }, fault);
    }

    /// As [`Self::set_fault`], for the delivery of notifications to `recipient`.
    pub fn set_recipient_fault(&self, recipient: &str, fault: Option<Fault>) {
        let source = FaultSource { component: Component::Notifications, part: Some(recipient.to_owned()) };
        self.update_fault(source, fault);
    }

    /// Raises, updates or clears the fault of `part` of `component`.
    pub fn replace_fault(&self, component: Component, part: &str, fault: Option<Fault>) {
        let source = FaultSource { component, part: Some(part.to_owned()) };
        match fault {
            Some(fault) => self.lock_faults().insert(source, fault),
            None => self.lock_faults().remove(&source),
        };
    }

    pub fn clear_faults(&self, component: &Component) {
        self.lock_faults().retain(|source, _| source.component != *component);
    }

    pub fn list_faults(&self) -> Vec<Fault> {
        self.lock_faults().values().cloned().collect()
    }

    /// Runs the future from `create_task` to completion. After each panic it reports the panic, waits for the restart
    /// delay and runs a new future.
    pub async fn restart_on_panic<Task: Future<Output = ()>>(
        &self,
        component: Component,
        create_task: impl Fn() -> Task,
    ) {
        while let Err(payload) = AssertUnwindSafe(create_task()).catch_unwind().await {
            sleep(self.host.report_panic(&component, payload)).await;
        }
    }

    /// Runs `job` on the blocking pool. If it panics, reports the panic and returns `None` after the restart delay.
    pub async fn run_blocking<T: Send + 'static>(
        &self,
        component: Component,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        match spawn_blocking(job).await {
            Ok(output) => Some(output),
            Err(error) => {
                let payload = error.try_into_panic().ok()?;
                sleep(self.host.report_panic(&component, payload)).await;
                None
            }
        }
    }

    fn update_fault(&self, source: FaultSource, fault: Option<Fault>) {
        let mut faults = self.lock_faults();
        if let Some(fault) = fault {
            faults.entry(source).or_insert(fault);
        } else {
            faults.remove(&source);
        }
    }

    fn lock_faults(&self) -> MutexGuard<'_, BTreeMap<FaultSource, Fault>> {
        lock_mutex(&self.faults)
    }
}

/// Ignores poisoning, since an integration restarts after a panic.
pub(crate) fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
