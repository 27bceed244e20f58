//! The level and fields with which events are logged.

use emberwatch_core::{Event, State};
use tracing::Level;

use crate::daemon::loading::BackupError;

pub fn log_event(event: &Event) {
    // The level of a `tracing` call must be a constant.
    macro_rules! log_at {
        ($level:expr) => {
            tracing::event!(
                $level,
                event = event.kind(),
                zone = event.zone(),
                code = event.code(),
                actor = event.actor(),
                "{}",
                event.format_with_context()
            )
        };
    }
    match event {
        Event::State { state: State::Critical, .. } => log_at!(Level::ERROR),
        Event::State { state: State::Warning, .. }
        | Event::SmokeAlarm { sounding: true, .. }
        | Event::CoAlarm { sounding: true, .. }
        | Event::FaultRaised { .. }
        | Event::OutputInhibited { .. }
        | Event::GuardOverridden { .. }
        | Event::CommandRejected { .. } => log_at!(Level::WARN),
        _ => log_at!(Level::INFO),
    }
}

pub fn log_backup_errors(errors: &[BackupError]) {
    for error in errors {
        tracing::warn!("{error}");
    }
}
