//! Learns a zone's tolerances from its own air: lower for smoke in a clean room, and higher for marked nuisances.
//!
//! - `clean_room` keeps the smoke peaks of the last 14 observed days.
//! - `nuisance` keeps the incidents that a person has marked as a nuisance.
//! - `sensors` notices a smoke sensor that is new to the zone.
//! - `learner` combines the three, and decides when a change takes effect.

mod clean_room;
mod factors;
mod learner;
mod nuisance;
mod peak_rises;
mod sensors;
mod status;

pub use factors::ToleranceFactors;
pub(crate) use learner::{Learner, Observation, StoredLearning};
pub(crate) use peak_rises::AlarmPeakTracker;
pub use peak_rises::{IncidentEvidence, PeakRises};
pub use status::{CleanRoomPhase, LearningStatus};
