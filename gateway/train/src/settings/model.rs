//! The settings that determine how a model is trained. `models/default.toml` documents each key.

use std::collections::BTreeMap;

use emberwatch_core::{ModelInput, StateThresholds};
use emberwatch_detect::Feature;
use emberwatch_evolve::validate_range;
use serde::{Deserialize, Serialize};

use super::error::SettingsError;
use super::preset::{Preset, parse_preset};

const PRESETS: [Preset; 2] = [
    Preset { name: "default", toml: include_str!("../../../../models/default.toml") },
    Preset { name: "paper", toml: include_str!("../../../../models/paper.toml") },
];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub seed: u64,
    pub features: FeatureSet,
    pub calibration: CalibrationMethod,
    #[serde(rename = "sets")]
    pub split_strategy: SplitStrategy,
    /// Whether to search the calibration set for the Watch and Critical thresholds.
    #[serde(rename = "search_boundaries")]
    pub search_thresholds: bool,
    #[serde(rename = "boundaries")]
    pub thresholds: StateThresholds,
    pub target: Target,
    /// `None` trains on fire recordings only, with balanced classes.
    #[serde(rename = "everyday")]
    pub background: Option<BackgroundSettings>,
    #[serde(rename = "augment")]
    pub augmentation: Option<AugmentationSettings>,
    #[serde(rename = "simulate", default, skip_serializing_if = "Option::is_none")]
    pub simulation: Option<SimulationSettings>,
    pub trees: TreeSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FeatureSet {
    /// The gateway's features with context.
    Context,
    /// The gateway's features that each depend on one sensor alone.
    Rises,
    /// The paper's rolling-window features.
    #[serde(rename = "recipe")]
    Windows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CalibrationMethod {
    Isotonic,
    Platt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SplitStrategy {
    /// Each group belongs to one of the training, calibration and hold-out sets.
    #[serde(rename = "three")]
    ThreeWay,
    /// All groups are trained on. For calibration, each group is scored by trees that were fitted without it.
    CrossFitted,
}

/// Defines which seconds of a fire recording are positive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// A second is positive if an alarm sounds within this time.
    pub horizon_s: u32,
    pub early: Option<EarlyTarget>,
}

/// Starts the positive interval earlier than `Target::horizon_s` alone does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EarlyTarget {
    /// The start of the positive interval, as a fraction of the time from the first row to the first alarm.
    #[serde(rename = "from_share")]
    pub start_fraction: f64,
    /// The maximum time by which `start_fraction` may put that start before the alarm.
    #[serde(rename = "most_before_s")]
    pub max_before_alarm_s: u32,
    /// The time from the alarm to the end of the positive interval.
    #[serde(rename = "until_after_s")]
    pub end_after_alarm_s: u32,
    /// The length of the negative interval at the start of a slow fire.
    #[serde(rename = "quiet_s")]
    pub negative_duration_s: u32,
    /// The weight of each second of that interval. A background second has weight 1.
    #[serde(rename = "quiet_weight")]
    pub negative_weight: u16,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackgroundSettings {
    /// The total weight of one fire's positive seconds. A background second has weight 1.
    #[serde(rename = "seconds_per_fire")]
    pub fire_weight: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AugmentationSettings {
    /// The geometric standard deviation of the random factor that scales each modality of a negative row.
    #[serde(rename = "everyday_spread")]
    pub negative_spread: f32,
    /// The same for a positive row.
    #[serde(rename = "fire_spread")]
    pub positive_spread: f32,
    /// The fraction of copies that keep only the features of one sensor subset.
    #[serde(rename = "kit_share")]
    pub sensor_subset_fraction: f64,
    /// The fraction of the copies of a non-zero negative row that are mixed with a random background row.
    #[serde(rename = "mixed_share")]
    pub mixed_fraction: f64,
    /// The fraction of the copies of a positive row that heat more slowly and lack one gas feature.
    #[serde(rename = "weakened_share")]
    pub weakened_fraction: f64,
    /// The total weight of the synthetic negatives, as a multiple of the total weight of the positive rows.
    #[serde(rename = "harmless_share")]
    pub synthetic_weight_ratio: f32,
    /// The maximum rise of a synthetic negative's secondary modalities, as a fraction of their nuisance levels.
    #[serde(rename = "harmless_background")]
    pub secondary_rise_fraction: f32,
    /// The maximum rise that is assumed to occur without a fire, by feature name.
    #[serde(rename = "harmless")]
    pub nuisance_levels: BTreeMap<String, f32>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SimulationSettings {
    /// The number of simulated recordings of each fire.
    #[serde(rename = "fire_variants")]
    pub fire_variant_count: usize,
    /// The geometric standard deviation of the random factor that scales each modality of a variant.
    pub fire_spread: f32,
    /// The fraction of a fire's weight that its recorded rows keep.
    #[serde(rename = "recorded_share")]
    pub recorded_fraction: f32,
    /// The geometric standard deviation of the random factor that scales each modality of a background row.
    #[serde(rename = "everyday_spread")]
    pub background_spread: f32,
    /// The number of draws of each everyday event, for each fire in the corpus.
    #[serde(rename = "event_draws")]
    pub event_draws_per_fire: usize,
    /// The total weight of one event, as a multiple of the total weight of the positive rows.
    #[serde(rename = "event_share")]
    pub event_weight_ratio: f32,
    /// The same for toast, dust and boiler rooms, which resemble early fires and may raise a Warning.
    #[serde(rename = "tolerated_share")]
    pub tolerated_weight_ratio: f32,
    /// A second of a fire is positive only if a rise has reached this fraction of its typical value.
    #[serde(rename = "visible_share")]
    pub min_visible_fraction: f32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TreeSettings {
    pub count: usize,
    #[serde(rename = "depth")]
    pub max_depth: usize,
    pub learning_rate: f32,
    /// The fraction of the rows that is sampled for each tree.
    #[serde(rename = "row_share")]
    pub row_fraction: f32,
    /// The fraction of the columns that is sampled for each tree.
    #[serde(rename = "column_share")]
    pub column_fraction: f64,
    pub min_child_weight: f32,
    pub l1: f32,
    pub l2: f32,
}

impl Settings {
    pub fn from_preset(name: &str) -> Result<Self, SettingsError> {
        parse_preset(&PRESETS, name)
    }

    /// Returns the model's inputs, in column order.
    pub fn list_inputs(&self) -> Vec<ModelInput> {
        match self.features {
            FeatureSet::Context => Feature::CONTEXT.map(ModelInput::Rise).into(),
            FeatureSet::Rises => Feature::RISES.map(ModelInput::Rise).into(),
            FeatureSet::Windows => ModelInput::iter_window_features().collect(),
        }
    }

    pub fn validate(&self) -> Result<(), SettingsError> {
        self.thresholds.validate()?;
        self.trees.validate()?;
        validate_range("horizon_s", self.target.horizon_s.into(), 0.0, 3600.0)?;
        if let Some(early) = self.target.early {
            validate_range("from_share", early.start_fraction, 0.0, 1.0)?;
        }
        if let Some(background) = self.background {
            validate_range("seconds_per_fire", background.fire_weight.into(), 1.0, 1e7)?;
        }
        if let Some(augmentation) = &self.augmentation {
            if self.features != FeatureSet::Rises {
                return Err(SettingsError::AugmentationWithoutRises);
            }
            augmentation.validate()?;
        }
        if let Some(simulation) = &self.simulation {
            if self.features != FeatureSet::Context || self.background.is_none() {
                return Err(SettingsError::SimulationWithoutContext);
            }
            simulation.validate()?;
        }
        Ok(())
    }
}

impl AugmentationSettings {
    /// Returns the nuisance level of each of `Feature::RISES`, or 0 for a feature that has none.
    pub(crate) fn list_nuisance_levels(&self) -> [f32; Feature::RISES.len()] {
        Feature::RISES.map(|feature| self.nuisance_levels.get(feature.name()).copied().unwrap_or(0.0))
    }

    fn validate(&self) -> Result<(), SettingsError> {
        validate_range("everyday_spread", self.negative_spread.into(), 1.0, 4.0)?;
        validate_range("fire_spread", self.positive_spread.into(), 1.0, 4.0)?;
        validate_range("weakened_share", self.weakened_fraction, 0.0, 1.0)?;
        validate_range("kit_share", self.sensor_subset_fraction, 0.0, 1.0)?;
        validate_range("mixed_share", self.mixed_fraction, 0.0, 1.0)?;
        validate_range("harmless_share", self.synthetic_weight_ratio.into(), 0.0, 1000.0)?;
        validate_range("harmless_background", self.secondary_rise_fraction.into(), 0.0, 1.0)?;
        for (name, level) in &self.nuisance_levels {
            if !Feature::RISES.iter().any(|feature| feature.name() == name) {
                return Err(SettingsError::UnknownFeature { name: name.clone() });
            }
            validate_range(name, (*level).into(), 0.0, 1e6)?;
        }
        Ok(())
    }
}

impl SimulationSettings {
    fn validate(&self) -> Result<(), SettingsError> {
        validate_range("fire_variants", self.fire_variant_count as f64, 0.0, 1000.0)?;
        validate_range("fire_spread", self.fire_spread.into(), 1.0, 4.0)?;
        validate_range("recorded_share", self.recorded_fraction.into(), 0.0, 1.0)?;
        validate_range("everyday_spread", self.background_spread.into(), 1.0, 4.0)?;
        validate_range("event_draws", self.event_draws_per_fire as f64, 0.0, 1000.0)?;
        validate_range("event_share", self.event_weight_ratio.into(), 0.0, 1000.0)?;
        validate_range("tolerated_share", self.tolerated_weight_ratio.into(), 0.0, 1000.0)?;
        validate_range("visible_share", self.min_visible_fraction.into(), 0.0, 10.0)?;
        Ok(())
    }
}

impl TreeSettings {
    fn validate(&self) -> Result<(), SettingsError> {
        validate_range("count", self.count as f64, 1.0, 10_000.0)?;
        validate_range("depth", self.max_depth as f64, 1.0, 12.0)?;
        validate_range("learning_rate", self.learning_rate.into(), 0.0001, 1.0)?;
        validate_range("row_share", self.row_fraction.into(), 0.05, 1.0)?;
        validate_range("column_share", self.column_fraction, 0.1, 1.0)?;
        validate_range("min_child_weight", self.min_child_weight.into(), 0.0, 1e6)?;
        validate_range("l1", self.l1.into(), 0.0, 1e6)?;
        validate_range("l2", self.l2.into(), 0.001, 1e6)?;
        Ok(())
    }
}
