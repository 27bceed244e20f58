//! The config file: its schema, its validation, and edits to it.
//!
//! Each module uses only the ones below it.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `editing` | Changes one entry, and preserves the rest of the file |
//! | `loading` | Decodes and validates a file into a [`Config`] |
//! | `validation` | The rules beyond syntax and types |
//! | `schema` | The types that the file is decoded into |
//! | `decoding` | TOML to any serde type, with typed errors |
//! | [`text_file`] | Reads a text file, and reports an error with its line |

mod certificates;
mod decoding;
mod editing;
mod loading;
mod redaction;
mod schema;
pub mod text_file;
mod validation;

pub use certificates::{CertificateError, load_certificates};
pub use decoding::{DecodeError, TomlError, ValueType, parse_toml};
pub use editing::{EditError, EntryValues, SetupEdit, SetupEntries, SetupSection};
pub use loading::{ConfigError, ConfigFileError, SyntaxHint};
pub use schema::{
    Config, Day, I2cConfig, InputEntry, IntegrationSettings, ModbusSettings, MqttInput, MqttNode, MqttOutput,
    MqttSettings, NodeEntry, NotifySettings, OutputEntry, PeriodEntry, PingSettings, Port, PortProtocol, Recipient,
    Secret, WebSettings, ZoneEntry,
};
pub use validation::ValidationError;
