//! The check that a formula must pass before a gateway or a node uses it.

use core::fmt;

use emberwatch_formula::FormulaView;

use super::state::State;
use super::thresholds::StateThresholds;
use crate::features::Feature;

/// With every feature at this multiple of its reference rise, any usable formula must warn.
const SEVERE_FIRE_RATIO: f32 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnsafeFormulaError {
    ElevatedInCleanAir { risk: f32 },
    NoWarningInSevereFire { risk: f32 },
}

impl fmt::Display for UnsafeFormulaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ElevatedInCleanAir { risk } => write!(
                f,
                "it gives clean air a risk of {risk:.2}, but must stay below {}",
                StateThresholds::FORMULA.watch
            ),
            Self::NoWarningInSevereFire { risk } => {
                write!(f, "it gives a severe fire a risk of {risk:.2}, so it would not warn")
            }
        }
    }
}

impl core::error::Error for UnsafeFormulaError {}

/// Checks that `formula`, whose inputs are indices into `Feature::ALL`, is Normal in clean air and warns in a severe
/// fire.
pub fn validate_formula(formula: FormulaView) -> Result<(), UnsafeFormulaError> {
    let risk = formula.compute_risk(&[0.0; Feature::COUNT]);
    if risk.is_nan() || StateThresholds::FORMULA.classify_risk(risk) != State::Normal {
        return Err(UnsafeFormulaError::ElevatedInCleanAir { risk });
    }
    let risk = formula.compute_risk(&Feature::ALL.map(|feature| SEVERE_FIRE_RATIO * feature.reference_rise()));
    if StateThresholds::FORMULA.classify_risk(risk) < State::Warning {
        return Err(UnsafeFormulaError::NoWarningInSevereFire { risk });
    }
    Ok(())
}
