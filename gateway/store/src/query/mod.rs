//! Reads the log. A query holds at most the journal and two segments in memory, however many records it yields.

mod cursor;
mod incidents;
mod journal_snapshot;
mod reader;

pub(crate) use journal_snapshot::JournalSnapshot;
pub use reader::{ChannelsByNode, LogReader};
