//! The incidents that a person has marked as a nuisance, and the tolerance that they give.

use emberwatch_detect::{Modality, ModalitySet};
use emberwatch_quantities::Millis;
use serde::{Deserialize, Serialize};

use crate::risk_model::Tolerances;

/// Each nuisance adds this to the tolerance of each modality that rose in it.
const TOLERANCE_STEP: f32 = 0.3;
/// A nuisance is forgotten after this much running time, since a room's use changes and nobody would think to undo it.
const NUISANCE_LIFETIME: Millis = Millis::from_mins(180 * 24 * 60);
/// Beyond this many, the nuisance that was marked first is forgotten.
const MAX_NUISANCE_COUNT: usize = 12;

/// In the order in which they were marked. Each has at least one modality, and its own incident.
#[derive(Default)]
pub(super) struct Nuisances(Vec<Nuisance>);

struct Nuisance {
    incident: u64,
    modalities: ModalitySet,
    expires_at: Millis,
}

/// This is a stored format: add optional fields only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StoredNuisance {
    incident: u64,
    modalities: Vec<String>,
    remaining_s: u64,
}

impl Nuisances {
    /// Records that `modalities` were a nuisance in `incident`, in place of any earlier record of it. An empty set
    /// removes the record.
    pub fn set_incident(&mut self, incident: u64, modalities: ModalitySet, now: Millis) {
        self.insert_nuisance(Nuisance { incident, modalities, expires_at: now + NUISANCE_LIFETIME });
    }

    fn insert_nuisance(&mut self, nuisance: Nuisance) {
        self.0.retain(|other| other.incident != nuisance.incident);
        if nuisance.modalities.is_empty() {
            return;
        }
        if self.0.len() == MAX_NUISANCE_COUNT {
            self.0.remove(0);
        }
        self.0.push(nuisance);
    }

    pub fn remove_expired(&mut self, now: Millis) {
        self.0.retain(|nuisance| now < nuisance.expires_at);
    }

    pub fn remove_modality(&mut self, modality: Modality) {
        self.0.retain_mut(|nuisance| {
            nuisance.modalities = nuisance.modalities.difference(ModalitySet::from_iter([modality]));
            !nuisance.modalities.is_empty()
        });
    }

    /// Returns `None` if `modality` rose in no nuisance.
    pub fn get_tolerance(&self, modality: Modality) -> Option<f32> {
        let step_count = self.0.iter().filter(|nuisance| nuisance.modalities.contains(modality)).count();
        (step_count > 0).then(|| (1.0 + TOLERANCE_STEP * step_count as f32).min(Tolerances::MAX))
    }

    pub fn list_incidents(&self) -> Vec<u64> {
        self.0.iter().map(|nuisance| nuisance.incident).collect()
    }

    pub fn to_stored(&self, now: Millis) -> Vec<StoredNuisance> {
        let store_nuisance = |nuisance: &Nuisance| {
            let modalities = Modality::ALL.into_iter().filter(|modality| nuisance.modalities.contains(*modality));
            StoredNuisance {
                incident: nuisance.incident,
                modalities: modalities.map(|modality| modality.name().to_owned()).collect(),
                remaining_s: (nuisance.expires_at - now).as_secs(),
            }
        };
        self.0.iter().map(store_nuisance).collect()
    }

    /// `stored` comes from a file, so repeated incidents and unknown modalities are dropped, and lifetimes are clamped.
    pub fn from_stored(stored: &[StoredNuisance], now: Millis) -> Self {
        let mut nuisances = Self::default();
        for StoredNuisance { incident, modalities, remaining_s } in stored {
            let is_listed = |modality: &Modality| modalities.iter().any(|name| name == modality.name());
            nuisances.insert_nuisance(Nuisance {
                incident: *incident,
                modalities: Modality::ALL.into_iter().filter(is_listed).collect(),
                expires_at: now + Millis::from_secs(NUISANCE_LIFETIME.as_secs().min(*remaining_s)),
            });
        }
        nuisances
    }
}
