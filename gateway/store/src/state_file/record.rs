//! One version of the state, and its two encodings.

use emberwatch_core::PersistentState;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use twox_hash::XxHash3_64;

use super::error::StateError;

/// One JSON document. Release 0.1.0 stored it in `data_dir`, and backups hold it.
const DOCUMENT_FORMAT: u32 = 1;
/// One line of JSON with a checksum, which is the content of a slot.
const LINE_FORMAT: u32 = 2;

/// Orders the saves of one installation without the wall clock, which may be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Version {
    /// Chosen at the first start, and kept when `data_dir` changes.
    pub series_id: u64,
    pub sequence: u64,
}

impl Version {
    /// Whether this is `other` or a later save of the same series.
    pub fn includes(self, other: Self) -> bool {
        self.series_id == other.series_id && self.sequence >= other.sequence
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct StateRecord<State = PersistentState> {
    pub version: Version,
    pub saved_at: Timestamp,
    pub state: State,
}

#[derive(Serialize, Deserialize)]
struct Line<'a> {
    format: u32,
    /// The XXH3 hash of `record`, in hexadecimal.
    checksum: &'a str,
    #[serde(borrow)]
    record: &'a RawValue,
}

#[derive(Serialize, Deserialize)]
struct Document {
    format: u32,
    #[serde(rename = "saved")]
    saved_at: Timestamp,
    #[serde(flatten)]
    state: PersistentState,
}

#[derive(Deserialize)]
struct FormatHeader {
    format: u32,
}

impl StateRecord<&PersistentState> {
    pub fn encode_line(&self) -> serde_json::Result<Vec<u8>> {
        let record = serde_json::value::to_raw_value(self)?;
        let checksum = compute_checksum(&record);
        let mut line = serde_json::to_vec(&Line { format: LINE_FORMAT, checksum: &checksum, record: &record })?;
        line.push(b'\n');
        Ok(line)
    }
}

impl StateRecord {
    /// Returns `None` unless `bytes` are a line with a valid checksum.
    pub fn decode_line(bytes: &[u8]) -> Option<Self> {
        let Line { format, checksum, record } = serde_json::from_slice(bytes).ok()?;
        if !bytes.starts_with(b"{") || format != LINE_FORMAT || checksum != compute_checksum(record) {
            return None;
        }
        serde_json::from_str(record.get()).ok()
    }

    /// A document has no version, so it starts a series whose id is the same at every read of `bytes`.
    pub fn decode_document(bytes: &[u8]) -> Result<Self, StateError> {
        let header = serde_json::Deserializer::from_slice(bytes).into_iter().next().transpose()?;
        match header {
            Some(FormatHeader { format: DOCUMENT_FORMAT }) | None => {}
            Some(FormatHeader { format: LINE_FORMAT }) => return Err(StateError::NoValidSlot),
            Some(FormatHeader { format }) => return Err(StateError::UnsupportedFormat { format }),
        }
        let Document { saved_at, state, .. } = serde_json::from_slice(bytes)?;
        Ok(Self { version: Version { series_id: XxHash3_64::oneshot(bytes), sequence: 0 }, saved_at, state })
    }

    /// Returns the newer of `self` and `incoming`, with a version that includes that of `incoming`.
    ///
    /// Only the wall clock orders records of different series, so the result then has the latches of both.
    pub fn merge(self, incoming: Self) -> Self {
        if self.version.includes(incoming.version) {
            return self;
        }
        if incoming.version.includes(self.version) {
            return incoming;
        }
        let version = incoming.version;
        let (mut newer, older) = if self.saved_at > incoming.saved_at { (self, incoming) } else { (incoming, self) };
        for (zone, latch) in older.state.latches {
            if newer.state.latches.get(&zone).is_none_or(|newer_latch| newer_latch.state < latch.state) {
                newer.state.latches.insert(zone, latch);
            }
        }
        for fault in older.state.latched_faults {
            newer.state.add_latched_fault(fault);
        }
        Self { version, ..newer }
    }
}

/// Encodes `state` in format 1.
pub fn encode_state(state: PersistentState, saved_at: Timestamp) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&Document { format: DOCUMENT_FORMAT, saved_at, state })
}

fn compute_checksum(record: &RawValue) -> String {
    format!("{:016x}", XxHash3_64::oneshot(record.get().as_bytes()))
}
