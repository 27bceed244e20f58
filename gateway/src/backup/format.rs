//! The layout of a backup, which is a gzipped tar file. Later releases must be able to read it.
//!
//! ```text
//! emberwatch-backup-1   the config; always the first entry, and its name gives the format's version
//! last-good*            the last good copies of the config, models and formula
//! files/                models, formulas and certificates from the config's directory
//! data/                 the state in format 1, the accounts, the outbox and the log from `data_dir`
//! ```

use std::path::{Component, Path, PathBuf};

pub const CONFIG_ENTRY_NAME: &str = "emberwatch-backup-1";
/// Relative to `data_dir`.
pub const LOG_DIRECTORY: &str = "log";
const LAST_GOOD_PREFIX: &str = "last-good";
const FILES_DIRECTORY: &str = "files";
const DATA_DIRECTORY: &str = "data";

/// The parsed name of a file in a backup.
#[derive(PartialEq)]
pub enum EntryName {
    Config,
    /// A file whose path is that of the config's last good copy, followed by `suffix`.
    LastGoodCopy {
        suffix: String,
    },
    /// A file that the config references. `relative_path` is relative to the config's directory.
    ReferencedFile {
        relative_path: PathBuf,
    },
    /// `relative_path` is relative to `data_dir`.
    DataFile {
        relative_path: PathBuf,
    },
}

impl EntryName {
    /// Returns `None` if `path` is not part of the format, or could escape the directory that it is unpacked into.
    pub fn from_path(path: &Path) -> Option<Self> {
        if !path.components().all(|component| matches!(component, Component::Normal(_))) {
            None
        } else if path == Path::new(CONFIG_ENTRY_NAME) {
            Some(Self::Config)
        } else if let Ok(relative_path) = path.strip_prefix(DATA_DIRECTORY) {
            Some(Self::DataFile { relative_path: relative_path.to_owned() })
        } else if let Ok(relative_path) = path.strip_prefix(FILES_DIRECTORY) {
            Some(Self::ReferencedFile { relative_path: relative_path.to_owned() })
        } else {
            let suffix = path.to_string_lossy().strip_prefix(LAST_GOOD_PREFIX)?.to_owned();
            Some(Self::LastGoodCopy { suffix })
        }
    }

    /// Returns the entry's path within the archive.
    pub fn to_path(&self) -> PathBuf {
        match self {
            Self::Config => CONFIG_ENTRY_NAME.into(),
            Self::LastGoodCopy { suffix } => format!("{LAST_GOOD_PREFIX}{suffix}").into(),
            Self::ReferencedFile { relative_path } => Path::new(FILES_DIRECTORY).join(relative_path),
            Self::DataFile { relative_path } => Path::new(DATA_DIRECTORY).join(relative_path),
        }
    }
}

/// Returns the directory that contains `absolute_path`. The root directory is its own parent.
pub fn get_parent_directory(absolute_path: &Path) -> &Path {
    absolute_path.parent().unwrap_or(absolute_path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entry_names_round_trip() {
        for path in ["emberwatch-backup-1", "last-good", "last-good.Kitchen.onnx", "files/a/b.pem", "data/panel.json"] {
            let name = EntryName::from_path(Path::new(path)).unwrap();
            assert_eq!(name.to_path(), Path::new(path));
        }
    }

    #[test]
    fn unknown_and_escaping_paths_are_rejected() {
        for path in ["emberwatch-backup-2", "database", "/data/panel.json", "files/../x", "last-good/../../x", ""] {
            assert!(EntryName::from_path(Path::new(path)).is_none(), "{path}");
        }
    }
}
