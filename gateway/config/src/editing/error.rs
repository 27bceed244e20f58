use std::io;
use std::path::PathBuf;

use super::setup::SetupSection;
use crate::loading::{ConfigError, ConfigFileError};
use crate::text_file::MAX_FILE_BYTES;

/// The reason why an edit was not applied.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("the config file must be put right first: {cause}")]
    InvalidBeforeEdit { cause: ConfigFileError },
    /// Has no line number, since the edited text is never saved.
    #[error("{cause}")]
    InvalidAfterEdit { cause: ConfigError },
    #[error("the config file cannot be parsed for editing: {}", cause.message())]
    Syntax { cause: toml_edit::TomlError },
    #[error("there is no {} named {name:?}", section.as_str())]
    UnknownEntry { section: SetupSection, name: String },
    #[error("`{}` must be a list of tables", section.as_str())]
    SectionNotArray { section: SetupSection },
    #[error("the config would be {byte_count} bytes, over its limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge { byte_count: usize },
    #[error("{} holds something that an output would write over", path.display())]
    OutputFileNotEmpty { path: PathBuf },
    #[error("{} cannot be written: {cause}", path.display())]
    WriteFailed { path: PathBuf, cause: io::Error },
}
