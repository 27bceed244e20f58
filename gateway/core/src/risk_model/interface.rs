use std::sync::Arc;

use emberwatch_detect::{Source, StateThresholds};

use super::input::ModelInput;

pub type SharedModel = Arc<dyn RiskModel>;

/// An ONNX model or a formula.
pub trait RiskModel: Send + Sync {
    fn source(&self) -> Source;

    /// The columns of `row` in [`Self::compute_risk`], in order.
    fn inputs(&self) -> &[ModelInput];

    fn thresholds(&self) -> StateThresholds;

    /// Returns the factor by which the model itself divides the input at `input_index`.
    fn get_tolerance(&self, _input_index: usize) -> f32 {
        1.0
    }

    /// Returns the calibrated risk, from 0 to 1. NaN in `row` marks an input that no healthy sensor provides.
    fn compute_risk(&self, row: &[f32]) -> Result<f32, InferenceError>;
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum InferenceError {
    /// `cause` is the inference engine's message.
    #[error("{cause}")]
    Engine { cause: String },
    #[error("it gave no score")]
    NonFiniteScore,
    #[error("it gave a risk of {risk}")]
    RiskOutOfRange { risk: f32 },
}
