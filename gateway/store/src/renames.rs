//! Maps the names in old records to the current names. Records are never rewritten.

use std::collections::BTreeSet;

use emberwatch_core::{EntityKind, Event, Rename};
use serde::{Deserialize, Serialize};

use crate::record::{Record, is_same_zone, normalize_zone};

/// The record number and the content of every `Event::Renamed`, in order. This is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RenameHistory(Vec<(u64, Vec<Rename>)>);

impl RenameHistory {
    pub const EMPTY: &Self = &Self(Vec::new());

    pub fn apply_event(&mut self, record: &Record<Event>) {
        if let Event::Renamed { renames } = &record.body {
            self.0.push((record.number, renames.clone()));
        }
    }

    /// Returns how many rename events precede the record `number`.
    pub fn count_before(&self, number: u64) -> usize {
        self.0.partition_point(|(rename_number, _)| *rename_number < number)
    }

    /// Returns the current name of the entity that the record `number` calls `name`.
    pub fn get_current_name(&self, kind: EntityKind, name: &str, number: u64) -> String {
        let later_events = self.0[self.count_before(number)..].iter();
        later_events.fold(name.to_owned(), |name, (_, renames)| apply_renames(renames, kind, name))
    }

    /// Returns the normalised names under which records of the zone `current_name` may be stored.
    pub fn list_stored_zone_names(&self, current_name: &str) -> BTreeSet<String> {
        let mut names = BTreeSet::from([normalize_zone(current_name)]);
        for (number, renames) in &self.0 {
            let zone_renames = renames.iter().filter(|rename| rename.kind == EntityKind::Zone);
            for name in zone_renames.flat_map(|rename| [&rename.from, &rename.to]) {
                if is_same_zone(&self.get_current_name(EntityKind::Zone, name, *number), current_name) {
                    names.insert(normalize_zone(name));
                }
            }
        }
        names
    }

    /// Returns the current name of the entity that was renamed from `old_name`, unless another has been renamed to it.
    pub fn find_new_name(&self, kind: EntityKind, old_name: &str) -> Option<String> {
        for (number, renames) in self.0.iter().rev() {
            let iter_renames = || renames.iter().filter(|rename| rename.kind == kind);
            if iter_renames().any(|rename| is_same_zone(&rename.to, old_name)) {
                return None;
            }
            if let Some(rename) = iter_renames().find(|rename| is_same_zone(&rename.from, old_name)) {
                return Some(self.get_current_name(kind, &rename.from, *number));
            }
        }
        None
    }
}

/// Applies one event's simultaneous `renames`. A removed entity whose name another takes becomes `NAME (former)`.
pub(crate) fn apply_renames(renames: &[Rename], kind: EntityKind, name: String) -> String {
    let iter_renames = || renames.iter().filter(|rename| rename.kind == kind);
    match iter_renames().find(|rename| rename.from == name) {
        Some(rename) => rename.to.clone(),
        None if iter_renames().any(|rename| rename.to == name) => format!("{name} (former)"),
        None => name,
    }
}

/// Whether `record` is an `Event::Renamed`. It is faster than parsing, and relies on serde writing the tag first.
pub(crate) fn is_rename_record(record: &Record) -> bool {
    record.body.get().starts_with(r#"{"event":"renamed""#)
}
