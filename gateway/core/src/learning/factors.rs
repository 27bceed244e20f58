//! The stored and published form of [`Tolerances`].

use std::fmt;

use emberwatch_detect::Modality;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::risk_model::Tolerances;

/// For each kind of sensor, how large a rise must be compared with a new zone. Below 1, the zone is more sensitive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToleranceFactors {
    pub smoke: f32,
    pub co: f32,
    pub heat: f32,
    pub gas: f32,
}

impl Default for ToleranceFactors {
    fn default() -> Self {
        Self::from_fn(|_| 1.0)
    }
}

impl ToleranceFactors {
    pub(super) fn from_fn(get_factor: impl Fn(Modality) -> f32) -> Self {
        Self {
            smoke: get_factor(Modality::Smoke),
            co: get_factor(Modality::Co),
            heat: get_factor(Modality::Heat),
            gas: get_factor(Modality::Gas),
        }
    }

    pub fn get_factor(self, modality: Modality) -> f32 {
        match modality {
            Modality::Smoke => self.smoke,
            Modality::Co => self.co,
            Modality::Heat => self.heat,
            Modality::Gas => self.gas,
        }
    }

    /// Clamps each factor to the range that learning can produce. Only smoke can be below 1.
    pub(super) fn to_clamped(self) -> Self {
        Self::from_fn(|modality| {
            let min_factor = if modality == Modality::Smoke { Tolerances::MIN } else { 1.0 };
            self.get_factor(modality).clamp(min_factor, Tolerances::MAX)
        })
    }

    pub(super) fn to_tolerances(self) -> Tolerances {
        let mut tolerances = Tolerances::default();
        for modality in Modality::ALL {
            tolerances.set(modality, self.get_factor(modality));
        }
        tolerances
    }
}

/// Formats the factors that differ from 1, such as "reacts to 75% less smoke, and tolerates 30% more heat".
impl fmt::Display for ToleranceFactors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe_modality = |modality: Modality| match (100.0 * (self.get_factor(modality) - 1.0)).round() as i32 {
            0 => None,
            change_pct @ ..0 => Some(format!("reacts to {}% less {}", -change_pct, modality.name())),
            change_pct => Some(format!("tolerates {change_pct}% more {}", modality.name())),
        };
        let clauses: Vec<String> = Modality::ALL.into_iter().filter_map(describe_modality).collect();
        if clauses.is_empty() { f.write_str("has its usual sensitivity") } else { f.write_str(&clauses.join(", and ")) }
    }
}
