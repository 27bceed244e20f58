//! File operations that survive a power cut.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

/// Replaces `path`, and keeps its owner and permissions. After a power cut it holds all the old bytes or all the new.
pub fn write_file_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_file(path, bytes, 0o666, path)
}

/// As [`write_file_atomically`], for `contents` that are too large to hold in memory.
pub(crate) fn write_stream_atomically(path: &Path, contents: impl Read) -> io::Result<()> {
    replace_file(path, contents, 0o666, path)
}

/// Atomically writes a file that only the owner of its directory can read, even if root writes it.
pub fn write_private_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_file(path, bytes, 0o600, path.parent().unwrap_or(path))
}

/// The new file takes the owner of `reference_path`. If that is a file, its permissions also override `mode`.
fn replace_file(path: &Path, contents: impl Read, mode: u32, reference_path: &Path) -> io::Result<()> {
    let temp_path = path.with_added_extension("new");
    let reference = reference_path.metadata().ok();
    fs::remove_file(&temp_path).ok();
    let result = create_file(&temp_path, contents, mode, reference).and_then(|()| rename_and_sync(&temp_path, path));
    if result.is_err() {
        fs::remove_file(&temp_path).ok();
    }
    result
}

fn create_file(path: &Path, mut contents: impl Read, mode: u32, reference: Option<Metadata>) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    if let Some(reference) = reference {
        // Only root can change the owner, and only root needs to, so a failure is ignored.
        fchown(&file, Some(reference.uid()), Some(reference.gid())).ok();
        if reference.is_file() {
            file.set_permissions(reference.permissions()).ok();
        }
    }
    io::copy(&mut contents, &mut file)?;
    file.sync_all()
}

/// Writes `path` in place, then syncs it and its directory.
pub(crate) fn write_and_sync(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    sync_parent_directory(path)
}

pub(crate) fn rename_and_sync(source: &Path, destination: &Path) -> io::Result<()> {
    fs::rename(source, destination)?;
    sync_parent_directory(destination)
}

pub(crate) fn sync_parent_directory(path: &Path) -> io::Result<()> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    File::open(parent.unwrap_or(Path::new(".")))?.sync_all()
}
