//! The layout of the state file: two slots of equal size, each holding one checksummed line and padded with spaces.
//!
//! A save overwrites and syncs one slot and then the other, so it allocates no disk space, and an interrupted save
//! leaves one slot valid. Between saves both hold the newest state, so damage to either loses nothing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::error::{StateError, is_missing_file};
use super::record::StateRecord;
use super::stamp::FileStamp;
use crate::atomic::write_stream_atomically;

/// The slots share no file system block, so a torn write damages only one.
const SLOT_ALIGNMENT_BYTES: u64 = 4096;
/// Limits the memory that reading a damaged file takes. It is several times the state of the largest site.
const MAX_RECORD_BYTES: u64 = 32 << 20;
const PADDING: u8 = b' ';

/// What is needed to overwrite a file's slots in place.
pub(super) struct SlotLayout {
    pub slot_bytes: u64,
    /// For each slot, how many leading bytes may differ from the padding.
    used_bytes: [u64; 2],
    /// The slot that is written first. The other holds the newest valid record.
    first_index: usize,
}

pub(super) struct FileContents {
    /// The newest valid record.
    pub record: StateRecord,
    pub damaged_slot_index: Option<usize>,
    /// `None` if the file has format 1 or a wrong size.
    pub layout: Option<SlotLayout>,
}

pub(super) fn read_state_file(path: &Path) -> Result<FileContents, StateError> {
    let file = match File::open(path) {
        Err(error) if is_missing_file(&error) => return Err(StateError::Missing),
        result => result?,
    };
    let file_bytes = file.metadata()?.len();
    let slot_bytes = file_bytes / 2;
    // A read error in one slot must not hide the other.
    let slots = [0, slot_bytes].map(|offset| read_slot(&file, offset).ok().flatten());
    let used_bytes = slots.each_ref().map(|slot| slot.as_ref().map_or(slot_bytes, |(_, line_bytes)| *line_bytes));
    let (record, first_index, damaged_slot_index) = match slots.map(|slot| slot.map(|(record, _)| record)) {
        [Some(record), Some(other)] if record.version.sequence > other.version.sequence => (record, 1, None),
        [Some(_), Some(record)] => (record, 0, None),
        [Some(record), None] => (record, 1, Some(1)),
        [None, Some(record)] => (record, 0, Some(0)),
        [None, None] => {
            let record = StateRecord::decode_document(&read_document(&file)?)?;
            return Ok(FileContents { record, damaged_slot_index: None, layout: None });
        }
    };
    let has_valid_size = file_bytes.is_multiple_of(2 * SLOT_ALIGNMENT_BYTES) && used_bytes[0] <= slot_bytes;
    let layout = has_valid_size.then_some(SlotLayout { slot_bytes, used_bytes, first_index });
    Ok(FileContents { record, damaged_slot_index, layout })
}

/// Returns the record at `offset` and the length of its line, or `None` if it is invalid.
fn read_slot(mut file: &File, offset: u64) -> io::Result<Option<(StateRecord, u64)>> {
    file.seek(SeekFrom::Start(offset))?;
    let mut line = Vec::new();
    BufReader::new(file.take(MAX_RECORD_BYTES)).read_until(b'\n', &mut line)?;
    Ok(StateRecord::decode_line(&line).map(|record| (record, line.len() as u64)))
}

fn read_document(mut file: &File) -> io::Result<Vec<u8>> {
    file.rewind()?;
    let mut bytes = Vec::new();
    file.take(MAX_RECORD_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl SlotLayout {
    /// Atomically replaces `path` with a file whose slots each hold `line` and at least `spare_bytes` of padding.
    ///
    /// The padding is written, not just allocated, since the first write to an allocated extent can need space.
    pub fn create_file(path: &Path, line: &[u8], spare_bytes: u64) -> io::Result<Self> {
        let line_bytes = line.len() as u64;
        let slot_bytes = (line_bytes + spare_bytes).next_multiple_of(SLOT_ALIGNMENT_BYTES);
        let stream_slot = || line.chain(io::repeat(PADDING)).take(slot_bytes);
        write_stream_atomically(path, stream_slot().chain(stream_slot()))?;
        Ok(Self { slot_bytes, used_bytes: [line_bytes; 2], first_index: 0 })
    }

    /// Writes `line`, which must fit a slot, to both slots. Sets `stamp` to that of the file, also after a failed write.
    pub fn overwrite_slots(&mut self, path: &Path, line: &[u8], stamp: &mut Option<FileStamp>) -> io::Result<()> {
        let file = File::options().write(true).open(path)?;
        let result = self.overwrite_next_slot(&file, line).and_then(|()| self.overwrite_next_slot(&file, line));
        *stamp = Some(FileStamp::from_metadata(&file.metadata()?));
        result
    }

    fn overwrite_next_slot(&mut self, file: &File, line: &[u8]) -> io::Result<()> {
        let used_bytes = &mut self.used_bytes[self.first_index];
        *used_bytes = (*used_bytes).max(line.len() as u64);
        let mut bytes = line.to_vec();
        bytes.resize(*used_bytes as usize, PADDING);
        file.write_all_at(&bytes, self.first_index as u64 * self.slot_bytes)?;
        file.sync_data()?;
        *used_bytes = line.len() as u64;
        self.first_index = 1 - self.first_index;
        Ok(())
    }
}
