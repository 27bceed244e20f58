//! Reads the entries of a config file, and replaces the file with an edited one.

use std::path::Path;

use emberwatch_store::write_file_atomically;

use super::document::edit_text;
use super::error::EditError;
use super::setup::{SetupEdit, SetupEntries};
use crate::decoding::{TomlError, parse_toml};
use crate::loading::get_base_directory;
use crate::schema::Config;
use crate::text_file::{self, FileError, MAX_FILE_BYTES};

/// An output writes one digit, which a newline may follow.
const MAX_OUTPUT_FILE_BYTES: u64 = 2;

impl SetupEntries {
    /// Reads the entries of the config file at `path`, without validating them.
    pub fn from_file(path: &Path) -> Result<Self, FileError<TomlError>> {
        let mut entries: Self = text_file::parse_file(path, parse_toml)?;
        // JSON has no date type, so a TOML date is decoded as an object whose only value is its text.
        for date in entries.nodes.iter_mut().filter_map(|node| node.get_mut("service_date")) {
            if let Some(text) = date.as_object().and_then(|wrapper| wrapper.values().next()) {
                *date = text.clone();
            }
        }
        Ok(entries)
    }
}

impl SetupEdit {
    /// Replaces the config file at `path` atomically, and only if the edited config is valid.
    pub fn apply_to_file(&self, path: &Path) -> Result<(), EditError> {
        let old_config = Config::from_file(path).map_err(|cause| EditError::InvalidBeforeEdit { cause })?;
        let mut text = edit_text(&old_config.text, self)?;
        if old_config.text.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(EditError::TooLarge { byte_count: text.len() });
        }
        let new_config = Config::from_toml(&text, get_base_directory(path))
            .map_err(|error| EditError::InvalidAfterEdit { cause: error.cause })?;
        validate_new_output_files(&old_config, &new_config)?;
        path.canonicalize()
            .and_then(|target| write_file_atomically(&target, text.as_bytes()))
            .map_err(|cause| EditError::WriteFailed { path: path.to_owned(), cause })
    }
}

/// Rejects an output `file` that is new in `new_config` and holds data that the output would overwrite.
fn validate_new_output_files(old_config: &Config, new_config: &Config) -> Result<(), EditError> {
    for file in new_config.outputs.iter().flat_map(|output| &output.file) {
        let is_new = !old_config.outputs.iter().any(|output| output.file.as_ref() == Some(file));
        let path = file.get_ref();
        // The size of a sysfs file is unrelated to its content.
        if is_new
            && !path.starts_with("/sys")
            && path.metadata().is_ok_and(|metadata| metadata.len() > MAX_OUTPUT_FILE_BYTES)
        {
            return Err(EditError::OutputFileNotEmpty { path: path.clone() });
        }
    }
    Ok(())
}
