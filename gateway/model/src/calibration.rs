//! Maps a classifier's score to a calibrated probability.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "lowercase", deny_unknown_fields)]
pub enum Calibration {
    /// Linear interpolation between `[score, risk]` points, and constant outside their range.
    Isotonic { points: Vec<[f32; 2]> },
    /// A linear map from the log-odds of the score to the log-odds of the risk.
    Platt { slope: f32, intercept: f32 },
}

/// The calibration is not a non-decreasing curve with values from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum CalibrationError {
    #[error("its isotonic calibration has no points")]
    NoPoints,
    #[error("its isotonic calibration does not rise from the [score, risk] point {previous:?} to {next:?}")]
    NotMonotonic { previous: [f32; 2], next: [f32; 2] },
    #[error("its isotonic calibration has the risk {risk}; expected a value from 0 to 1")]
    RiskOutOfRange { risk: f32 },
    #[error("its Platt calibration has slope {slope} and intercept {intercept}; expected finite values and slope > 0")]
    InvalidCoefficients { slope: f32, intercept: f32 },
}

impl Calibration {
    /// Returns the risk for `score`.
    pub fn apply(&self, score: f32) -> f32 {
        match self {
            Self::Isotonic { points } => interpolate_risk(points, score),
            Self::Platt { slope, intercept } => {
                sigmoid((slope * Self::compute_log_odds(score) + intercept).into()) as f32
            }
        }
    }

    /// Returns the log-odds of `score`, which is clamped so that the result is finite even for 0 and 1.
    pub fn compute_log_odds(score: f32) -> f32 {
        let score = score.clamp(f32::EPSILON, 1.0 - f32::EPSILON);
        (score / (1.0 - score)).ln()
    }

    pub(crate) fn validate(&self) -> Result<(), CalibrationError> {
        match *self {
            Self::Isotonic { ref points } => validate_points(points),
            Self::Platt { slope, intercept } if slope > 0.0 && slope.is_finite() && intercept.is_finite() => Ok(()),
            Self::Platt { slope, intercept } => Err(CalibrationError::InvalidCoefficients { slope, intercept }),
        }
    }
}

/// Returns NaN if `points` is empty.
fn interpolate_risk(points: &[[f32; 2]], score: f32) -> f32 {
    let upper_index = points.partition_point(|[point_score, _]| *point_score <= score);
    let lower_point = upper_index.checked_sub(1).map(|index| points[index]);
    match (lower_point, points.get(upper_index).copied()) {
        (Some([lower_score, lower_risk]), Some([upper_score, upper_risk])) => {
            let risk = lower_risk + (upper_risk - lower_risk) * (score - lower_score) / (upper_score - lower_score);
            risk.min(upper_risk)
        }
        (Some([_, risk]), None) | (None, Some([_, risk])) => risk,
        (None, None) => f32::NAN,
    }
}

fn validate_points(points: &[[f32; 2]]) -> Result<(), CalibrationError> {
    if points.is_empty() {
        return Err(CalibrationError::NoPoints);
    }
    for &[previous, next] in points.array_windows() {
        let [previous_score, previous_risk] = previous;
        let [next_score, next_risk] = next;
        let is_monotonic = previous_score < next_score && previous_risk <= next_risk;
        if !is_monotonic {
            return Err(CalibrationError::NotMonotonic { previous, next });
        }
    }
    match points.iter().find(|[_, risk]| !(0.0..=1.0).contains(risk)) {
        Some(&[_, risk]) => Err(CalibrationError::RiskOutOfRange { risk }),
        None => Ok(()),
    }
}

/// The logistic function, which maps log-odds to a probability.
pub fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}
