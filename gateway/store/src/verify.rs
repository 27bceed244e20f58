//! Verifies a whole log, in a data directory or as the files of a backup.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use twox_hash::XxHash3_64;

use crate::block::decode_blocks;
use crate::checksummed::{Checksummed, decode_checksummed};
use crate::error::StoreError;
use crate::file_set::combine_hashes;
use crate::inventory::{Inventory, list_segment_ids};
use crate::manifest::{MANIFEST_FILE_NAME, Manifest};
use crate::paths::{get_creation_marker_path, get_inventory_path, get_journal_path, get_log_directory};
use crate::query::JournalSnapshot;
use crate::segment::Segment;

/// Fails with `Damaged` or `Lost` for the first such journal or segment. The gateway may be running.
///
/// A directory that has never held a log passes.
pub fn verify_log(data_dir: &Path) -> Result<(), StoreError> {
    // A file that a running gateway is just replacing can look lost once, but not twice.
    if let Some(path) = find_lost_path(data_dir)?
        && find_lost_path(data_dir)?.as_ref() == Some(&path)
    {
        return Err(StoreError::Lost { path });
    }
    if !JournalSnapshot::read(data_dir)?.decode_records(|_| false).is_intact {
        return Err(StoreError::Damaged { path: get_journal_path(data_dir) });
    }
    for id in list_segment_ids(data_dir)? {
        let segment = id.to_segment(data_dir);
        if !segment.is_intact()? && segment.path.exists() {
            return Err(StoreError::Damaged { path: segment.path });
        }
    }
    Ok(())
}

fn find_lost_path(data_dir: &Path) -> Result<Option<PathBuf>, StoreError> {
    if is_whole_log_lost(data_dir)? {
        return Ok(Some(get_log_directory(data_dir)));
    }
    let inventory: Inventory = Checksummed::read(&get_inventory_path(data_dir))?.into_intact().unwrap_or_default();
    let journal_path = get_journal_path(data_dir);
    if inventory.has_journal && !journal_path.exists() {
        return Ok(Some(journal_path));
    }
    let lost_segments = inventory.find_lost_segments(data_dir, &list_segment_ids(data_dir)?);
    Ok(lost_segments.first().map(|id| id.to_segment(data_dir).path))
}

/// Whether `data_dir` has held a log, of which not even the inventory remains.
pub(crate) fn is_whole_log_lost(data_dir: &Path) -> Result<bool, StoreError> {
    Ok(get_creation_marker_path(data_dir).exists()
        && !get_inventory_path(data_dir).exists()
        && !get_journal_path(data_dir).exists()
        && list_segment_ids(data_dir)?.is_empty())
}

/// Verifies the files that `copy_log` produced, given in any order. It keeps only their hashes.
#[derive(Default)]
pub struct LogVerifier {
    segments: BTreeMap<PathBuf, SegmentHashes>,
    damaged_journal_path: Option<PathBuf>,
}

#[derive(Default)]
struct SegmentHashes {
    /// `None` if the manifest is missing or damaged.
    expected_checksum: Option<u64>,
    /// By the path relative to the segment.
    file_hashes: BTreeMap<PathBuf, u64>,
}

impl LogVerifier {
    /// `path` may have any prefix. A file that is neither the journal nor in a segment is ignored.
    pub fn add_file(&mut self, path: &Path, bytes: &[u8]) {
        if path.ends_with(get_journal_path(Path::new(""))) && !decode_blocks(bytes, |_| false).is_intact {
            self.damaged_journal_path = Some(path.to_owned());
        }
        let Some(segment_path) = path.ancestors().skip(1).find(|ancestor| is_segment_path(ancestor)) else { return };
        let Ok(relative_path) = path.strip_prefix(segment_path) else { return };
        let hashes = self.segments.entry(segment_path.to_owned()).or_default();
        if relative_path == Path::new(MANIFEST_FILE_NAME) {
            hashes.expected_checksum = decode_checksummed(bytes).map(|Manifest(_, checksum)| checksum);
        } else {
            hashes.file_hashes.insert(relative_path.to_owned(), XxHash3_64::oneshot(bytes));
        }
    }

    /// Fails with `Damaged` for the first journal or segment that is damaged or incomplete.
    pub fn finish(self) -> Result<(), StoreError> {
        let damaged_segment = self.segments.into_iter().find(|(_, hashes)| {
            let checksum = combine_hashes(hashes.file_hashes.iter().map(|(path, hash)| (path.as_path(), *hash)));
            hashes.expected_checksum != Some(checksum)
        });
        match self.damaged_journal_path.or(damaged_segment.map(|(path, _)| path)) {
            Some(path) => Err(StoreError::Damaged { path }),
            None => Ok(()),
        }
    }
}

fn is_segment_path(path: &Path) -> bool {
    let is_in_log = path.ancestors().nth(2).is_some_and(|root| root.ends_with(get_log_directory(Path::new(""))));
    is_in_log && Segment::from_path(path.to_owned()).is_some()
}
