//! The ONNX implementation of `RiskModel`.

use emberwatch_core::{InferenceError, ModelInput, RiskModel, Source, StateThresholds};

use crate::classifier::Classifier;
use crate::error::ModelError;
use crate::graph::decode_onnx;
use crate::manifest::Manifest;

/// A classifier, with the manifest that names its inputs and converts its score to a risk.
pub struct Model {
    classifier: Classifier,
    manifest: Manifest,
    /// The tolerance of each of `manifest.features`.
    tolerances: Vec<f32>,
}

impl Model {
    /// Loads an ONNX file that has a manifest.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let proto = decode_onnx(bytes)?;
        let manifest = Manifest::from_proto(&proto)?;
        Self::new(Classifier::from_proto(proto)?, manifest)
    }

    pub fn new(classifier: Classifier, manifest: Manifest) -> Result<Self, ModelError> {
        manifest.validate()?;
        let column_count = classifier.column_count();
        let feature_count = manifest.features.len();
        if column_count != feature_count {
            return Err(ModelError::FeatureCountMismatch { column_count, feature_count });
        }
        let get_tolerance = |input: &ModelInput| manifest.tolerance.get(&input.to_string()).copied().unwrap_or(1.0);
        let tolerances = manifest.features.iter().map(get_tolerance).collect();
        Ok(Self { classifier, manifest, tolerances })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn classifier(&self) -> &Classifier {
        &self.classifier
    }

    /// Scales each value of `row` by its tolerance. NaN, which denotes an absent sensor, becomes the clean-air value,
    /// so that the classifier cannot identify a sensor set or a data set from its missing inputs.
    fn preprocess_row(&self, row: &[f32]) -> Vec<f32> {
        row.iter()
            .zip(&self.manifest.features)
            .zip(&self.tolerances)
            .map(
                |((&value, input), &tolerance)| {
                    if value.is_nan() { input.clean_air_value() } else { input.scale_value(value, tolerance) }
                },
            )
            .collect()
    }
}

impl RiskModel for Model {
    fn source(&self) -> Source {
        Source::Model
    }

    fn inputs(&self) -> &[ModelInput] {
        &self.manifest.features
    }

    fn thresholds(&self) -> StateThresholds {
        self.manifest.thresholds
    }

    fn get_tolerance(&self, input_index: usize) -> f32 {
        self.tolerances[input_index]
    }

    fn compute_risk(&self, row: &[f32]) -> Result<f32, InferenceError> {
        let score = self
            .classifier
            .score_row(&self.preprocess_row(row))
            .map_err(|error| InferenceError::Engine { cause: error.to_string() })?;
        if score.is_finite() { Ok(self.manifest.calibration.apply(score)) } else { Err(InferenceError::NonFiniteScore) }
    }
}
