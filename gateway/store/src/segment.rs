//! A directory `FIRST-LAST` that holds a small sled database and its manifest. Its content never changes.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use crate::atomic::rename_and_sync;
use crate::block::decode_blocks;
use crate::checksummed::Checksummed;
use crate::database::{open_database, query_database};
use crate::error::StoreError;
use crate::file_set::{FileSet, compute_checksum, list_directory, read_tree, remove_tree};
use crate::filter::{RecordFilter, RecordSelector, has_overlap};
use crate::manifest::{DATABASE_FORMAT, MANIFEST_FILE_NAME, Manifest, SegmentSummary};
use crate::partition::Partition;
use crate::paths::get_partition_directory;
use crate::record::{Record, sort_and_deduplicate};

const TOMBSTONE_PREFIX: &str = "removed_";

pub(crate) struct Segment {
    pub path: PathBuf,
    pub first_number: u64,
    pub last_number: u64,
    /// Read on first use, since a partition can have thousands of segments. It holds `None` if the file is damaged.
    manifest: OnceCell<Option<Manifest>>,
}

/// Data from a segment, and whether the segment matched its manifest when it was read.
pub(crate) struct SegmentRead<T> {
    pub content: T,
    pub is_intact: bool,
}

pub(crate) fn get_segment_path(data_dir: &Path, partition: Partition, first_number: u64, last_number: u64) -> PathBuf {
    get_partition_directory(data_dir, partition).join(format!("{first_number:012}-{last_number:012}"))
}

/// Returns the segments of `partition`, oldest first. A segment that was superseded precedes its replacement.
pub(crate) fn list_segments(data_dir: &Path, partition: Partition) -> io::Result<Vec<Segment>> {
    let paths = list_directory(&get_partition_directory(data_dir, partition))?;
    let mut segments: Vec<Segment> = paths.into_iter().filter_map(Segment::from_path).collect();
    segments.sort_by_key(|segment| (segment.first_number, segment.last_number));
    Ok(segments)
}

/// Returns the paths of the tombstones in `partition`. See [`Segment::remove`].
pub(crate) fn list_tombstones(data_dir: &Path, partition: Partition) -> io::Result<Vec<PathBuf>> {
    let mut paths = list_directory(&get_partition_directory(data_dir, partition))?;
    paths.retain(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(TOMBSTONE_PREFIX)));
    Ok(paths)
}

/// Deletes the files in the tombstone at `path`, and keeps the directory.
pub(crate) fn clear_tombstone(path: &Path) -> io::Result<()> {
    for entry in list_directory(path)? {
        if entry.is_dir() { remove_tree(&entry) } else { fs::remove_file(&entry) }?;
    }
    Ok(())
}

impl Segment {
    pub fn new(path: PathBuf, first_number: u64, last_number: u64) -> Self {
        Self { path, first_number, last_number, manifest: OnceCell::new() }
    }

    /// Returns `None` if the name of `path` is not `FIRST-LAST`.
    pub fn from_path(path: PathBuf) -> Option<Self> {
        let (first, last) = path.file_name()?.to_str()?.split_once('-')?;
        let first_number = first.parse().ok()?;
        let last_number = last.parse().ok()?;
        Some(Self::new(path, first_number, last_number))
    }

    fn get_manifest(&self) -> Option<&Manifest> {
        self.manifest
            .get_or_init(|| Checksummed::read(&self.path.join(MANIFEST_FILE_NAME)).ok()?.into_intact())
            .as_ref()
    }

    /// Returns `None` if the manifest is damaged.
    pub fn get_summary(&self) -> Option<&SegmentSummary> {
        self.get_manifest().map(|Manifest(summary, _)| summary)
    }

    /// Returns false only if the segment's name or summary shows that none of its records matches `filter`.
    pub fn may_match(&self, filter: &RecordFilter) -> bool {
        has_overlap(&(self.first_number..=self.last_number), &filter.number_range)
            && self.get_summary().is_none_or(|summary| {
                has_overlap(&summary.time_range, &filter.time_range)
                    && has_overlap(&summary.run_ms_range, &filter.run_ms_range)
            })
    }

