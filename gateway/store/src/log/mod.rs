//! Writes the log. Only one process may do so at a time.

mod index_writer;
mod inventory_file;
mod journal;
mod retention;
mod segment_store;
mod segment_writer;
mod writer;

pub use retention::Retention;
pub use writer::Log;
