//! Combines the clean room and the nuisances of one zone, and decides when a change takes effect.

use emberwatch_detect::{ChannelSet, Evidence, Modality, ModalitySet};
use emberwatch_quantities::Millis;
use serde::{Deserialize, Serialize};

use super::clean_room::{CleanRoom, OBSERVATION_WINDOW, StoredCleanRoom, measure_smoke_rise};
use super::factors::ToleranceFactors;
use super::nuisance::{Nuisances, StoredNuisance};
use super::peak_rises::PeakRises;
use super::sensors::{KnownSensors, StoredSensors};
use super::status::{CleanRoomPhase, LearningStatus};
use crate::config::NodeConfig;
use crate::identity::{EntityKind, Renames};
use crate::risk_model::Tolerances;

/// How often the tolerances are recomputed, and how long the zone must have been Normal for that: after a restart, a
/// fire reads Normal until the filters have caught up. A label or a new sensor in a Normal zone acts at once.
const UPDATE_INTERVAL: Millis = Millis::from_mins(1);
/// The daemon and `replay` evaluate a zone within this time of its assessment's expiry. Any further delay is a gap.
const MAX_EVALUATION_DELAY: Millis = Millis::from_secs(1);
const SECONDS_PER_HOUR: u64 = 3600;

/// One evaluation of a zone.
pub(crate) struct Observation<'a> {
    pub evidence: &'a Evidence,
    pub peak_rises: PeakRises,
    /// The zone is Normal, on enough samples to show a fire. Otherwise the tolerances are frozen.
    pub is_normal: bool,
    pub now: Millis,
    /// The time until which `evidence` holds without a new sample.
    pub expires_at: Millis,
}

pub(crate) struct Learner {
    clean_room: CleanRoom,
    nuisances: Nuisances,
    sensors: KnownSensors,
    /// The factors that are in force.
    factors: ToleranceFactors,
    has_unreported_change: bool,
    /// The zone is disabled or in test, so its air is not its usual air.
    is_paused: bool,
    /// The start and the latest end of the time that the last observation covers, if it measured smoke.
    observed_span: Option<(Millis, Millis)>,
    next_update_at: Millis,
}

/// This is a stored format: add optional fields only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredLearning {
    clean_room: StoredCleanRoom,
    nuisances: Vec<StoredNuisance>,
    sensors: StoredSensors,
    tolerances: ToleranceFactors,
}

impl StoredLearning {
    pub fn rename_nodes(&mut self, renames: &Renames) {
        renames.rename_keys(EntityKind::Node, &mut self.sensors);
    }
}

impl Learner {
    pub fn new(node_count: usize) -> Self {
        Self {
            clean_room: CleanRoom::default(),
            nuisances: Nuisances::default(),
            sensors: KnownSensors::new(node_count),
            factors: ToleranceFactors::default(),
            has_unreported_change: false,
            is_paused: false,
            observed_span: None,
            next_update_at: Millis::ZERO,
        }
    }

    pub fn get_tolerances(&self) -> Tolerances {
        self.factors.to_tolerances()
    }

    /// Learns from `observation` and each node's `healthy_channels`. Returns whether the tolerances have changed.
    pub fn process_observation(
        &mut self,
        observation: &Observation,
        healthy_channels: impl Iterator<Item = ChannelSet>,
    ) -> bool {
        let &Observation { evidence, peak_rises, is_normal, now, expires_at } = observation;
        if let Some((start, latest_end)) = self.observed_span {
            self.clean_room.advance_time(now.min(latest_end) - start);
        }
        if self.sensors.record_channels(healthy_channels) {
            self.clean_room = CleanRoom::default();
            self.next_update_at = now;
        }
        let smoke_rise = measure_smoke_rise(evidence).filter(|_| !self.is_paused);
        self.observed_span = smoke_rise.map(|_| (now, expires_at + MAX_EVALUATION_DELAY));
        if let Some(rise) = smoke_rise {
            self.clean_room.record_rise(rise);
        }
        // The room has a real source of CO, and the incident may have been marked before the CO became dangerous.
        if peak_rises.has_dangerous_co() && !self.is_paused {
            self.nuisances.remove_modality(Modality::Co);
        }
        if !is_normal {
            self.next_update_at = now + UPDATE_INTERVAL;
        }
        now >= self.next_update_at && self.update_factors(smoke_rise, now)
    }

