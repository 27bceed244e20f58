//! Gives each of a node's sensors of one quantity a channel of its own, by the sensor's name.

use std::collections::BTreeMap;

use emberwatch_detect::NodeDetector;
use emberwatch_quantities::{Millis, Quantity, Reading, ReadingError, Sample};

/// The readings of further sensors of a quantity are ignored.
const MAX_SENSORS_PER_QUANTITY: usize = 8;

/// A reading with its quantity and the name of its sensor.
pub type NamedReading = (Quantity, String, Reading);
/// By standard label, the names of the sensors in slot order.
pub(crate) type StoredSensorNames = BTreeMap<String, Vec<String>>;

/// One of several sensors of `quantity` on a node.
#[derive(Clone, Copy)]
pub(crate) struct NamedChannel<'a> {
    pub quantity: Quantity,
    pub sensor: &'a str,
    pub slot_index: usize,
    pub detector: &'a NodeDetector,
}

impl NamedChannel<'_> {
    /// The first sensor has the standard label, so its history continues when a second is added.
    pub fn to_label(self) -> String {
        if self.slot_index == 0 { self.quantity.to_string() } else { format!("{}@{}", self.quantity, self.sensor) }
    }

    pub fn get_reading(self, now: Millis) -> Reading {
        self.detector.get_reading(self.quantity, now)
    }
}

/// The sensors of one quantity.
#[derive(Default)]
struct SensorList {
    /// In slot order. A single name follows the messages, since a node's only sensor may be replaced or relabelled.
    names: Vec<String>,
    /// The unknown names of the last message. A name needs two consecutive messages, so that a corrupted label does not
    /// become a channel that is lost for good.
    pending_names: Vec<String>,
}

impl SensorList {
    /// Records the `names` of one message, of which there is at least one.
    fn record_names(&mut self, names: &[&String]) {
        if self.names.len() <= 1 && !self.names.iter().any(|known| names.contains(&known)) {
            self.names = vec![names[0].clone()];
        }
        let previously_pending = std::mem::take(&mut self.pending_names);
        for &name in names {
            if self.names.contains(name) || self.names.len() == MAX_SENSORS_PER_QUANTITY {
                continue;
            }
            let list = if previously_pending.contains(name) { &mut self.names } else { &mut self.pending_names };
            list.push(name.clone());
        }
    }
}

#[derive(Default)]
pub(crate) struct SensorNames(BTreeMap<Quantity, SensorList>);

impl SensorNames {
    pub fn from_stored(stored: &StoredSensorNames) -> Self {
        let restore_list = |(label, names): (&String, &Vec<String>)| {
            let names = names.iter().take(MAX_SENSORS_PER_QUANTITY).cloned().collect();
            Some((Quantity::from_name(label)?, SensorList { names, pending_names: Vec::new() }))
        };
        Self(stored.iter().filter_map(restore_list).collect())
    }

    pub fn to_stored(&self) -> StoredSensorNames {
        self.iter_lists().map(|(quantity, names)| (quantity.to_string(), names.to_vec())).collect()
    }

    /// Yields the quantity, the slot index and the name of each sensor whose quantity has several.
    pub fn iter_names(&self) -> impl Iterator<Item = (Quantity, usize, &str)> {
        self.iter_lists().flat_map(|(quantity, names)| {
            names.iter().enumerate().map(move |(slot_index, name)| (quantity, slot_index, name.as_str()))
        })
    }

    pub fn count_slots(&self) -> usize {
        self.iter_lists().map(|(_, names)| names.len()).max().unwrap_or(1)
    }

    pub fn forget_quantities(&mut self, quantities: &[Quantity]) {
        self.0.retain(|quantity, _| !quantities.contains(quantity));
    }

    /// Returns the part of `sample` that belongs to the first slot. `named_readings` must have been recorded.
    pub fn extract_first_sample(&self, sample: &Sample, named_readings: &[NamedReading]) -> Sample {
        self.build_sample(0, sample, named_readings)
    }

    /// Records the names of `named_readings`, and returns the sample of the first slot and those of the others.
    pub fn split_sample(&mut self, sample: &Sample, named_readings: &[NamedReading]) -> (Sample, Vec<Sample>) {
        for (quantity, _) in sample.iter_reported() {
            let readings = named_readings.iter().filter(|(named_quantity, ..)| *named_quantity == quantity);
            let names: Vec<&String> = readings.map(|(_, name, _)| name).collect();
            if !names.is_empty() {
                self.0.entry(quantity).or_default().record_names(&names);
            }
        }
        let build_sample = |slot_index| self.build_sample(slot_index, sample, named_readings);
        (build_sample(0), (1..self.count_slots()).map(build_sample).collect())
    }

    /// A reading without a name belongs to the first slot.
    fn build_sample(&self, slot_index: usize, sample: &Sample, named_readings: &[NamedReading]) -> Sample {
        let mut slot_sample = if slot_index == 0 { *sample } else { Sample::EMPTY };
        for (quantity, ..) in named_readings {
            slot_sample.set(*quantity, Err(ReadingError::NotReported));
        }
        for (quantity, name, reading) in named_readings {
            let slot_name = self.0.get(quantity).and_then(|list| list.names.get(slot_index));
            if slot_name == Some(name) && sample.get(*quantity) != Err(ReadingError::NotReported) {
                slot_sample.set(*quantity, *reading);
            }
        }
        slot_sample
    }

    /// Yields the names of each quantity that has several sensors.
    fn iter_lists(&self) -> impl Iterator<Item = (Quantity, &[String])> {
        self.0.iter().map(|(quantity, list)| (*quantity, list.names.as_slice())).filter(|(_, names)| names.len() > 1)
    }
}
