//! A model's feature list, calibration and state thresholds, stored as JSON in the ONNX metadata.

use std::collections::BTreeMap;

use emberwatch_core::{ModelInput, StateThresholds};
use prost::Message;
use serde::{Deserialize, Serialize};
use tract_onnx::pb::{ModelProto, StringStringEntryProto};

use crate::calibration::Calibration;
use crate::error::{ManifestError, ModelError};
use crate::graph::decode_onnx;

const METADATA_KEY: &str = "emberwatch";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "format")]
    format_version: u32,
    /// The classifier's input columns, in order.
    pub features: Vec<ModelInput>,
    pub calibration: Calibration,
    #[serde(rename = "boundaries")]
    pub thresholds: StateThresholds,
    /// Adapts the model to a building with unusual background levels. For a feature's name, the factor by which its
    /// value must be larger to have the same effect; the default is 1.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tolerance: BTreeMap<String, f32>,
    /// A record of the model's training. Detection does not read it.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub provenance: serde_json::Value,
}

/// The one field that every format version has, which is parsed before the others.
#[derive(Deserialize)]
struct VersionHeader {
    #[serde(rename = "format")]
    version: u32,
}

impl Manifest {
    pub const FORMAT_VERSION: u32 = 1;
    pub const MAX_TOLERANCE: f32 = 2.0;

    pub fn new(features: Vec<ModelInput>, calibration: Calibration, thresholds: StateThresholds) -> Self {
        Self {
            format_version: Self::FORMAT_VERSION,
            features,
            calibration,
            thresholds,
            tolerance: BTreeMap::new(),
            provenance: serde_json::Value::Null,
        }
    }

    pub(crate) fn from_proto(proto: &ModelProto) -> Result<Self, ManifestError> {
        let entry =
            proto.metadata_props.iter().find(|entry| entry.key == METADATA_KEY).ok_or(ManifestError::Missing)?;
        let VersionHeader { version } =
            serde_json::from_str(&entry.value).map_err(|cause| ManifestError::MissingVersion { cause })?;
        if version != Self::FORMAT_VERSION {
            return Err(ManifestError::UnsupportedVersion { version, supported_version: Self::FORMAT_VERSION });
        }
        serde_json::from_str(&entry.value).map_err(|cause| ManifestError::Deserialize { cause })
    }

    /// Returns a copy of `onnx` with this manifest, which replaces any existing one.
    pub fn attach_to(&self, onnx: &[u8]) -> Result<Vec<u8>, ModelError> {
        // Decoding and re-encoding preserves every field that a tree model uses.
        let mut proto = decode_onnx(onnx)?;
        let json = serde_json::to_string(self).map_err(|cause| ManifestError::Serialize { cause })?;
        proto.metadata_props.retain(|entry| entry.key != METADATA_KEY);
        proto.metadata_props.push(StringStringEntryProto { key: METADATA_KEY.into(), value: json });
        Ok(proto.encode_to_vec())
    }

    pub(crate) fn validate(&self) -> Result<(), ManifestError> {
        self.thresholds.validate()?;
        self.calibration.validate()?;
        for (feature, &tolerance) in &self.tolerance {
            if !self.features.iter().any(|input| input.to_string() == *feature) {
                return Err(ManifestError::ToleranceForUnusedFeature { feature: feature.clone() });
            }
            if !(1.0..=Self::MAX_TOLERANCE).contains(&tolerance) {
                let feature = feature.clone();
                return Err(ManifestError::ToleranceOutOfRange {
                    feature,
                    tolerance,
                    max_tolerance: Self::MAX_TOLERANCE,
                });
            }
        }
        let max_risk = self.calibration.apply(1.0);
        let warning_threshold = self.thresholds.warning;
        if max_risk.is_nan() || max_risk < warning_threshold {
            return Err(ManifestError::WarningUnreachable { max_risk, warning_threshold });
        }
        Ok(())
    }
}
