use std::fs;
use std::path::Path;

use emberwatch_core::Fault;
use emberwatch_quantities::Millis;

use super::index_writer::{scrub_index, update_index};
use super::inventory_file::InventoryFile;
use super::journal::Journal;
use super::retention::{Retention, apply_retention};
use super::segment_store::SegmentStore;
use crate::atomic::sync_parent_directory;
use crate::error::StoreError;
use crate::inventory::SegmentId;
use crate::partition::Partition;
use crate::paths::get_log_directory;
use crate::record::{EntryBody, LogEntry, Record};

/// The most downtime that a restart adds to the run time, since the wall clock that measures it may be wrong.
const MAX_DOWNTIME_MS: i128 = 600_000;
/// The journal is compacted once its first record is this old.
const COMPACTION_INTERVAL_MS: u64 = 3_600_000;
/// How many of each partition's newest segments `Log::open` verifies.
const STARTUP_SCRUB_COUNT: usize = 3;

/// The writer of the log.
pub struct Log {
    journal: Journal,
    segments: SegmentStore,
    inventory: InventoryFile,
    next_number: u64,
    /// The accumulated run time at which this process started.
    start_run_ms: u64,
    /// The `run_ms` of the last record that was appended.
    last_run_ms: u64,
    /// The `run_ms` of the journal's first record, or `None` if it is empty.
    journal_start_run_ms: Option<u64>,
    has_appended: bool,
    /// Set at a start and by each compaction, and cleared by a retention pass.
    is_retention_due: bool,
    /// How many times `scrub_next_segment` has run.
    scrub_count: usize,
}

impl Log {
    /// Repairs the journal and the newest segments, and continues their numbering and run time.
    ///
    /// The `time` of `first_entry` determines the downtime. The caller must still append that entry.
    pub fn open(data_dir: &Path, first_entry: &LogEntry) -> Result<Self, StoreError> {
        let log_directory = get_log_directory(data_dir);
        fs::create_dir_all(&log_directory)?;
        for directory in log_directory.ancestors().take(2) {
            sync_parent_directory(directory)?;
        }
        let mut segments = SegmentStore::new(data_dir);
        let mut inventory = InventoryFile::open(data_dir, &mut segments.damage_reports)?;
        let mut journal = Journal::new(data_dir, inventory.current.has_journal);
        let journal_records = journal.read_and_repair()?;
        // The numbers of lost segments are not used again.
        let listed_numbers = inventory.current.segments.iter().map(|SegmentId(_, _, last_number)| *last_number);
        let mut last_number =
            listed_numbers.chain(journal_records.last().map(|record| record.number)).max().unwrap_or(0);
        // The `run_ms` and the `time` of the newest stored record.
        let mut newest = journal_records.last().map(|record| (record.run_ms, record.time));
        for partition in Partition::ALL {
            for segment in segments.list_segments(partition)?.iter().rev().take(STARTUP_SCRUB_COUNT) {
                last_number = last_number.max(segment.last_number);
                segments.repair_segment(partition, segment)?;
            }
            let summary =
                segments.list_segments(partition)?.iter().rev().find_map(|segment| segment.get_summary().cloned());
            newest = newest.max(summary.map(|summary| (*summary.run_ms_range.end(), summary.last_time)));
        }
        inventory.update_segments(&mut segments)?;
        scrub_index(&mut segments, 0, STARTUP_SCRUB_COUNT)?;
        let start_run_ms = newest.map_or(0, |(run_ms, time)| {
            let downtime_ms = first_entry.time.duration_since(time).as_millis().clamp(0, MAX_DOWNTIME_MS);
            run_ms + downtime_ms as u64
        });
        Ok(Self {
            journal,
            segments,
            inventory,
            next_number: last_number + 1,
            start_run_ms,
            last_run_ms: 0,
            journal_start_run_ms: journal_records.first().map(|record| record.run_ms),
            has_appended: false,
            is_retention_due: true,
            scrub_count: 0,
        })
    }

