//! Reads, hashes and deletes directory trees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use twox_hash::XxHash3_64;

/// The content of each file, by its path relative to the root of the tree.
pub(crate) type FileSet = BTreeMap<PathBuf, Vec<u8>>;

pub(crate) fn compute_checksum(files: &FileSet) -> u64 {
    combine_hashes(files.iter().map(|(path, bytes)| (path.as_path(), XxHash3_64::oneshot(bytes))))
}

/// Combines each file's path and content hash, in path order. The result is stored, so the algorithm must not change.
pub(crate) fn combine_hashes<'a>(files: impl Iterator<Item = (&'a Path, u64)>) -> u64 {
    let hashes = files.flat_map(|(path, hash)| [XxHash3_64::oneshot(path.as_os_str().as_encoded_bytes()), hash]);
    XxHash3_64::oneshot(&hashes.flat_map(u64::to_le_bytes).collect::<Vec<u8>>())
}

/// Adds the tree under `root` to `files`. It continues past an unreadable file, and returns the first error.
pub(crate) fn read_tree(root: &Path, files: &mut FileSet) -> io::Result<()> {
    read_subtree(root, Path::new(""), files)
}

fn read_subtree(root: &Path, subdirectory: &Path, files: &mut FileSet) -> io::Result<()> {
    let mut result = Ok(());
    for entry in root.join(subdirectory).read_dir()? {
        let entry = entry?;
        let relative_path = subdirectory.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            result = result.and(read_subtree(root, &relative_path, files));
            continue;
        }
        match fs::read(entry.path()) {
            Ok(bytes) => {
                files.insert(relative_path, bytes);
            }
            Err(error) => result = result.and(Err(error)),
        }
    }
    result
}

/// Deletes the tree under `root`, if it exists.
pub(crate) fn remove_tree(root: &Path) -> io::Result<()> {
    match fs::remove_dir_all(root) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

/// Returns the paths of the entries of `directory`, or none if it does not exist.
pub(crate) fn list_directory(directory: &Path) -> io::Result<Vec<PathBuf>> {
    match directory.read_dir() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.path())).collect(),
    }
}
