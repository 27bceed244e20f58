//! Classifies evidence as a state, by the same rules on the gateway and on a node.

mod classification;
mod classifier;
mod expected_air;
mod formula_validation;
mod hazard;
mod hazards;
mod hysteresis;
mod prediction;
mod reason;
mod state;
mod thresholds;

pub use classification::{Classification, RoomUse};
pub use classifier::{Classifier, ClassifierOutput};
pub use formula_validation::{UnsafeFormulaError, validate_formula};
pub use hazard::Hazard;
pub use hazards::Hazards;
pub use hysteresis::HOLD_PERIOD;
pub use prediction::{Prediction, RELEASE_RATIO};
pub use reason::Reason;
pub use state::{Source, State};
pub use thresholds::{StateThresholds, ThresholdOrderError};
