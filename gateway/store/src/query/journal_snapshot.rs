use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::block::{DecodedBlocks, decode_blocks};
use crate::paths::get_journal_path;
use crate::record::{Record, sort_and_deduplicate};

/// The compressed content of the journal at one instant.
pub(crate) struct JournalSnapshot {
    /// `None` if there was no journal.
    bytes: Option<Vec<u8>>,
    path: PathBuf,
}

impl JournalSnapshot {
    pub fn read(data_dir: &Path) -> io::Result<Self> {
        let path = get_journal_path(data_dir);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            result => Some(result?),
        };
        Ok(Self { bytes, path })
    }

    /// Returns the records that pass `is_selected`, in order.
    pub fn decode_records(&self, is_selected: impl Fn(&Record) -> bool) -> DecodedBlocks {
        let Some(bytes) = &self.bytes else { return DecodedBlocks { records: Vec::new(), is_intact: true } };
        let DecodedBlocks { records, is_intact } = decode_blocks(bytes, is_selected);
        // If the file's length has changed since it was read, an incomplete block is an append in progress.
        let has_changed = || !fs::metadata(&self.path).is_ok_and(|metadata| metadata.len() == bytes.len() as u64);
        DecodedBlocks { records: sort_and_deduplicate(records), is_intact: is_intact || has_changed() }
    }
}
