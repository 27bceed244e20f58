//! The list of the files that the log must contain, by which a lost one is noticed.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::partition::Partition;
use crate::segment::{Segment, get_segment_path, list_segments};

/// A segment's partition, first record number and last record number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SegmentId(pub Partition, pub u64, pub u64);

impl SegmentId {
    pub fn to_segment(self, data_dir: &Path) -> Segment {
        let Self(partition, first_number, last_number) = self;
        Segment::new(get_segment_path(data_dir, partition, first_number, last_number), first_number, last_number)
    }
}

/// A lower bound: a file is listed only after it is synced. This is a stored format: add optional fields only.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inventory {
    pub has_journal: bool,
    pub segments: BTreeSet<SegmentId>,
}

impl Inventory {
    /// Returns the listed segments that are not in `present` and have no tombstone.
    pub fn find_lost_segments(&self, data_dir: &Path, present: &BTreeSet<SegmentId>) -> Vec<SegmentId> {
        let absent = self.segments.difference(present).copied();
        absent.filter(|id| !id.to_segment(data_dir).get_tombstone_path().exists()).collect()
    }
}

pub(crate) fn list_segment_ids(data_dir: &Path) -> io::Result<BTreeSet<SegmentId>> {
    let mut ids = BTreeSet::new();
    for partition in Partition::ALL {
        for segment in list_segments(data_dir, partition)? {
            ids.insert(SegmentId(partition, segment.first_number, segment.last_number));
        }
    }
    Ok(ids)
}
