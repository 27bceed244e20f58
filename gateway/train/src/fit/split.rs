//! Splits recordings into the training, calibration and hold-out sets.

use crate::corpus::folds::{FoldSplit, assign_folds};
use crate::corpus::{LabelledRecording, SplitRole};
use crate::error::TrainingError;
use crate::settings::SplitStrategy;

// A three-way split holds out one of 4 folds, and calibrates on one of 3 folds of the remaining groups.
const HOLD_OUT_FOLD_COUNT: usize = 4;
const HOLD_OUT_FOLD_INDEX: usize = 2;
const CALIBRATION_FOLD_COUNT: usize = 3;
const CALIBRATION_FOLD_INDEX: usize = 1;

#[derive(Default)]
pub struct TrainingSplit<'a> {
    pub train: Vec<&'a LabelledRecording>,
    /// Empty if the model is calibrated by cross-fitting on `train`.
    pub calibration: Vec<&'a LabelledRecording>,
    pub held_out: Vec<&'a LabelledRecording>,
}

impl<'a> TrainingSplit<'a> {
    /// Splits `recordings` by the `set` column of the index if it has one, and by `strategy` otherwise.
    pub fn new(recordings: &[&'a LabelledRecording], strategy: SplitStrategy) -> Result<Self, TrainingError> {
        if let Some(assigned) = recordings.iter().find(|recording| recording.role.is_some()) {
            if let Some(unassigned) = recordings.iter().find(|recording| recording.role.is_none()) {
                return Err(TrainingError::PartialSetColumn {
                    assigned: assigned.name.clone(),
                    unassigned: unassigned.name.clone(),
                });
            }
            return Ok(Self::from_roles(recordings));
        }
        if strategy == SplitStrategy::CrossFitted {
            return Ok(Self::without_hold_out(recordings, strategy));
        }
        let split = FoldSplit::new(recordings, &assign_folds(recordings, HOLD_OUT_FOLD_COUNT), HOLD_OUT_FOLD_INDEX);
        Ok(Self { held_out: split.in_fold, ..Self::without_hold_out(&split.rest, strategy) })
    }

    fn from_roles(recordings: &[&'a LabelledRecording]) -> Self {
        let select_role = |role| recordings.iter().copied().filter(|recording| recording.role == Some(role)).collect();
        Self {
            train: select_role(SplitRole::Train),
            calibration: select_role(SplitRole::Calibrate),
            held_out: select_role(SplitRole::HoldOut),
        }
    }

    /// Uses all of `recordings` for training or calibration, ignoring the `set` column.
    pub(super) fn without_hold_out(recordings: &[&'a LabelledRecording], strategy: SplitStrategy) -> Self {
        match strategy {
            SplitStrategy::CrossFitted => Self { train: recordings.to_vec(), ..Self::default() },
            SplitStrategy::ThreeWay => {
                let fold_indices = assign_folds(recordings, CALIBRATION_FOLD_COUNT);
                let split = FoldSplit::new(recordings, &fold_indices, CALIBRATION_FOLD_INDEX);
                Self { train: split.rest, calibration: split.in_fold, held_out: Vec::new() }
            }
        }
    }

    pub fn get_recordings(&self, role: SplitRole) -> &[&'a LabelledRecording] {
        match role {
            SplitRole::Train => &self.train,
            SplitRole::Calibrate => &self.calibration,
            SplitRole::HoldOut => &self.held_out,
        }
    }
}
