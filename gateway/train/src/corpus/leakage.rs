//! Detects data leakage between the training, calibration and hold-out sets.

use std::collections::HashMap;

use rayon::prelude::*;

use super::error::CorpusError;
use super::fingerprint::hash_recording;
use super::recording::LabelledRecording;

/// Fails if one group of `recordings` spans several sets, or if two groups share readings.
pub(super) fn check_leakage(recordings: &[LabelledRecording]) -> Result<(), CorpusError> {
    let hashes_by_recording: Vec<Vec<u64>> = recordings.par_iter().map(hash_recording).collect();
    let mut first_by_hash: HashMap<u64, &LabelledRecording> = HashMap::new();
    let mut first_by_group: HashMap<&str, &LabelledRecording> = HashMap::new();
    for (recording, hashes) in recordings.iter().zip(hashes_by_recording) {
        let first_in_group = *first_by_group.entry(&recording.group).or_insert(recording);
        if first_in_group.role != recording.role {
            return Err(CorpusError::GroupInSeveralSets {
                group: recording.group.clone(),
                first: first_in_group.name.clone(),
                second: recording.name.clone(),
            });
        }
        for hash in hashes {
            let first_with_hash = *first_by_hash.entry(hash).or_insert(recording);
            if first_with_hash.group != recording.group {
                return Err(CorpusError::SharedReadings {
                    first: first_with_hash.name.clone(),
                    second: recording.name.clone(),
                });
            }
        }
    }
    Ok(())
}
