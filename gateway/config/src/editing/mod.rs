//! Changes one entry of the config file, and preserves the comments and the formatting of the rest.

mod document;
mod error;
mod file;
mod setup;

pub use error::EditError;
pub use setup::{EntryValues, SetupEdit, SetupEntries, SetupSection};
