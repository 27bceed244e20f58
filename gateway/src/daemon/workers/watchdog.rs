//! Notifies systemd of readiness and liveness.

use anyhow::Result;
use sd_notify::NotifyState;

use crate::daemon::threading::JobHandler;

/// Each job resets the watchdog timer, and the first also reports readiness. Without systemd it does nothing.
#[derive(Default)]
pub struct WatchdogNotifier {
    has_reported_ready: bool,
}

impl JobHandler for WatchdogNotifier {
    type Job = ();

    fn handle_jobs(&mut self, _jobs: &[()]) -> Result<()> {
        if self.has_reported_ready {
            sd_notify::notify(&[NotifyState::Watchdog])?;
        } else {
            sd_notify::notify(&[NotifyState::Ready, NotifyState::Watchdog])?;
            self.has_reported_ready = true;
        }
        Ok(())
    }
}
