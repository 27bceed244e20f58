//! The state of one quantity that persists between lines: which label supplies it, and the assumed units.

use emberwatch_quantities::Quantity::{self, CoPpm, PressureHpa, TemperatureC};

use super::rejection::FieldError;
use crate::label::MatchKind;
use crate::unit::{MAX_INITIAL_CO_PPM, MAX_INITIAL_TEMPERATURE_C, Unit, infer_pressure_unit};

/// After this many consecutive rejections of other labels, the owning label counts as no longer printed.
const MAX_CONSECUTIVE_REJECTIONS: u8 = 20;
const MAX_UNITLESS_LABELS: usize = 8;

#[derive(Debug)]
struct Owner {
    label: String,
    match_kind: MatchKind,
}

#[derive(Debug)]
struct UnitlessLabel {
    label: String,
    /// The label's first value was plausible in the standard unit.
    is_standard_unit: bool,
}

#[derive(Debug, Default)]
pub(super) struct Channel {
    /// Only one label supplies the channel, since alternating values from two sensors would look like sudden rises.
    owner: Option<Owner>,
    consecutive_rejections: u8,
    /// One line has had several labels of this kind, so each of them is a sensor of its own.
    pub shared_match_kind: Option<MatchKind>,
    unitless_labels: Vec<UnitlessLabel>,
}

impl Channel {
    /// Returns whether `label` may supply the channel, and if so makes it the owner. `has_reading` is true if the
    /// current line has already set this quantity.
    pub fn try_acquire(&mut self, label: &str, match_kind: MatchKind, has_reading: bool) -> bool {
        let is_granted = match &self.owner {
            None => true,
            Some(owner) if match_kind < owner.match_kind => true,
            Some(owner) if match_kind == owner.match_kind && match_kind == MatchKind::StandardName => true,
            Some(_) if has_reading => false,
            Some(owner) => owner.label == label || self.consecutive_rejections >= MAX_CONSECUTIVE_REJECTIONS,
        };
        if !is_granted {
            self.consecutive_rejections = self.consecutive_rejections.saturating_add(1);
            return false;
        }
        self.consecutive_rejections = 0;
        if self.owner.as_ref().is_none_or(|owner| owner.label != label) {
            self.owner = Some(Owner { label: label.to_owned(), match_kind });
        }
        true
    }

    /// Whether every label of `match_kind` may supply a reading under its own name.
    pub fn is_shared_by(&self, match_kind: MatchKind) -> bool {
        self.shared_match_kind == Some(match_kind)
            && self.owner.as_ref().is_some_and(|owner| owner.match_kind == match_kind)
    }

    /// Infers the unit of a `value` that `label` printed without one.
    pub fn infer_unit(&mut self, quantity: Quantity, label: &str, value: f32) -> Result<Unit, FieldError<'static>> {
        match quantity {
            PressureHpa => infer_pressure_unit(value).ok_or(FieldError::MissingUnit),
            TemperatureC if !self.infer_is_celsius(label, value) => Err(FieldError::AmbiguousTemperatureUnit),
            CoPpm if !self.latch_unit_decision(label, value <= MAX_INITIAL_CO_PPM) => Err(FieldError::AmbiguousCoUnit),
            _ => Ok(Unit::STANDARD),
        }
    }

    fn infer_is_celsius(&mut self, label: &str, temperature: f32) -> bool {
        // A thermometer prints such values before its first measurement, so they do not decide the scale.
        let is_placeholder = temperature == 0.0 || temperature == 32.0 || !TemperatureC.is_plausible(temperature);
        if is_placeholder {
            self.find_unit_decision(label).unwrap_or(true)
        } else {
            self.latch_unit_decision(label, temperature <= MAX_INITIAL_TEMPERATURE_C)
        }
    }

    fn find_unit_decision(&self, label: &str) -> Option<bool> {
        self.unitless_labels.iter().find(|entry| entry.label == label).map(|entry| entry.is_standard_unit)
    }

    /// Stores `is_standard_unit` on the first call for `label`, and returns the stored decision from then on. So the
    /// high values of a fire are accepted, and the low values of a cold night in °F are not mistaken for °C. Returns
    /// false for labels beyond `MAX_UNITLESS_LABELS`.
    fn latch_unit_decision(&mut self, label: &str, is_standard_unit: bool) -> bool {
        if let Some(decision) = self.find_unit_decision(label) {
            return decision;
        }
        if self.unitless_labels.len() == MAX_UNITLESS_LABELS {
            return false;
        }
        self.unitless_labels.push(UnitlessLabel { label: label.to_owned(), is_standard_unit });
        is_standard_unit
    }
}