    /// Stores all of `entries` or none, and returns once they are synced.
    ///
    /// If all of them are non-urgent events, the sync is left to the append of the next minute's history.
    pub fn append<'a>(&mut self, entries: impl IntoIterator<Item = &'a LogEntry>) -> Result<(), StoreError> {
        let mut records = Vec::new();
        let mut must_sync = false;
        for (number, entry) in (self.next_number..).zip(entries) {
            records.push(Record::new(number, self.start_run_ms, entry)?);
            must_sync |= match &entry.body {
                EntryBody::Event(event) => event.is_urgent(),
                EntryBody::Minute { .. } | EntryBody::Readings { .. } => true,
            };
        }
        let (Some(first), Some(last)) = (records.first(), records.last()) else { return Ok(()) };
        self.journal.append_records(&records, must_sync)?;
        let is_inventory_outdated = !self.has_appended || !self.inventory.current.has_journal;
        self.has_appended = true;
        self.next_number = last.number + 1;
        self.last_run_ms = last.run_ms;
        self.journal_start_run_ms.get_or_insert(first.run_ms);
        if is_inventory_outdated {
            // The entries are stored, so this must not fail the call. The next maintenance tries again.
            self.update_inventory().ok();
        }
        Ok(())
    }

    /// Stores `entries` directly in segments, which is faster than `append` for generating a large log.
    ///
    /// Unlike `append`, a failure may leave some of them stored.
    pub fn import_entries(&mut self, entries: &[LogEntry]) -> Result<(), StoreError> {
        self.move_journal_to_segments()?;
        let first_number = self.next_number;
        self.next_number += entries.len() as u64;
        let records =
            (first_number..).zip(entries).map(|(number, entry)| Record::new(number, self.start_run_ms, entry));
        self.append_to_partitions(records.collect::<Result<_, _>>()?)?;
        self.compact_journal()
    }

    /// Returns a fault for each file or segment that was quarantined or found missing since the previous call.
    pub fn take_damage_reports(&mut self) -> Vec<Fault> {
        self.journal.damage_reports.drain(..).chain(self.segments.damage_reports.drain(..)).collect()
    }

    /// Moves the journal's records into segments. It is idempotent, so it can be repeated after a crash.
    pub fn compact_journal(&mut self) -> Result<(), StoreError> {
        self.move_journal_to_segments()?;
        update_index(&mut self.segments)?;
        self.segments.update_rollups()?;
        self.update_inventory()
    }

    /// Compacts and applies `retention` when they are due, and verifies one segment. Call it once a minute.
    pub fn run_maintenance(&mut self, retention: Retention) -> Result<(), StoreError> {
        // Each step runs even if an earlier one fails, since retention may free the space that the others need.
        let mut result = self.update_inventory();
        if self.is_compaction_due() {
            self.is_retention_due = true;
            result = result.and(self.move_journal_to_segments());
        }
        let index_result = update_index(&mut self.segments);
        if self.segments.has_pending_rollups {
            result = result.and(self.segments.update_rollups());
        }
        // While the index is being built, finding the incidents whose readings are kept would replay every event.
        if self.is_retention_due && !matches!(index_result, Ok(false)) {
            let retention_result = apply_retention(&mut self.segments, retention, self.last_run_ms);
            self.is_retention_due = matches!(retention_result, Ok(false));
            result = result.and(retention_result).map(drop);
        }
        result.and(index_result).and(self.scrub_next_segment()).and(self.update_inventory())
    }

    /// Applies `retention` as of `uptime`, starting with what needs no write. Call it while `append` fails.
    pub fn free_disk_space(&mut self, retention: Retention, uptime: Millis) -> Result<(), StoreError> {
        apply_retention(&mut self.segments, retention, self.start_run_ms + uptime.0).map(drop)
    }

    fn move_journal_to_segments(&mut self) -> Result<(), StoreError> {
        let records = self.journal.read_and_repair()?;
        if !records.is_empty() {
            self.append_to_partitions(records)?;
            self.inventory.update_segments(&mut self.segments)?;
            self.inventory.current.has_journal = false;
            self.inventory.save()?;
            self.journal.remove_file()?;
        }
        self.journal_start_run_ms = None;
        Ok(())
    }

    fn append_to_partitions(&mut self, mut records: Vec<Record>) -> Result<(), StoreError> {
        self.segments.has_pending_rollups = true;
        for partition in Partition::ALL {
            let partition_records = records.extract_if(.., |record| record.partition == partition).collect();
            self.segments.append_to_partition(partition, partition_records)?;
        }
        Ok(())
    }

    /// Reports lost files, and then saves the list of those that exist.
    fn update_inventory(&mut self) -> Result<(), StoreError> {
        self.journal.check_for_loss()?;
        self.inventory.current.has_journal = self.journal.is_expected();
        self.inventory.update_segments(&mut self.segments)?;
        self.inventory.save()
    }

    fn is_compaction_due(&self) -> bool {
        let journal_age_ms = self.journal_start_run_ms.map_or(0, |start_ms| self.last_run_ms.saturating_sub(start_ms));
        journal_age_ms >= COMPACTION_INTERVAL_MS || self.journal.is_oversized()
    }

    /// Verifies and repairs one segment. Successive calls rotate through the partitions, from newest to oldest in each.
    fn scrub_next_segment(&mut self) -> Result<(), StoreError> {
        let partition = Partition::ALL[self.scrub_count % Partition::ALL.len()];
        let segments = self.segments.list_segments(partition)?;
        self.scrub_count += 1;
        if partition == Partition::Events {
            scrub_index(&mut self.segments, self.scrub_count / Partition::ALL.len(), 1)?;
        }
        if let Some(segment) = segments.iter().rev().cycle().nth(self.scrub_count / Partition::ALL.len()) {
            self.segments.repair_segment(partition, segment)?;
        }
        Ok(())
    }
}
