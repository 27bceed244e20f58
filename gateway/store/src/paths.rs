//! The layout of `data_dir`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::partition::Partition;

pub(crate) const JOURNAL_FILE_NAME: &str = "journal.gz";

/// `v1` is the version of the layout and of the records. Each manifest states the format of its own database.
pub(crate) fn get_log_directory(data_dir: &Path) -> PathBuf {
    data_dir.join("log/v1")
}

pub fn get_journal_path(data_dir: &Path) -> PathBuf {
    get_log_directory(data_dir).join(JOURNAL_FILE_NAME)
}

pub(crate) fn get_partition_directory(data_dir: &Path, partition: Partition) -> PathBuf {
    get_log_directory(data_dir).join(partition.as_str())
}

pub(crate) fn get_index_directory(data_dir: &Path) -> PathBuf {
    get_log_directory(data_dir).join("index")
}

pub(crate) fn get_inventory_path(data_dir: &Path) -> PathBuf {
    get_log_directory(data_dir).join("inventory.json")
}

/// An empty file outside the log's directory, which shows that there has been a log.
pub(crate) fn get_creation_marker_path(data_dir: &Path) -> PathBuf {
    data_dir.join("log-created")
}

/// Where a segment is built. It is on the log's file system, so the final rename is atomic.
pub(crate) fn get_scratch_directory(data_dir: &Path) -> PathBuf {
    get_log_directory(data_dir).join("scratch")
}

/// Returns an unused path `damaged/N-name` for a damaged file or directory. Nothing there is ever deleted.
pub fn allocate_quarantine_path(data_dir: &Path, name: &str) -> io::Result<PathBuf> {
    let directory = data_dir.join("damaged");
    fs::create_dir_all(&directory)?;
    let mut candidates = (1..u32::MAX).map(|number| directory.join(format!("{number}-{name}")));
    candidates.find(|path| !path.exists()).ok_or(io::ErrorKind::AlreadyExists.into())
}
