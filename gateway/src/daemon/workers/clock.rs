//! Finds out whether the wall clock can be trusted, and loads the time zone. Both can block.

use std::process::Command;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use tokio::sync::watch;

use crate::daemon::threading::JobHandler;

#[derive(Clone)]
pub enum ClockState {
    Unchecked,
    Unsynchronized,
    Trusted(TimeZone),
}

impl ClockState {
    /// Returns `None` unless the clock is trusted.
    pub fn to_local_time(&self, time: Timestamp) -> Option<DateTime> {
        match self {
            Self::Trusted(time_zone) => Some(time_zone.to_datetime(time)),
            Self::Unchecked | Self::Unsynchronized => None,
        }
    }
}

pub struct ClockCheck {
    /// The config's `trust_clock`.
    pub is_always_trusted: bool,
}

/// Each job publishes the current [`ClockState`].
pub struct ClockMonitor {
    states: watch::Sender<ClockState>,
    /// A clock that has been synchronised drifts by seconds a day, so it stays trusted for the rest of the run.
    has_been_synchronized: bool,
}

impl ClockMonitor {
    pub fn new(states: watch::Sender<ClockState>) -> Self {
        Self { states, has_been_synchronized: false }
    }
}

impl JobHandler for ClockMonitor {
    type Job = ClockCheck;

    fn handle_jobs(&mut self, jobs: &[ClockCheck]) -> Result<()> {
        let is_always_trusted = jobs.last().is_some_and(|job| job.is_always_trusted);
        if !is_always_trusted && !self.has_been_synchronized {
            self.has_been_synchronized = is_clock_synchronized() == Some(true);
        }
        let is_trusted = is_always_trusted || self.has_been_synchronized;
        self.states.send_replace(if is_trusted {
            ClockState::Trusted(TimeZone::system())
        } else {
            ClockState::Unsynchronized
        });
        Ok(())
    }
}

/// Returns `None` if `timedatectl` is missing or fails. The service's `ProtectClock` forbids asking the kernel directly.
pub fn is_clock_synchronized() -> Option<bool> {
    let output = Command::new("timedatectl").args(["show", "--property=NTPSynchronized", "--value"]).output().ok()?;
    output.status.success().then(|| output.stdout.trim_ascii() == b"yes")
}
