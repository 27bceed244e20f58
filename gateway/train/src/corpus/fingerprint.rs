//! Content hashes that identify a recording independently of its file name and timestamps.
//!
//! Fingerprints are stored in model and formula files. The constants, the hash function and the order of the hashed
//! values are therefore a stored format: after a change, existing models would not recognise their training recordings.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::recording::LabelledRecording;

/// The number of consecutive value changes of one channel that are hashed together. A window of this length that
/// meets the two minimums below does not occur twice by chance.
const WINDOW_LENGTH: usize = 40;
const MIN_DISTINCT_VALUES: usize = 20;
const MIN_DIRECTION_CHANGES: usize = 8;
/// A window is kept if its hash is a multiple of this. The choice depends only on content, so a copy of a recording
/// keeps the same windows.
const SAMPLING_MODULUS: u64 = 8;
const MAX_STORED_HASHES: usize = 4;

/// Identifies a recording, even after it was renamed or trimmed, or one of its columns was changed.
///
/// It holds the hash of all readings, followed by the smallest window hashes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fingerprint(Vec<u64>);

impl Fingerprint {
    pub fn from_recording(recording: &LabelledRecording) -> Self {
        let mut hashes = hash_recording(recording);
        hashes[1..].sort_unstable();
        hashes.truncate(MAX_STORED_HASHES);
        Self(hashes)
    }

    /// Returns whether any of `fingerprints` shares a hash with `recording`.
    pub fn any_matches(fingerprints: &[Self], recording: &LabelledRecording) -> bool {
        let hashes = hash_recording(recording);
        fingerprints.iter().flat_map(|fingerprint| &fingerprint.0).any(|hash| hashes.contains(hash))
    }
}

pub fn hash_values(values: impl Iterator<Item = f32>) -> u64 {
    XxHash3_64::oneshot(&values.flat_map(f32::to_le_bytes).collect::<Vec<u8>>())
}

/// Returns the hash of all readings of `recording`, followed by the window hashes of each column.
pub(super) fn hash_recording(recording: &LabelledRecording) -> Vec<u64> {
    let mut hashes = vec![hash_values(recording.columns().flat_map(|(_, values)| values).copied())];
    hashes.extend(recording.columns().flat_map(|(_, values)| hash_windows(values.iter().copied())));
    hashes
}

/// Returns the hashes of the sampled, distinctive windows of one channel's `values`. Two recordings that share one of
/// these hashes are copies of each other, at least in part.
pub fn hash_windows(values: impl Iterator<Item = f32>) -> Vec<u64> {
    const VALUE_SIZE: usize = size_of::<f32>();
    let mut changes: Vec<f32> = values.filter(|value| !value.is_nan()).collect();
    changes.dedup();
    let bytes: Vec<u8> = changes.iter().flat_map(|value| value.to_le_bytes()).collect();
    let hashes = bytes.windows(VALUE_SIZE * WINDOW_LENGTH).step_by(VALUE_SIZE).map(XxHash3_64::oneshot);
    changes
        .windows(WINDOW_LENGTH)
        .zip(hashes)
        .filter(|(window, hash)| hash % SAMPLING_MODULUS == 0 && is_distinctive(window))
        .map(|(_, hash)| hash)
        .collect()
}

/// Returns whether `window` varies enough not to occur in an unrelated recording.
fn is_distinctive(window: &[f32]) -> bool {
    let direction_change_count =
        window.array_windows().filter(|[previous, current, next]| (previous < current) != (current < next)).count();
    let mut distinct_values = window.to_vec();
    distinct_values.sort_unstable_by(f32::total_cmp);
    distinct_values.dedup();
    direction_change_count >= MIN_DIRECTION_CHANGES && distinct_values.len() >= MIN_DISTINCT_VALUES
}
