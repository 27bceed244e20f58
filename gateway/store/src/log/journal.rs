use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use emberwatch_core::Fault;

use crate::atomic::write_file_atomically;
use crate::block::{DecodedBlocks, decode_blocks, encode_blocks};
use crate::paths::{JOURNAL_FILE_NAME, allocate_quarantine_path, get_journal_path, get_log_directory};
use crate::record::{Record, sort_and_deduplicate};

/// The journal is compacted once it exceeds this size.
pub(super) const MAX_JOURNAL_BYTES: u64 = 512 << 10;

/// The append-only file that holds records until they are compacted into segments.
pub(super) struct Journal {
    data_dir: PathBuf,
    path: PathBuf,
    /// The file's length after the last write, or `None` if there should be no file.
    expected_length: Option<u64>,
    pub damage_reports: Vec<Fault>,
}

impl Journal {
    /// `is_expected` tells whether the previous run left a journal.
    pub fn new(data_dir: &Path, is_expected: bool) -> Self {
        let path = get_journal_path(data_dir);
        Self {
            data_dir: data_dir.to_owned(),
            path,
            expected_length: is_expected.then_some(0),
            damage_reports: Vec::new(),
        }
    }

    pub fn is_expected(&self) -> bool {
        self.expected_length.is_some()
    }

    /// Reports a journal that was deleted or truncated since the last write.
    pub fn check_for_loss(&mut self) -> io::Result<()> {
        let length = match fs::metadata(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            result => Some(result?.len()),
        };
        if length < self.expected_length {
            self.damage_reports.push(Fault::LogLost { path: self.path.clone() });
        }
        self.expected_length = length;
        Ok(())
    }

    /// Appends all of `records` or none. A new journal is always synced; an existing one only if `must_sync`.
    pub fn append_records(&mut self, records: &[Record], must_sync: bool) -> io::Result<()> {
        self.check_for_loss()?;
        let blocks = encode_blocks(records)?;
        let Some(previous_length) = self.expected_length else {
            // The file is created with its first blocks, so that an empty journal is always a damaged one.
            fs::create_dir_all(get_log_directory(&self.data_dir))?;
            return self.replace_file(&blocks);
        };
        let mut file = OpenOptions::new().append(true).open(&self.path)?;
        let result = file.write_all(&blocks).and_then(|()| if must_sync { file.sync_data() } else { Ok(()) });
        if result.is_ok() {
            self.expected_length = Some(previous_length + blocks.len() as u64);
        } else {
            file.set_len(previous_length).ok();
        }
        result
    }

    fn replace_file(&mut self, blocks: &[u8]) -> io::Result<()> {
        write_file_atomically(&self.path, blocks)?;
        self.expected_length = Some(blocks.len() as u64);
        Ok(())
    }

    /// Returns the journal's records. A damaged journal is copied to quarantine, and rewritten with its intact blocks.
    pub fn read_and_repair(&mut self) -> io::Result<Vec<Record>> {
        self.check_for_loss()?;
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            result => result?,
        };
        let DecodedBlocks { records, is_intact } = decode_blocks(&bytes, |_| true);
        let records = sort_and_deduplicate(records);
        if !is_intact {
            let quarantine_path = allocate_quarantine_path(&self.data_dir, JOURNAL_FILE_NAME)?;
            write_file_atomically(&quarantine_path, &bytes)?;
            self.damage_reports.push(Fault::LogDamaged { quarantine_path });
            if records.is_empty() {
                self.remove_file()?;
            } else {
                self.replace_file(&encode_blocks(&records)?)?;
            }
        }
        Ok(records)
    }

    pub fn is_oversized(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|metadata| metadata.len() > MAX_JOURNAL_BYTES)
    }

    pub fn remove_file(&mut self) -> io::Result<()> {
        fs::remove_file(&self.path)?;
        self.expected_length = None;
        Ok(())
    }
}
