//! Fits a calibrated model to labelled recordings.

pub mod adapt;
mod augment;
mod boost;
mod calibration;
mod comparators;
mod cross_validation;
mod jitter;
pub(crate) mod linear;
mod provenance;
mod simulated_examples;
mod split;
pub(crate) mod threshold_search;
mod trainer;

pub use cross_validation::cross_validate;
pub use provenance::Provenance;
pub use split::TrainingSplit;
pub use trainer::{FittedModel, Trainer};

pub use crate::examples::Examples;
