//! Errors of fitting, adapting and evolving.

use emberwatch_detect::UnsafeFormulaError;

use crate::corpus::SplitRole;
use crate::settings::SettingsError;

const FIRE_DEFINITION: &str = "a fire is a recording with an `alarm` column and the sensors that the model uses";

/// The reason why a model or formula could not be produced from the given recordings and settings.
#[derive(Debug, thiserror::Error)]
pub enum TrainingError {
    #[error(transparent)]
    Settings(#[from] SettingsError),

    // The recordings are insufficient.
    #[error("index.csv gives {assigned} a `set`, but not {unassigned}; give one to every recording or to none")]
    PartialSetColumn { assigned: String, unassigned: String },
    #[error("training needs at least 2 fires in separate groups, but found {group_count}; {FIRE_DEFINITION}")]
    TooFewFireGroups { group_count: usize },
    #[error(
        "the training set has {train_count} fire groups and the calibration set has {calibration_count}, but each \
         needs at least 1; {FIRE_DEFINITION}"
    )]
    SetWithoutFires { train_count: usize, calibration_count: usize },
    #[error(
        "the settings have an [everyday] section, but the training set has no recording of everyday air; add \
         recordings without a fire, or use --preset paper"
    )]
    NoBackgroundRecordings,
    #[error("the `{}` set needs rows both with fire and without; add more groups of recordings", role.name())]
    SingleClass { role: SplitRole },
    #[error("comparing classifiers needs rows in all three sets, but the `{}` set has none", role.name())]
    EmptySet { role: SplitRole },

    // Fitting a model.
    #[error("the trees take {expected} features, but these settings compute {actual}")]
    FeatureCountMismatch { expected: usize, actual: usize },
    #[error(
        "no feature separates the fire rows from the other rows; check that the recordings have the sensors that the \
         model uses"
    )]
    NoInformativeFeature,
    #[error("gradient boosting failed")]
    Boosting(#[from] forust_ml::errors::ForustError),
    #[error("fitting the random forest failed")]
    RandomForest(#[from] smartcore::error::Failed),
    #[error("the L-BFGS solver failed on a linear model")]
    LinearSolver(#[source] argmin::core::Error),
    #[error("the L-BFGS solver returned no coefficients for a linear model")]
    NoLinearSolution,
    #[error("the model is unusable")]
    Model(#[from] emberwatch_model::ModelError),
    #[error("cannot serialise the model's provenance")]
    Provenance(#[source] serde_json::Error),
    #[error("cannot train a cross-validation fold")]
    Fold(#[source] Box<Self>),

    // Adapting a model.
    #[error("the model's features differ from those that `features` selects in the settings")]
    FeatureSetMismatch,
    #[error("calibrating needs everyday recordings or at least {min_fire_count} fires, but found {fire_count} fires")]
    TooFewAdaptationRecordings { fire_count: usize, min_fire_count: usize },
    #[error(
        "the adapted model would no longer warn before the alarm in {fire_count} of these fires; keep the current model"
    )]
    WarningsLost { fire_count: usize },

    // Evolving a formula.
    #[error(
        "a fallback formula needs recordings of fires, with an `alarm` column, and of everyday air; found \
         {fire_count} usable fires and {background_count} usable everyday recordings"
    )]
    FallbackNeedsBothKinds { fire_count: usize, background_count: usize },
    #[error("{negative_count} rows are labelled 0 and {positive_count} are labelled 1; both are needed")]
    SingleClassTable { negative_count: usize, positive_count: usize },
    #[error(
        "the training set of --seed {seed} needs rows both with fire and without; add recordings, or try another --seed"
    )]
    SingleClassSplit { seed: u64 },
    #[error("the nearest-neighbour search for class balancing failed")]
    NeighbourSearch(#[from] kdtree::ErrorKind),
    #[error("evolution produced no usable formula in {generation_count} generations; increase `generations`")]
    NoFormula { generation_count: usize },
    #[error(transparent)]
    UnsafeFormula(#[from] UnsafeFormulaError),
}
