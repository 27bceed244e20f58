//! Scales a model's inputs to the air of one zone.

use emberwatch_detect::{Modality, Profile};

/// For each modality, the factor by which a rise must be larger to have the same effect on a model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerances([f32; Modality::ALL.len()]);

impl Default for Tolerances {
    fn default() -> Self {
        Self([1.0; Modality::ALL.len()])
    }
}

impl Tolerances {
    pub const MIN: f32 = 0.2;
    /// The cap that a zone's profile, its model's calibration and what it has learned share.
    pub const MAX: f32 = 1.6;

    pub fn get(&self, modality: Modality) -> f32 {
        self.0[modality as usize]
    }

    /// Clamps `factor` to the range from `MIN` to `MAX`. NaN becomes 1.
    pub fn set(&mut self, modality: Modality, factor: f32) {
        self.0[modality as usize] = if factor.is_nan() { 1.0 } else { factor.clamp(Self::MIN, Self::MAX) };
    }

    /// Multiplies each factor by that of `profile`. A modality that it tolerates gains no sensitivity.
    pub(crate) fn with_profile(mut self, profile: Option<Profile>) -> Self {
        for modality in Modality::ALL {
            let profile_factor = profile.map_or(1.0, |profile| profile.get_tolerance(modality));
            if profile_factor > 1.0 {
                self.set(modality, self.get(modality).max(1.0) * profile_factor);
            }
        }
        self
    }

    /// Returns the factor for an input of `modality` that the model itself divides by `model_tolerance`, such that both
    /// together stay within `MAX`.
    pub(crate) fn get_capped(&self, modality: Modality, model_tolerance: f32) -> f32 {
        self.get(modality).min((Self::MAX / model_tolerance).max(1.0))
    }
}
