//! Files outside `data_dir` that exist only while the state file cannot be saved.

use std::fs::{self, File};
use std::path::PathBuf;

use super::record::StateRecord;
use crate::atomic::{sync_parent_directory, write_private_file};

/// Each file holds the unsaved state, or is empty if that could not be written either. Errors are ignored, since the
/// failure of the state file is already a fault.
#[derive(Clone, Default)]
pub struct FallbackFiles {
    pub paths: Vec<PathBuf>,
}

impl FallbackFiles {
    /// Creates the files that do not exist. They are empty, so this usually succeeds on a full disk.
    pub fn mark_unsaved(&self) {
        for path in &self.paths {
            if File::create_new(path).is_ok() {
                sync_parent_directory(path).ok();
            }
        }
    }

    pub(super) fn write_line(&self, line: &[u8]) {
        for path in &self.paths {
            write_private_file(path, line).ok();
        }
        self.mark_unsaved();
    }

    pub(super) fn remove_files(&self) {
        for path in &self.paths {
            if fs::remove_file(path).is_ok() {
                sync_parent_directory(path).ok();
            }
        }
    }

    /// Yields an item for each file that exists: its record, or `None` if it is empty or unreadable.
    pub(super) fn read_records(&self) -> impl Iterator<Item = Option<StateRecord>> {
        let existing_paths = self.paths.iter().filter(|path| path.is_file());
        existing_paths.map(|path| StateRecord::decode_line(&fs::read(path).ok()?))
    }
}
