//! Stratified group k-fold assignment.

use std::collections::BTreeMap;

use super::recording::LabelledRecording;

/// A partition of items into those of one fold and the rest.
pub struct FoldSplit<T> {
    pub in_fold: Vec<T>,
    pub rest: Vec<T>,
}

impl<T: Copy> FoldSplit<T> {
    /// `fold_indices` holds the fold of each of `items`. Both parts keep the order of `items`.
    pub fn new(items: &[T], fold_indices: &[usize], fold_index: usize) -> Self {
        let mut split = Self { in_fold: Vec::new(), rest: Vec::new() };
        for (&item, &item_fold_index) in items.iter().zip(fold_indices) {
            if item_fold_index == fold_index {
                split.in_fold.push(item);
            } else {
                split.rest.push(item);
            }
        }
        split
    }
}

/// Returns the fold index of each of `recordings`.
///
/// Whole groups are assigned round-robin in stratum order, so that each fold gets an equal part of every source and
/// kind.
pub fn assign_folds(recordings: &[&LabelledRecording], fold_count: usize) -> Vec<usize> {
    let mut sorted = recordings.to_vec();
    sorted.sort_by_key(|recording| recording.get_stratum_key());
    let mut fold_by_group: BTreeMap<&str, usize> = BTreeMap::new();
    // Fire groups and background groups are counted separately, so that a few of either still reach several folds.
    let mut fire_group_count = 0;
    let mut background_group_count = 0;
    for recording in sorted {
        if fold_by_group.contains_key(recording.group.as_str()) {
            continue;
        }
        let group_count = if recording.is_fire() { &mut fire_group_count } else { &mut background_group_count };
        fold_by_group.insert(&recording.group, *group_count % fold_count);
        *group_count += 1;
    }
    recordings.iter().map(|recording| fold_by_group[recording.group.as_str()]).collect()
}

/// Returns the split of `recordings` for each of `fold_count` folds, omitting the folds that get no recording.
pub fn split_into_folds<'a>(
    recordings: &[&'a LabelledRecording],
    fold_count: usize,
) -> Vec<FoldSplit<&'a LabelledRecording>> {
    let fold_indices = assign_folds(recordings, fold_count);
    (0..fold_count)
        .map(|fold_index| FoldSplit::new(recordings, &fold_indices, fold_index))
        .filter(|split| !split.in_fold.is_empty())
        .collect()
}
