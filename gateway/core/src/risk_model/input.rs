use std::fmt;
use std::str::FromStr;

use emberwatch_detect::{Feature, Modality};
use serde::{Deserialize, Serialize};

use super::window_features::WindowFeature;

/// A feature that the gateway can compute for a model. It is stored by name in a model's manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum ModelInput {
    Rise(Feature),
    Window(WindowFeature),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this release does not compute a feature named {name:?}")]
pub struct UnknownFeatureError {
    pub name: String,
}

impl ModelInput {
    pub fn iter_rise_features() -> impl Iterator<Item = Self> {
        Feature::ALL.into_iter().map(Self::Rise)
    }

    pub fn iter_window_features() -> impl Iterator<Item = Self> {
        WindowFeature::iter_all().map(Self::Window)
    }

    pub fn modality(self) -> Modality {
        match self {
            Self::Rise(feature) => feature.modality(),
            Self::Window(feature) => feature.modality(),
        }
    }

    /// Divides the distance between `value` and the clean-air value by `tolerance`.
    pub fn scale_value(self, value: f32, tolerance: f32) -> f32 {
        if tolerance == 1.0 { value } else { self.clean_air_value() + (value - self.clean_air_value()) / tolerance }
    }

    /// The feature's value in still, clean air.
    pub fn clean_air_value(self) -> f32 {
        match self {
            Self::Rise(_) => 0.0,
            Self::Window(feature) => feature.clean_air_value(),
        }
    }
}

impl fmt::Display for ModelInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rise(feature) => f.write_str(feature.name()),
            Self::Window(feature) => feature.fmt(f),
        }
    }
}

impl FromStr for ModelInput {
    type Err = UnknownFeatureError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::iter_rise_features()
            .chain(Self::iter_window_features())
            .find(|input| input.to_string() == name)
            .ok_or_else(|| UnknownFeatureError { name: name.to_owned() })
    }
}

impl TryFrom<String> for ModelInput {
    type Error = UnknownFeatureError;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

impl From<ModelInput> for String {
    fn from(input: ModelInput) -> Self {
        input.to_string()
    }
}
