//! The queries that use the index of incidents.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use emberwatch_core::{EntityKind, Event};

use super::reader::LogReader;
use crate::error::StoreError;
use crate::filter::{RecordFilter, RecordSelector};
use crate::incident::{Incident, IncidentChanges, IndexHead, read_page};
use crate::partition::Partition;
use crate::record::{Record, is_same_zone};
use crate::segment::list_segments;

/// While the index is being built, a query holds at most this many incidents, and replays the events again for more.
const MAX_REPLAYED_INCIDENT_COUNT: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
enum Order {
    OldestFirst,
    NewestFirst,
}

impl Order {
    /// Splits `range` at `number`, into the part that is visited before `number` and the part that is visited after it.
    fn split_range(self, range: &RangeInclusive<u64>, number: u64) -> [RangeInclusive<u64>; 2] {
        // Record numbers start at 1, so neither part includes `number`.
        let lower = *range.start()..=number.saturating_sub(1);
        let upper = number.saturating_add(1)..=*range.end();
        if self == Self::OldestFirst { [lower, upper] } else { [upper, lower] }
    }
}

/// An index head with all later events applied.
struct IndexView {
    head: IndexHead,
    changes: IncidentChanges,
    /// The incident numbers for which `changes` is complete.
    number_range: RangeInclusive<u64>,
}

