use std::fs::{self, File};
use std::path::{Path, PathBuf};

use emberwatch_core::Fault;

use super::segment_store::SegmentStore;
use crate::atomic::write_file_atomically;
use crate::checksummed::{Checksummed, encode_checksummed};
use crate::error::StoreError;
use crate::file_set::remove_tree;
use crate::inventory::{Inventory, SegmentId, list_segment_ids};
use crate::partition::Partition;
use crate::paths::{allocate_quarantine_path, get_creation_marker_path, get_inventory_path, get_log_directory};
use crate::segment::{clear_tombstone, list_tombstones};
use crate::verify::is_whole_log_lost;

/// Compares the inventory with the directories, and keeps it up to date.
pub(super) struct InventoryFile {
    data_dir: PathBuf,
    pub current: Inventory,
    /// The content of the file, if that is known.
    saved: Option<Inventory>,
}

impl InventoryFile {
    /// A log without an inventory is from format 1 or from a backup, so that alone is no fault.
    pub fn open(data_dir: &Path, damage_reports: &mut Vec<Fault>) -> Result<Self, StoreError> {
        if is_whole_log_lost(data_dir)? {
            damage_reports.push(Fault::LogLost { path: get_log_directory(data_dir) });
        }
        let path = get_inventory_path(data_dir);
        let stored = Checksummed::<Inventory>::read(&path)?;
        if matches!(stored, Checksummed::Damaged) {
            let quarantine_path = allocate_quarantine_path(data_dir, "inventory.json")?;
            fs::rename(&path, &quarantine_path)?;
            damage_reports.push(Fault::LogDamaged { quarantine_path });
        }
        let saved = stored.into_intact();
        Ok(Self { data_dir: data_dir.to_owned(), current: saved.clone().unwrap_or_default(), saved })
    }

    /// Reports the first lost segment of each partition, and then lists the segments that exist.
    pub fn update_segments(&mut self, store: &mut SegmentStore) -> Result<(), StoreError> {
        let present = list_segment_ids(&self.data_dir)?;
        let mut lost_segments = self.current.find_lost_segments(&self.data_dir, &present);
        self.current.segments = present;
        lost_segments.dedup_by_key(|SegmentId(partition, ..)| *partition);
        for id in &lost_segments {
            store.damage_reports.push(Fault::LogLost { path: id.to_segment(&self.data_dir).path });
        }
        for &SegmentId(partition, first_number, last_number) in &lost_segments {
            if store.schedule_recomputation(partition, first_number, last_number)? {
                self.current.segments.retain(|id| id.0 != partition || id.1 < first_number);
            }
        }
        Ok(())
    }

    /// Writes the inventory if it has changed, and deletes the tombstones of the segments that it no longer lists.
    pub fn save(&mut self) -> Result<(), StoreError> {
        let mut tombstones = Vec::new();
        for partition in Partition::ALL {
            tombstones.extend(list_tombstones(&self.data_dir, partition)?);
        }
        // A kill may have left files in one, whose space a full disk needs.
        for tombstone in &tombstones {
            clear_tombstone(tombstone)?;
        }
        let path = get_inventory_path(&self.data_dir);
        if self.saved.as_ref() != Some(&self.current) || !path.exists() {
            write_file_atomically(&path, &encode_checksummed(&self.current)?)?;
            self.saved = Some(self.current.clone());
        }
        for tombstone in &tombstones {
            remove_tree(tombstone)?;
        }
        let marker_path = get_creation_marker_path(&self.data_dir);
        if !marker_path.exists() {
            File::create(marker_path)?;
        }
        Ok(())
    }
}
