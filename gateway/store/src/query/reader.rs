use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use emberwatch_core::{EntityKind, Event};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::cursor::Cursor;
use super::journal_snapshot::JournalSnapshot;
use crate::error::StoreError;
use crate::filter::{RecordFilter, RecordSelector};
use crate::incident::IndexHead;
use crate::partition::{Partition, RollupPeriod};
use crate::paths::get_journal_path;
use crate::record::{MinuteSummary, NodeReadings, Record};
use crate::renames::{RenameHistory, is_rename_record};
use crate::segment::Segment;

/// The quantity labels of each node, by the node's current name.
pub type ChannelsByNode = BTreeMap<String, BTreeSet<String>>;

/// Queries the log. A query yields its records oldest first, and stops at the first error of its visitor.
///
/// It never waits for a lock, so it works whether or not the gateway is running. Events keep the names with which they
/// were logged; every other result has the current names of zones and nodes.
pub struct LogReader<'a> {
    pub(super) data_dir: &'a Path,
    /// The journal and the segments that queries could read only in part.
    pub damaged_paths: Vec<PathBuf>,
    /// The journal at the time of the first query.
    cached_journal: Option<Arc<CachedJournal>>,
    cached_renames: Option<Arc<RenameHistory>>,
}

struct CachedJournal {
    snapshot: JournalSnapshot,
    /// Its records except the readings, which are large and rarely needed.
    records: Vec<Record>,
}

/// `NodeReadings` without the values.
#[derive(Deserialize)]
struct NodeColumns {
    node: String,
    columns: BTreeMap<String, IgnoredAny>,
}

impl<'a> LogReader<'a> {
    pub fn new(data_dir: &'a Path) -> Self {
        Self { data_dir, damaged_paths: Vec::new(), cached_journal: None, cached_renames: None }
    }

    pub fn visit_events<E: From<StoreError>>(
        &mut self,
        filter: &RecordFilter,
        mut visitor: impl FnMut(Record<Event>) -> Result<(), E>,
    ) -> Result<(), E> {
        let renames = self.get_renames()?;
        let selector = RecordSelector::new(filter.clone(), &renames);
        self.visit_partition(Partition::Events, selector, |_| true, |record| visitor(parse_record(record)?))
    }

    /// Collects what `visit_events` yields, so `filter` must bound the number of events.
    pub fn read_events(&mut self, filter: &RecordFilter) -> Result<Vec<Record<Event>>, StoreError> {
        let mut records = Vec::new();
        self.visit_events(filter, |record| {
            records.push(record);
            Ok::<(), StoreError>(())
        })?;
        Ok(records)
    }

