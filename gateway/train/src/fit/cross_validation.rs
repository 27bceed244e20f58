//! Group k-fold cross-validation.

use emberwatch_core::SharedModel;

use crate::corpus::LabelledRecording;
use crate::corpus::folds::split_into_folds;
use crate::error::TrainingError;
use crate::progress;

/// Assigns the groups of `recordings` to `fold_count` folds. Returns the recordings of each non-empty fold, with the
/// model that `fit_model` produced from all other recordings.
pub fn cross_validate<'a>(
    recordings: &[&'a LabelledRecording],
    fold_count: usize,
    fit_model: impl Fn(&[&LabelledRecording]) -> Result<SharedModel, TrainingError> + Sync,
) -> Result<Vec<(Vec<&'a LabelledRecording>, SharedModel)>, TrainingError> {
    progress::map_in_parallel("Cross-validating", &split_into_folds(recordings, fold_count), |split| {
        let model = fit_model(&split.rest).map_err(|error| TrainingError::Fold(Box::new(error)))?;
        Ok((split.in_fold.clone(), model))
    })
}
