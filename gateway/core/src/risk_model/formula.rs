//! The evolved formula as a [`RiskModel`], used when the ONNX model is unavailable.

use emberwatch_detect::{Feature, Source, StateThresholds, UnsafeFormulaError, validate_formula};
use emberwatch_formula::Formula;

use super::input::ModelInput;
use super::interface::{InferenceError, RiskModel};

pub struct FormulaModel {
    formula: Formula,
    inputs: Vec<ModelInput>,
}

impl FormulaModel {
    pub const THRESHOLDS: StateThresholds = StateThresholds::FORMULA;

    /// The inputs of `formula` are indices into `Feature::ALL`.
    pub fn new(formula: Formula) -> Result<Self, UnsafeFormulaError> {
        validate_formula(formula.as_view())?;
        Ok(Self { formula, inputs: ModelInput::iter_rise_features().collect() })
    }
}

impl RiskModel for FormulaModel {
    fn source(&self) -> Source {
        Source::Formula
    }

    fn inputs(&self) -> &[ModelInput] {
        &self.inputs
    }

    fn thresholds(&self) -> StateThresholds {
        Self::THRESHOLDS
    }

    fn compute_risk(&self, row: &[f32]) -> Result<f32, InferenceError> {
        // `max` maps the NaN of an absent sensor to 0, the clean-air value.
        Ok(self.formula.compute_risk(&Feature::ALL.map(|feature| row[feature as usize].max(0.0))))
    }
}
