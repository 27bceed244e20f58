use std::sync::Arc;
use std::time::{Duration, Instant};

use super::schema::Status;

/// A timestamped [`Status`]. The daemon publishes one at each change, and at least once a second.
#[derive(Clone)]
pub struct Snapshot {
    created_at: Instant,
    status: Arc<Status>,
}

/// The detection thread has stopped publishing snapshots or answering requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the gateway has stopped judging its zones")]
pub struct EngineStalled;

impl Snapshot {
    const MAX_AGE: Duration = Duration::from_secs(3);

    pub fn new(status: Status, now: Instant) -> Self {
        Self { created_at: now, status: Arc::new(status) }
    }

    /// Fails once the snapshot is older than 3 s, so that an outdated `normal` is never shown as current.
    pub fn get_fresh_status(&self, now: Instant) -> Result<Arc<Status>, EngineStalled> {
        if now - self.created_at < Self::MAX_AGE { Ok(self.status.clone()) } else { Err(EngineStalled) }
    }
}