    pub fn visit_minutes<E: From<StoreError>>(
        &mut self,
        filter: &RecordFilter,
        visitor: impl FnMut(Record<MinuteSummary>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.visit_summaries(Partition::Minutes, filter, visitor)
    }

    /// Like `visit_minutes`, for the rollups of `period`. They omit the latest minutes, which are not rolled up yet.
    pub fn visit_rollups<E: From<StoreError>>(
        &mut self,
        period: RollupPeriod,
        filter: &RecordFilter,
        visitor: impl FnMut(Record<MinuteSummary>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.visit_summaries(period.to_partition(), filter, visitor)
    }

    /// Yields whole records of the node with the current name `node`, so some rows may be outside `filter`.
    pub fn visit_readings<E: From<StoreError>>(
        &mut self,
        filter: &RecordFilter,
        node: &str,
        mut visitor: impl FnMut(Record<NodeReadings>) -> Result<(), E>,
    ) -> Result<(), E> {
        let renames = self.get_renames()?;
        let selector = RecordSelector::new(filter.to_readings_filter(), &renames);
        self.visit_partition(
            Partition::Readings,
            selector,
            |_| true,
            |record| {
                if parse_node_columns(&record, &renames)?.node != node {
                    return Ok(());
                }
                let mut record: Record<NodeReadings> = parse_record(record)?;
                record.zone = renames.get_current_name(EntityKind::Zone, &record.zone, record.number);
                record.body.node = node.to_owned();
                visitor(record)
            },
        )
    }

    /// Returns the channels for which `visit_readings` would yield a column.
    pub fn read_channels(&mut self, filter: &RecordFilter) -> Result<ChannelsByNode, StoreError> {
        let renames = self.get_renames()?;
        let selector = RecordSelector::new(filter.to_readings_filter(), &renames);
        let mut channels = ChannelsByNode::new();
        self.visit_partition(
            Partition::Readings,
            selector,
            |_| true,
            |record| {
                let NodeColumns { node, columns } = parse_node_columns(&record, &renames)?;
                channels.entry(node).or_default().extend(columns.into_keys());
                Ok::<(), StoreError>(())
            },
        )?;
        Ok(channels)
    }

    /// Returns the current name of the last zone or node that was renamed from `old_name`, ignoring case.
    pub fn find_new_name(&mut self, kind: EntityKind, old_name: &str) -> Result<Option<String>, StoreError> {
        Ok(self.get_renames()?.find_new_name(kind, old_name))
    }

    fn visit_summaries<E: From<StoreError>>(
        &mut self,
        partition: Partition,
        filter: &RecordFilter,
        mut visitor: impl FnMut(Record<MinuteSummary>) -> Result<(), E>,
    ) -> Result<(), E> {
        let renames = self.get_renames()?;
        self.visit_partition(
            partition,
            RecordSelector::new(filter.clone(), &renames),
            |_| true,
            |record| {
                let mut record: Record<MinuteSummary> = parse_record(record)?;
                let number = record.number;
                let rename_node = |(node, channels): (String, _)| {
                    (renames.get_current_name(EntityKind::Node, &node, number), channels)
                };
                record.zone = renames.get_current_name(EntityKind::Zone, &record.zone, number);
                record.body.nodes = record.body.nodes.into_iter().map(rename_node).collect();
                visitor(record)
            },
        )
    }

    /// Returns the renames in the index, and those in later events. Only the first call reads files.
    pub(crate) fn get_renames(&mut self) -> Result<Arc<RenameHistory>, StoreError> {
        if let Some(renames) = &self.cached_renames {
            return Ok(renames.clone());
        }
        let IndexHead { last_number, mut renames, .. } = IndexHead::load(self.data_dir)?;
        let filter = RecordFilter { number_range: last_number + 1..=u64::MAX, ..RecordFilter::ALL };
        let may_hold_renames = |segment: &Segment| segment.get_summary().is_none_or(|summary| summary.has_renames);
        self.visit_partition(Partition::Events, RecordSelector::from_ranges(&filter), may_hold_renames, |record| {
            if is_rename_record(&record) {
                renames.apply_event(&record.parse_body()?);
            }
            Ok::<(), StoreError>(())
        })?;
        Ok(self.cached_renames.insert(Arc::new(renames)).clone())
    }

    /// Visits the matching records in the segments that pass `is_relevant`, and then those in the journal.
    fn visit_partition<E: From<StoreError>>(
        &mut self,
        partition: Partition,
        selector: RecordSelector,
        is_relevant: impl Fn(&Segment) -> bool,
        mut visitor: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        // The journal is read first, so that a record that is compacted during the query is found in a segment.
        let journal = self.get_journal()?;
        let is_selected = |record: &Record| record.partition == partition && selector.matches_record(record);
        let mut cursor = Cursor::new(self.data_dir, selector.clone());
        if partition == Partition::Readings {
            cursor.visit_readings_segments(&mut visitor)?;
            cursor.visit_records(journal.snapshot.decode_records(is_selected).records, &mut visitor)?;
        } else {
            cursor.visit_segments(partition, is_relevant, &mut visitor)?;
            cursor.visit_records(journal.records.iter().filter(|record| is_selected(record)).cloned(), &mut visitor)?;
        }
        for path in cursor.damaged_paths {
            if !self.damaged_paths.contains(&path) {
                self.damaged_paths.push(path);
            }
        }
        Ok(())
    }

    fn get_journal(&mut self) -> Result<Arc<CachedJournal>, StoreError> {
        if let Some(journal) = &self.cached_journal {
            return Ok(journal.clone());
        }
        let snapshot = JournalSnapshot::read(self.data_dir)?;
        let decoded = snapshot.decode_records(|record| record.partition != Partition::Readings);
        if !decoded.is_intact {
            self.damaged_paths.push(get_journal_path(self.data_dir));
        }
        Ok(self.cached_journal.insert(Arc::new(CachedJournal { snapshot, records: decoded.records })).clone())
    }
}

fn parse_record<B: DeserializeOwned>(record: Record) -> Result<Record<B>, StoreError> {
    Ok(record.parse_body()?)
}

/// The result has the node's current name.
fn parse_node_columns(record: &Record, renames: &RenameHistory) -> Result<NodeColumns, StoreError> {
    let NodeColumns { node, columns } = serde_json::from_str(record.body.get())?;
    Ok(NodeColumns { node: renames.get_current_name(EntityKind::Node, &node, record.number), columns })
}
