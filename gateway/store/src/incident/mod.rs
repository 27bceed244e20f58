//! Incidents, which are derived from the events, and their index.

mod head;
mod summary;
mod tracker;

pub(crate) use head::{IndexHead, PageEntry, get_head_path, read_page};
pub use summary::Incident;
pub(crate) use tracker::IncidentChanges;
