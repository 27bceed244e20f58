//! Describes, for `check` and the set-up page, what a zone's sensors can and cannot detect.

use emberwatch_detect::{Modality, ModalitySet};

use crate::risk_model::ModelInput;

#[derive(Debug, Default)]
pub struct Coverage {
    /// Phrases that complete "can detect ...".
    pub capabilities: Vec<&'static str>,
    /// Phrases that complete "cannot ...".
    pub limitations: Vec<String>,
}

impl Coverage {
    /// `model_inputs` are the inputs of the zone's model.
    pub fn from_modalities(modalities: ModalitySet, model_inputs: &[ModelInput]) -> Self {
        let mut coverage = Self::default();
        if modalities.is_empty() {
            coverage.limitations.push("detect any fire: it has no smoke, CO, heat or gas sensor".into());
            return coverage;
        }
        for modality in Modality::ALL {
            let sensor = Self::describe_sensor(modality);
            if modalities.contains(modality) {
                coverage.capabilities.push(Self::describe_capability(modality));
                if !model_inputs.iter().any(|input| input.modality() == modality) {
                    coverage.limitations.push(format!("warn early from {sensor}: its model does not use one"));
                }
            } else if let Some(limitation) = describe_limitation(modality, modalities) {
                coverage.limitations.push(format!("{limitation}, for lack of {sensor}"));
            }
        }
        if modalities.len() == 1 {
            let is_gas_only = modalities.contains(Modality::Gas);
            let limitation = if is_gas_only { "reach Critical" } else { "reach Critical before a fixed limit" };
            coverage.limitations.push(format!("{limitation}, since that takes two kinds of sensor"));
        }
        coverage
    }

    pub fn describe_sensor(modality: Modality) -> &'static str {
        match modality {
            Modality::Smoke => "a smoke or particle sensor",
            Modality::Co => "a CO sensor",
            Modality::Heat => "a thermometer",
            Modality::Gas => "a VOC sensor",
        }
    }

    pub fn describe_capability(modality: Modality) -> &'static str {
        match modality {
            Modality::Smoke => "smoke, once it is denser than cooking makes it",
            Modality::Co => "smouldering fires early, and dangerous carbon monoxide",
            Modality::Heat => "flaming fires in the same room",
            Modality::Gas => "fumes, though hand gel and paint look the same",
        }
    }
}

/// Describes what a zone with the `available` modalities cannot do because it lacks `missing`.
fn describe_limitation(missing: Modality, available: ModalitySet) -> Option<&'static str> {
    match missing {
        Modality::Smoke if available.contains(Modality::Co) => Some("see smoke that comes with little heat or CO"),
        Modality::Smoke => Some("be relied on to find a smouldering fire at all"),
        Modality::Co => Some("detect carbon monoxide, or smouldering before its smoke is dense"),
        Modality::Heat => Some("warn of flames as early as an ionization alarm"),
        Modality::Gas => None,
    }
}
