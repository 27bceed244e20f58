//! Read access to the stored log, with damaged files reported as an error.

use std::path::Path;

use anyhow::{Result, ensure};
use emberwatch_store::{LogReader, StoreError};

/// Calls `read` with a reader of the log in `data_dir`.
///
/// Damaged files are an error, but only after `read` has processed all readable records.
pub fn with_log_reader<T>(data_dir: &Path, read: impl FnOnce(&mut LogReader) -> Result<T>) -> Result<T> {
    let mut reader = LogReader::new(data_dir);
    let value = read(&mut reader).map_err(|error| {
        if error.is::<StoreError>() {
            error.context(format!("the log in {} cannot be read", data_dir.display()))
        } else {
            error
        }
    })?;
    let damaged_paths: Vec<String> = reader.damaged_paths.iter().map(|path| path.display().to_string()).collect();
    ensure!(
        damaged_paths.is_empty(),
        "records may be missing, because the log is damaged at {}",
        damaged_paths.join(", ")
    );
    Ok(value)
}
