//! Randomly scaled copies of everyday rows. Trees put their thresholds directly above the highest rows that they have
//! seen, and an unseen home usually exceeds those slightly.

use emberwatch_core::ModelInput;
use emberwatch_detect::Modality;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::examples::{Examples, QuantizedRows, get_typical_value, is_quiet_row};
use crate::simulation::draw_gains;

const COPY_COUNT: usize = 3;
/// A row is polluted if its smoke or gas is at least this fraction of the typical value.
const MIN_POLLUTED_FRACTION: f32 = 0.6;
/// The most weight, in seconds, that the polluted rows of one recording have. A false warning counts once however long
/// it lasts, and the hours after one spill of solvent would otherwise outweigh every fire that only gas shows.
const MAX_POLLUTED_WEIGHT: f32 = 600.0;

/// Replaces each row of `parts`, which are the rows of one recording each, that is not quiet with copies that divide its weight. `spread` is the geometric
/// standard deviation of the factor that scales each modality.
pub(super) fn jitter_rows<'a>(
    parts: impl Iterator<Item = &'a Examples>,
    inputs: &[ModelInput],
    spread: f32,
    seed: u64,
) -> Examples {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut quantized = QuantizedRows::default();
    for part in parts {
        let polluted_rows = part.rows().filter(|(row, ..)| is_polluted_row(row, inputs));
        let polluted_factor =
            (MAX_POLLUTED_WEIGHT / polluted_rows.fold(0.0, |sum, (.., weight)| sum + weight)).min(1.0);
        for (row, is_fire, weight) in part.rows() {
            if is_quiet_row(row, inputs) {
                quantized.add_row(row, inputs, is_fire, weight);
                continue;
            }
            let weight = if is_polluted_row(row, inputs) { polluted_factor * weight } else { weight };
            for _ in 0..COPY_COUNT {
                let gains = draw_gains(spread, &mut rng);
                let copy: Vec<f32> =
                    row.iter().zip(inputs).map(|(value, input)| value * gains[input.modality() as usize]).collect();
                quantized.add_row(&copy, inputs, is_fire, weight / COPY_COUNT as f32);
            }
        }
    }
    let mut examples = Examples::new(inputs.len());
    quantized.append_to(&mut examples);
    examples
}

fn is_polluted_row(row: &[f32], inputs: &[ModelInput]) -> bool {
    row.iter().zip(inputs).any(|(value, input)| match input {
        ModelInput::Rise(feature) if matches!(feature.modality(), Modality::Smoke | Modality::Gas) => {
            *value >= MIN_POLLUTED_FRACTION * get_typical_value(*feature)
        }
        _ => false,
    })
}
