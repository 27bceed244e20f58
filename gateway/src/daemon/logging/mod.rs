//! The daemon's `tracing` output on stderr. A worker does the writing, so a blocked stderr blocks no other thread.

mod events;
mod line;
mod writer;

pub use events::{log_backup_errors, log_event};
pub use line::BANNER_TARGET;
pub use writer::{flush_until, init_logging};
