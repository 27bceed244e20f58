//! The features and limit states of a set of sensors, in a form that can be fused across channels and nodes.

use emberwatch_quantities::{Millis, Quantity};

use super::channel_set::ChannelSet;
use super::feature::Feature;
use super::modality::{Modality, ModalitySet};
use crate::limits::{Limit, LimitStatus};

/// Ionization has its own entry in `fire_signs`, so that it and optical smoke can corroborate each other. Their
/// nuisance sources differ: steam affects optical sensors, and toast affects ionization sensors.
const IONIZATION_INDEX: usize = Modality::ALL.len();
/// A sign of fire of at least this level needs only `MIN_SUPPORTING_LEVEL` from a second kind of sensor.
const MIN_DOMINANT_LEVEL: f32 = 3.0;
const MIN_SUPPORTING_LEVEL: f32 = 0.5;

/// The rise of one channel, for a reason such as "CO up 9 ppm in 4 min".
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rise {
    pub quantity: Quantity,
    /// In the unit of the feature that is computed from `quantity`.
    pub amount: f32,
    pub duration: Millis,
    /// The rise divided by [`Feature::reference_rise`].
    pub normalized_level: f32,
}

/// The evidence of one channel, one node or a whole zone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    /// 0 for a feature that no usable channel provides.
    feature_values: [f32; Feature::COUNT],
    is_feature_available: [bool; Feature::COUNT],
    /// For each modality, the rise with the highest normalised level.
    rises: [Option<Rise>; Modality::ALL.len()],
    /// For each modality, the normalised level that more than one reading confirms. It is at least 1 for a saturated
    /// sensor.
    normalized_levels: [f32; Modality::ALL.len()],
    /// For each modality, and last for ionization, the confirmed rise in context, as a multiple of the rise that counts
    /// towards Critical.
    fire_signs: [f32; Modality::ALL.len() + 1],
    /// One of `fire_signs` comes from a saturated sensor.
    pub has_saturated_fire_sign: bool,
    /// The modalities that have at least one healthy channel.
    pub healthy: ModalitySet,
    /// The healthy channels that have a modality.
    pub healthy_channels: ChannelSet,
    /// The modalities that have a saturated sensor.
    pub saturated: ModalitySet,
    /// The first fixed limit, in the order of [`Limit`], that has been reached.
    pub limit: Option<Limit>,
    /// `Limit::CoDose` has been reached, even if `limit` holds another limit.
    pub co_alarm: bool,
    /// A fixed limit that is nearly reached, or exceeded but not yet for long enough.
    pub near_limit: Option<Limit>,
    /// How long a smoke sensor has been saturated by more than mist.
    pub smoke_saturation: Millis,
}

impl Evidence {
    /// Returns `None` if no usable channel provides `feature`.
    pub fn get_feature(&self, feature: Feature) -> Option<f32> {
        self.is_feature_available[feature as usize].then_some(self.feature_values[feature as usize])
    }

    /// The value of each of `Feature::ALL`, or 0 if no usable channel provides it.
    pub fn feature_values(&self) -> &[f32; Feature::COUNT] {
        &self.feature_values
    }

    pub fn get_rise(&self, modality: Modality) -> Option<Rise> {
        self.rises[modality as usize]
    }

    /// Whether any modality has a confirmed rise of at least its reference rise.
    pub fn has_reference_rise(&self) -> bool {
        self.normalized_levels.iter().any(|level| *level >= 1.0)
    }

    /// Whether gas has a confirmed rise of at least its reference rise.
    pub fn has_reference_gas_rise(&self) -> bool {
        self.normalized_levels[Modality::Gas as usize] >= 1.0
    }

    pub fn has_smoke_or_co_sensor(&self) -> bool {
        self.healthy.contains(Modality::Smoke) || self.healthy.contains(Modality::Co)
    }

    pub fn has_reference_rise_besides_gas(&self) -> bool {
        [Modality::Smoke, Modality::Co, Modality::Heat]
            .iter()
            .any(|modality| self.normalized_levels[*modality as usize] >= 1.0)
    }

    /// Whether any of the features in `min_values` is at or above its value.
    pub fn reaches_any(&self, min_values: &[(Feature, f32)]) -> bool {
        min_values
            .iter()
            .any(|(feature, min_value)| self.get_feature(*feature).is_some_and(|value| value >= *min_value))
    }

    pub(super) fn has_heat_sign(&self) -> bool {
        self.fire_signs[Modality::Heat as usize] >= 1.0
    }

