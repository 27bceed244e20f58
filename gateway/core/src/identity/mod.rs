//! Stable identities of zones, nodes and outputs, and the renames that a new config implies.
//!
//! A config file has no ids, so a rename is inferred. A node or an output is recognised by its connection, and a zone
//! by its nodes.

mod matching;
mod registry;
mod rename;

pub(crate) use registry::Identities;
pub(crate) use rename::Renames;
pub use rename::{EntityKind, Rename};
