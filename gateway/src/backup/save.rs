//! Writes a backup. The gateway may be running meanwhile.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use emberwatch_config::Config;
use emberwatch_core::Fault;
use emberwatch_store::{StateFile, copy_log, export_state, verify_log};
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use super::format::{EntryName, get_parent_directory};
use super::verification::verify_backup;
use crate::daemon::loading::LastGoodCopies;
use crate::daemon::{OUTBOX_FILE_NAME, accounts_file};

/// A file to copy into the archive.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SourceFile {
    entry_path: PathBuf,
    source_path: PathBuf,
}

impl SourceFile {
    fn new(name: &EntryName, source_path: PathBuf) -> Self {
        Self { entry_path: name.to_path(), source_path }
    }
}

/// The contents of a backup, apart from the config, the state and the log.
#[derive(Default)]
struct FileSelection {
    included_files: BTreeSet<SourceFile>,
    /// Files that the config references, but that are outside its directory.
    omitted_paths: Vec<PathBuf>,
}

pub struct SavedBackup {
    /// Files that the config references, but that are outside its directory.
    pub omitted_paths: Vec<PathBuf>,
    /// A latched fault which says that the gateway has lost data.
    pub data_loss_fault: Option<Fault>,
}

/// Saves a backup at `backup_path`. `config` comes from `config_path` or from its last good copy. All paths are
/// absolute.
///
/// Fails, and leaves no file, if the data is missing or damaged, or the backup cannot be read back.
pub fn save_backup(backup_path: &Path, config: &Config, config_path: &Path, data_dir: &Path) -> Result<SavedBackup> {
    let state_path = data_dir.join(StateFile::FILE_NAME);
    let state = export_state(data_dir).with_context(|| format!("{} cannot be read", state_path.display()))?;
    verify_log(data_dir).context("the log cannot be copied")?;
    let backup_directory = get_parent_directory(backup_path);
    fs::create_dir_all(backup_directory)?;
    let selection = select_files(config, config_path, data_dir)?;
    // The temporary file is readable only by its owner, and is renamed only once it is verified.
    let temp_file = NamedTempFile::new_in(backup_directory)?;
    write_archive(BufWriter::new(&temp_file), config, &state, &selection.included_files, data_dir)?;
    temp_file.as_file().sync_all()?;
    let data_loss_fault = verify_backup(temp_file.path(), data_dir)?;
    temp_file.persist(backup_path)?;
    File::open(backup_directory)?.sync_all()?;
    Ok(SavedBackup { omitted_paths: selection.omitted_paths, data_loss_fault })
}

fn select_files(config: &Config, config_path: &Path, data_dir: &Path) -> io::Result<FileSelection> {
    let mut selection = FileSelection::default();
    let config_directory = get_parent_directory(config_path);

    let last_good_path = LastGoodCopies(config_path).get_config_copy_path();
    for entry in fs::read_dir(config_directory)?.flatten() {
        let path = entry.path();
        if let Some(suffix) = path.to_str().and_then(|path| path.strip_prefix(last_good_path.to_str()?))
            && !path.is_dir()
        {
            let name = EntryName::LastGoodCopy { suffix: suffix.to_owned() };
            selection.included_files.insert(SourceFile::new(&name, path));
        }
    }

    for path in config.iter_referenced_files() {
        if let Ok(relative_path) = path.strip_prefix(config_directory)
            && relative_path.components().all(|component| component != Component::ParentDir)
        {
            let name = EntryName::ReferencedFile { relative_path: relative_path.to_owned() };
            selection.included_files.insert(SourceFile::new(&name, path.clone()));
        } else {
            selection.omitted_paths.push(path.clone());
        }
    }

    for file_name in [accounts_file::FILE_NAME, OUTBOX_FILE_NAME] {
        let name = EntryName::DataFile { relative_path: file_name.into() };
        selection.included_files.insert(SourceFile::new(&name, data_dir.join(file_name)));
    }
    Ok(selection)
}

/// Writes `config`, the exported `state`, those of `files` that exist, and the log in `data_dir`.
fn write_archive(
    writer: impl Write,
    config: &Config,
    state: &[u8],
    files: &BTreeSet<SourceFile>,
    data_dir: &Path,
) -> Result<()> {
    // Nearly all of the data is compressed already, so gzip is used only for its checksum.
    let mut archive = tar::Builder::new(GzEncoder::new(writer, Compression::none()));
    append_entry(&mut archive, &EntryName::Config.to_path(), config.text.as_bytes())?;
    let state_name = EntryName::DataFile { relative_path: StateFile::FILE_NAME.into() };
    append_entry(&mut archive, &state_name.to_path(), state)?;
    for SourceFile { entry_path, source_path } in files {
        match fs::read(source_path) {
            Ok(contents) => append_entry(&mut archive, entry_path, &contents)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error).with_context(|| format!("{} cannot be read", source_path.display())),
        }
    }
    copy_log(data_dir, |path, contents| {
        let relative_path = path.strip_prefix(data_dir).map_err(io::Error::other)?.to_owned();
        append_entry(&mut archive, &EntryName::DataFile { relative_path }.to_path(), contents)
    })?;
    Ok(archive.into_inner()?.finish()?.flush()?)
}

fn append_entry(archive: &mut tar::Builder<impl Write>, entry_path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(contents.len() as u64);
    header.set_mode(0o600);
    header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
    archive.append_data(&mut header, entry_path, contents)
}
