use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::{fs, io};

use emberwatch_core::PersistentState;
use jiff::Timestamp;

use super::FILE_NAME;
use super::error::StateError;
use super::fallback::FallbackFiles;
use super::record::{StateRecord, Version};
use super::slots::{SlotLayout, read_state_file};
use super::stamp::FileStamp;
use crate::paths::allocate_quarantine_path;

/// The spare space of a slot, for the gateway's latched faults and overrides.
const SPARE_BYTES: u64 = 12 << 10;
/// The further spare space for a node: its zone's latch, and its last readings, baselines, overrides and faults.
const SPARE_BYTES_PER_NODE: u64 = 4 << 10;

pub struct StateFile {
    data_dir: PathBuf,
    fallback_files: FallbackFiles,
    /// That of the latest save, whether or not it succeeded.
    pub(super) version: Version,
    /// That of the latest record that is known to be in the file.
    stored_version: Option<Version>,
    /// `None` if the file cannot be overwritten in place.
    layout: Option<SlotLayout>,
    /// The file as it was last read or written, or `None` if it did not exist.
    stamp: Option<FileStamp>,
    /// Whether the file must be quarantined before it is replaced.
    is_damaged: bool,
    /// The time of the state in the fallback files, so that a retry does not write them again.
    fallback_saved_at: Option<Timestamp>,
}

impl StateFile {
    pub const FILE_NAME: &str = FILE_NAME;

    /// Also returns the newest valid record, and the error that makes the file unusable or incomplete.
    pub(super) fn load(
        data_dir: &Path,
        fallback_files: FallbackFiles,
    ) -> (Self, Option<StateRecord>, Option<StateError>) {
        let path = data_dir.join(FILE_NAME);
        let stamp = FileStamp::from_path(&path).ok().flatten();
        let (record, layout, error) = match read_state_file(&path) {
            Ok(contents) => {
                let error = contents.damaged_slot_index.map(|slot_index| StateError::DamagedSlot { slot_index });
                (Some(contents.record), contents.layout, error)
            }
            Err(error) => (None, None, Some(error)),
        };
        let first_version = Version { series_id: RandomState::new().hash_one(data_dir), sequence: 0 };
        let file = Self {
            data_dir: data_dir.to_owned(),
            fallback_files,
            version: record.as_ref().map_or(first_version, |record| record.version),
            stored_version: record.as_ref().map(|record| record.version),
            layout,
            stamp,
            is_damaged: error.is_some(),
            fallback_saved_at: None,
        };
        (file, record, error)
    }

    pub fn get_path(&self) -> PathBuf {
        self.data_dir.join(FILE_NAME)
    }

    /// Stores `state`, which was captured at `saved_at`, and returns once it is synced. After a failure, the file still
    /// holds a valid state, and the fallback files record the failure.
    pub fn save(&mut self, state: &PersistentState, saved_at: Timestamp) -> Result<(), StateError> {
        let line = self.encode_next_version(state, saved_at)?;
        let spare_bytes = SPARE_BYTES + SPARE_BYTES_PER_NODE * state.count_nodes() as u64;
        if let Err(error) = self.write_line(&line, spare_bytes) {
            self.save_to_fallback(state, saved_at)?;
            return Err(error.into());
        }
        self.stored_version = Some(self.version);
        self.fallback_files.remove_files();
        self.fallback_saved_at = None;
        Ok(())
    }

    /// Writes `state` to the fallback files only, unless they already hold the state captured at `saved_at`.
    pub fn save_to_fallback(&mut self, state: &PersistentState, saved_at: Timestamp) -> Result<(), StateError> {
        if self.fallback_saved_at.replace(saved_at) != Some(saved_at) {
            let line = self.encode_next_version(state, saved_at)?;
            self.fallback_files.write_line(&line);
        }
        Ok(())
    }

    /// Returns `true`, once, if something else has deleted, replaced or overwritten the file. The next save then
    /// creates it again. It reads the file only if its metadata has changed.
    pub fn detect_loss(&mut self) -> io::Result<bool> {
        let path = self.get_path();
        let stamp = FileStamp::from_path(&path)?;
        if stamp == self.stamp {
            return Ok(false);
        }
        self.stamp = stamp;
        let contents = read_state_file(&path).ok();
        let is_current = |version: Version| self.stored_version.is_some_and(|stored| version.includes(stored));
        let intact_contents =
            contents.filter(|contents| is_current(contents.record.version) && contents.damaged_slot_index.is_none());
        self.is_damaged = intact_contents.is_none();
        self.layout = intact_contents.and_then(|contents| contents.layout);
        Ok(self.is_damaged)
    }

    fn encode_next_version(&mut self, state: &PersistentState, saved_at: Timestamp) -> serde_json::Result<Vec<u8>> {
        self.version.sequence = self.version.sequence.saturating_add(1);
        StateRecord { version: self.version, saved_at, state }.encode_line()
    }

    /// Overwrites the slots if three quarters of `spare_bytes` remain, and otherwise creates a larger file. Each method
    /// is the fallback for the other.
    fn write_line(&mut self, line: &[u8], spare_bytes: u64) -> io::Result<()> {
        let slot_bytes = self.layout.as_ref().map_or(0, |layout| layout.slot_bytes);
        let has_spare_space = line.len() as u64 + spare_bytes / 4 * 3 <= slot_bytes;
        if has_spare_space && !self.is_damaged {
            self.overwrite_slots(line).or_else(|error| self.replace_file(line, spare_bytes).or(Err(error)))
        } else {
            self.replace_file(line, spare_bytes).or_else(|error| self.overwrite_slots(line).or(Err(error)))
        }
    }

    fn overwrite_slots(&mut self, line: &[u8]) -> io::Result<()> {
        let path = self.get_path();
        let layout = self.layout.as_mut().filter(|layout| line.len() as u64 <= layout.slot_bytes);
        layout.ok_or(io::ErrorKind::StorageFull)?.overwrite_slots(&path, line, &mut self.stamp)?;
        self.is_damaged = false;
        Ok(())
    }

    fn replace_file(&mut self, line: &[u8], spare_bytes: u64) -> io::Result<()> {
        let path = self.get_path();
        let quarantine_link = if self.is_damaged && path.exists() { self.quarantine_file()? } else { None };
        let result = SlotLayout::create_file(&path, line, spare_bytes);
        let stamp = FileStamp::from_path(&path).ok().flatten();
        if result.is_ok() || stamp != self.stamp {
            self.layout = None;
            self.is_damaged = false;
        } else if let Some(quarantine_link) = quarantine_link {
            // The file was not replaced. Without this, each retry would add a link.
            fs::remove_file(quarantine_link).ok();
        }
        self.stamp = stamp;
        self.layout = Some(result?);
        // A file that was deleted right after its creation must not count as saved.
        stamp.map(drop).ok_or(io::ErrorKind::NotFound.into())
    }

    /// Returns the path of the hard link in the quarantine directory, or `None` if the file had to be moved there.
    fn quarantine_file(&self) -> io::Result<Option<PathBuf>> {
        let quarantine_path = allocate_quarantine_path(&self.data_dir, FILE_NAME)?;
        // A hard link leaves the damaged file in place, so a restart always finds either that file or the fault.
        match fs::hard_link(self.get_path(), &quarantine_path) {
            Ok(()) => Ok(Some(quarantine_path)),
            // The file's valid slot is the only reserved space, so it stays.
            Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(error),
            Err(_) => fs::rename(self.get_path(), &quarantine_path).map(|()| None),
        }
    }
}
