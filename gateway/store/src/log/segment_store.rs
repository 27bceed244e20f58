use std::fs;
use std::path::{Path, PathBuf};

use emberwatch_core::Fault;

use super::segment_writer::{MAX_SEGMENT_TEXT_BYTES, write_segments};
use crate::error::StoreError;
use crate::partition::{Partition, RollupPeriod};
use crate::paths::allocate_quarantine_path;
use crate::query::LogReader;
use crate::record::Record;
use crate::rollup::compute_rollups;
use crate::segment::{Segment, SegmentRead, list_segments};

/// Limits one call of `update_rollups` for each period, so that events are not delayed behind it.
const MAX_SEGMENTS_PER_ROLLUP: usize = 2;

/// Writes, rolls up and repairs the segments of all partitions.
pub(super) struct SegmentStore {
    pub data_dir: PathBuf,
    /// Whether some minutes may not have been rolled up yet.
    pub has_pending_rollups: bool,
    pub damage_reports: Vec<Fault>,
}

impl SegmentStore {
    pub fn new(data_dir: &Path) -> Self {
        Self { data_dir: data_dir.to_owned(), has_pending_rollups: true, damage_reports: Vec::new() }
    }

    pub fn list_segments(&self, partition: Partition) -> Result<Vec<Segment>, StoreError> {
        Ok(list_segments(&self.data_dir, partition)?)
    }

    /// Stores those of `records` that are newer than the last segment of `partition`.
    ///
    /// If that segment is small and intact, it is replaced by one that also holds them.
    pub fn append_to_partition(&self, partition: Partition, mut records: Vec<Record>) -> Result<(), StoreError> {
        let Some(last_segment) = self.list_segments(partition)?.pop() else {
            return self.write_records(partition, records);
        };
        records.retain(|record| record.number > last_segment.last_number);
        let merge_threshold = get_merge_threshold_bytes(partition);
        let is_small = last_segment.get_summary().is_some_and(|summary| {
            summary.compressed_bytes < merge_threshold && summary.text_bytes < MAX_SEGMENT_TEXT_BYTES / 2
        });
        if is_small
            && !records.is_empty()
            && let SegmentRead { content: mut merged_records, is_intact: true } = last_segment.read_all_records()?
            // A manifest of format 1 does not state `text_bytes`.
            && merged_records.iter().map(Record::estimate_text_bytes).sum::<usize>() < MAX_SEGMENT_TEXT_BYTES / 2
        {
            merged_records.extend(records);
            self.write_records(partition, merged_records)?;
            return Ok(last_segment.remove()?);
        }
        self.write_records(partition, records)
    }

    /// Writes `records` as new segments, after rolling them up if `partition` holds rollups.
    fn write_records(&self, partition: Partition, mut records: Vec<Record>) -> Result<(), StoreError> {
        if let Some(period) = partition.get_rollup_period()
            && !records.is_empty()
        {
            let renames = LogReader::new(&self.data_dir).get_renames()?;
            records = compute_rollups(&records, period, &renames)?;
        }
        write_segments(&self.data_dir, partition, &records)
    }

    /// Rolls up the oldest pending segments of minutes.
    ///
    /// Rollups always cover a prefix of the history, so a reader finds the remainder among the minutes.
    pub fn update_rollups(&mut self) -> Result<(), StoreError> {
        let minute_segments = self.list_segments(Partition::Minutes)?;
        let mut has_pending_rollups = false;
        for partition in RollupPeriod::ALL.map(RollupPeriod::to_partition) {
            let last_number = self.list_segments(partition)?.last().map_or(0, |segment| segment.last_number);
            let mut pending_segments = minute_segments.iter().filter(|segment| segment.last_number > last_number);
            for segment in pending_segments.by_ref().take(MAX_SEGMENTS_PER_ROLLUP) {
                self.repair_segment(Partition::Minutes, segment)?;
                self.append_to_partition(partition, segment.read_all_records()?.content)?;
            }
            has_pending_rollups |= pending_segments.next().is_some();
        }
        self.has_pending_rollups = has_pending_rollups;
        Ok(())
    }

    /// Returns true if `segment` is intact. Otherwise moves it to quarantine, and stores its recoverable records.
    pub fn repair_segment(&mut self, partition: Partition, segment: &Segment) -> Result<bool, StoreError> {
        // A missing segment was removed by the repair of an earlier rollup segment, or the inventory reports its loss.
        if !segment.path.exists() {
            return Ok(false);
        }
        if segment.is_intact()? {
            return Ok(true);
        }
        let recovered_records = segment.read_all_records()?.content;
        let quarantine_name = format!("{}-{}", partition.as_str(), segment.first_number);
        let quarantine_path = allocate_quarantine_path(&self.data_dir, &quarantine_name)?;
        fs::rename(&segment.path, &quarantine_path)?;
        self.damage_reports.push(Fault::LogDamaged { quarantine_path });
        fs::create_dir_all(segment.get_tombstone_path())?;
        if !self.schedule_recomputation(partition, segment.first_number, segment.last_number)? {
            write_segments(&self.data_dir, partition, &recovered_records)?;
        }
        Ok(false)
    }

    /// Returns true if the missing segment `first_number-last_number` held rollups that will now be recomputed.
    pub fn schedule_recomputation(
        &mut self,
        partition: Partition,
        first_number: u64,
        last_number: u64,
    ) -> Result<bool, StoreError> {
        let minute_segments = self.list_segments(Partition::Minutes)?;
        let has_source_minutes = minute_segments.first().is_some_and(|oldest| oldest.first_number <= last_number);
        let is_recomputable = partition.get_rollup_period().is_some() && has_source_minutes;
        if is_recomputable {
            self.discard_rollups(partition, first_number)?;
        }
        Ok(is_recomputable)
    }

    /// Removes the segments of `partition` from `first_number` onward, so that `update_rollups` recomputes them.
    fn discard_rollups(&mut self, partition: Partition, first_number: u64) -> Result<(), StoreError> {
        for segment in self.list_segments(partition)?.iter().rev() {
            if segment.first_number >= first_number {
                segment.remove()?;
            }
        }
        self.has_pending_rollups = true;
        Ok(())
    }
}

/// Returns the compressed size below which the last segment of `partition` is merged with new records.
///
/// A merge rewrites the segment, so the threshold trades bytes written against the number of segments.
fn get_merge_threshold_bytes(partition: Partition) -> usize {
    match partition {
        Partition::Events | Partition::Incidents | Partition::Hours | Partition::Days => 64 << 10,
        Partition::Minutes => 256 << 10,
        Partition::Readings => 0,
    }
}
