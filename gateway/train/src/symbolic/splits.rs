//! Splits groups of rows into a training set, a test set and cross-validation folds.

use crate::corpus::folds::FoldSplit;
use crate::error::TrainingError;
use crate::examples::Examples;
use crate::settings::EvolveSettings;

/// Rows to evolve a formula on, and separate rows to score it on.
pub struct Fold {
    pub fit_rows: Examples,
    pub score_rows: Examples,
}

pub struct DataSplits {
    /// The training set for scoring: not balanced or augmented.
    pub train: Examples,
    /// Fits on the whole training set and scores on the test set, which may be empty.
    pub refit: Fold,
    /// The cross-validation folds within the training set.
    pub folds: Vec<Fold>,
}

impl DataSplits {
    /// Splits `groups` by systematic sampling, which stratifies the split if similar groups are adjacent.
    ///
    /// `build_score_rows` returns the unmodified rows of some groups. `build_fit_rows` returns those rows prepared for
    /// evolution, for example by balancing.
    pub(super) fn new<G: Copy>(
        groups: &[G],
        settings: &EvolveSettings,
        build_score_rows: impl Fn(&[G]) -> Examples,
        build_fit_rows: impl Fn(&[G]) -> Result<Examples, TrainingError>,
    ) -> Result<Self, TrainingError> {
        let build_fold = |split: &FoldSplit<G>| -> Result<Fold, TrainingError> {
            Ok(Fold { fit_rows: build_fit_rows(&split.rest)?, score_rows: build_score_rows(&split.in_fold) })
        };
        let test_split = split_off_test_set(groups, settings.test_fraction);
        let refit = build_fold(&test_split)?;
        if !refit.fit_rows.sum_class_weights().has_both_classes() {
            return Err(TrainingError::SingleClassSplit { seed: settings.seed });
        }

        let train_groups = test_split.rest;
        let fold_count = if train_groups.len() < 2 { 0 } else { settings.fold_count.min(train_groups.len()) };
        let fold_indices: Vec<usize> = (0..fold_count).cycle().take(train_groups.len()).collect();
        let folds = (0..fold_count)
            .map(|fold_index| build_fold(&FoldSplit::new(&train_groups, &fold_indices, fold_index)))
            .collect::<Result<_, _>>()?;
        Ok(Self { train: build_score_rows(&train_groups), refit, folds })
    }
}

/// Selects `test_fraction` of `groups` at even intervals as `in_fold`. Unless `test_fraction` is 0, it selects at least
/// one group, but it always leaves one for training.
fn split_off_test_set<G: Copy>(groups: &[G], test_fraction: f64) -> FoldSplit<G> {
    let group_count = groups.len();
    let test_count = if test_fraction == 0.0 {
        0
    } else {
        ((group_count as f64 * test_fraction).round() as usize).max(1).min(group_count - 1)
    };
    // The rounded number of test groups among the first `prefix_length` groups. It increases by 1 at each test group.
    let count_test_groups = |prefix_length: usize| (prefix_length * test_count + group_count / 2) / group_count;
    let increments: Vec<usize> =
        (0..group_count).map(|index| count_test_groups(index + 1) - count_test_groups(index)).collect();
    FoldSplit::new(groups, &increments, 1)
}
