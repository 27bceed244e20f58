//! The last valid readings of a zone's nodes, which a refused command quotes.

use std::collections::BTreeMap;
use std::fmt;

use emberwatch_detect::Modality;
use emberwatch_quantities::{Millis, Quantity, Sample};

use super::overrides::format_duration;
use crate::identity::{EntityKind, Renames};

/// By node name, then by channel label.
pub(crate) type StoredReadings = BTreeMap<String, BTreeMap<String, f32>>;

/// A node's last valid value of each detection channel.
#[derive(Clone, Debug, PartialEq)]
pub struct LastReading {
    pub node: String,
    pub values: Vec<(Quantity, f32)>,
    /// `None` if it was received before the last restart.
    pub age: Option<Millis>,
}

impl fmt::Display for LastReading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<String> = self.values.iter().map(|(quantity, value)| format!("{quantity} {value}")).collect();
        let time =
            self.age.map_or("before the restart".into(), |age| format!("{} ago", format_duration(age.as_secs())));
        write!(f, "Last reading of {}, {time}: {}", self.node, values.join(", "))
    }
}

struct NodeReadings {
    values: Sample,
    /// `None` if they were restored from the previous run.
    received_at: Option<Millis>,
}

#[derive(Default)]
pub(crate) struct LastReadings(BTreeMap<String, NodeReadings>);

impl LastReadings {
    pub fn from_stored(stored: &StoredReadings) -> Self {
        let restore_node = |(node, values): (&String, &BTreeMap<String, f32>)| {
            let values = values.iter().filter_map(|(label, value)| Some((Quantity::from_name(label)?, *value)));
            (node.clone(), NodeReadings { values: values.collect(), received_at: None })
        };
        Self(stored.iter().map(restore_node).collect())
    }

    pub fn to_stored(&self) -> StoredReadings {
        let store_values =
            |values| iter_detection_values(values).map(|(quantity, value)| (quantity.to_string(), value)).collect();
        self.0.iter().map(|(node, readings)| (node.clone(), store_values(&readings.values))).collect()
    }

    /// Merges the plausible values of `sample` into those of `node`.
    pub fn record_sample(&mut self, node: &str, sample: &Sample, now: Millis) {
        if !self.0.contains_key(node) {
            self.0.insert(node.to_owned(), NodeReadings { values: Sample::EMPTY, received_at: None });
        }
        let Some(readings) = self.0.get_mut(node) else { return };
        for (quantity, value) in iter_detection_values(sample).filter(|(quantity, value)| quantity.is_plausible(*value))
        {
            readings.values.set(quantity, Ok(value));
            readings.received_at = Some(now);
        }
    }

    pub fn list_readings(&self, now: Millis) -> Vec<LastReading> {
        let readings = self.0.iter().map(|(node, readings)| LastReading {
            node: node.clone(),
            values: iter_detection_values(&readings.values).collect(),
            age: readings.received_at.map(|received_at| now - received_at),
        });
        readings.filter(|reading| !reading.values.is_empty()).collect()
    }

    pub fn retain_nodes(&mut self, node_names: &[String]) {
        self.0.retain(|node, _| node_names.contains(node));
    }

    pub fn apply_renames(&mut self, renames: &Renames) {
        renames.rename_keys(EntityKind::Node, &mut self.0);
    }
}

fn iter_detection_values(sample: &Sample) -> impl Iterator<Item = (Quantity, f32)> {
    let detection_readings =
        sample.iter_reported().filter(|(quantity, _)| Modality::from_quantity(*quantity).is_some());
    detection_readings.filter_map(|(quantity, reading)| Some((quantity, reading.ok()?)))
}
