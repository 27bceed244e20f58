//! The checksummed file that describes a segment. This is a stored format: add optional fields only.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) const MANIFEST_FILE_NAME: &str = "seal.json";
/// The format of new databases. Format 1 has one key per zone, and sled would modify it on opening.
pub(crate) const DATABASE_FORMAT: u32 = 2;

/// The summary, and the checksum of every other file of the segment.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest(pub SegmentSummary, pub u64);

/// The part of the manifest that lets queries and retention work without opening the database.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SegmentSummary {
    #[serde(rename = "times")]
    pub time_range: RangeInclusive<Timestamp>,
    #[serde(rename = "run_ms")]
    pub run_ms_range: RangeInclusive<u64>,
    /// The `time` of the last record. It differs from the end of `time_range` if the wall clock jumped back.
    pub last_time: Timestamp,
    #[serde(rename = "packed_bytes")]
    pub compressed_bytes: usize,
    pub disk_bytes: u64,
    /// `None` in format 1.
    pub format: Option<u32>,
    /// Whether sled was seen to leave every byte as it was when it opened, read and closed the database.
    #[serde(default)]
    pub is_stable: bool,
    /// The approximate size of the records once decompressed; 0 in format 1.
    #[serde(default)]
    pub text_bytes: usize,
    /// Whether the segment holds an `Event::Renamed`. Format 1 predates that event.
    #[serde(default)]
    pub has_renames: bool,
}
