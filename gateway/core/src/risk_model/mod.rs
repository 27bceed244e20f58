//! The interface between a zone and the models that estimate its fire risk.

mod formula;
mod input;
mod interface;
mod tolerances;
mod window_features;

pub use formula::FormulaModel;
pub use input::{ModelInput, UnknownFeatureError};
pub use interface::{InferenceError, RiskModel, SharedModel};
pub use tolerances::Tolerances;
pub(crate) use window_features::WindowHistory;
pub use window_features::{WindowChannel, WindowFeature};
