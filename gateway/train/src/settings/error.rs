//! Errors of loading and validating settings.

use emberwatch_detect::ThresholdOrderError;
use emberwatch_evolve::{HyperparameterError, RangeError};
use emberwatch_formula::Op;

/// The reason why training or evolution settings are invalid.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("unknown preset {name:?} for this command; use one of {}", known_names.join(", "))]
    UnknownPreset { name: String, known_names: Vec<&'static str> },
    #[error("cannot parse the built-in preset {name:?}")]
    InvalidPreset { name: &'static str, source: toml::de::Error },
    #[error(transparent)]
    Thresholds(#[from] ThresholdOrderError),
    #[error(transparent)]
    Hyperparameter(#[from] HyperparameterError),
    #[error(transparent)]
    Range(#[from] RangeError),
    #[error("under [search]")]
    SearchBounds(#[source] RangeError),
    #[error("[augment] requires features = \"rises\"")]
    AugmentationWithoutRises,
    #[error("[simulate] requires features = \"context\" and an [everyday] section")]
    SimulationWithoutContext,
    #[error("`{name}` under [augment.harmless] is not a feature")]
    UnknownFeature { name: String },
    #[error("search_boundaries = true requires sets = \"three\"")]
    ThresholdSearchWithoutCalibrationSet,
    #[error("`functions` is empty; choose from {}", list_function_names())]
    NoFunctions,
    #[error("unknown function {name:?} in `functions`; choose from {}", list_function_names())]
    UnknownFunction { name: String },
    #[error("`folds` must be 0 (no cross-validation) or at least 2, but is 1")]
    SingleFold,
    #[error(
        "inputs = \"rises\" requires balance = \"none\" and split = \"recordings\", because a corpus is weighted and \
         split by group; for a table of labelled rows, use --preset table"
    )]
    ResampledCorpus,
}

fn list_function_names() -> String {
    Op::ALL.map(Op::name).join(", ")
}
