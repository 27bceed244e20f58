//! Balances and splits the rows of a table.

use std::collections::HashSet;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::grouping::{self, RowIndices};
use super::read::Table;
use crate::corpus::fingerprint::hash_values;
use crate::error::TrainingError;
use crate::examples::{Examples, Scaler};
use crate::settings::{EvolveSettings, SplitUnit};
use crate::symbolic::balance::balance_classes;
use crate::symbolic::dataset::Dataset;
use crate::symbolic::splits::{DataSplits, Fold};

/// With at least this many inputs, two rows that differ in only one input count as duplicates.
const MIN_NEAR_DUPLICATE_COLUMNS: usize = 8;
/// With more inputs than this, the search for such rows is too slow, and only equal rows count as duplicates.
const MAX_NEAR_DUPLICATE_COLUMNS: usize = 32;

impl Table {
    pub fn into_dataset(self, settings: &EvolveSettings) -> Result<Dataset, TrainingError> {
        let Self { input_names, rows, recordings, mut notes } = self;
        let positive_count = rows.is_fire.iter().filter(|is_fire| **is_fire).count();
        let negative_count = rows.len() - positive_count;
        if negative_count == 0 || positive_count == 0 {
            return Err(TrainingError::SingleClassTable { negative_count, positive_count });
        }
        let splits = match settings.split {
            SplitUnit::Rows => {
                // The paper balances on the raw values, without scaling the columns.
                let balanced = balance_classes(settings.balancer, &rows, &vec![1.0; rows.column_count], settings.seed)?;
                notes.push(format!(
                    "{} rows after balancing were split at random, so the test set is not independent.",
                    balanced.len()
                ));
                let groups = (0..balanced.len()).map(|row_index| vec![row_index]).collect();
                split_groups(&balanced, groups, settings, Ok)?
            }
            SplitUnit::Recordings => {
                let groups = grouping::build_groups(&rows, &recordings, &mut notes);
                split_groups(&rows, groups, settings, |fit_rows| {
                    let deviations: Vec<f64> =
                        Scaler::fit(&fit_rows).columns.iter().map(|scale| scale.deviation).collect();
                    balance_classes(settings.balancer, &fit_rows, &deviations, settings.seed)
                })?
            }
        };
        notes.extend(describe_duplicates(&splits));
        Ok(Dataset { input_names, all_rows: rows, splits, input_scales: None, notes })
    }
}

/// Splits `groups` of `rows` at random, stratified by which classes each group contains.
fn split_groups(
    rows: &Examples,
    mut groups: Vec<RowIndices>,
    settings: &EvolveSettings,
    prepare_fit_rows: impl Fn(Examples) -> Result<Examples, TrainingError>,
) -> Result<DataSplits, TrainingError> {
    groups.shuffle(&mut ChaCha8Rng::seed_from_u64(settings.seed));
    groups.sort_by_cached_key(|group| {
        let has_positive = group.iter().any(|row_index| rows.is_fire[*row_index]);
        let has_negative = group.iter().any(|row_index| !rows.is_fire[*row_index]);
        (has_positive, has_negative)
    });
    let select_rows = |groups: &[&RowIndices]| {
        let mut row_indices: RowIndices = groups.iter().copied().flatten().copied().collect();
        row_indices.sort_unstable();
        rows.select_rows(row_indices)
    };
    let groups: Vec<&RowIndices> = groups.iter().collect();
    DataSplits::new(&groups, settings, select_rows, |groups| prepare_fit_rows(select_rows(groups)))
}

/// Returns a warning if rows of the test set duplicate training rows. Without a test set, it checks the folds.
fn describe_duplicates(splits: &DataSplits) -> Option<String> {
    let folds =
        if splits.refit.score_rows.is_empty() { &splits.folds[..] } else { std::slice::from_ref(&splits.refit) };
    let duplicate_count: usize = folds.iter().map(count_duplicates).sum();
    let scored_count: usize = folds.iter().map(|fold| fold.score_rows.len()).sum();
    (duplicate_count > 0).then(|| {
        format!(
            "WARNING: {duplicate_count} of the {scored_count} rows that are scored as unseen repeat a training row, \
             which flatters the formula."
        )
    })
}

/// Counts the rows of `fold.score_rows` that duplicate a row of `fold.fit_rows`.
fn count_duplicates(fold: &Fold) -> usize {
    let column_count = fold.fit_rows.column_count;
    let skipped_columns: Vec<Option<usize>> =
        if (MIN_NEAR_DUPLICATE_COLUMNS..=MAX_NEAR_DUPLICATE_COLUMNS).contains(&column_count) {
            (0..column_count).map(Some).collect()
        } else {
            vec![None]
        };
    let mut duplicate_flags = vec![false; fold.score_rows.len()];
    for skipped_column in skipped_columns {
        let fit_hashes: HashSet<u64> = fold.fit_rows.rows().map(|(row, ..)| hash_row(row, skipped_column)).collect();
        for (is_duplicate, (row, ..)) in duplicate_flags.iter_mut().zip(fold.score_rows.rows()) {
            *is_duplicate |= fit_hashes.contains(&hash_row(row, skipped_column));
        }
    }
    duplicate_flags.into_iter().filter(|is_duplicate| *is_duplicate).count()
}

fn hash_row(row: &[f32], skipped_column: Option<usize>) -> u64 {
    hash_values(row.iter().enumerate().filter(|(column, _)| Some(*column) != skipped_column).map(|(_, value)| *value))
}
