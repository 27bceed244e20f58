//! Restores a backup: validates it, unpacks it into staging directories, and then moves the files into position.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, chown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use emberwatch_config::Config;
use emberwatch_store::{StateFile, encode_state, recover_state};
use jiff::Timestamp;
use tempfile::TempDir;

use super::format::{EntryName, get_parent_directory};
use super::reader::{read_config_text, visit_entries};
use crate::daemon::loading::LastGoodCopies;
use crate::daemon::{DataDirLock, RELOCATION_FILE_NAME, accounts_file, get_fallback_files};

const OWNER_ONLY_MODE: u32 = 0o600;
const GROUP_READABLE_MODE: u32 = 0o640;

/// An unpacked file or directory that is yet to be moved to `destination`.
struct PendingMove {
    staged_path: PathBuf,
    destination: PathBuf,
}

/// Restores the backup at `backup_path`: its config to the absolute `config_path`, and its data to that config's
/// `data_dir`.
///
/// Returns the directory that holds the replaced files, if there were any.
pub fn restore_backup(backup_path: &Path, config_path: &Path) -> Result<Option<PathBuf>> {
    let config_directory = get_parent_directory(config_path);
    let config = load_archived_config(backup_path, config_directory)
        .with_context(|| format!("{} cannot be used", backup_path.display()))?;
    let data_dir = config.data_dir.get_ref();
    let current_data_dir = find_current_data_dir(config_path).filter(|current| current != data_dir);
    let _locks = lock_data_dirs(current_data_dir.as_deref(), data_dir)
        .context("nothing was changed: stop the gateway first, with `sudo systemctl stop emberwatch`")?;

    // Everything is unpacked on its destination's file system before the first move, so a full disk changes nothing.
    fs::create_dir_all(config_directory)?;
    let config_staging = create_staging_directory(config_directory)?;
    let data_staging = create_staging_directory(data_dir)?;
    let mut moves = Vec::new();
    visit_entries(backup_path, |name, contents| {
        let mode = get_file_mode(&name);
        let destination = match &name {
            EntryName::DataFile { relative_path } => {
                return unpack_file(contents, &data_staging.path().join(relative_path), mode, data_dir);
            }
            EntryName::Config => config_path.to_owned(),
            EntryName::LastGoodCopy { suffix } => {
                format!("{}{suffix}", LastGoodCopies(config_path).get_config_copy_path().display()).into()
            }
            EntryName::ReferencedFile { relative_path } => config_directory.join(relative_path),
        };
        let staged_path = config_staging.path().join(name.to_path());
        unpack_file(contents, &staged_path, mode, config_directory)?;
        moves.push(PendingMove { staged_path, destination });
        Ok(())
    })?;
    stage_current_alarm(data_staging.path(), config_path, current_data_dir.as_deref(), data_dir)?;
    moves.extend(plan_data_moves(data_staging.path(), data_dir)?);

    // Otherwise the next start would take the state from the directory that this file names.
    remove_file_if_present(&data_dir.join(RELOCATION_FILE_NAME))?;
    apply_moves(moves, config_directory, data_dir)
}

/// Validates the whole backup and parses its config, so that damage is found before any file is changed.
fn load_archived_config(backup_path: &Path, config_directory: &Path) -> Result<Config> {
    let text = read_config_text(backup_path)?;
    let config = Config::from_toml(&text, config_directory)
        .map_err(|error| error.into_line_error("its config".as_ref(), &text))?;
    Ok(config)
}

fn find_current_data_dir(config_path: &Path) -> Option<PathBuf> {
    let (config, _) = LastGoodCopies(config_path).load_config().ok()?;
    Some(config.data_dir.into_inner())
}

fn lock_data_dirs(current_data_dir: Option<&Path>, restored_data_dir: &Path) -> Result<Vec<DataDirLock>> {
    let data_dirs = current_data_dir.into_iter().chain([restored_data_dir]);
    Ok(data_dirs.map(DataDirLock::acquire).collect::<Result<_, _>>()?)
}

fn remove_file_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("{} cannot be removed", path.display())),
    }
}

fn create_staging_directory(parent: &Path) -> Result<TempDir> {
    tempfile::Builder::new()
        .prefix("restoring-")
        .tempdir_in(parent)
        .with_context(|| format!("{} cannot be written", parent.display()))
}

