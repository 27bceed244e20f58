//! Creates and locks `data_dir`.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

pub const OUTBOX_FILE_NAME: &str = "outbox-1.json";

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error("another gateway is already running with the data_dir {}", data_dir.display())]
    AlreadyLocked { data_dir: PathBuf },
    #[error("{} cannot be opened: {cause}", data_dir.display())]
    OpenFailed { data_dir: PathBuf, cause: io::Error },
}

/// An exclusive lock on `data_dir`, held until it is dropped.
pub struct DataDirLock {
    data_dir: PathBuf,
    /// `None` if the directory could not be opened.
    directory: Option<File>,
}

impl DataDirLock {
    /// Fails only if another process holds the lock. An unusable `data_dir` must not prevent detection, so it is left
    /// to the storage workers to raise as a fault.
    pub fn acquire(data_dir: &Path) -> Result<Self, LockError> {
        let directory = match lock_directory(data_dir) {
            Err(LockError::OpenFailed { .. }) => None,
            result => Some(result?),
        };
        Ok(Self { data_dir: data_dir.to_owned(), directory })
    }

    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    /// Creates and locks `data_dir` again, unless it is still the locked directory. Returns `true` if the locked
    /// directory had been deleted or replaced.
    pub fn renew(&mut self) -> Result<bool, LockError> {
        if let Some(Ok(locked)) = self.directory.as_ref().map(File::metadata) {
            match self.data_dir.metadata() {
                Ok(current) if (current.dev(), current.ino()) == (locked.dev(), locked.ino()) => return Ok(false),
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    return Err(LockError::OpenFailed { data_dir: self.data_dir.clone(), cause });
                }
                _ => {}
            }
        }
        Ok(self.directory.replace(lock_directory(&self.data_dir)?).is_some())
    }
}

fn lock_directory(data_dir: &Path) -> Result<File, LockError> {
    let directory = create_data_dir(data_dir)
        .and_then(|()| File::open(data_dir))
        .map_err(|cause| LockError::OpenFailed { data_dir: data_dir.to_owned(), cause })?;
    match directory.try_lock() {
        Err(TryLockError::WouldBlock) => Err(LockError::AlreadyLocked { data_dir: data_dir.to_owned() }),
        // A file system without locks is still usable.
        _ => Ok(directory),
    }
}

pub(super) fn create_data_dir(data_dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o750).create(data_dir)
}
