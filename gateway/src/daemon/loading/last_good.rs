//! Keeps the last good config, models and formula beside the config file, so that a bad edit cannot stop detection.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use emberwatch_config::Config;
use emberwatch_core::{Fault, SharedModel};
use emberwatch_store::write_private_file;

/// A last good copy could not be written.
#[derive(Debug, thiserror::Error)]
#[error("{} cannot be written, so a bad edit has no fallback: {cause}", copy_path.display())]
pub struct BackupError {
    copy_path: PathBuf,
    cause: io::Error,
}

/// The last good copies that belong to the config file at the given path.
pub struct LastGoodCopies<'a>(pub &'a Path);

impl LastGoodCopies<'_> {
    /// Returns the config, or else its last good copy with a fault that gives the config's error.
    pub fn load_config(&self) -> Result<(Config, Option<Fault>)> {
        let error = match Config::from_file(self.0) {
            Ok(config) => return Ok((config, None)),
            Err(error) => anyhow::Error::new(error),
        };
        match Config::from_file(&self.get_config_copy_path()) {
            Ok(config) => Ok((config, Some(Fault::LastGoodConfigInUse { cause: format_first_line(&error) }))),
            Err(_) => Err(error),
        }
    }

    /// Returns the `data_dir` with which the gateway last ran, if it differs from that of `config`.
    pub fn get_previous_data_dir(&self, config: &Config) -> Option<PathBuf> {
        let previous_data_dir = Config::from_file(&self.get_config_copy_path()).ok()?.data_dir.into_inner();
        (previous_data_dir != *config.data_dir.get_ref()).then_some(previous_data_dir)
    }

    pub fn get_config_copy_path(&self) -> PathBuf {
        self.0.with_added_extension("last-good")
    }

    /// `zone` is `None` for the site's model.
    pub(super) fn get_model_copy_path(&self, zone: Option<&str>) -> PathBuf {
        let escaped_zone = zone.unwrap_or_default().replace('%', "%25").replace('/', "%2F");
        self.get_config_copy_path().with_added_extension(escaped_zone).with_added_extension("onnx")
    }

    pub(super) fn get_formula_copy_path(&self) -> PathBuf {
        self.get_config_copy_path().with_added_extension("formula")
    }
}

/// Loads files with their last good copies as fallbacks, and collects what goes wrong.
#[derive(Default)]
pub(super) struct FallbackLoader {
    pub faults: Vec<Fault>,
    pub backup_errors: Vec<BackupError>,
    /// A model or formula could be loaded neither from its path nor from its copy.
    has_unusable_file: bool,
}

impl FallbackLoader {
    /// Loads the model or formula at `path` with `load_file`, and saves its bytes at `copy_path`. If that fails, loads
    /// `copy_path` and raises a fault. If that fails too, returns the error of `path`.
    pub fn load_or_restore<Bytes: AsRef<[u8]>>(
        &mut self,
        path: &Path,
        copy_path: &Path,
        load_file: impl Fn(&Path) -> Result<(Bytes, SharedModel)>,
    ) -> Result<SharedModel> {
        match load_file(path) {
            Ok((bytes, model)) => {
                self.save_copy(copy_path, bytes.as_ref());
                Ok(model)
            }
            Err(error) => {
                let Ok((_, model)) = load_file(copy_path) else {
                    self.has_unusable_file = true;
                    return Err(error);
                };
                let cause = format_first_line(&error);
                self.faults.push(Fault::LastGoodModelInUse { layer: model.source(), path: path.to_owned(), cause });
                Ok(model)
            }
        }
    }

    /// Raises the fault for using `default` in place of the file at `path`, which failed with `error`.
    pub fn fall_back_to_default(&mut self, default: &SharedModel, path: &Path, error: &anyhow::Error) -> SharedModel {
        let cause = format_first_line(error);
        self.faults.push(Fault::DefaultModelInUse { layer: default.source(), path: path.to_owned(), cause });
        default.clone()
    }

    /// Saves `config` once its models have been loaded. One that names an unusable file replaces no earlier copy.
    pub fn save_config_copy(&mut self, copy_path: &Path, config: &Config) {
        if !(self.has_unusable_file && copy_path.exists()) {
            self.save_copy(copy_path, config.text.as_bytes());
        }
    }

    /// Writes `bytes` to `copy_path`, unless it already holds them.
    fn save_copy(&mut self, copy_path: &Path, bytes: &[u8]) {
        if fs::read(copy_path).is_ok_and(|saved_bytes| saved_bytes == bytes) {
            return;
        }
        if let Err(cause) = write_private_file(copy_path, bytes) {
            self.backup_errors.push(BackupError { copy_path: copy_path.to_owned(), cause });
        }
    }
}

/// Formats `error` with its sources for use in a fault, without the source excerpt that may follow the first line.
pub fn format_first_line(error: &anyhow::Error) -> String {
    format!("{error:#}").lines().next().unwrap_or_default().to_owned()
}
