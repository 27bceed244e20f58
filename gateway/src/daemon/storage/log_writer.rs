//! Appends to the log, and runs its maintenance.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use emberwatch_core::{Component, Event, Fault};
use emberwatch_quantities::Millis;
use emberwatch_store::{EntryBody, Log, LogEntry, Retention, StoreError};

use crate::daemon::message::{EngineMessage, EngineSender};
use crate::daemon::panic_injection::panic_if_injected;
use crate::daemon::threading::{JobHandler, catch_panic};

pub(super) struct LogJob {
    pub entries: Vec<LogEntry>,
    /// Set once a minute, to request maintenance.
    pub retention: Option<Retention>,
}

/// The newest retention settings with the uptime at which they were given, until the writer takes them.
///
/// They bypass the job queue, which accepts no history while the disk is full, so that retention can still run then.
#[derive(Clone, Default)]
pub(super) struct RetentionRequest(Arc<Mutex<Option<(Retention, Millis)>>>);

impl RetentionRequest {
    pub fn set(&self, retention: Retention, uptime: Millis) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((retention, uptime));
    }

    fn take(&self) -> Option<(Retention, Millis)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

pub(super) struct LogWriter {
    data_dir: PathBuf,
    engine: EngineSender,
    pub retention_request: RetentionRequest,
    /// `None` until the first entry, and after a panic.
    log: Option<Log>,
    has_panicked: bool,
    /// `Event::Stopped` has been received. The output events that follow it may come in a later batch.
    is_stopping: bool,
    /// Subtracted from each entry's uptime. A `Log` adds uptimes to its running time at opening, so one that is
    /// reopened after a panic would otherwise count the earlier uptime twice, and expire records early.
    uptime_offset: Millis,
}

impl LogWriter {
    pub fn new(data_dir: &Path, engine: EngineSender) -> Self {
        Self {
            data_dir: data_dir.to_owned(),
            engine,
            retention_request: RetentionRequest::default(),
            log: None,
            has_panicked: false,
            is_stopping: false,
            uptime_offset: Millis::ZERO,
        }
    }

    /// Opens the log if necessary, and stores all of `entries` or none.
    fn append_entries<'a>(&mut self, entries: impl Iterator<Item = &'a LogEntry> + Clone) -> Result<(), StoreError> {
        let log = match (&mut self.log, entries.clone().next()) {
            (Some(log), _) => log,
            (closed_log, Some(first_entry)) => {
                if self.has_panicked {
                    self.uptime_offset = first_entry.uptime;
                }
                closed_log.insert(Log::open(&self.data_dir, first_entry)?)
            }
            (None, None) => return Ok(()),
        };
        if self.uptime_offset == Millis::ZERO {
            return log.append(entries);
        }
        let subtract_offset =
            |entry: &LogEntry| LogEntry { uptime: entry.uptime - self.uptime_offset, ..entry.clone() };
        log.append(&entries.map(subtract_offset).collect::<Vec<_>>())
    }

    /// Compacts the journal if `is_stopping`, or else runs the maintenance if there is a `retention`.
    fn maintain_log(&mut self, retention: Option<Retention>) {
        let Some(log) = &mut self.log else { return };
        panic_if_injected("log-maintenance");
        let result = match retention {
            _ if self.is_stopping => log.compact_journal(),
            Some(retention) => log.run_maintenance(retention),
            None => return,
        };
        let fault = result.err().map(|error| Fault::LogMaintenanceFailed { cause: error.to_string() });
        self.engine.blocking_send(EngineMessage::LogMaintenanceFinished { fault }).ok();
    }

    /// Applies retention after a failed append, at most once for each request.
    fn free_disk_space(&mut self) {
        if let Some(log) = &mut self.log
            && let Some((retention, uptime)) = self.retention_request.take()
        {
            // The append's own error is already a fault, and the next maintenance reports this one if it persists.
            log.free_disk_space(retention, uptime - self.uptime_offset).ok();
        }
    }

    fn report_damaged_files(&mut self) {
        for fault in self.log.iter_mut().flat_map(Log::take_damage_reports) {
            self.engine.blocking_send(EngineMessage::RaiseLatchedFault(fault)).ok();
        }
    }
}

