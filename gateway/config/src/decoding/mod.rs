//! Decodes TOML into any serde type, with typed errors.
//!
//! The `toml` crate's deserializer flattens every error into an English sentence, which may quote a secret. So `toml`
//! only parses the document here. `ValueDeserializer` reports what is wrong, and `serde_path_to_error` reports where.

mod deserializer;
mod error;
mod parse;

pub(crate) use error::suggest_name;
pub use error::{DecodeError, TomlError, ValueType};
pub use parse::parse_toml;
