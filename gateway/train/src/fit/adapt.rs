//! Adapts a model to one building. The trees, the fixed limits and the safety rules do not change.

use std::sync::Arc;

use emberwatch_core::{SharedModel, State};
use emberwatch_detect::Modality;
use emberwatch_model::{Manifest, Model};

use super::calibration::fit_calibration;
use super::provenance::Provenance;
use super::trainer::Trainer;
use crate::corpus::folds::split_into_folds;
use crate::corpus::simulated::simulate_fires;
use crate::corpus::{Fingerprint, LabelledRecording};
use crate::error::TrainingError;
use crate::score::events::EventMetrics;
use crate::score::replay::{EvaluationCase, replay_cases};
use crate::settings::Settings;

/// The factors by which the thresholds of a modality may be raised, in ascending order.
const TOLERANCE_STEPS: [f32; 7] = [1.0, 1.1, 1.2, 1.3, 1.4, 1.5, emberwatch_core::Tolerances::MAX];
const MAX_STEP_INDEX: usize = TOLERANCE_STEPS.len() - 1;
pub const MAX_TOLERANCE: f32 = TOLERANCE_STEPS[MAX_STEP_INDEX];
/// With fewer fires, a new calibration curve would overfit the individual fires.
const MIN_FIRES_TO_RECALIBRATE: usize = 3;
const CROSS_VALIDATION_FOLD_COUNT: usize = 3;

/// One tolerance factor for each of `Modality::ALL`.
pub type Tolerances = [f32; Modality::ALL.len()];
/// One index into `TOLERANCE_STEPS` for each of `Modality::ALL`.
type StepIndices = [usize; Modality::ALL.len()];

/// The tolerances that leave every threshold unchanged.
pub const UNIT_TOLERANCES: Tolerances = [1.0; Modality::ALL.len()];

/// The part of the manifest that an adaptation fitted.
pub enum Adjustment {
    Tolerances(Tolerances),
    Calibration,
}

/// An adapted manifest, with the metrics that show its effect.
pub struct Adaptation {
    pub manifest: Manifest,
    pub adjustment: Adjustment,
    /// The original model on the building's recordings.
    pub before: EventMetrics,
    /// The adapted model on the same recordings, which it was fitted to.
    pub after: EventMetrics,
    /// Each group, scored by a model that was adapted without it. `None` if there are too few groups.
    pub after_cross_validated: Option<EventMetrics>,
    /// The original model on the reference fires, which the adaptation is not fitted to.
    pub reference_before: EventMetrics,
    /// The adapted model on the reference fires.
    pub reference_after: EventMetrics,
}

impl Adaptation {
    /// Adapts `model` to `recordings`. The loss of lead is measured on `reference_fires`, or on simulated fires if that
    /// is empty.
    pub fn new(
        model: &Arc<Model>,
        recordings: &[&LabelledRecording],
        reference_fires: &[&LabelledRecording],
        settings: &Settings,
    ) -> Result<Self, TrainingError> {
        if settings.list_inputs() != model.manifest().features {
            return Err(TrainingError::FeatureSetMismatch);
        }
        let adapter = Adapter { model, trainer: Trainer::new(recordings, settings) };
        let (mut manifest, adjustment) = adapter.fit_manifest(recordings)?;
        let original_model: SharedModel = model.clone();
        let adapted_model = adapter.build_model(&manifest)?;
        let before = evaluate_events(recordings, &original_model);
        let after = evaluate_events(recordings, &adapted_model);
        let lost_count = count_warned_fires(&before).saturating_sub(count_warned_fires(&after));
        if lost_count > 0 {
            return Err(TrainingError::WarningsLost { fire_count: lost_count });
        }

        let simulated_fires = simulate_fires(|quantity| {
            let modality = Modality::from_quantity(quantity);
            let mut columns = recordings.iter().flat_map(|recording| recording.columns());
            columns.any(|(recorded_quantity, _)| Modality::from_quantity(recorded_quantity) == modality)
        });
        let reference_fires =
            if reference_fires.is_empty() { &simulated_fires.each_ref()[..] } else { reference_fires };

        let mut provenance = Provenance::from_manifest(&manifest)
            .unwrap_or_else(|| Provenance { settings: settings.clone(), fingerprints: Vec::new() });
        provenance.fingerprints.extend(recordings.iter().map(|recording| Fingerprint::from_recording(recording)));
        provenance.store_in(&mut manifest)?;
        Ok(Self {
            manifest,
            adjustment,
            before,
            after,
            after_cross_validated: adapter.cross_validate(recordings),
            reference_before: evaluate_events(reference_fires, &original_model),
            reference_after: evaluate_events(reference_fires, &adapted_model),
        })
    }
}

/// Counts the fires that are warned of before their alarm, or at all where they have only an ignition time.
fn count_warned_fires(metrics: &EventMetrics) -> usize {
    metrics.all_fires.warned_before_alarm + metrics.all_fires.ignition_only.warning.reached_warning
}

fn build_cases<'a>(recordings: &[&'a LabelledRecording], model: &SharedModel) -> Vec<EvaluationCase<'a>> {
    recordings.iter().map(|recording| (*recording, model.clone(), None)).collect()
}

