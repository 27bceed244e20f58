//! Buffers samples and states in memory, to be stored once a minute.

use std::collections::BTreeMap;

use emberwatch_core::State;
use emberwatch_quantities::{Millis, Quantity, Sample};

use crate::record::{EntryBody, MinuteSummary, NodeReadings};

/// One minute at 100 samples a second. Further samples are not recorded.
const MAX_ROWS_PER_NODE: usize = 6000;

#[derive(Default)]
struct NodeBuffer {
    /// The arrival time of each row.
    times: Vec<Millis>,
    /// A column ends at its last value, so it may be shorter than `times`.
    columns: BTreeMap<Quantity, Vec<Option<f32>>>,
}

#[derive(Default)]
struct ZoneBuffer {
    peak_state: Option<State>,
    peak_risk: Option<f32>,
    nodes: BTreeMap<String, NodeBuffer>,
}

#[derive(Default)]
pub struct Recorder {
    zones: BTreeMap<String, ZoneBuffer>,
}

impl Recorder {
    pub fn record_state(&mut self, zone: &str, state: State, risk: Option<f32>) {
        let buffer = self.zones.entry(zone.to_owned()).or_default();
        buffer.peak_state = buffer.peak_state.max(Some(state));
        buffer.peak_risk = buffer.peak_risk.into_iter().chain(risk).reduce(f32::max);
    }

    /// Adds a row with the values of `sample`, unless it has none. Failed readings are not recorded.
    pub fn record_sample(&mut self, zone: &str, node: &str, sample: &Sample, now: Millis) {
        let mut values =
            sample.iter_reported().filter_map(|(quantity, reading)| Some((quantity, reading.ok()?))).peekable();
        if values.peek().is_none() {
            return;
        }
        let buffer = self.zones.entry(zone.to_owned()).or_default().nodes.entry(node.to_owned()).or_default();
        if buffer.times.len() < MAX_ROWS_PER_NODE {
            for (quantity, value) in values {
                let column = buffer.columns.entry(quantity).or_default();
                column.resize(buffer.times.len(), None);
                column.push(Some(value));
            }
            buffer.times.push(now);
        }
    }

    /// Empties the buffers into each node's readings and each zone's summary. Row times are relative to `now`.
    pub fn take_entry_bodies(&mut self, now: Millis) -> Vec<EntryBody> {
        let mut bodies = Vec::new();
        for (zone, buffer) in std::mem::take(&mut self.zones) {
            let state = buffer.peak_state.unwrap_or(State::Unknown);
            let mut minute = MinuteSummary { state, risk: buffer.peak_risk, nodes: BTreeMap::new() };
            for (node, NodeBuffer { times, columns }) in buffer.nodes {
                let statistics_by_label = minute.nodes.entry(node.clone()).or_default();
                let before_ms = times.iter().map(|time| (now - *time).0).collect();
                let mut readings = NodeReadings { node, before_ms, columns: BTreeMap::new() };
                for (quantity, mut column) in columns {
                    column.resize(times.len(), None);
                    if let Some(statistics) = compute_statistics(quantity, &column) {
                        statistics_by_label.insert(quantity.to_string(), statistics);
                    }
                    readings.columns.insert(quantity.to_string(), column);
                }
                bodies.push(EntryBody::Readings { zone: zone.clone(), readings });
            }
            bodies.push(EntryBody::Minute { zone, minute });
        }
        bodies
    }
}

/// Returns `[minimum, mean, maximum]` of the plausible values in `column`, with the mean rounded to three decimals.
fn compute_statistics(quantity: Quantity, column: &[Option<f32>]) -> Option<[f32; 3]> {
    let values = column.iter().flatten().copied().filter(|value| quantity.is_plausible(*value));
    let minimum = values.clone().reduce(f32::min)?;
    let maximum = values.clone().reduce(f32::max)?;
    let mean = values.clone().map(f64::from).sum::<f64>() / values.count() as f64;
    Some([minimum, ((mean * 1000.0).round() / 1000.0) as f32, maximum])
}
