//! The index of incidents: pages, which are segments of incidents, and a head that lists them.
//!
//! An update writes new pages and then replaces the head, so it takes effect whole or not at all. Everything here is
//! derived from the events. A reader applies the events after `last_number` itself, so the index may lag or be absent.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use emberwatch_core::{EntityKind, Event};
use serde::{Deserialize, Serialize};

use super::summary::Incident;
use super::tracker::{IncidentChanges, IncidentTracker};
use crate::checksummed::Checksummed;
use crate::error::StoreError;
use crate::filter::{RecordFilter, RecordSelector};
use crate::partition::Partition;
use crate::paths::get_index_directory;
use crate::record::Record;
use crate::renames::RenameHistory;
use crate::segment::{Segment, list_segments};

/// The head keeps this many of the newest test reports, and also the newest of each zone.
const RECENT_TEST_REPORT_COUNT: usize = 50;

/// The name includes the format, so that a release with another format builds its own index.
pub(crate) fn get_head_path(data_dir: &Path) -> PathBuf {
    get_index_directory(data_dir).join("head.2.json")
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct PageEntry {
    pub first_number: u64,
    pub last_number: u64,
    /// The `last_number` of the head with which the page was written.
    pub generation: u64,
}

impl PageEntry {
    pub fn to_segment(self, data_dir: &Path) -> Segment {
        let path = get_index_directory(data_dir).join(format!("{:012}.{}", self.first_number, self.generation));
        Segment::new(path, self.first_number, self.last_number)
    }
}

/// This is a stored format: add optional fields only.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct IndexHead {
    /// The number of the last event that has been applied.
    pub last_number: u64,
    /// In order. Their number ranges do not overlap.
    pub pages: Vec<PageEntry>,
    pub renames: RenameHistory,
    /// Oldest first.
    pub test_reports: Vec<Record<Event>>,
    tracker: IncidentTracker,
}

impl IndexHead {
    /// Returns an empty head if the stored one is missing, damaged, or ahead of the stored events.
    pub fn load(data_dir: &Path) -> Result<Self, StoreError> {
        let head: Self = Checksummed::read(&get_head_path(data_dir))?.into_intact().unwrap_or_default();
        let last_event_number = list_segments(data_dir, Partition::Events)?.last().map_or(0, |last| last.last_number);
        Ok(if head.last_number <= last_event_number { head } else { Self::default() })
    }

    pub fn list_pages(&self, data_dir: &Path) -> Vec<Segment> {
        self.pages.iter().map(|page| page.to_segment(data_dir)).collect()
    }

    /// Divides all incident numbers among the pages, in order. An index without pages has one range.
    pub fn list_page_ranges(&self) -> Vec<(RangeInclusive<u64>, Option<PageEntry>)> {
        let get_range = |index: usize| {
            let start = if index == 0 { 0 } else { self.pages[index].first_number };
            start..=self.pages.get(index + 1).map_or(u64::MAX, |next| next.first_number.saturating_sub(1))
        };
        (0..self.pages.len().max(1)).map(|index| (get_range(index), self.pages.get(index).copied())).collect()
    }

    /// Applies the next event. Its effect on incidents is added to `changes`.
    pub fn apply_event(&mut self, record: &Record<Event>, changes: &mut IncidentChanges) {
        self.last_number = record.number;
        self.tracker.apply_event(record, changes);
        self.renames.apply_event(record);
        if matches!(record.body, Event::TestReport { .. }) {
            self.add_test_report(record.clone());
        }
    }

    fn add_test_report(&mut self, report: Record<Event>) {
        let mut zones = HashSet::new();
        let newest_first = std::mem::take(&mut self.test_reports).into_iter().chain([report]).rev();
        for (index, report) in newest_first.enumerate() {
            let zone = self.renames.get_current_name(EntityKind::Zone, &report.zone, report.number);
            if zones.insert(zone) || index < RECENT_TEST_REPORT_COUNT {
                self.test_reports.push(report);
            }
        }
        self.test_reports.reverse();
    }
}

/// Returns the incidents in `page` that match the ranges of `filter`, or `None` if it is damaged or missing.
pub(crate) fn read_page(page: &Segment, filter: &RecordFilter) -> Result<Option<BTreeMap<u64, Incident>>, StoreError> {
    let mut incidents = BTreeMap::new();
    if page.may_match(filter) {
        let read = page.read_records(&RecordSelector::from_ranges(filter))?;
        if !read.is_intact {
            return Ok(None);
        }
        for record in read.content {
            incidents.insert(record.number, record.parse_body()?.body);
        }
    }
    Ok(Some(incidents))
}
