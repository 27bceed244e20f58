//! The gateway's fallback formula, which is evolved on the same features and rows as the model.

use std::sync::Arc;

use emberwatch_core::{FormulaModel, ModelInput, SharedModel};
use emberwatch_detect::{Feature, UnsafeFormulaError};
use emberwatch_formula::Formula;
use indicatif::ProgressBar;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::dataset::Dataset;
use super::evolver::Evolver;
use super::search::HyperparameterSearch;
use super::splits::DataSplits;
use crate::corpus::LabelledRecording;
use crate::error::TrainingError;
use crate::examples::{ByClass, Examples, QUIET_FRACTION, get_typical_value, is_quiet_row};
use crate::fit::Trainer;
use crate::settings::EvolveSettings;

/// Negative rows are clipped at this multiple of a feature's typical value. The loss of a formula grows with its
/// inputs, so one burst of solvent at full scale would otherwise outweigh every fire that only gas shows.
const MAX_NEGATIVE_RATIO: f32 = 3.0;
/// Evolution time is proportional to the number of rows.
const MAX_ROW_COUNTS: ByClass<usize> = ByClass { negative: 200_000, positive: 10_000 };

/// Builds the data set of a fallback formula from the rows that `trainer` computed for `recordings`, split by group.
pub fn build_dataset(
    trainer: &Trainer,
    recordings: &[&LabelledRecording],
    settings: &EvolveSettings,
) -> Result<Dataset, TrainingError> {
    let fire_count = recordings.iter().filter(|recording| trainer.is_usable_fire(recording)).count();
    let background_count = recordings.iter().filter(|recording| trainer.is_usable_background(recording)).count();
    if fire_count == 0 || background_count == 0 {
        return Err(TrainingError::FallbackNeedsBothKinds { fire_count, background_count });
    }

    let inputs = trainer.settings.list_inputs();
    let mut sorted = recordings.to_vec();
    sorted.sort_by_key(|recording| &recording.group);
    let mut groups: Vec<&[&LabelledRecording]> = sorted.chunk_by(|left, right| left.group == right.group).collect();
    groups.sort_by_key(|group| group[0].get_stratum_key());
    let splits = DataSplits::new(
        &groups,
        settings,
        |groups| trainer.build_recorded_examples(&groups.concat()),
        |groups| Ok(select_elevated_rows(&trainer.build_augmented_examples(&groups.concat()), &inputs, settings.seed)),
    )?;
    Ok(Dataset {
        input_names: inputs.iter().map(ToString::to_string).collect(),
        all_rows: trainer.build_recorded_examples(recordings),
        splits,
        input_scales: Some(Feature::CONTEXT.map(get_typical_value).into()),
        notes: vec![format!("Split by group: there are {}. Rows are weighted as for the model.", groups.len())],
    })
}

/// Evolves a fallback formula on `recordings` alone, for one fold of cross-validation.
pub fn evolve_fold(
    trainer: &Trainer,
    recordings: &[&LabelledRecording],
    settings: &EvolveSettings,
) -> Result<SharedModel, TrainingError> {
    let mut settings = settings.clone();
    // The inner folds serve only to select among draws, so a single draw needs none.
    if settings.search.max_draws <= 1 {
        settings.fold_count = 0;
    }
    let dataset = build_dataset(trainer, recordings, &settings)?;
    let evolver = Evolver { settings: &settings, dataset: &dataset, should_stop: &|| false };
    let search = HyperparameterSearch::run_search(&evolver, |_| ProgressBar::hidden())?;
    Ok(Arc::new(create_model(&search.get_best_draw().formula)?))
}

/// Validates `formula`, whose inputs are the columns of [`build_dataset`], as a gateway would.
pub fn create_model(formula: &Formula) -> Result<FormulaModel, UnsafeFormulaError> {
    FormulaModel::new(formula.map_inputs(|column_index| Feature::CONTEXT[usize::from(column_index)] as u16))
}

/// Returns a sample of the rows of `examples` that are not quiet, and negative rows that stand for the quiet ones:
/// clean air, and each feature alone at its highest quiet value. They keep a formula from warning of sensor noise.
///
/// Nearly all rows are close to clean air, and a formula would spend its nodes on ranking them. The selection depends
/// only on the inputs, so it does not change the probability of fire at the remaining rows.
fn select_elevated_rows(examples: &Examples, inputs: &[ModelInput], seed: u64) -> Examples {
    let row_indices = (0..examples.len()).filter(|row_index| !is_quiet_row(examples.get_row(*row_index), inputs));
    let mut selected = examples.select_rows(row_indices).resample(MAX_ROW_COUNTS, &mut ChaCha8Rng::seed_from_u64(seed));
    let typical_values = Feature::CONTEXT.map(get_typical_value);
    for (row, is_fire) in selected.values.chunks_exact_mut(inputs.len()).zip(&selected.is_fire) {
        for (value, typical_value) in row.iter_mut().zip(typical_values).filter(|_| !is_fire) {
            *value = value.min(MAX_NEGATIVE_RATIO * typical_value);
        }
    }
    let clean_air_weight = 2.0 * examples.sum_class_weights().positive as f32;
    selected.push_row(&vec![0.0; inputs.len()], false, clean_air_weight);
    for (column_index, typical_value) in typical_values.into_iter().enumerate() {
        let mut row = vec![0.0; inputs.len()];
        row[column_index] = QUIET_FRACTION * typical_value;
        selected.push_row(&row, false, clean_air_weight / inputs.len() as f32);
    }
    selected
}