    /// Whether optical smoke or ionization is at least a supporting sign of fire.
    pub(super) fn has_smoke_sign(&self) -> bool {
        self.fire_signs[Modality::Smoke as usize].max(self.fire_signs[IONIZATION_INDEX]) >= MIN_SUPPORTING_LEVEL
    }

    /// Returns the modalities whose normalised level, confirmed or not, is at least `min_level`.
    pub fn modalities_above(&self, min_level: f32) -> ModalitySet {
        let get_level = |modality: Modality| {
            let rise_level = self.get_rise(modality).map_or(0.0, |rise| rise.normalized_level);
            self.normalized_levels[modality as usize].max(rise_level)
        };
        Modality::ALL.into_iter().filter(|modality| get_level(*modality) >= min_level).collect()
    }

    /// Whether two kinds of sensor indicate fire: both at a level of 1, or one at `MIN_DOMINANT_LEVEL` and the
    /// other at `MIN_SUPPORTING_LEVEL`. Gas has too many nuisance sources to count in the second rule.
    pub fn is_corroborated(&self) -> bool {
        let mut non_gas_levels = self.fire_signs;
        non_gas_levels[Modality::Gas as usize] = 0.0;
        let count_at_least =
            |levels: &[f32], min_level: f32| levels.iter().filter(|level| **level >= min_level).count();
        count_at_least(&self.fire_signs, 1.0) >= 2
            || (count_at_least(&non_gas_levels, MIN_DOMINANT_LEVEL) >= 1
                && count_at_least(&non_gas_levels, MIN_SUPPORTING_LEVEL) >= 2)
    }

    /// Merges `other` by taking the maximum or union of each field, so that clean air at one sensor never dilutes
    /// smoke at another.
    pub fn fuse(&mut self, other: &Self) {
        for feature in Feature::ALL {
            if let Some(value) = other.get_feature(feature) {
                self.merge_feature(feature, value);
            }
        }
        for rise in other.rises.iter().flatten() {
            self.merge_rise(*rise);
        }
        for (level, other_level) in self.normalized_levels.iter_mut().zip(&other.normalized_levels) {
            *level = level.max(*other_level);
        }
        for (level, other_level) in self.fire_signs.iter_mut().zip(&other.fire_signs) {
            *level = level.max(*other_level);
        }
        self.has_saturated_fire_sign |= other.has_saturated_fire_sign;
        self.healthy = self.healthy.union(other.healthy);
        self.healthy_channels = self.healthy_channels.union(other.healthy_channels);
        self.saturated = self.saturated.union(other.saturated);
        if let Some(limit) = other.limit {
            self.merge_reached_limit(limit);
        }
        self.co_alarm |= other.co_alarm;
        self.near_limit = self.near_limit.or(other.near_limit);
        self.smoke_saturation = self.smoke_saturation.max(other.smoke_saturation);
    }

    pub(super) fn merge_limit_status(&mut self, status: LimitStatus) {
        if status.is_reached {
            self.merge_reached_limit(status.limit);
        }
        if status.is_near && self.near_limit.is_none() {
            self.near_limit = Some(status.limit);
        }
    }

    fn merge_reached_limit(&mut self, limit: Limit) {
        self.limit = Some(self.limit.map_or(limit, |current| current.min(limit)));
        self.co_alarm |= limit == Limit::CoDose;
    }

    /// Keeps the maximum of 0, `value` and the feature's current value.
    pub(super) fn merge_feature(&mut self, feature: Feature, value: f32) {
        let current = &mut self.feature_values[feature as usize];
        if value > *current {
            *current = value;
        }
        self.is_feature_available[feature as usize] = true;
    }

    pub(crate) fn merge_normalized_level(&mut self, quantity: Quantity, level: f32) {
        let Some(modality) = Modality::from_quantity(quantity) else { return };
        self.normalized_levels[modality as usize] = self.normalized_levels[modality as usize].max(level);
    }

    pub(super) fn merge_fire_sign(&mut self, quantity: Quantity, level: f32) {
        let Some(modality) = Modality::from_quantity(quantity) else { return };
        let index = if quantity == Quantity::IonizationDropPct { IONIZATION_INDEX } else { modality as usize };
        self.fire_signs[index] = self.fire_signs[index].max(level);
    }

    pub(super) fn merge_saturated_fire_sign(&mut self, quantity: Quantity) {
        self.merge_fire_sign(quantity, 1.0);
        self.has_saturated_fire_sign = true;
    }

    pub(super) fn merge_rise(&mut self, rise: Rise) {
        let Some(modality) = Modality::from_quantity(rise.quantity) else { return };
        if self.get_rise(modality).is_none_or(|current| current.normalized_level < rise.normalized_level) {
            self.rises[modality as usize] = Some(rise);
        }
    }
}
