//! The top of a channel's range, as the config or `replay` states it.

use std::str::FromStr;

use emberwatch_quantities::Quantity;

/// The quantities that saturate upward, each with its lowest full scale. Below that, ordinary air would be saturated.
const MIN_FULL_SCALES: &[(Quantity, f32)] = &[
    (Quantity::Pm1Ugm3, 100.0),
    (Quantity::Pm25Ugm3, 100.0),
    (Quantity::Pm10Ugm3, 100.0),
    (Quantity::ObscurationPctFt, 0.5),
    (Quantity::IonizationDropPct, 10.0),
    (Quantity::CoPpm, 20.0),
    (Quantity::TvocPpb, 500.0),
    (Quantity::Eco2Ppm, 1000.0),
    (Quantity::H2Ppm, 100.0),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FullScale {
    pub quantity: Quantity,
    /// In the standard unit of `quantity`.
    pub value: f32,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FullScaleError {
    #[error("{label:?} is not the label of a channel with a range; use {}", list_labels())]
    UnknownLabel { label: String },
    #[error("the top of the range of {quantity} must be a possible reading of at least {min}, not {value}")]
    InvalidValue { quantity: Quantity, value: f32, min: f32 },
    #[error("write a label and a number, such as pm2_5_ugm3=500")]
    InvalidSyntax,
}

impl FullScale {
    pub fn new(label: &str, value: f32) -> Result<Self, FullScaleError> {
        let entry = MIN_FULL_SCALES.iter().find(|(quantity, _)| Quantity::from_name(label) == Some(*quantity));
        let &(quantity, min) = entry.ok_or_else(|| FullScaleError::UnknownLabel { label: label.to_owned() })?;
        if value < min || !quantity.is_plausible(value) {
            return Err(FullScaleError::InvalidValue { quantity, value, min });
        }
        Ok(Self { quantity, value })
    }
}

/// Parses `LABEL=VALUE`.
impl FromStr for FullScale {
    type Err = FullScaleError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (label, value) = text.split_once('=').ok_or(FullScaleError::InvalidSyntax)?;
        Self::new(label.trim(), value.trim().parse().map_err(|_| FullScaleError::InvalidSyntax)?)
    }
}

fn list_labels() -> String {
    MIN_FULL_SCALES.iter().map(|(quantity, _)| quantity.name()).collect::<Vec<_>>().join(", ")
}