    fn update_factors(&mut self, smoke_rise: Option<f32>, now: Millis) -> bool {
        self.next_update_at = now + UPDATE_INTERVAL;
        self.clean_room.update_tolerance(smoke_rise);
        self.nuisances.remove_expired(now);
        let factors = self.compute_factors();
        let has_changed = std::mem::replace(&mut self.factors, factors) != factors;
        self.has_unreported_change |= has_changed;
        has_changed
    }

    fn compute_factors(&self) -> ToleranceFactors {
        ToleranceFactors::from_fn(|modality| {
            let default_factor = if modality == Modality::Smoke { self.clean_room.tolerance() } else { 1.0 };
            self.nuisances.get_tolerance(modality).unwrap_or(default_factor)
        })
    }

    /// Returns the factors if learning has changed them since the last call.
    pub fn take_change(&mut self) -> Option<ToleranceFactors> {
        std::mem::take(&mut self.has_unreported_change).then_some(self.factors)
    }

    /// Records `incident` as a nuisance with `peak_rises`, or as none if that is `None`.
    pub fn label_incident(&mut self, incident: u64, peak_rises: Option<PeakRises>, now: Millis) {
        let modalities = peak_rises.map_or(ModalitySet::default(), PeakRises::to_nuisance_modalities);
        self.nuisances.set_incident(incident, modalities, now);
        self.next_update_at = now;
    }

    /// Discards everything that has been learned. Unlike learning, this takes effect in any state.
    pub fn reset_learning(&mut self) {
        self.clean_room = CleanRoom::default();
        self.nuisances = Nuisances::default();
        self.factors = ToleranceFactors::default();
        self.has_unreported_change = false;
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    pub fn apply_config(&mut self, nodes: &[NodeConfig], renames: &Renames) {
        self.sensors.apply_config(nodes, renames);
    }

    /// Treats the sensors of the node at `node_index` as new.
    pub fn forget_node(&mut self, node_index: usize) {
        self.sensors.forget_node(node_index);
    }

    /// While `profile_tolerates_smoke`, the zone ignores a smoke factor below 1, so the status omits it too.
    pub fn get_status(&self, profile_tolerates_smoke: bool) -> LearningStatus {
        let clean_room = if !self.sensors.has_smoke_sensor() {
            CleanRoomPhase::NoSmokeSensor
        } else if profile_tolerates_smoke {
            CleanRoomPhase::TolerantProfile
        } else if self.nuisances.get_tolerance(Modality::Smoke).is_some() {
            CleanRoomPhase::SmokeNuisance
        } else if !self.clean_room.is_observation_complete() {
            CleanRoomPhase::Observing
        } else if self.clean_room.tolerance() < 1.0 {
            CleanRoomPhase::Clean
        } else {
            CleanRoomPhase::NotClean
        };
        let smoke = if profile_tolerates_smoke { self.factors.smoke.max(1.0) } else { self.factors.smoke };
        LearningStatus {
            clean_room,
            observed_hours: self.clean_room.get_observed_time().as_secs() / SECONDS_PER_HOUR,
            required_hours: OBSERVATION_WINDOW.as_secs() / SECONDS_PER_HOUR,
            tolerances: ToleranceFactors { smoke, ..self.factors },
            nuisance_incidents: self.nuisances.list_incidents(),
            pending: self.compute_factors() != self.factors,
        }
    }

    pub fn to_stored(&self, now: Millis) -> StoredLearning {
        StoredLearning {
            clean_room: self.clean_room.to_stored(),
            nuisances: self.nuisances.to_stored(now),
            sensors: self.sensors.to_stored(),
            tolerances: self.factors,
        }
    }

    /// The stored factors stay in force until the zone is Normal, so that a restart during a fire changes nothing.
    pub fn restore_learning(&mut self, stored: &StoredLearning, now: Millis) {
        self.clean_room = CleanRoom::from_stored(&stored.clean_room);
        self.nuisances = Nuisances::from_stored(&stored.nuisances, now);
        self.sensors.restore_channels(&stored.sensors);
        self.factors = stored.tolerances.to_clamped();
    }
}
