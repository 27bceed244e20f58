//! The state that all requests share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use emberwatch_auth::LoginRateLimiter;
use emberwatch_core::{EngineStalled, Snapshot, Status};
use tokio::sync::watch;

use crate::backend::{Backend, DiscoveredNode};
use crate::blocking::BlockingExecutor;
use crate::policy::RequestPolicy;
use crate::recent::RecentHistory;
use crate::tls::ServerCertificate;

pub(crate) struct App {
    pub policy: RequestPolicy,
    /// `None` without TLS, and until a valid certificate has been loaded.
    pub certificate: watch::Sender<Option<ServerCertificate>>,
    pub backend: Arc<dyn Backend>,
    pub snapshots: watch::Receiver<Snapshot>,
    pub executor: BlockingExecutor,
    recent_history: Mutex<RecentHistory>,
    rate_limiter: Mutex<LoginRateLimiter>,
    discovered_nodes: Mutex<Option<Vec<DiscoveredNode>>>,
}

impl App {
    pub fn new(
        policy: RequestPolicy,
        backend: Arc<dyn Backend>,
        snapshots: watch::Receiver<Snapshot>,
        executor: BlockingExecutor,
    ) -> Self {
        let certificate = policy.tls.as_ref().and_then(|tls| tls.load_certificate().ok());
        Self {
            policy,
            certificate: watch::Sender::new(certificate),
            backend,
            snapshots,
            executor,
            recent_history: Mutex::default(),
            rate_limiter: Mutex::default(),
            discovered_nodes: Mutex::default(),
        }
    }

    pub fn get_status(&self) -> Result<Arc<Status>, EngineStalled> {
        self.snapshots.borrow().get_fresh_status(Instant::now())
    }

    /// Returns `status` merged with the zones and faults of the other gateways.
    pub fn build_site_status(&self, status: &Status) -> Status {
        self.backend.lock_peers().merge_status(status, Instant::now())
    }

    pub fn lock_recent_history(&self) -> MutexGuard<'_, RecentHistory> {
        lock_mutex(&self.recent_history)
    }

    pub fn lock_rate_limiter(&self) -> MutexGuard<'_, LoginRateLimiter> {
        lock_mutex(&self.rate_limiter)
    }

    /// Locks the result of the last scan. It is `None` before the first scan, and once every node is configured.
    pub fn lock_discovered_nodes(&self) -> MutexGuard<'_, Option<Vec<DiscoveredNode>>> {
        lock_mutex(&self.discovered_nodes)
    }
}

/// Ignores poisoning, so that only the original panic is reported.
fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
