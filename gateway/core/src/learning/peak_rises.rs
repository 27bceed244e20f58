//! What rose during an alarm. The log carries it, so that an incident of any age can be learned as a nuisance.

use emberwatch_detect::{Evidence, Feature, Modality, ModalitySet, State};
use emberwatch_quantities::Millis;
use serde::{Deserialize, Serialize};

/// A modality took part in an incident if it reached this percentage of its reference rise.
const MIN_RISE_PCT: u16 = 25;
/// The same for smoke, of which far less raises a Warning in a clean room. It is about 110 µg/m³.
const MIN_SMOKE_RISE_PCT: u16 = 5;
/// On top of the highest baseline, this is the 30 ppm at which UL 2034's range of exposures begins.
const DANGEROUS_CO_RISE_PPM: f32 = 25.0;

/// The highest rise of each modality, in percent of its reference rise. This is a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PeakRises {
    pub smoke: u16,
    pub co: u16,
    pub heat: u16,
    pub gas: u16,
}

/// What the log knows about an incident that is being labelled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IncidentEvidence {
    /// The zone's current name.
    pub zone: String,
    pub peak_rises: PeakRises,
}

impl PeakRises {
    pub const ZERO: Self = Self { smoke: 0, co: 0, heat: 0, gas: 0 };

    pub fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    /// Returns the higher peak of each modality.
    pub fn merge_peaks(self, other: Self) -> Self {
        Self {
            smoke: self.smoke.max(other.smoke),
            co: self.co.max(other.co),
            heat: self.heat.max(other.heat),
            gas: self.gas.max(other.gas),
        }
    }

    fn from_evidence(evidence: &Evidence) -> Self {
        let get_pct = |modality| evidence.get_rise(modality).map_or(0, |rise| (100.0 * rise.normalized_level) as u16);
        Self {
            smoke: get_pct(Modality::Smoke),
            co: get_pct(Modality::Co),
            heat: get_pct(Modality::Heat),
            gas: get_pct(Modality::Gas),
        }
    }

    pub(super) fn has_dangerous_co(self) -> bool {
        f32::from(self.co) / 100.0 * Feature::CoRise.reference_rise() >= DANGEROUS_CO_RISE_PPM
    }

    /// Returns the modalities that rose, without CO if that was dangerous.
    pub(super) fn to_nuisance_modalities(self) -> ModalitySet {
        let has_risen = |modality: &Modality| match modality {
            Modality::Smoke => self.smoke >= MIN_SMOKE_RISE_PCT,
            Modality::Co => self.co >= MIN_RISE_PCT && !self.has_dangerous_co(),
            Modality::Heat => self.heat >= MIN_RISE_PCT,
            Modality::Gas => self.gas >= MIN_RISE_PCT,
        };
        Modality::ALL.into_iter().filter(has_risen).collect()
    }
}

/// Accumulates the peak rises of a zone's current alarm.
#[derive(Default)]
pub(crate) struct AlarmPeakTracker {
    peaks: PeakRises,
    is_in_alarm: bool,
    updated_at: Millis,
}

impl AlarmPeakTracker {
    /// Returns the peaks since the zone reached Warning. Every assessment at the time at which it falls below Warning
    /// still has them, so that the logged change of state holds the peaks of the whole alarm.
    pub fn update_peaks(&mut self, evidence: &Evidence, state: State, now: Millis) -> PeakRises {
        let was_in_alarm = std::mem::replace(&mut self.is_in_alarm, state >= State::Warning);
        if !was_in_alarm && now > self.updated_at {
            self.peaks = PeakRises::ZERO;
        }
        if was_in_alarm || self.is_in_alarm {
            self.peaks = self.peaks.merge_peaks(PeakRises::from_evidence(evidence));
            self.updated_at = now;
        }
        self.peaks
    }
}
