//! Risk models with known behaviour, including faulty ones.

use std::sync::Arc;

use emberwatch_core::{InferenceError, ModelInput, RiskModel, SharedModel, Source, StateThresholds};

/// Each input with the rise at which its risk is 1.
const INPUTS: [(&str, f32); 4] =
    [("co_rise_ppm", 10.0), ("smoke_rise_pct_ft", 2.0), ("heat_rise_5min_c", 12.0), ("tvoc_rise_ppb", 20_000.0)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModelKind {
    /// The risk is proportional to the largest rise. The formula behaves like this too.
    Proportional,
    /// Proportional, with CO as its only input.
    CoOnly,
    AlwaysZero,
    AlwaysOne,
    ReturnsError,
    ReturnsNan,
    NotLoaded,
}

impl ModelKind {
    pub fn is_broken(self) -> bool {
        matches!(self, Self::ReturnsError | Self::ReturnsNan | Self::NotLoaded)
    }

    /// Returns the model, if it loads, and the formula.
    pub fn create_chain(self) -> Vec<SharedModel> {
        let model = (self != Self::NotLoaded).then(|| create_model(self, Source::Model));
        model.into_iter().chain([create_model(Self::Proportional, Source::Formula)]).collect()
    }
}

fn create_model(kind: ModelKind, source: Source) -> SharedModel {
    let input_count = if kind == ModelKind::CoOnly { 1 } else { INPUTS.len() };
    let inputs = INPUTS[..input_count].iter().map(|(name, _)| name.parse().unwrap()).collect();
    Arc::new(TestModel { kind, source, inputs })
}

struct TestModel {
    kind: ModelKind,
    source: Source,
    inputs: Vec<ModelInput>,
}

impl RiskModel for TestModel {
    fn source(&self) -> Source {
        self.source
    }

    fn inputs(&self) -> &[ModelInput] {
        &self.inputs
    }

    fn thresholds(&self) -> StateThresholds {
        StateThresholds { watch: 0.3, warning: 0.5, critical: 0.85 }
    }

    fn compute_risk(&self, row: &[f32]) -> Result<f32, InferenceError> {
        match self.kind {
            ModelKind::Proportional | ModelKind::CoOnly => {
                Ok(row.iter().zip(INPUTS).map(|(rise, (_, scale))| rise / scale).fold(0.0, f32::max).min(1.0))
            }
            ModelKind::AlwaysZero => Ok(0.0),
            ModelKind::AlwaysOne => Ok(1.0),
            ModelKind::ReturnsNan => Ok(f32::NAN),
            ModelKind::ReturnsError | ModelKind::NotLoaded => Err(InferenceError::NonFiniteScore),
        }
    }
}
