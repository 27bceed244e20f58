//! The state in a backup. It has format 1, which has no padding and which every release opens.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use emberwatch_core::PersistentState;

use super::FILE_NAME;
use super::error::StateError;
use super::record::{StateRecord, encode_state};
use super::slots::read_state_file;

/// A slot that a running gateway is writing reads as damaged, so it is read again this many times.
const MAX_RETRY_COUNT: u32 = 5;
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// Encodes the state in `data_dir`. Fails if the file is missing or either slot is damaged.
pub fn export_state(data_dir: &Path) -> Result<Vec<u8>, StateError> {
    let path = data_dir.join(FILE_NAME);
    let mut result = read_intact_record(&path);
    for _ in 0..MAX_RETRY_COUNT {
        if matches!(result, Ok(_) | Err(StateError::Missing)) {
            break;
        }
        sleep(RETRY_INTERVAL);
        result = read_intact_record(&path);
    }
    let StateRecord { state, saved_at, .. } = result?;
    Ok(encode_state(state, saved_at)?)
}

pub fn parse_exported_state(bytes: &[u8]) -> Result<PersistentState, StateError> {
    Ok(StateRecord::decode_document(bytes)?.state)
}

fn read_intact_record(path: &Path) -> Result<StateRecord, StateError> {
    let contents = read_state_file(path)?;
    match contents.damaged_slot_index {
        Some(slot_index) => Err(StateError::DamagedSlot { slot_index }),
        None => Ok(contents.record),
    }
}
