//! Records a change of `data_dir` in the former directory.
//!
//! The last good config also names the previous `data_dir`, but it is outdated if it could not be written.

use std::fs;
use std::path::{Path, PathBuf, absolute};

use emberwatch_store::write_file_atomically;
use serde::{Deserialize, Serialize};

pub const RELOCATION_FILE_NAME: &str = "moved.json";

/// Both paths are absolute.
#[derive(Serialize, Deserialize)]
struct Relocation {
    /// A gateway with another config may reuse the former directory, and must ignore the record.
    config_path: PathBuf,
    data_dir: PathBuf,
}

/// Returns the `data_dir` of the previous run of `config_path`, or `None` if none is known. If that is the same
/// directory as `data_dir`, so is the returned path.
pub(super) fn find_previous_data_dir(
    config_path: &Path,
    data_dir: &Path,
    last_good_data_dir: Option<PathBuf>,
) -> Option<PathBuf> {
    let mut directory = last_good_data_dir.or_else(|| read_relocation(config_path, data_dir))?;
    let mut visited_directories = vec![directory.clone()];
    while let Some(next_directory) = read_relocation(config_path, &directory)
        && !visited_directories.iter().any(|visited| is_same_path(visited, &next_directory))
    {
        visited_directories.push(next_directory.clone());
        directory = next_directory;
    }
    Some(if is_same_path(&directory, data_dir) { data_dir.to_owned() } else { directory })
}

/// Records that the state in `source_data_dir` is now in `data_dir`. Errors are ignored, since the state's version also
/// prevents a second copy.
pub(super) fn record_relocation(config_path: &Path, source_data_dir: &Path, data_dir: &Path) {
    fs::remove_file(data_dir.join(RELOCATION_FILE_NAME)).ok();
    if let (Ok(config_path), Ok(data_dir)) = (absolute(config_path), absolute(data_dir))
        && let Ok(bytes) = serde_json::to_vec(&Relocation { config_path, data_dir })
    {
        write_file_atomically(&source_data_dir.join(RELOCATION_FILE_NAME), &bytes).ok();
    }
}

fn read_relocation(config_path: &Path, directory: &Path) -> Option<PathBuf> {
    let bytes = fs::read(directory.join(RELOCATION_FILE_NAME)).ok()?;
    let relocation: Relocation = serde_json::from_slice(&bytes).ok()?;
    is_same_path(&relocation.config_path, config_path).then_some(relocation.data_dir)
}

fn is_same_path(path: &Path, other_path: &Path) -> bool {
    let resolve_path = |path: &Path| path.canonicalize().or_else(|_| absolute(path)).ok();
    resolve_path(path) == resolve_path(other_path)
}