    /// Reads every file except the manifest. An unreadable file counts as damage, unless permission is denied.
    pub fn read_files(&self) -> io::Result<SegmentRead<FileSet>> {
        let mut files = FileSet::new();
        if let Err(error) = read_tree(&self.path, &mut files)
            && error.kind() == ErrorKind::PermissionDenied
        {
            return Err(error);
        }
        files.remove(Path::new(MANIFEST_FILE_NAME));
        let is_intact = self.get_manifest().is_some_and(|Manifest(_, expected)| compute_checksum(&files) == *expected);
        Ok(SegmentRead { content: files, is_intact })
    }

    pub fn is_intact(&self) -> io::Result<bool> {
        Ok(self.read_files()?.is_intact)
    }

    pub fn read_all_records(&self) -> Result<SegmentRead<Vec<Record>>, StoreError> {
        self.read_records(&RecordSelector::from_ranges(&RecordFilter::ALL))
    }

    /// Returns the records that match `selector`, in order.
    ///
    /// The checksum is verified first, because sled repairs damage silently or panics on it. Where sled cannot be
    /// used, the files are scanned for intact blocks, which is slower and finds the same records.
    pub fn read_records(&self, selector: &RecordSelector) -> Result<SegmentRead<Vec<Record>>, StoreError> {
        let format = self.get_summary().and_then(|summary| summary.format);
        if let Some(format) = format.filter(|format| *format > DATABASE_FORMAT) {
            return Err(StoreError::UnsupportedFormat { format });
        }
        let SegmentRead { content: files, is_intact } = self.read_files()?;
        let is_stable = self.get_summary().is_some_and(|summary| summary.is_stable);
        if is_intact
            && is_stable
            && let Some(records) = self.query_in_place(selector)
        {
            return Ok(SegmentRead { content: records, is_intact });
        }
        let decode_file = |bytes: Vec<u8>| decode_blocks(&bytes, |record| selector.matches_record(record)).records;
        Ok(SegmentRead {
            content: sort_and_deduplicate(files.into_values().flat_map(decode_file).collect()),
            is_intact,
        })
    }

    /// Returns `None` if sled fails. It has no read-only mode, so it needs write access and an exclusive lock.
    fn query_in_place(&self, selector: &RecordSelector) -> Option<Vec<Record>> {
        // Given the segment's own path, sled would create it again if the writer had just removed it.
        let directory = File::open(&self.path).ok()?;
        let descriptor_path = PathBuf::from(format!("/proc/self/fd/{}", directory.as_raw_fd()));
        // A backup omits this directory if it is empty, and a query by root would create it with the wrong owner.
        if !descriptor_path.join("blobs").is_dir() {
            return None;
        }
        let query = || query_database(&open_database(&descriptor_path).ok()?, selector).ok();
        // sled panics if the sync at its close fails.
        let records = panic::catch_unwind(AssertUnwindSafe(query)).ok()??;
        // If the segment has been removed meanwhile, sled may have seen only some of its files.
        self.path.exists().then_some(records)
    }

    pub fn get_tombstone_path(&self) -> PathBuf {
        self.path.with_file_name(format!("{TOMBSTONE_PREFIX}{}_{}", self.first_number, self.last_number))
    }

    /// Renames the segment to a tombstone and empties that, so that a concurrent reader finds all files or none.
    ///
    /// The tombstone tells a removal from a loss until the inventory is saved, and needs no space on a full disk.
    pub fn remove(&self) -> io::Result<()> {
        let tombstone_path = self.get_tombstone_path();
        remove_tree(&tombstone_path)?;
        rename_and_sync(&self.path, &tombstone_path)?;
        clear_tombstone(&tombstone_path)
    }
}
