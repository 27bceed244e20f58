//! The training pipeline: examples, boosted trees, calibration, thresholds and provenance.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use emberwatch_core::SharedModel;
use emberwatch_model::{Classifier, Manifest, Model};

use super::augment::augment_examples;
use super::boost::{BoostedTrees, fit_boosted_trees};
use super::calibration::fit_calibration;
use super::comparators::{ComparisonSets, evaluate_comparators};
use super::jitter::jitter_rows;
use super::provenance::Provenance;
use super::simulated_examples::SimulatedExamples;
use super::split::TrainingSplit;
use super::threshold_search::ThresholdSearch;
use crate::corpus::folds::split_into_folds;
use crate::corpus::{Fingerprint, LabelledRecording, SplitRole};
use crate::error::TrainingError;
use crate::examples::{Examples, extract_examples};
use crate::progress;
use crate::score::metrics::{DEFAULT_DECISION_THRESHOLD, RowMetrics, ScoreDistribution};
use crate::score::timeline::Timeline;
use crate::settings::{Settings, SettingsError, SplitStrategy};

const CROSS_FIT_FOLD_COUNT: usize = 4;

pub struct FittedModel {
    /// The contents of the model file.
    pub onnx: Vec<u8>,
    pub model: Arc<Model>,
    /// Each feature's fraction of the total split gain. Empty for imported trees.
    pub importance: Vec<f64>,
    pub threshold_search: Option<ThresholdSearch>,
}

/// Fits models to subsets of a corpus, whose examples it computes only once.
///
/// Its methods panic on a recording that was not passed to [`Trainer::new`].
pub struct Trainer<'a> {
    pub settings: &'a Settings,
    examples_by_name: HashMap<&'a str, Examples>,
    simulated_examples: Option<SimulatedExamples<'a>>,
}