impl LogReader<'_> {
    /// Yields the incidents whose first event matches `filter`.
    pub fn visit_incidents<E: From<StoreError>>(
        &mut self,
        filter: &RecordFilter,
        visitor: impl FnMut(Incident) -> Result<(), E>,
    ) -> Result<(), E> {
        self.visit_index(filter, Order::OldestFirst, usize::MAX, visitor)
    }

    /// Returns the newest `max_count` incidents with a number below `end_number`, newest first.
    pub fn read_latest_incidents(&mut self, end_number: u64, max_count: usize) -> Result<Vec<Incident>, StoreError> {
        self.collect_incidents(0..=end_number.saturating_sub(1), max_count)
    }

    pub fn find_incident(&mut self, number: u64) -> Result<Option<Incident>, StoreError> {
        Ok(self.collect_incidents(number..=number, 1)?.pop())
    }

    /// Returns the newest 50 test reports and the newest of each zone, oldest first. `zone` is the current name.
    pub fn read_test_reports(&mut self) -> Result<Vec<Record<Event>>, StoreError> {
        let first_number = self.get_first_event_number()?;
        let IndexView { mut head, .. } =
            self.replay_events(IndexHead::load(self.data_dir)?, 0..=0, Order::OldestFirst)?;
        head.test_reports.retain(|report| report.number >= first_number);
        for report in &mut head.test_reports {
            report.zone = head.renames.get_current_name(EntityKind::Zone, &report.zone, report.number);
        }
        Ok(head.test_reports)
    }

    /// Yields the events of the incident's zone within its filter, and the gateway's own from its start to its end.
    ///
    /// Its labels, and the reset that cleared its latch, are included however late they are.
    pub fn visit_timeline<E: From<StoreError>>(
        &mut self,
        incident: &Incident,
        mut visitor: impl FnMut(Record<Event>) -> Result<(), E>,
    ) -> Result<(), E> {
        let renames = self.get_renames()?;
        let filter = RecordFilter { zone: None, ..incident.to_filter() };
        let mut last_number = 0;
        self.visit_events(&filter, |record| {
            last_number = record.number;
            let is_included = match record.body {
                Event::IncidentLabelled { incident: number, .. } => number == incident.number,
                _ if record.zone.is_empty() => record.number > incident.number,
                _ => renames.get_current_name(EntityKind::Zone, &record.zone, record.number) == incident.zone,
            };
            if is_included { visitor(record) } else { Ok(()) }
        })?;
        for &number in incident.follow_up_numbers.iter().filter(|number| **number > last_number) {
            self.visit_events(&RecordFilter { number_range: number..=number, ..RecordFilter::ALL }, &mut visitor)?;
        }
        Ok(())
    }

    fn collect_incidents(
        &mut self,
        number_range: RangeInclusive<u64>,
        max_count: usize,
    ) -> Result<Vec<Incident>, StoreError> {
        let mut incidents = Vec::new();
        let filter = RecordFilter { number_range, ..RecordFilter::ALL };
        self.visit_index(&filter, Order::NewestFirst, max_count, |incident| {
            incidents.push(incident);
            Ok::<(), StoreError>(())
        })?;
        Ok(incidents)
    }

    fn visit_index<E: From<StoreError>>(
        &mut self,
        filter: &RecordFilter,
        order: Order,
        mut remaining_count: usize,
        mut visitor: impl FnMut(Incident) -> Result<(), E>,
    ) -> Result<(), E> {
        let renames = self.get_renames()?;
        let selector = RecordSelector::from_ranges(filter);
        // An incident expires with its first event.
        let first_number = self.get_first_event_number()?;
        let mut remaining = first_number.max(*filter.number_range.start())..=*filter.number_range.end();
        let mut unreadable_page = None;
        'reload: while !remaining.is_empty() && remaining_count > 0 {
            let mut head = IndexHead::load(self.data_dir)?;
            // A page that is still listed is damaged, rather than replaced, so the events are used instead.
            if unreadable_page.is_some_and(|page| head.pages.contains(&page)) {
                head = IndexHead::default();
            }
            let view = self.replay_events(head, remaining.clone(), order)?;
            let mut page_ranges = view.head.list_page_ranges();
            if order == Order::NewestFirst {
                page_ranges.reverse();
            }
            for (page_range, page) in page_ranges {
                let number_range = intersect_ranges(&page_range, &view.number_range);
                if number_range.is_empty() {
                    continue;
                }
                let page_filter = RecordFilter { number_range: number_range.clone(), ..filter.clone() };
                let stored = page.map(|page| read_page(&page.to_segment(self.data_dir), &page_filter)).transpose()?;
                let Some(mut incidents) = stored.unwrap_or(Some(BTreeMap::new())) else {
                    unreadable_page = page;
                    continue 'reload;
                };
                view.changes.apply_to_page(&mut incidents, number_range.clone());
                let take_next = if order == Order::OldestFirst { BTreeMap::pop_first } else { BTreeMap::pop_last };
                while let Some((number, mut incident)) = take_next(&mut incidents) {
                    incident.zone = renames.get_current_name(EntityKind::Zone, &incident.zone, number);
                    let is_in_zone = filter.zone.as_ref().is_none_or(|zone| is_same_zone(zone, &incident.zone));
                    let record = incident.into_record();
                    if is_in_zone && selector.matches_record(&record) {
                        visitor(record.body)?;
                        remaining_count -= 1;
                    }
                    if remaining_count == 0 {
                        return Ok(());
                    }
                }
                let (last_visited, last_remaining) = match order {
                    Order::OldestFirst => (*number_range.end(), *remaining.end()),
                    Order::NewestFirst => (*number_range.start(), *remaining.start()),
                };
                if last_visited == last_remaining {
                    return Ok(());
                }
                [_, remaining] = order.split_range(&remaining, last_visited);
            }
        }
        Ok(())
    }

    /// Applies the events that follow `head`. It keeps the changes for as much of `number_range` as fits, in `order`.
    fn replay_events(
        &mut self,
        mut head: IndexHead,
        mut number_range: RangeInclusive<u64>,
        order: Order,
    ) -> Result<IndexView, StoreError> {
        let mut changes = IncidentChanges::default();
        let filter = RecordFilter { number_range: head.last_number + 1..=u64::MAX, ..RecordFilter::ALL };
        self.visit_events(&filter, |record| {
            head.apply_event(&record, &mut changes);
            if changes.incidents.len() > MAX_REPLAYED_INCIDENT_COUNT
                && let Some(number) = changes
                    .incidents
                    .keys()
                    .nth(MAX_REPLAYED_INCIDENT_COUNT / 2)
                    .filter(|number| number_range.contains(number))
            {
                [number_range, _] = order.split_range(&number_range, *number);
            }
            remove_keys_outside(&mut changes.incidents, &number_range);
            remove_keys_outside(&mut changes.follow_ups, &number_range);
            Ok::<(), StoreError>(())
        })?;
        Ok(IndexView { head, changes, number_range })
    }

    /// Returns 0 if all events are still in the journal.
    fn get_first_event_number(&self) -> Result<u64, StoreError> {
        Ok(list_segments(self.data_dir, Partition::Events)?.first().map_or(0, |segment| segment.first_number))
    }
}

fn intersect_ranges(left: &RangeInclusive<u64>, right: &RangeInclusive<u64>) -> RangeInclusive<u64> {
    *left.start().max(right.start())..=*left.end().min(right.end())
}

fn remove_keys_outside<T>(map: &mut BTreeMap<u64, T>, range: &RangeInclusive<u64>) {
    while let Some(entry) = map.first_entry().filter(|entry| !range.contains(entry.key())) {
        entry.remove();
    }
    while let Some(entry) = map.last_entry().filter(|entry| !range.contains(entry.key())) {
        entry.remove();
    }
}
