//! Sensor combinations that are common in homes, for augmentation and stress tests.

use emberwatch_detect::Modality::{Co, Gas, Heat, Smoke};
use emberwatch_detect::{Feature, Modality};
use emberwatch_quantities::Quantity;

use super::recording::LabelledRecording;

/// A set of installed sensors. No subset has an ionization chamber.
#[derive(Clone, Copy, Debug)]
pub struct SensorSubset {
    pub name: &'static str,
    /// The first is the subset's primary modality.
    pub modalities: &'static [Modality],
    /// Whether smoke is measured as particle mass instead of obscuration.
    pub has_particle_counter: bool,
}

impl SensorSubset {
    /// Augmentation samples from this array by index, so its order affects the trained model.
    pub const ALL: [Self; 6] = [
        Self { name: "smoke + CO + heat", modalities: &[Smoke, Co, Heat], has_particle_counter: false },
        Self { name: "particles + VOC + heat", modalities: &[Smoke, Gas, Heat], has_particle_counter: true },
        Self { name: "particles only", modalities: &[Smoke], has_particle_counter: true },
        Self { name: "CO + heat", modalities: &[Co, Heat], has_particle_counter: false },
        Self { name: "VOC + heat", modalities: &[Gas, Heat], has_particle_counter: false },
        Self { name: "heat only", modalities: &[Heat], has_particle_counter: false },
    ];

    pub fn get_primary_modality(self) -> Modality {
        self.modalities[0]
    }

    /// Whether `recording` has a channel with which the subset measures its primary modality.
    pub fn has_primary_modality_in(self, recording: &LabelledRecording) -> bool {
        recording.columns().any(|(quantity, _)| {
            self.has_quantity(quantity) && Modality::from_quantity(quantity) == Some(self.get_primary_modality())
        })
    }

    pub fn has_quantity(self, quantity: Quantity) -> bool {
        quantity != Quantity::IonizationDropPct
            && Modality::from_quantity(quantity).is_some_and(|modality| self.modalities.contains(&modality))
    }

    pub fn has_feature(self, feature: Feature) -> bool {
        feature != Feature::IonizationRise && self.modalities.contains(&feature.modality())
    }
}
