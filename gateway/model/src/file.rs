//! Reads a model file with a size limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::ModelError;

/// Several times the size of the largest ensemble whose inference is fast enough for detection.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// Reads the file at `path`. A file over `MAX_FILE_BYTES` is rejected without being read in full.
pub fn read_file(path: &Path) -> Result<Vec<u8>, ModelError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| ModelError::Io { cause })?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(ModelError::FileTooLarge { max_bytes: MAX_FILE_BYTES });
    }
    Ok(bytes)
}
