//! The content of the log. The serialised types are a stored format: add optional fields only.

use std::collections::BTreeMap;

use emberwatch_core::{Event, State};
use emberwatch_quantities::Millis;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::partition::Partition;

/// The typical length of a record's JSON line without its zone and its body.
const ENVELOPE_BYTES: usize = 100;

/// The input of `Log::append`, which turns it into a `Record`.
#[derive(Clone, Debug)]
pub struct LogEntry {
    pub time: Timestamp,
    /// The monotonic time since the gateway process started.
    pub uptime: Millis,
    pub body: EntryBody,
}

#[derive(Clone, Debug)]
pub enum EntryBody {
    Event(Event),
    Minute { zone: String, minute: MinuteSummary },
    Readings { zone: String, readings: NodeReadings },
}

/// One zone during the minute that ends at the record's `time`. In a rollup it covers a whole `RollupPeriod`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MinuteSummary {
    /// The most severe state.
    pub state: State,
    /// The highest risk.
    pub risk: Option<f32>,
    /// `[minimum, mean, maximum]`, by node name and then by quantity label.
    pub nodes: BTreeMap<String, BTreeMap<String, [f32; 3]>>,
}

/// The samples that one node reported in one minute, one row each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeReadings {
    pub node: String,
    /// For each row, how long before the record's `time` it arrived.
    pub before_ms: Vec<u64>,
    /// For each quantity label, one value per row.
    pub columns: BTreeMap<String, Vec<Option<f32>>>,
}

/// A stored entry. A Pi's wall clock can jump, so `number` determines its order and `run_ms` its age.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record<B = Box<RawValue>> {
    /// The sequence number, which all partitions share.
    pub number: u64,
    /// The wall-clock time, for display.
    pub time: Timestamp,
    /// The gateway's run time, accumulated over all of its starts.
    pub run_ms: u64,
    #[serde(rename = "shelf")]
    pub(crate) partition: Partition,
    /// Empty for a record about the gateway as a whole.
    pub zone: String,
    pub body: B,
}

impl Record {
    /// `start_run_ms` is the accumulated run time at which `entry.uptime` is zero.
    pub(crate) fn new(number: u64, start_run_ms: u64, entry: &LogEntry) -> serde_json::Result<Self> {
        let (partition, zone, body) = match &entry.body {
            EntryBody::Event(event) => (Partition::Events, event.zone().unwrap_or_default(), to_raw_value(event)?),
            EntryBody::Minute { zone, minute } => (Partition::Minutes, zone.as_str(), to_raw_value(minute)?),
            EntryBody::Readings { zone, readings } => (Partition::Readings, zone.as_str(), to_raw_value(readings)?),
        };
        let run_ms = start_run_ms + entry.uptime.0;
        Ok(Self { number, time: entry.time, run_ms, partition, zone: zone.to_owned(), body })
    }

    /// Returns the approximate length of the record's JSON line.
    pub(crate) fn estimate_text_bytes(&self) -> usize {
        ENVELOPE_BYTES + self.zone.len() + self.body.get().len()
    }

    pub(crate) fn parse_body<B: DeserializeOwned>(self) -> serde_json::Result<Record<B>> {
        let Self { number, time, run_ms, partition, zone, body } = self;
        Ok(Record { number, time, run_ms, partition, zone, body: serde_json::from_str(body.get())? })
    }
}

impl<B: Serialize> Record<B> {
    pub(crate) fn encode_body(self) -> serde_json::Result<Record> {
        let Self { number, time, run_ms, partition, zone, body } = self;
        Ok(Record { number, time, run_ms, partition, zone, body: to_raw_value(&body)? })
    }
}

/// Sorts `records` by `number`, and keeps the first record with each number.
pub(crate) fn sort_and_deduplicate<B>(mut records: Vec<Record<B>>) -> Vec<Record<B>> {
    records.sort_by_key(|record| record.number);
    records.dedup_by_key(|record| record.number);
    records
}

/// Returns the form in which zone names are compared, which ignores case and surrounding spaces.
pub(crate) fn normalize_zone(name: &str) -> String {
    name.trim().to_lowercase()
}

/// Compares two zone names, ignoring case and surrounding spaces.
pub fn is_same_zone(left: &str, right: &str) -> bool {
    left == right || normalize_zone(left) == normalize_zone(right)
}
