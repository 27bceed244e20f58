//! The workers that write to `data_dir`: one each for the log, the persistent state and the accounts.

mod file_writers;
mod log_writer;
mod relocation;
mod repeating_worker;
mod stored_data;
mod writers;

pub use relocation::RELOCATION_FILE_NAME;
pub use stored_data::{StoredData, get_fallback_files};
pub use writers::Storage;
