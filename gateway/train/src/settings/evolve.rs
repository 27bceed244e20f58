//! The settings that determine how a formula is evolved. `models/evolve/table.toml` documents each key.

use std::collections::BTreeMap;
use std::str::FromStr;

use emberwatch_evolve::{Hyperparameters, validate_range};
use emberwatch_formula::Op;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::error::SettingsError;
use super::preset::{Preset, parse_preset};

const PRESETS: [Preset; 3] = [
    Preset { name: "table", toml: include_str!("../../../../models/evolve/table.toml") },
    Preset { name: "paper", toml: include_str!("../../../../models/evolve/paper.toml") },
    Preset { name: "fallback", toml: include_str!("../../../../models/evolve/fallback.toml") },
];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EvolveSettings {
    pub seed: u64,
    pub inputs: InputSource,
    pub split: SplitUnit,
    #[serde(rename = "balance")]
    pub balancer: Balancer,
    /// The fraction of the groups that forms the test set; 0 for no test set.
    #[serde(rename = "test_share")]
    pub test_fraction: f64,
    /// The number of cross-validation folds within the training set; 0 for none.
    #[serde(rename = "folds")]
    pub fold_count: usize,
    /// The names of the operators that a formula may use.
    pub functions: Vec<String>,
    /// The number of independent evolution runs for each formula. The fittest result is kept.
    #[serde(rename = "restarts")]
    pub run_count: usize,
    pub gates: AcceptanceGates,
    /// The hyperparameters of the first draw.
    #[serde(rename = "tuning")]
    pub hyperparameters: Hyperparameters,
    /// Replaces `hyperparameters` if it has an entry for `balancer`.
    #[serde(default, rename = "tuning_with")]
    pub hyperparameters_by_balancer: BTreeMap<Balancer, Hyperparameters>,
    pub search: SearchSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InputSource {
    /// The columns of a table.
    Columns,
    /// The gateway's rise features, computed from recordings.
    Rises,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SplitUnit {
    /// Splits by whole recordings, and then balances only the rows to fit.
    Recordings,
    /// Balances all rows, and then splits them at random.
    Rows,
}

/// A resampling method that makes both classes the same size, as imbalanced-learn defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Balancer {
    None,
    #[serde(rename = "under")]
    RandomUndersampling,
    NearMiss,
    #[serde(rename = "over")]
    RandomOversampling,
    Smote,
    #[serde(rename = "borderline")]
    BorderlineSmote,
    Adasyn,
}

impl FromStr for Balancer {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

/// The limits that a formula's accuracy, ROC-AUC, precision, recall and F1 must each meet.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AcceptanceGates {
    /// The exclusive lower limit of a metric in cross-validation, and of its mean over the training and test sets.
    #[serde(rename = "least")]
    pub min_metric: f64,
    /// The exclusive upper limit of a metric's standard deviation over the training and test sets.
    #[serde(rename = "deviation")]
    pub max_deviation: f64,
}

/// The limits of the random search over hyperparameters.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchSettings {
    #[serde(rename = "draws")]
    pub max_draws: usize,
    /// The search ends once this many draws are accepted.
    #[serde(rename = "enough")]
    pub max_accepted_draws: usize,
    #[serde(rename = "minutes")]
    pub timeout_minutes: f64,
    #[serde(rename = "from")]
    pub lower_bounds: Hyperparameters,
    #[serde(rename = "to")]
    pub upper_bounds: Hyperparameters,
}

impl EvolveSettings {
    pub fn from_preset(name: &str) -> Result<Self, SettingsError> {
        parse_preset(&PRESETS, name)
    }

    /// Returns the hyperparameters of the first draw, which depend on `balancer`.
    pub(crate) fn get_initial_hyperparameters(&self) -> Hyperparameters {
        self.hyperparameters_by_balancer.get(&self.balancer).copied().unwrap_or(self.hyperparameters)
    }

    /// Resolves the names in `functions` to operators.
    pub(crate) fn parse_functions(&self) -> Result<Vec<Op>, SettingsError> {
        if self.functions.is_empty() {
            return Err(SettingsError::NoFunctions);
        }
        self.functions
            .iter()
            .map(|name| Op::from_name(name).ok_or_else(|| SettingsError::UnknownFunction { name: name.clone() }))
            .collect()
    }

    pub fn validate(&self) -> Result<(), SettingsError> {
        self.parse_functions()?;
        self.get_initial_hyperparameters().validate()?;
        self.search.lower_bounds.validate_ranges().map_err(SettingsError::SearchBounds)?;
        self.search.upper_bounds.validate_ranges().map_err(SettingsError::SearchBounds)?;
        validate_range("test_share", self.test_fraction, 0.0, 0.9)?;
        validate_range("folds", self.fold_count as f64, 0.0, 10.0)?;
        if self.fold_count == 1 {
            return Err(SettingsError::SingleFold);
        }
        validate_range("restarts", self.run_count as f64, 1.0, 100.0)?;
        validate_range("least", self.gates.min_metric, 0.0, 1.0)?;
        validate_range("deviation", self.gates.max_deviation, 0.0, 1.0)?;
        validate_range("draws", self.search.max_draws as f64, 1.0, 10_000.0)?;
        validate_range("enough", self.search.max_accepted_draws as f64, 1.0, 10_000.0)?;
        validate_range("minutes", self.search.timeout_minutes, 0.0, 100_000.0)?;
        let resamples_rows = self.balancer != Balancer::None || self.split == SplitUnit::Rows;
        if self.inputs == InputSource::Rises && resamples_rows {
            return Err(SettingsError::ResampledCorpus);
        }
        Ok(())
    }
}
