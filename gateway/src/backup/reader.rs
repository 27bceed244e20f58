//! Reads and validates the entries of a backup.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use emberwatch_config::text_file::MAX_FILE_BYTES;
use flate2::read::GzDecoder;

use super::format::{CONFIG_ENTRY_NAME, EntryName};

#[derive(Debug, thiserror::Error)]
enum ArchiveError {
    /// It carries no source, because the tar reader's error quotes bytes of the file, which may be secret.
    #[error("invalid tar entry; the file is damaged, truncated or not a backup")]
    InvalidEntry,
    #[error("invalid gzip stream; the file is damaged, truncated or not a backup")]
    InvalidGzip(#[source] io::Error),
    #[error("unexpected entry {path:?}; the file is not a backup that this release reads")]
    UnexpectedEntry { path: PathBuf },
    #[error("the first entry is {actual:?}, expected {CONFIG_ENTRY_NAME:?}; this release does not read that format")]
    UnexpectedFirstEntry { actual: PathBuf },
    #[error("the archive has no entries")]
    Empty,
}

/// Returns the text of the config in the backup at `backup_path`.
///
/// It reads the whole archive, so success also means that every entry and the checksum are valid.
pub fn read_config_text(backup_path: &Path) -> Result<String> {
    let mut config_text = None;
    visit_entries(backup_path, |name, contents| {
        if config_text.is_none() {
            if name != EntryName::Config {
                return Err(ArchiveError::UnexpectedFirstEntry { actual: name.to_path() }.into());
            }
            config_text = Some(io::read_to_string(contents.take(MAX_FILE_BYTES))?);
        }
        Ok(())
    })?;
    Ok(config_text.ok_or(ArchiveError::Empty)?)
}

/// Calls `visit_entry` with the name and contents of each entry, and then verifies the checksum.
pub fn visit_entries(
    backup_path: &Path,
    mut visit_entry: impl FnMut(EntryName, &mut dyn Read) -> Result<()>,
) -> Result<()> {
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(backup_path)?));
    for entry in archive.entries()? {
        let mut entry = entry.map_err(|_| ArchiveError::InvalidEntry)?;
        let path = entry.path()?.into_owned();
        match EntryName::from_path(&path) {
            Some(name) if entry.header().entry_type().is_file() => visit_entry(name, &mut entry)?,
            _ => return Err(ArchiveError::UnexpectedEntry { path }.into()),
        }
    }
    // The decoder verifies the gzip checksum only at the end of the stream.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(ArchiveError::InvalidGzip)?;
    Ok(())
}