fn evaluate_events(recordings: &[&LabelledRecording], model: &SharedModel) -> EventMetrics {
    EventMetrics::from_replays(&replay_cases(&build_cases(recordings, model)))
}

struct Adapter<'a> {
    model: &'a Model,
    trainer: Trainer<'a>,
}

impl Adapter<'_> {
    /// Combines the original trees with `manifest`.
    fn build_model(&self, manifest: &Manifest) -> Result<SharedModel, TrainingError> {
        Ok(Arc::new(Model::new(self.model.classifier().clone(), manifest.clone())?))
    }

    /// Returns the original manifest with `tolerances`. They replace its existing tolerances, so adapting a model
    /// repeatedly cannot exceed `MAX_TOLERANCE`.
    fn build_manifest(&self, tolerances: Tolerances) -> Manifest {
        let mut manifest = self.model.manifest().clone();
        manifest.tolerance = manifest
            .features
            .iter()
            .map(|input| (input.to_string(), tolerances[input.modality() as usize]))
            .filter(|(_, factor)| *factor > 1.0)
            .collect();
        manifest
    }

    /// Refits the calibration if `recordings` contain enough fires, and fits tolerances otherwise.
    fn fit_manifest(&self, recordings: &[&LabelledRecording]) -> Result<(Manifest, Adjustment), TrainingError> {
        let fire_count = recordings.iter().filter(|recording| self.trainer.is_usable_fire(recording)).count();
        if fire_count >= MIN_FIRES_TO_RECALIBRATE {
            let mut manifest = self.build_manifest(UNIT_TOLERANCES);
            let scores = self.trainer.score_recordings(self.model.classifier(), recordings)?;
            manifest.calibration = fit_calibration(&scores, self.trainer.settings.calibration)?;
            return Ok((manifest, Adjustment::Calibration));
        }
        let background: Vec<&LabelledRecording> =
            recordings.iter().copied().filter(|recording| !recording.is_fire()).collect();
        if background.is_empty() {
            return Err(TrainingError::TooFewAdaptationRecordings {
                fire_count,
                min_fire_count: MIN_FIRES_TO_RECALIBRATE,
            });
        }
        let tolerances = self.fit_tolerances(&background)?;
        Ok((self.build_manifest(tolerances), Adjustment::Tolerances(tolerances)))
    }

    /// Finds the lowest tolerances that remove as many false warnings from `background` as `MAX_TOLERANCE` does. Each
    /// modality that had to be raised gets one more step as a margin.
    fn fit_tolerances(&self, background: &[&LabelledRecording]) -> Result<Tolerances, TrainingError> {
        let initial_counts = self.count_false_warnings(background, [0; Modality::ALL.len()])?;
        let with_warnings: Vec<&LabelledRecording> = background
            .iter()
            .zip(initial_counts)
            .filter(|(_, warning_count)| *warning_count > 0)
            .map(|(recording, _)| *recording)
            .collect();
        let count_total =
            |steps| self.count_false_warnings(&with_warnings, steps).map(|counts| counts.iter().sum::<usize>());

        let mut steps: StepIndices = [MAX_STEP_INDEX; Modality::ALL.len()];
        let min_warning_count = count_total(steps)?;
        // Heat is the only early sign of flames, and CO the earliest of smouldering, so they are minimised first.
        for modality in [Modality::Heat, Modality::Co, Modality::Smoke, Modality::Gas] {
            let index = modality as usize;
            steps[index] = 0;
            while steps[index] < MAX_STEP_INDEX && count_total(steps)? > min_warning_count {
                steps[index] += 1;
            }
        }
        Ok(steps.map(|step| TOLERANCE_STEPS[if step == 0 { 0 } else { MAX_STEP_INDEX.min(step + 1) }]))
    }

    /// Returns the number of Warning episodes in each of `recordings`, with the tolerances that `steps` selects.
    fn count_false_warnings(
        &self,
        recordings: &[&LabelledRecording],
        steps: StepIndices,
    ) -> Result<Vec<usize>, TrainingError> {
        let model = self.build_model(&self.build_manifest(steps.map(|step| TOLERANCE_STEPS[step])))?;
        let replays = replay_cases(&build_cases(recordings, &model));
        Ok(replays.iter().map(|replay| replay.timeline.find_episodes(State::Warning).len()).collect())
    }

    /// Scores each fold with a model that was adapted to the other folds. Returns `None` if one of those adaptations
    /// fails, as it does when too few recordings remain.
    fn cross_validate(&self, recordings: &[&LabelledRecording]) -> Option<EventMetrics> {
        let mut cases = Vec::new();
        for split in split_into_folds(recordings, CROSS_VALIDATION_FOLD_COUNT) {
            let (manifest, _) = self.fit_manifest(&split.rest).ok()?;
            let model = self.build_model(&manifest).ok()?;
            cases.extend(build_cases(&split.in_fold, &model));
        }
        Some(EventMetrics::from_replays(&replay_cases(&cases)))
    }
}
