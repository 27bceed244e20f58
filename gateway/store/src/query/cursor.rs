use std::path::{Path, PathBuf};

use crate::error::StoreError;
use crate::filter::RecordSelector;
use crate::partition::Partition;
use crate::record::Record;
use crate::segment::{Segment, SegmentRead, list_segments};

/// The position of a query. It yields each record once and in order, while the writer moves records between files.
pub(super) struct Cursor<'a> {
    data_dir: &'a Path,
    /// The start of its number range advances past each record that is yielded.
    selector: RecordSelector<'a>,
    pub damaged_paths: Vec<PathBuf>,
}

impl<'a> Cursor<'a> {
    pub fn new(data_dir: &'a Path, selector: RecordSelector<'a>) -> Self {
        Self { data_dir, selector, damaged_paths: Vec::new() }
    }

    /// Visits the segments of `partition` that pass `is_relevant`.
    pub fn visit_segments<E: From<StoreError>>(
        &mut self,
        partition: Partition,
        is_relevant: impl Fn(&Segment) -> bool,
        visitor: &mut impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut segments = self.list_segments(partition)?.into_iter();
        while let Some(segment) =
            segments.find(|segment| segment.may_match(&self.selector.filter) && is_relevant(segment))
        {
            match self.read_segment(&segment)? {
                Some(records) => self.visit_records(records, visitor)?,
                None => segments = self.list_segments(partition)?.into_iter(),
            }
        }
        Ok(())
    }

    /// Visits `Partition::Readings`, and `Partition::Incidents` wherever the former has expired.
    pub fn visit_readings_segments<E: From<StoreError>>(
        &mut self,
        visitor: &mut impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut segments = self.list_segments(Partition::Readings)?.into_iter();
        // Records are copied to `Partition::Incidents` before they expire, so it is always listed second.
        while let Some(segment) = segments.find(|segment| segment.may_match(&self.selector.filter)) {
            let last_number = *self.selector.filter.number_range.end();
            self.set_last_number(last_number.min(segment.first_number.saturating_sub(1)));
            self.visit_segments(Partition::Incidents, |_| true, visitor)?;
            self.set_last_number(last_number);
            match self.read_segment(&segment)? {
                Some(records) => self.visit_records(records, visitor)?,
                None => segments = self.list_segments(Partition::Readings)?.into_iter(),
            }
        }
        self.visit_segments(Partition::Incidents, |_| true, visitor)
    }

    /// Visits those of `records` that match and have not been visited. They must be in order.
    pub fn visit_records<E>(
        &mut self,
        records: impl IntoIterator<Item = Record>,
        visitor: &mut impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        for record in records {
            if self.selector.matches_record(&record) {
                let number_range = &mut self.selector.filter.number_range;
                *number_range = record.number.saturating_add(1)..=*number_range.end();
                visitor(record)?;
            }
        }
        Ok(())
    }

    fn set_last_number(&mut self, last_number: u64) {
        let number_range = &mut self.selector.filter.number_range;
        *number_range = *number_range.start()..=last_number;
    }

    fn list_segments(&self, partition: Partition) -> Result<Vec<Segment>, StoreError> {
        Ok(list_segments(self.data_dir, partition)?)
    }

    /// Returns `None` if the writer has replaced or deleted `segment` since it was listed.
    fn read_segment(&mut self, segment: &Segment) -> Result<Option<Vec<Record>>, StoreError> {
        let SegmentRead { content: records, is_intact } = segment.read_records(&self.selector)?;
        if !is_intact {
            if segment.path.symlink_metadata().is_err() {
                return Ok(None);
            }
            self.damaged_paths.push(segment.path.clone());
        }
        Ok(Some(records))
    }
}
