use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::error::is_missing_file;

/// The metadata that changes when a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    device: u64,
    inode: u64,
    size_bytes: u64,
    modified_at: (i64, i64),
}

impl FileStamp {
    /// Returns `None` if `path` does not exist.
    pub fn from_path(path: &Path) -> io::Result<Option<Self>> {
        match path.metadata() {
            Err(error) if is_missing_file(&error) => Ok(None),
            result => Ok(Some(Self::from_metadata(&result?))),
        }
    }

    pub fn from_metadata(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size_bytes: metadata.len(),
            modified_at: (metadata.mtime(), metadata.mtime_nsec()),
        }
    }
}
