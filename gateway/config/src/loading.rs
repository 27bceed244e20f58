//! Decodes and validates a config file.

use std::fmt;
use std::path::Path;

use crate::decoding::{DecodeError, TomlError, parse_toml, suggest_name};
use crate::schema::Config;
use crate::text_file::{self, FileError, Located};
use crate::validation::{self, ValidationError};

/// Keys that are valid only above the first section header.
const TOP_LEVEL_KEYS: [&str; 4] = ["data_dir", "model", "formula", "trust_clock"];

pub type ConfigFileError = FileError<ConfigError>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ConfigError {
    #[error("{cause}{}", hint.map_or(String::new(), |hint| format!("; {hint}")))]
    Toml { cause: TomlError, hint: Option<SyntaxHint> },
    #[error("move `{key}` above the first [section]")]
    MisplacedKey { key: String },
    #[error("`data_dir` is missing; begin the file with data_dir = \"/var/lib/emberwatch\"")]
    MissingDataDir,
    #[error(transparent)]
    Invalid(#[from] ValidationError),
}

impl text_file::ParseError for ConfigError {}

/// The correct form of a line that is often mistyped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxHint {
    DoubleBrackets,
    SocketAddress,
}

impl fmt::Display for SyntaxHint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::DoubleBrackets => "write this section's name in double brackets, such as [[node]]",
            Self::SocketAddress => "write an address and a port in quotes, such as listen = \"0.0.0.0:8080\"",
        })
    }
}

impl Config {
    /// Reads and validates the file at `path`. Relative paths in it are resolved against its directory.
    pub fn from_file(path: &Path) -> Result<Self, ConfigFileError> {
        text_file::parse_file(path, |text| Self::from_toml(text, get_base_directory(path)))
    }

    /// Parses and validates `text`. Relative paths in it are resolved against `base_directory`.
    pub fn from_toml(text: &str, base_directory: &Path) -> Result<Self, Located<ConfigError>> {
        let mut config: Self = parse_toml(text).map_err(|error| refine_toml_error(error, text))?;
        config.text = text.to_owned();
        config.validate_and_resolve(base_directory).map_err(|error| error.map(ConfigError::from))?;
        Ok(config)
    }

    /// Entries are validated with their paths as written. Ports are compared by their resolved paths.
    fn validate_and_resolve(&mut self, base_directory: &Path) -> Result<(), Located<ValidationError>> {
        validation::validate_config(self)?;
        for zone in &mut self.zones {
            zone.schedule = validation::build_schedule(zone)?;
        }
        self.resolve_paths(base_directory);
        self.ports = validation::build_ports(&self.nodes)?;
        self.integrations = validation::build_integration_settings(self)?;
        Ok(())
    }
}

/// Returns the directory against which the relative paths in the file at `config_path` are resolved.
pub(crate) fn get_base_directory(config_path: &Path) -> &Path {
    config_path.parent().unwrap_or(Path::new(""))
}

/// Adds the advice that is specific to the config file to `error`, which occurred in `text`.
fn refine_toml_error(error: Located<TomlError>, text: &str) -> Located<ConfigError> {
    let (_, line) = text_file::find_line(text, error.offset);
    let line = line.trim();
    error.map(|cause| match cause {
        TomlError::Decode { cause: DecodeError::MissingKey { key: "data_dir" }, .. } => ConfigError::MissingDataDir,
        TomlError::Decode { cause: DecodeError::UnknownKey { key, expected }, .. }
            if TOP_LEVEL_KEYS.contains(&key.as_str()) && suggest_name(&key, expected).is_none() =>
        {
            ConfigError::MisplacedKey { key }
        }
        TomlError::Decode { cause: DecodeError::UnknownKey { .. }, .. } => ConfigError::Toml { cause, hint: None },
        _ => ConfigError::Toml { cause, hint: find_syntax_hint(line) },
    })
}

fn find_syntax_hint(line: &str) -> Option<SyntaxHint> {
    match line {
        "[node]" | "[output]" | "[zone]" | "[input]" => Some(SyntaxHint::DoubleBrackets),
        _ if line.starts_with("listen") => Some(SyntaxHint::SocketAddress),
        _ => None,
    }
}
