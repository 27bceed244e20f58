//! Stores the latches, overrides and baselines in `panel.json`, whose disk space is reserved in advance.
//!
//! - `record` is one version of the state, and orders two versions.
//! - `slots` is the layout of the file.
//! - `fallback` records, outside `data_dir`, that a save has failed.
//! - `recovery` finds the newest state at a start, and raises a fault if there may have been a newer one.
//! - `writer` saves the state, and notices a file that was deleted or overwritten.
//! - `export` converts the state to and from its form in a backup.

mod error;
mod export;
mod fallback;
mod record;
mod recovery;
mod slots;
mod stamp;
mod writer;

pub use error::StateError;
pub use export::{export_state, parse_exported_state};
pub use fallback::FallbackFiles;
pub use record::encode_state;
pub use recovery::{RecoveredState, StateOrigin, recover_state};
pub use stamp::FileStamp;
pub use writer::StateFile;

const FILE_NAME: &str = "panel.json";
