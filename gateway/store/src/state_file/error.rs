use std::io::{self, ErrorKind};

/// A failure of the state file. Where a message says "it", the caller has named the file.
#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is missing")]
    Missing,
    #[error("it is damaged: {0}")]
    InvalidJson(#[from] serde_json::Error),
    #[error("it has format {format}, which this release does not read")]
    UnsupportedFormat { format: u32 },
    #[error("slot {slot_index} is damaged or incompletely written")]
    DamagedSlot { slot_index: usize },
    #[error("both slots are damaged")]
    NoValidSlot,
    #[error("it is not writable, so the previous run may not have saved its state: {0}")]
    NotWritable(io::Error),
    #[error("a save was failing when the previous run ended")]
    SaveFailed,
}

pub(super) fn is_missing_file(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