impl<'a> Trainer<'a> {
    pub fn new(recordings: &[&'a LabelledRecording], settings: &'a Settings) -> Self {
        let examples_by_name = progress::map_in_parallel("Computing features", recordings, |recording| {
            (recording.name.as_str(), extract_examples(recording, settings))
        });
        let simulated_examples =
            settings.simulation.map(|simulation| SimulatedExamples::new(recordings, settings, &simulation));
        Self { settings, examples_by_name, simulated_examples }
    }

    fn get_examples(&self, recording: &LabelledRecording) -> &Examples {
        &self.examples_by_name[recording.name.as_str()]
    }

    /// Returns whether `recording` yields at least one training row with these settings.
    pub fn has_examples(&self, recording: &LabelledRecording) -> bool {
        !self.get_examples(recording).is_empty()
    }

    pub(crate) fn is_usable_fire(&self, recording: &LabelledRecording) -> bool {
        recording.is_fire() && self.has_examples(recording)
    }

    pub(crate) fn is_usable_background(&self, recording: &LabelledRecording) -> bool {
        !recording.is_fire() && self.has_examples(recording)
    }

    /// Returns the rows of `recordings` without augmentation.
    pub(crate) fn build_recorded_examples(&self, recordings: &[&LabelledRecording]) -> Examples {
        let column_count = self.settings.list_inputs().len();
        Examples::concat(column_count, recordings.iter().map(|recording| self.get_examples(recording)))
    }

    /// Returns the rows of `recordings` to fit or calibrate on, augmented if the settings enable that.
    pub(crate) fn build_augmented_examples(&self, recordings: &[&LabelledRecording]) -> Examples {
        if let (Some(simulated), Some(simulation)) = (&self.simulated_examples, self.settings.simulation) {
            let backgrounds = recordings.iter().filter(|recording| !recording.is_fire());
            let parts = backgrounds.map(|recording| self.get_examples(recording));
            let mut examples =
                jitter_rows(parts, &self.settings.list_inputs(), simulation.background_spread, self.settings.seed);
            examples.append_weighted(&simulated.build_examples(recordings, |fire| self.get_examples(fire)), 1.0);
            return examples;
        }
        let Some(augmentation) = &self.settings.augmentation else {
            return self.build_recorded_examples(recordings);
        };
        let recorded: Vec<&Examples> = recordings.iter().map(|recording| self.get_examples(recording)).collect();
        augment_examples(&recorded, augmentation, self.settings.seed)
    }

    /// Returns the rows that trees are fitted on, with their final weights.
    pub fn build_training_examples(&self, recordings: &[&LabelledRecording]) -> Result<Examples, TrainingError> {
        let examples = self.build_augmented_examples(recordings);
        if !examples.sum_class_weights().has_both_classes() {
            return Err(TrainingError::SingleClass { role: SplitRole::Train });
        }
        Ok(if self.settings.background.is_some() { examples } else { examples.with_balanced_weights() })
    }

    /// Fits a model to `split`. With `imported_onnx` as its trees, only the calibration and the thresholds are fitted.
    pub fn fit(&self, split: &TrainingSplit, imported_onnx: Option<Vec<u8>>) -> Result<FittedModel, TrainingError> {
        self.validate_split(split, imported_onnx.is_some())?;
        let trees = match imported_onnx {
            Some(onnx) => BoostedTrees { onnx, importance: Vec::new() },
            None => self.fit_trees(&split.train)?,
        };
        let classifier = Classifier::from_bytes(&trees.onnx)?;
        let inputs = self.settings.list_inputs();
        if classifier.column_count() != inputs.len() {
            return Err(TrainingError::FeatureCountMismatch {
                expected: classifier.column_count(),
                actual: inputs.len(),
            });
        }

        let scores = if split.calibration.is_empty() {
            self.score_out_of_fold(&split.train)?
        } else {
            self.score_recordings(&classifier, &split.calibration)?
        };
        let calibration = fit_calibration(&scores, self.settings.calibration)?;
        let mut manifest = Manifest::new(inputs, calibration, self.settings.thresholds);

        let mut threshold_search = None;
        if self.settings.search_thresholds {
            let model: SharedModel = Arc::new(Model::new(classifier.clone(), manifest.clone())?);
            let search = self.search_thresholds(&model, &split.calibration);
            if let Some(best) = &search.best {
                manifest.thresholds = best.thresholds;
            }
            threshold_search = Some(search);
        }

        self.build_provenance(split).store_in(&mut manifest)?;
        Ok(FittedModel {
            onnx: manifest.attach_to(&trees.onnx)?,
            model: Arc::new(Model::new(classifier, manifest)?),
            importance: trees.importance,
            threshold_search,
        })
    }

    /// Fits and calibrates a model on `recordings` alone, for one fold of cross-validation.
    pub fn fit_fold(&self, recordings: &[&LabelledRecording]) -> Result<SharedModel, TrainingError> {
        let split = TrainingSplit::without_hold_out(recordings, self.settings.split_strategy);
        Ok(self.fit(&split, None)?.model)
    }

    /// Returns the names and hold-out metrics of `model` and of four simpler classifiers that are fitted to `split`.
    pub fn compare_classifiers(
        &self,
        split: &TrainingSplit,
        model: &Model,
    ) -> Result<Vec<(String, RowMetrics)>, TrainingError> {
        let sets = ComparisonSets {
            train: self.build_augmented_examples(&split.train).with_balanced_weights(),
            calibration: self.build_augmented_examples(&split.calibration),
            held_out: self.build_recorded_examples(&split.held_out),
        };
        if sets.calibration.is_empty() {
            return Err(TrainingError::EmptySet { role: SplitRole::Calibrate });
        }
        if sets.held_out.is_empty() {
            return Err(TrainingError::EmptySet { role: SplitRole::HoldOut });
        }
        let scores = model.classifier().score_rows(&sets.held_out.values)?;
        let risks = scores.into_iter().map(|score| model.manifest().calibration.apply(score));
        let metrics =
            ScoreDistribution::from_examples(&sets.held_out, risks).compute_metrics(DEFAULT_DECISION_THRESHOLD);
        let mut results = vec![("boosted trees".to_owned(), metrics)];
        results.extend(evaluate_comparators(&sets, self.settings)?);
        Ok(results)
    }

    /// Checks that `split` has the fires and background recordings that the settings require.
    fn validate_split(&self, split: &TrainingSplit, has_imported_trees: bool) -> Result<(), TrainingError> {
        let train_count = self.count_fire_groups(&split.train);
        let calibration_count = self.count_fire_groups(&split.calibration);
        let is_cross_fitted = split.calibration.is_empty()
            && self.settings.split_strategy == SplitStrategy::CrossFitted
            && !has_imported_trees;
        if is_cross_fitted {
            if self.settings.search_thresholds {
                return Err(SettingsError::ThresholdSearchWithoutCalibrationSet.into());
            }
            if train_count < 2 {
                return Err(TrainingError::TooFewFireGroups { group_count: train_count });
            }
        } else if train_count == 0 || calibration_count == 0 {
            return Err(TrainingError::SetWithoutFires { train_count, calibration_count });
        }
        let has_background = split.train.iter().any(|recording| self.is_usable_background(recording));
        if self.settings.background.is_some() && !has_background {
            return Err(TrainingError::NoBackgroundRecordings);
        }
        Ok(())
    }

    fn count_fire_groups(&self, recordings: &[&LabelledRecording]) -> usize {
        let fires = recordings.iter().filter(|recording| self.is_usable_fire(recording));
        fires.map(|recording| &recording.group).collect::<HashSet<_>>().len()
    }

    fn fit_trees(&self, recordings: &[&LabelledRecording]) -> Result<BoostedTrees, TrainingError> {
        fit_boosted_trees(&self.build_training_examples(recordings)?, self.settings)
    }

    /// Returns the uncalibrated scores of `classifier` on the augmented rows of `recordings`.
    pub(super) fn score_recordings(
        &self,
        classifier: &Classifier,
        recordings: &[&LabelledRecording],
    ) -> Result<ScoreDistribution, TrainingError> {
        let examples = self.build_augmented_examples(recordings);
        Ok(ScoreDistribution::from_examples(&examples, classifier.score_rows(&examples.values)?))
    }

    /// Scores each fold of `recordings` with trees that were fitted on the other folds.
    fn score_out_of_fold(&self, recordings: &[&LabelledRecording]) -> Result<ScoreDistribution, TrainingError> {
        let mut splits = split_into_folds(recordings, CROSS_FIT_FOLD_COUNT);
        splits.retain(|split| split.in_fold.iter().any(|recording| self.has_examples(recording)));
        let fold_scores: Result<Vec<ScoreDistribution>, TrainingError> =
            progress::map_in_parallel("Calibrating", &splits, |split| {
                let classifier = Classifier::from_bytes(&self.fit_trees(&split.rest)?.onnx)?;
                self.score_recordings(&classifier, &split.in_fold)
            });
        Ok(ScoreDistribution::merge(fold_scores?))
    }

    fn search_thresholds(&self, model: &SharedModel, recordings: &[&LabelledRecording]) -> ThresholdSearch {
        let fires = recordings.iter().filter(|recording| self.is_usable_fire(recording));
        let timelines: Vec<Timeline> =
            fires.map(|recording| Timeline::from_recording(recording, model, None)).collect();
        ThresholdSearch::from_timelines(&timelines)
    }

    fn build_provenance(&self, split: &TrainingSplit) -> Provenance {
        let fingerprints = split
            .train
            .iter()
            .chain(&split.calibration)
            .filter(|recording| self.has_examples(recording))
            .map(|recording| Fingerprint::from_recording(recording))
            .collect();
        Provenance { settings: self.settings.clone(), fingerprints }
    }
}
