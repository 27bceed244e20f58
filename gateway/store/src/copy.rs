//! Makes a complete copy of the log while the gateway may be writing it.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use crate::block::encode_blocks;
use crate::error::StoreError;
use crate::manifest::MANIFEST_FILE_NAME;
use crate::partition::Partition;
use crate::paths::get_journal_path;
use crate::query::JournalSnapshot;
use crate::segment::{Segment, list_segments};

/// Passes the path and the content of each file to `write_file`. A record may be in two files; readers deduplicate.
pub fn copy_log(data_dir: &Path, mut write_file: impl FnMut(&Path, &[u8]) -> io::Result<()>) -> Result<(), StoreError> {
    // Records move only from the journal to a partition, and then to a later one, so this order misses none.
    // The index and the inventory are not copied, since the writer derives them from the segments.
    let journal_records = JournalSnapshot::read(data_dir)?.decode_records(|_| true).records;
    if !journal_records.is_empty() {
        write_file(&get_journal_path(data_dir), &encode_blocks(&journal_records)?)?;
    }
    for partition in Partition::ALL {
        let mut visited_paths = HashSet::new();
        // A segment that disappears has expired or been replaced, so list again until no new segment appears.
        loop {
            let mut segments = list_segments(data_dir, partition)?;
            segments.retain(|segment| visited_paths.insert(segment.path.clone()));
            if segments.is_empty() {
                break;
            }
            for segment in &segments {
                copy_segment(segment, &mut write_file)?;
            }
        }
    }
    Ok(())
}

/// Copies nothing if `segment` is removed while it is being read.
fn copy_segment(segment: &Segment, mut write_file: impl FnMut(&Path, &[u8]) -> io::Result<()>) -> io::Result<()> {
    let manifest = fs::read(segment.path.join(MANIFEST_FILE_NAME));
    let mut files = segment.read_files()?.content;
    if let Ok(manifest) = manifest {
        files.insert(MANIFEST_FILE_NAME.into(), manifest);
    }
    if segment.path.exists() {
        for (relative_path, bytes) in &files {
            write_file(&segment.path.join(relative_path), bytes)?;
        }
    }
    Ok(())
}