impl JobHandler for LogWriter {
    type Job = LogJob;
    /// This many events are kept in memory while the log cannot be written.
    const QUEUE_CAPACITY: usize = 50_000;

    fn handle_jobs(&mut self, jobs: &[LogJob]) -> Result<()> {
        let entries = jobs.iter().flat_map(|job| &job.entries);
        for entry in entries.clone() {
            if let EntryBody::Event(event) = &entry.body {
                panic_if_injected(format_args!("log-{}", event.kind()));
                self.is_stopping |= matches!(event, Event::Stopped);
            }
        }
        if let Err(error) = self.append_entries(entries) {
            self.free_disk_space();
            self.report_damaged_files();
            return Err(error).with_context(|| format!("it cannot be written in {}", self.data_dir.display()));
        }

        // The entries are stored, so an error or panic from here on must not make the worker retry them.
        let retention = jobs.iter().rev().find_map(|job| job.retention);
        match catch_panic(&Component::Log, || self.maintain_log(retention)) {
            Ok(()) => self.report_damaged_files(),
            Err(_) => self.reset_state(),
        }
        Ok(())
    }

    fn reset_state(&mut self) {
        self.report_damaged_files();
        self.log = None;
        self.has_panicked = true;
    }
}

#[cfg(test)]
mod tests {
    use emberwatch_store::{LogReader, NodeReadings, RecordFilter, get_journal_path};
    use jiff::{SignedDuration, Timestamp};

    use super::*;

    fn append_event(writer: &mut LogWriter, uptime_s: u64) {
        let entry = LogEntry {
            time: Timestamp::UNIX_EPOCH.checked_add(SignedDuration::from_secs(uptime_s as i64)).unwrap(),
            uptime: Millis::from_secs(uptime_s),
            body: EntryBody::Event(Event::ConfigReloaded { actor: "owner".into() }),
        };
        writer.handle_jobs(&[LogJob { entries: vec![entry], retention: None }]).unwrap();
    }

    #[test]
    fn running_time_is_continuous_when_the_log_is_reopened_after_a_panic() {
        let data_dir = tempfile::tempdir().unwrap();
        let (engine, _messages) = tokio::sync::mpsc::channel(16);
        let mut writer = LogWriter::new(data_dir.path(), engine);
        append_event(&mut writer, 0);
        append_event(&mut writer, 5000);
        writer.reset_state();
        append_event(&mut writer, 5010);
        append_event(&mut writer, 5020);
        let records = LogReader::new(data_dir.path()).read_events(&RecordFilter::ALL).unwrap();
        let running_times_s: Vec<u64> = records.iter().map(|record| record.run_ms / 1000).collect();
        assert_eq!(running_times_s, [0, 5000, 5010, 5020]);
    }

    #[test]
    fn retention_runs_while_appends_fail() {
        let data_dir = tempfile::tempdir().unwrap();
        let (engine, _messages) = tokio::sync::mpsc::channel(16);
        let mut writer = LogWriter::new(data_dir.path(), engine);
        let readings = NodeReadings { node: "ceiling".into(), before_ms: vec![0], columns: [].into() };
        let bodies = [EntryBody::Readings { zone: "Hall".into(), readings }, EntryBody::Event(Event::Stopped)];
        let entries = bodies.map(|body| LogEntry { time: Timestamp::UNIX_EPOCH, uptime: Millis::ZERO, body });
        let jobs = [LogJob { entries: entries.into(), retention: None }];
        writer.handle_jobs(&jobs).unwrap();
        let count_nodes = || LogReader::new(data_dir.path()).read_channels(&RecordFilter::ALL).unwrap().len();
        assert_eq!(count_nodes(), 1);

        // A directory in the place of the temporary file makes the creation of the next journal fail.
        std::fs::create_dir(get_journal_path(data_dir.path()).with_added_extension("new")).unwrap();
        writer.retention_request.set(Retention::default(), Millis::from_mins(48 * 60));
        writer.handle_jobs(&jobs).unwrap_err();
        assert_eq!(count_nodes(), 0);
    }
}
