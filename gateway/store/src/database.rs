//! The sled database inside a segment.
//!
//! Its blocks are ordered by zone and then by record number. A value is a run of blocks, each preceded by a header
//! with its bounds. The key is the zone and the run time at which the value ends, so a query is a range read.

use std::collections::BTreeMap;
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::block::{TARGET_BLOCK_BYTES, decode_blocks, encode_block, split_by_size};
use crate::error::StoreError;
use crate::filter::{RecordFilter, RecordSelector, has_overlap};
use crate::record::{Record, normalize_zone, sort_and_deduplicate};

/// At the tenth insert sled rewrites a page and keeps the old copy, which would double the size on disk.
const MAX_VALUE_COUNT: usize = 8;
/// Each value is a file, so smaller ones would waste disk blocks.
const MIN_VALUE_BYTES: usize = 16 << 10;
/// On opening, sled overwrites the unused end of its last log segment with the same padding. With this size that is
/// one disk block, and every value above 250 bytes is in a file of its own, which sled only reads.
const SLED_SEGMENT_BYTES: usize = 1 << 10;
/// Follows the zone in a key. It sorts before every character, so keys are ordered as their zones are.
const ZONE_TERMINATOR: u8 = 0;

/// A JSON line before each block. This is a stored format: add optional fields only.
#[derive(Serialize, Deserialize)]
struct BlockHeader {
    /// The normalised name of the zone of all its records.
    zone: String,
    numbers: (u64, u64),
    run_ms: (u64, u64),
    unix_s: (i64, i64),
    length: usize,
}

impl BlockHeader {
    fn new(zone: &str, records: &[&Record], length: usize) -> Self {
        Self {
            zone: zone.to_owned(),
            numbers: compute_bounds(records.iter().map(|record| record.number)),
            run_ms: compute_bounds(records.iter().map(|record| record.run_ms)),
            unix_s: compute_bounds(records.iter().map(|record| record.time.as_second())),
            length,
        }
    }

    fn may_match(&self, filter: &RecordFilter) -> bool {
        let unix_s_range = filter.time_range.start().as_second()..=filter.time_range.end().as_second();
        has_overlap(&to_range(self.numbers), &filter.number_range)
            && has_overlap(&to_range(self.run_ms), &filter.run_ms_range)
            && has_overlap(&to_range(self.unix_s), &unix_s_range)
    }
}

fn compute_bounds<T: Ord + Default>(values: impl Iterator<Item = T> + Clone) -> (T, T) {
    (values.clone().min().unwrap_or_default(), values.max().unwrap_or_default())
}

fn to_range<T>((start, end): (T, T)) -> RangeInclusive<T> {
    start..=end
}

pub(crate) struct DatabaseEntry {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// `number` only makes the key unique.
fn encode_key(zone: &str, run_ms: u64, number: u64) -> Vec<u8> {
    [zone.as_bytes(), &[ZONE_TERMINATOR], &run_ms.to_be_bytes(), &number.to_be_bytes()].concat()
}

/// Encodes `records`, which must be in order, as at most `MAX_VALUE_COUNT` entries.
pub(crate) fn encode_entries(records: &[Record]) -> io::Result<Vec<DatabaseEntry>> {
    let mut records_by_zone: BTreeMap<String, Vec<&Record>> = BTreeMap::new();
    for record in records {
        records_by_zone.entry(normalize_zone(&record.zone)).or_default().push(record);
    }
    let mut blocks = Vec::new();
    for (zone, zone_records) in &records_by_zone {
        // The running maximum keeps the keys in order, even if the run time of an imported record is not.
        let mut max_run_ms = 0;
        for run in split_by_size(zone_records, TARGET_BLOCK_BYTES) {
            let block = encode_block(run)?;
            let header = BlockHeader::new(zone, run, block.len());
            max_run_ms = max_run_ms.max(header.run_ms.1);
            let value = [&serde_json::to_vec(&header)?[..], b"\n", &block].concat();
            blocks.push(DatabaseEntry { key: encode_key(zone, max_run_ms, header.numbers.1), value });
        }
    }
    let total_bytes: usize = blocks.iter().map(|block| block.value.len()).sum();
    let target_bytes = total_bytes.div_ceil(MAX_VALUE_COUNT).max(MIN_VALUE_BYTES);
    let mut entries: Vec<DatabaseEntry> = Vec::new();
    for block in blocks {
        match entries.last_mut() {
            Some(entry) if entry.value.len() < target_bytes => {
                entry.key = block.key;
                entry.value.extend(block.value);
            }
            _ => entries.push(block),
        }
    }
    Ok(entries)
}

/// Fails if another query has the database open, or if the caller may not write to it.
pub(crate) fn open_database(path: &Path) -> sled::Result<sled::Db> {
    sled::Config::new().path(path).segment_size(SLED_SEGMENT_BYTES).cache_capacity(1 << 20).flush_every_ms(None).open()
}

/// Returns the records that match `selector`, in order. Only the blocks that may hold one are decompressed.
pub(crate) fn query_database(database: &sled::Db, selector: &RecordSelector) -> Result<Vec<Record>, StoreError> {
    let mut records = Vec::new();
    let Some(zones) = &selector.stored_zones else {
        for value in database.iter().values() {
            decode_value(&value?, None, selector, &mut records)?;
        }
        return Ok(sort_and_deduplicate(records));
    };
    for zone in zones {
        let last_key = encode_key(zone, u64::MAX, u64::MAX);
        for entry in database.range(encode_key(zone, *selector.filter.run_ms_range.start(), 0)..) {
            let (key, value) = entry?;
            decode_value(&value, Some(zone), selector, &mut records)?;
            // This value ends in a later zone, so no later one holds a block of `zone`.
            if *key > *last_key {
                break;
            }
        }
    }
    Ok(sort_and_deduplicate(records))
}

/// Appends the records in `value` that are stored under `zone` and match `selector`.
fn decode_value(
    mut value: &[u8],
    zone: Option<&str>,
    selector: &RecordSelector,
    records: &mut Vec<Record>,
) -> Result<(), StoreError> {
    while let Some(header_length) = value.iter().position(|byte| *byte == b'\n') {
        let header: BlockHeader = serde_json::from_slice(&value[..header_length])?;
        let parts = value[header_length + 1..].split_at_checked(header.length);
        let (block, remainder) = parts.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
        if zone.is_none_or(|zone| zone == header.zone) && header.may_match(&selector.filter) {
            records.extend(decode_blocks(block, |record| selector.matches_record(record)).records);
        }
        value = remainder;
    }
    Ok(())
}
