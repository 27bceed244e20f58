//! The record of training that is stored in a model or formula file.

use emberwatch_model::Manifest;
use serde::{Deserialize, Serialize};

use crate::corpus::Fingerprint;
use crate::error::TrainingError;
use crate::settings::Settings;

/// The settings and the recordings that a model or formula was produced from.
#[derive(Serialize, Deserialize)]
pub struct Provenance<S = Settings> {
    pub settings: S,
    /// One for each recording that it was fitted or calibrated on.
    #[serde(rename = "seen")]
    pub fingerprints: Vec<Fingerprint>,
}

impl Provenance {
    /// Returns `None` if `manifest` has no provenance, or one that does not parse.
    pub fn from_manifest(manifest: &Manifest) -> Option<Self> {
        Self::deserialize(&manifest.provenance).ok()
    }

    /// Replaces the provenance of `manifest`.
    pub(super) fn store_in(&self, manifest: &mut Manifest) -> Result<(), TrainingError> {
        manifest.provenance = serde_json::to_value(self).map_err(TrainingError::Provenance)?;
        Ok(())
    }
}