/// The gateway's group reads the config to find the socket, and may read the log, but needs no keys or accounts.
fn get_file_mode(name: &EntryName) -> u32 {
    match name {
        EntryName::DataFile { relative_path } if relative_path.ends_with(accounts_file::FILE_NAME) => OWNER_ONLY_MODE,
        EntryName::Config | EntryName::DataFile { .. } => GROUP_READABLE_MODE,
        EntryName::LastGoodCopy { .. } | EntryName::ReferencedFile { .. } => OWNER_ONLY_MODE,
    }
}

/// A restore must not reset an alarm, so if the current state holds a latch, it replaces the state in
/// `staging_directory`. `current_data_dir` is that of the config at `config_path`, if it is not `data_dir`.
fn stage_current_alarm(
    staging_directory: &Path,
    config_path: &Path,
    current_data_dir: Option<&Path>,
    data_dir: &Path,
) -> Result<()> {
    let now = Timestamp::now();
    let state = recover_state(data_dir, current_data_dir, &get_fallback_files(config_path), now).state;
    if state.latches.is_empty() {
        return Ok(());
    }
    let staged_path = staging_directory.join(StateFile::FILE_NAME);
    remove_file_if_present(&staged_path)?;
    unpack_file(&mut encode_state(state, now)?.as_slice(), &staged_path, GROUP_READABLE_MODE, data_dir)
}

/// Returns a move into `data_dir` for each top-level entry of `staging_directory`.
fn plan_data_moves(staging_directory: &Path, data_dir: &Path) -> io::Result<Vec<PendingMove>> {
    let mut moves = Vec::new();
    for entry in fs::read_dir(staging_directory)? {
        let file_name = entry?.file_name();
        moves.push(PendingMove {
            staged_path: staging_directory.join(&file_name),
            destination: data_dir.join(&file_name),
        });
    }
    Ok(moves)
}

/// Carries out `moves`. Returns the new directory in `data_dir` that holds the replaced files, if there were any.
fn apply_moves(moves: Vec<PendingMove>, config_directory: &Path, data_dir: &Path) -> Result<Option<PathBuf>> {
    let replaced_directory = data_dir.join(Timestamp::now().strftime("replaced-%Y-%m-%d-%H%M%S%.3f").to_string());
    for (index, PendingMove { staged_path, destination }) in moves.into_iter().enumerate() {
        if destination.exists() {
            create_directories(&replaced_directory, data_dir)?;
            let file_name = destination.file_name().unwrap_or_default();
            let preserved_path = replaced_directory.join(format!("{index}-{}", file_name.display()));
            // Files are copied, because the config's directory may be on another file system than `data_dir`.
            if destination.is_dir() {
                fs::rename(&destination, preserved_path)?;
            } else {
                fs::copy(&destination, preserved_path)?;
            }
        }
        create_directories(get_parent_directory(&destination), config_directory)?;
        fs::rename(staged_path, &destination)
            .with_context(|| format!("{} cannot be replaced", destination.display()))?;
    }
    nix::unistd::sync();
    Ok(replaced_directory.exists().then_some(replaced_directory))
}

/// Writes `contents` to a new file at `path`, with `mode` and the ownership of `reference_path`.
fn unpack_file(contents: &mut dyn Read, path: &Path, mode: u32, reference_path: &Path) -> Result<()> {
    create_directories(get_parent_directory(path), reference_path)?;
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    io::copy(contents, &mut file).with_context(|| format!("{} cannot be written", path.display()))?;
    Ok(copy_ownership(reference_path, path)?)
}

/// Creates `directory` and its missing ancestors, with the ownership of `reference_path`.
fn create_directories(directory: &Path, reference_path: &Path) -> io::Result<()> {
    let missing_directories: Vec<&Path> = directory.ancestors().take_while(|ancestor| !ancestor.exists()).collect();
    fs::create_dir_all(directory)?;
    for created_directory in missing_directories {
        copy_ownership(reference_path, created_directory)?;
    }
    Ok(())
}

/// Gives `path` the owner and group of `reference_path`, so that the gateway's user can use what root restores.
///
/// A failure of `chown` is ignored, because other users may not call it.
fn copy_ownership(reference_path: &Path, path: &Path) -> io::Result<()> {
    let metadata = reference_path.metadata()?;
    chown(path, Some(metadata.uid()), Some(metadata.gid())).ok();
    Ok(())
}
