//! Builds segments in the scratch directory. Each appears whole and synced, or not at all.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::statvfs::statvfs;

use crate::atomic::{rename_and_sync, sync_parent_directory, write_and_sync};
use crate::block::split_by_size;
use crate::checksummed::encode_checksummed;
use crate::database::{DatabaseEntry, encode_entries, open_database, query_database};
use crate::error::StoreError;
use crate::file_set::{FileSet, compute_checksum, read_tree, remove_tree};
use crate::filter::{RecordFilter, RecordSelector};
use crate::manifest::{DATABASE_FORMAT, MANIFEST_FILE_NAME, Manifest, SegmentSummary};
use crate::partition::Partition;
use crate::paths::get_scratch_directory;
use crate::record::Record;
use crate::renames::is_rename_record;
use crate::segment::get_segment_path;

/// A segment ends once it holds this much text. This bounds the memory of a query.
pub(super) const MAX_SEGMENT_TEXT_BYTES: usize = 4 << 20;
const DISK_BLOCK_BYTES: u64 = 4096;
/// An allowance for the manifest and the directories.
const OVERHEAD_BYTES: u64 = 3 * DISK_BLOCK_BYTES;
/// The free space that a segment needs in addition to its values.
const SPACE_MARGIN_BYTES: u64 = 20 * DISK_BLOCK_BYTES;
/// The first reopening writes sled's snapshot. The second normally changes nothing.
const MAX_REOPEN_COUNT: usize = 4;
/// sled's threads can hold its file lock for a moment after the database is dropped.
const REOPEN_TIMEOUT: Duration = Duration::from_secs(5);

/// Writes `records`, which must be in order, as one or more new segments of `partition`.
pub(super) fn write_segments(data_dir: &Path, partition: Partition, records: &[Record]) -> Result<(), StoreError> {
    for run in split_by_size(records, MAX_SEGMENT_TEXT_BYTES) {
        let path = get_segment_path(data_dir, partition, run[0].number, run[run.len() - 1].number);
        write_segment(data_dir, &path, run)?;
    }
    Ok(())
}

/// Writes `records`, which must be in order, as a new segment at `path`.
pub(super) fn write_segment(data_dir: &Path, path: &Path, records: &[Record]) -> Result<(), StoreError> {
    let (Some(parent), Some(last_record)) = (path.parent(), records.last()) else { return Ok(()) };
    let scratch_directory = get_scratch_directory(data_dir);
    remove_tree(&scratch_directory)?;
    fs::create_dir_all(parent)?;
    sync_parent_directory(parent)?;
    if let Err(error) = build_segment(&scratch_directory, records, last_record) {
        remove_tree(&scratch_directory).ok();
        return Err(error);
    }
    Ok(rename_and_sync(&scratch_directory, path)?)
}

fn build_segment(directory: &Path, records: &[Record], last_record: &Record) -> Result<(), StoreError> {
    let entries = encode_entries(records)?;
    let compressed_bytes = entries.iter().map(|entry| entry.value.len()).sum();
    fs::create_dir(directory)?;
    // sled may panic on a full disk.
    require_free_space(directory, compressed_bytes as u64 + SPACE_MARGIN_BYTES)?;
    let database = open_database(directory)?;
    for DatabaseEntry { key, value } in entries {
        database.insert(key, value)?;
    }
    database.flush()?;
    drop(database);
    let (files, is_stable) = verify_database(directory, records.len())?;
    // sled's flush is not an `fsync`.
    for relative_path in files.keys() {
        File::open(directory.join(relative_path))?.sync_all()?;
    }
    File::open(directory.join("blobs"))?.sync_all()?;
    let times = records.iter().map(|record| record.time);
    let run_times = records.iter().map(|record| record.run_ms);
    let file_sizes = files.values().map(|bytes| (bytes.len() as u64).next_multiple_of(DISK_BLOCK_BYTES));
    let summary = SegmentSummary {
        time_range: times.clone().fold(last_record.time, Ord::min)..=times.fold(last_record.time, Ord::max),
        run_ms_range: run_times.clone().fold(u64::MAX, Ord::min)..=run_times.fold(0, Ord::max),
        last_time: last_record.time,
        compressed_bytes,
        disk_bytes: file_sizes.sum::<u64>() + OVERHEAD_BYTES,
        format: Some(DATABASE_FORMAT),
        is_stable,
        text_bytes: records.iter().map(Record::estimate_text_bytes).sum(),
        has_renames: records.iter().any(is_rename_record),
    };
    let manifest = encode_checksummed(&Manifest(summary, compute_checksum(&files)))?;
    Ok(write_and_sync(&directory.join(MANIFEST_FILE_NAME), &manifest)?)
}

/// Reopens the database until that changes none of its files. Returns them, and whether that point was reached.
fn verify_database(directory: &Path, expected: usize) -> Result<(FileSet, bool), StoreError> {
    let mut files = FileSet::new();
    for reopen_index in 0..MAX_REOPEN_COUNT {
        let database = reopen_database(directory)?;
        if reopen_index > 0 {
            let actual = query_database(&database, &RecordSelector::from_ranges(&RecordFilter::ALL))?.len();
            if actual != expected {
                return Err(StoreError::VerificationFailed { path: directory.to_owned(), expected, actual });
            }
        }
        drop(database);
        wait_for_close(directory)?;
        let previous_files = std::mem::take(&mut files);
        read_tree(directory, &mut files)?;
        if files == previous_files {
            return Ok((files, true));
        }
    }
    Ok((files, false))
}

fn reopen_database(directory: &Path) -> Result<sled::Db, StoreError> {
    wait_for_close(directory)?;
    Ok(open_database(directory)?)
}

/// Waits until sled has released its lock on the database in `directory`.
fn wait_for_close(directory: &Path) -> io::Result<()> {
    let file = File::open(directory.join("db"))?;
    let deadline = Instant::now() + REOPEN_TIMEOUT;
    while let Err(error) = file.try_lock() {
        if Instant::now() > deadline {
            return Err(error.into());
        }
        sleep(Duration::from_millis(1));
    }
    file.unlock()
}

fn require_free_space(directory: &Path, required_bytes: u64) -> Result<(), StoreError> {
    let statistics = statvfs(directory).map_err(io::Error::from)?;
    let available_bytes = u128::from(statistics.blocks_available()) * u128::from(statistics.fragment_size());
    // A file system without a size, such as ramfs, reports no blocks at all.
    if statistics.blocks() > 0 && available_bytes < u128::from(required_bytes) {
        return Err(StoreError::InsufficientSpace { required_bytes, available_bytes: available_bytes as u64 });
    }
    Ok(())
}
