//! Identifies the recordings within a table, and forms the groups of rows that a split keeps together.

use std::collections::{BTreeMap, HashMap};

use crate::corpus::fingerprint::hash_windows;
use crate::examples::Examples;
use crate::statistics::compute_median;

/// A gap in time starts a new recording if it exceeds both this duration and `MIN_GAP_INTERVALS` median intervals.
const MIN_GAP_S: f64 = 1800.0;
const MIN_GAP_INTERVALS: f64 = 10.0;
/// If time goes backwards more often than once in this many rows, the table is unsorted, and is sorted by time.
const MIN_MEAN_RECORDING_ROWS: usize = 60;
/// Fewer groups than this cannot provide a test set and two folds.
const MIN_GROUP_COUNT: usize = 3;
/// The number of segments that each recording is cut into if there are too few groups.
const SEGMENT_COUNT: usize = 10;

/// The rows of one recording or group.
pub(super) type RowIndices = Vec<usize>;

/// Returns one recording for each distinct value of `names`, which has one element per row. Case is ignored.
pub(super) fn split_by_name<'a>(names: impl Iterator<Item = &'a str>) -> Vec<RowIndices> {
    let mut rows_by_name: BTreeMap<String, RowIndices> = BTreeMap::new();
    for (row_index, name) in names.enumerate() {
        rows_by_name.entry(name.to_lowercase()).or_default().push(row_index);
    }
    rows_by_name.into_values().collect()
}

/// Starts a new recording wherever `times_s`, which has one element per row, goes backwards or has a long gap.
pub(super) fn split_by_time(times_s: &[f64]) -> Vec<RowIndices> {
    let mut order: RowIndices = (0..times_s.len()).collect();
    let backward_step_count = times_s.array_windows().filter(|[previous_s, next_s]| next_s < previous_s).count();
    if backward_step_count * MIN_MEAN_RECORDING_ROWS > times_s.len() {
        order.sort_by(|left, right| times_s[*left].total_cmp(&times_s[*right]));
    }
    let median_interval_s =
        compute_median(order.array_windows().map(|[previous, next]| times_s[*next] - times_s[*previous]));
    let max_step_s = MIN_GAP_S.max(MIN_GAP_INTERVALS * median_interval_s);
    order
        .chunk_by(|previous, next| (0.0..=max_step_s).contains(&(times_s[*next] - times_s[*previous])))
        .map(<[usize]>::to_vec)
        .collect()
}

/// Returns one group for each set of `recordings` that share readings. If that gives fewer than `MIN_GROUP_COUNT`
/// groups, it returns segments of those groups instead. Adds a note on the result to `notes`.
pub(super) fn build_groups(rows: &Examples, recordings: &[RowIndices], notes: &mut Vec<String>) -> Vec<RowIndices> {
    let clusters = cluster_by_shared_readings(rows, recordings);
    let mut count_text = recordings.len().to_string();
    if clusters.len() < recordings.len() {
        count_text += &format!(", or {} with copies kept together", clusters.len());
    }
    if clusters.len() >= MIN_GROUP_COUNT {
        notes.push(format!("Split by recording: there are {count_text}."));
        return clusters.into_iter().map(|cluster| cluster.into_iter().flatten().copied().collect()).collect();
    }
    notes.push(format!(
        "WARNING: there are too few recordings to split by ({count_text}), so each was cut into {SEGMENT_COUNT} \
         stretches. Expect less on a new recording. --group names a column that tells recordings apart."
    ));
    clusters.iter().flat_map(|cluster| cut_into_segments(cluster)).collect()
}

/// Returns the connected components of `recordings`, where two recordings are connected if they share a window hash.
fn cluster_by_shared_readings<'a>(rows: &Examples, recordings: &'a [RowIndices]) -> Vec<Vec<&'a RowIndices>> {
    let mut cluster_ids: Vec<usize> = (0..recordings.len()).collect();
    let mut first_recording_by_hash: HashMap<u64, usize> = HashMap::new();
    for (recording_index, recording) in recordings.iter().enumerate() {
        let hashes = (0..rows.column_count)
            .flat_map(|column| hash_windows(recording.iter().map(|row_index| rows.get_row(*row_index)[column])));
        for hash in hashes {
            let target_id = cluster_ids[*first_recording_by_hash.entry(hash).or_insert(recording_index)];
            let merged_id = cluster_ids[recording_index];
            if merged_id == target_id {
                continue;
            }
            for cluster_id in cluster_ids.iter_mut().filter(|cluster_id| **cluster_id == merged_id) {
                *cluster_id = target_id;
            }
        }
    }
    let mut clusters: BTreeMap<usize, Vec<&RowIndices>> = BTreeMap::new();
    for (cluster_id, recording) in cluster_ids.into_iter().zip(recordings) {
        clusters.entry(cluster_id).or_default().push(recording);
    }
    clusters.into_values().collect()
}

/// Cuts each recording of `cluster` into `SEGMENT_COUNT` equal segments, and joins the segments with the same index.
fn cut_into_segments(cluster: &[&RowIndices]) -> Vec<RowIndices> {
    let mut segments = vec![RowIndices::new(); SEGMENT_COUNT];
    for recording in cluster {
        for (offset, row_index) in recording.iter().enumerate() {
            segments[offset * SEGMENT_COUNT / recording.len()].push(*row_index);
        }
    }
    segments.retain(|segment| !segment.is_empty());
    segments
}
