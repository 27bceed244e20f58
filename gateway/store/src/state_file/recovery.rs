//! Finds the newest state at a start. Whenever a newer one may have existed, the result has a latched fault.

use std::fs::File;
use std::path::Path;

use emberwatch_core::{Fault, PersistentState};
use emberwatch_quantities::Millis;
use jiff::Timestamp;

use super::FILE_NAME;
use super::error::StateError;
use super::fallback::FallbackFiles;
use super::record::StateRecord;
use super::slots::read_state_file;
use super::writer::StateFile;
use crate::partition::Partition;
use crate::segment::list_segments;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StateOrigin {
    /// There is no sign of an earlier run.
    FirstStart,
    /// An earlier run has used this `data_dir` or the previous one.
    EarlierRun,
    /// As `EarlierRun`, and this `data_dir` holds an older version of the previous one's state.
    ReturnToDataDir,
}

pub struct RecoveredState {
    pub file: StateFile,
    pub state: PersistentState,
    pub origin: StateOrigin,
}

/// Returns the newest state in `data_dir`, `previous_data_dir` and `fallback_files`, aged by the downtime until `now`.
/// It writes nothing.
///
/// `previous_data_dir` is the directory of the previous run, if one is known. It may equal `data_dir`.
pub fn recover_state(
    data_dir: &Path,
    previous_data_dir: Option<&Path>,
    fallback_files: &FallbackFiles,
    now: Timestamp,
) -> RecoveredState {
    let (mut file, record, error) = StateFile::load(data_dir, fallback_files.clone());
    let path = file.get_path();
    let mut recovery = Recovery { record, faults: Vec::new(), origin: StateOrigin::EarlierRun };
    let is_missing = matches!(error, Some(StateError::Missing));
    match error {
        Some(StateError::Missing) => {}
        Some(error) if recovery.record.is_none() => {
            recovery.faults.push(Fault::StateFileUnreadable { path: path.clone(), cause: error.to_string() });
        }
        Some(error) => recovery.add_uncertainty(&path, &error),
        None => recovery.check_writable(&path),
    }
    let source_data_dir = previous_data_dir.filter(|previous_data_dir| *previous_data_dir != data_dir);
    if let Some(source_data_dir) = source_data_dir {
        recovery.merge_data_dir(source_data_dir, is_missing);
    } else if is_missing && (previous_data_dir.is_some() || has_event_segments(data_dir)) {
        recovery.faults.push(Fault::StateFileUnreadable { path: path.clone(), cause: StateError::Missing.to_string() });
    } else if is_missing {
        recovery.origin = StateOrigin::FirstStart;
    }
    for fallback_record in fallback_files.read_records() {
        recovery.merge_fallback(&path, fallback_record);
    }

    let mut state = PersistentState::default();
    if let Some(record) = recovery.record {
        file.version = record.version;
        let downtime_ms = u64::try_from(now.duration_since(record.saved_at).as_millis()).unwrap_or(0);
        state = record.state.apply_downtime(Millis(downtime_ms));
    }
    for fault in recovery.faults {
        state.add_latched_fault(fault);
    }
    RecoveredState { file, state, origin: recovery.origin }
}

impl StateFile {
    /// Returns the state in `data_dir` alone, as [`recover_state`] does.
    pub fn open(data_dir: &Path, now: Timestamp) -> (Self, PersistentState) {
        let RecoveredState { file, state, .. } = recover_state(data_dir, None, &FallbackFiles::default(), now);
        (file, state)
    }
}

struct Recovery {
    /// The newest record so far.
    record: Option<StateRecord>,
    faults: Vec<Fault>,
    origin: StateOrigin,
}

impl Recovery {
    fn add_uncertainty(&mut self, path: &Path, error: &StateError) {
        self.faults.push(Fault::StateUncertain { path: path.to_owned(), cause: error.to_string() });
    }

    fn check_writable(&mut self, path: &Path) {
        if let Err(error) = File::options().write(true).open(path) {
            self.add_uncertainty(path, &StateError::NotWritable(error));
        }
    }

    fn includes_record(&self, other: &StateRecord) -> bool {
        self.record.as_ref().is_some_and(|record| record.version.includes(other.version))
    }

    fn merge_record(&mut self, incoming: StateRecord) {
        self.record = Some(match self.record.take() {
            Some(record) => record.merge(incoming),
            None => incoming,
        });
    }

    fn merge_data_dir(&mut self, source_data_dir: &Path, is_destination_missing: bool) {
        let source_path = source_data_dir.join(FILE_NAME);
        let contents = match read_state_file(&source_path) {
            Ok(contents) => contents,
            // The owner has moved the directory.
            Err(StateError::Missing) if !is_destination_missing => return,
            Err(error) => {
                self.faults.push(Fault::StateCopyFailed { cause: format!("{}: {error}", source_path.display()) });
                return;
            }
        };
        if self.includes_record(&contents.record) {
            return;
        }
        match contents.damaged_slot_index {
            Some(slot_index) => self.add_uncertainty(&source_path, &StateError::DamagedSlot { slot_index }),
            None => self.check_writable(&source_path),
        }
        if self.record.as_ref().is_some_and(|record| contents.record.version.includes(record.version)) {
            self.origin = StateOrigin::ReturnToDataDir;
        }
        self.merge_record(contents.record);
    }

    fn merge_fallback(&mut self, path: &Path, fallback_record: Option<StateRecord>) {
        if let Some(fallback_record) = fallback_record {
            // A later save succeeded, and the fallback file was not removed.
            if self.includes_record(&fallback_record) {
                return;
            }
            self.merge_record(fallback_record);
        }
        self.add_uncertainty(path, &StateError::SaveFailed);
    }
}

fn has_event_segments(data_dir: &Path) -> bool {
    list_segments(data_dir, Partition::Events).is_ok_and(|segments| !segments.is_empty())
}
