//! The log, the history and the persistent panel state on disk.
//!
//! ```text
//!  append ──► journal ── hourly, and at a stop ──► events/    ─┐ partitions of segments:
//!             (synced)                             readings/   │ small sled databases, each
//!                                                  minutes/    │ with a checksummed manifest,
//!                       as minutes are rolled up ► hours/      │ whose content never changes
//!                                                  days/       │
//!                       as readings expire ──────► incidents/  │
//!                       as events are stored ────► index/     ─┘
//! ```
//!
//! sled's flush is not an `fsync`, it never releases disk space, and it may repair or panic on damaged files. So each
//! database is built whole, synced and renamed into place, and a query opens it only after verifying its checksum.

mod atomic;
mod block;
mod checksummed;
mod copy;
mod database;
mod error;
mod file_set;
mod filter;
mod incident;
mod inventory;
mod log;
mod manifest;
mod partition;
mod paths;
mod query;
mod record;
mod recorder;
mod renames;
mod rollup;
mod segment;
mod state_file;
mod verify;

pub use atomic::{write_file_atomically, write_private_file};
pub use copy::copy_log;
pub use error::StoreError;
pub use filter::RecordFilter;
pub use incident::Incident;
pub use log::{Log, Retention};
pub use partition::RollupPeriod;
pub use paths::{allocate_quarantine_path, get_journal_path};
pub use query::{ChannelsByNode, LogReader};
pub use record::{EntryBody, LogEntry, MinuteSummary, NodeReadings, Record, is_same_zone};
pub use recorder::Recorder;
pub use state_file::{
    FallbackFiles, FileStamp, RecoveredState, StateError, StateFile, StateOrigin, encode_state, export_state,
    parse_exported_state, recover_state,
};
pub use verify::{LogVerifier, verify_log};
