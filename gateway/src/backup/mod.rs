//! Saves and restores backups. `format` describes the archive.

mod format;
mod reader;
mod restore;
mod save;
mod verification;

pub use restore::restore_backup;
pub use save::save_backup;
