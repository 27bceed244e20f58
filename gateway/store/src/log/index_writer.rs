//! Keeps the index of incidents up to date, and builds it for a log that has none.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use emberwatch_core::Fault;

use super::segment_store::SegmentStore;
use super::segment_writer::write_segment;
use crate::atomic::{sync_parent_directory, write_file_atomically};
use crate::checksummed::{Checksummed, encode_checksummed};
use crate::error::StoreError;
use crate::file_set::{list_directory, remove_tree};
use crate::filter::{RecordFilter, RecordSelector};
use crate::incident::{Incident, IncidentChanges, IndexHead, PageEntry, get_head_path, read_page};
use crate::partition::Partition;
use crate::paths::{allocate_quarantine_path, get_index_directory};
use crate::record::Record;

const MAX_INCIDENTS_PER_PAGE: usize = 1000;
/// A step ends with the segment in which it has applied this many events or changed this many incidents.
const STEP_EVENT_COUNT: usize = 100_000;
const STEP_INCIDENT_COUNT: usize = 5000;
/// No step begins later than this into an update, so that new events are not delayed behind it.
const UPDATE_TIME_LIMIT: Duration = Duration::from_secs(1);

/// Applies the stored events that the index lacks, in steps that each take effect atomically.
///
/// Returns false if the time limit left some for the next call.
pub(super) fn update_index(store: &mut SegmentStore) -> Result<bool, StoreError> {
    let deadline = Instant::now() + UPDATE_TIME_LIMIT;
    while run_step(store)? {
        if Instant::now() > deadline {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Returns true if there may be more events to apply.
fn run_step(store: &mut SegmentStore) -> Result<bool, StoreError> {
    let mut head = IndexHead::load(&store.data_dir)?;
    remove_unlisted_pages(&store.data_dir, &head)?;
    let segments = store.list_segments(Partition::Events)?;
    let initial_number = head.last_number;
    let mut pending_segments = segments.iter().filter(|segment| segment.last_number > initial_number).peekable();
    if pending_segments.peek().is_none() {
        return Ok(false);
    }
    let mut changes = IncidentChanges::default();
    let mut event_count = 0;
    while event_count < STEP_EVENT_COUNT
        && changes.incidents.len() < STEP_INCIDENT_COUNT
        && let Some(segment) = pending_segments.next()
    {
        let filter = RecordFilter { number_range: head.last_number + 1..=u64::MAX, ..RecordFilter::ALL };
        let read = segment.read_records(&RecordSelector::from_ranges(&filter))?;
        if !read.is_intact {
            store.repair_segment(Partition::Events, segment)?;
            return Ok(true);
        }
        for record in read.content {
            head.apply_event(&record.parse_body()?, &mut changes);
            event_count += 1;
        }
        head.last_number = head.last_number.max(segment.last_number);
    }
    let first_event_number = segments.first().map_or(0, |segment| segment.first_number);
    let Some(pages) = write_pages(&store.data_dir, &head, &changes, first_event_number)? else {
        quarantine_index(store)?;
        return Ok(true);
    };
    head.pages = pages;
    let directory = get_index_directory(&store.data_dir);
    fs::create_dir_all(&directory)?;
    sync_parent_directory(&directory)?;
    write_file_atomically(&get_head_path(&store.data_dir), &encode_checksummed(&head)?)?;
    remove_unlisted_pages(&store.data_dir, &head)?;
    Ok(pending_segments.peek().is_some())
}

/// Writes a new version of each page that `changes` affects, and returns the new list of pages.
///
/// Pages that end before `first_event_number` have expired. Returns `None` if an affected page is damaged.
fn write_pages(
    data_dir: &Path,
    head: &IndexHead,
    changes: &IncidentChanges,
    first_event_number: u64,
) -> Result<Option<Vec<PageEntry>>, StoreError> {
    let mut pages = Vec::new();
    for (number_range, page) in head.list_page_ranges() {
        if !changes.has_change_in(number_range.clone()) {
            pages.extend(page.filter(|page| page.last_number >= first_event_number));
            continue;
        }
        let stored = page.map(|page| read_page(&page.to_segment(data_dir), &RecordFilter::ALL)).transpose()?;
        let Some(mut incidents) = stored.unwrap_or(Some(BTreeMap::new())) else { return Ok(None) };
        changes.apply_to_page(&mut incidents, number_range);
        let records = incidents.into_values().map(Incident::into_record).map(Record::encode_body);
        for run in records.collect::<Result<Vec<Record>, _>>()?.chunks(MAX_INCIDENTS_PER_PAGE) {
            let last_number = run[run.len() - 1].number;
            let page = PageEntry { first_number: run[0].number, last_number, generation: head.last_number };
            write_segment(data_dir, &page.to_segment(data_dir).path, run)?;
            pages.push(page);
        }
    }
    Ok(Some(pages))
}

/// Deletes the pages that `head` has replaced, and those of a step that was interrupted.
fn remove_unlisted_pages(data_dir: &Path, head: &IndexHead) -> Result<(), StoreError> {
    // A stored head that `IndexHead::load` rejected must not become valid again once its pages are gone.
    if head.last_number == 0 {
        fs::remove_file(get_head_path(data_dir)).ok();
    }
    let listed_paths: HashSet<_> = head.list_pages(data_dir).into_iter().map(|page| page.path).collect();
    for path in list_directory(&get_index_directory(data_dir))? {
        if path.is_dir() && !listed_paths.contains(&path) {
            // The rename lets a concurrent reader notice the removal.
            let removed_path = path.with_added_extension("removed");
            remove_tree(&removed_path)?;
            if path.exists() {
                fs::rename(&path, &removed_path)?;
            }
            remove_tree(&removed_path)?;
        }
    }
    Ok(())
}

/// Verifies the head and `page_count` pages, from the newest but `skip_count`, cyclically.
///
/// A damaged index is moved to quarantine, and `update_index` builds a new one.
pub(super) fn scrub_index(store: &mut SegmentStore, skip_count: usize, page_count: usize) -> Result<(), StoreError> {
    let mut is_intact =
        !matches!(Checksummed::<IndexHead>::read(&get_head_path(&store.data_dir))?, Checksummed::Damaged);
    if is_intact {
        let head = IndexHead::load(&store.data_dir)?;
        let pages = head.list_pages(&store.data_dir);
        for page in pages.iter().rev().cycle().skip(skip_count).take(page_count.min(pages.len())) {
            is_intact &= page.is_intact()?;
        }
        if is_intact {
            remove_unlisted_pages(&store.data_dir, &head)?;
        }
    }
    if !is_intact {
        quarantine_index(store)?;
    }
    Ok(())
}

fn quarantine_index(store: &mut SegmentStore) -> Result<(), StoreError> {
    let quarantine_path = allocate_quarantine_path(&store.data_dir, "index")?;
    fs::rename(get_index_directory(&store.data_dir), &quarantine_path)?;
    store.damage_reports.push(Fault::LogDamaged { quarantine_path });
    Ok(())
}
