//! Labelled recordings: loading, fingerprinting, assignment to folds, and transformations for stress tests.

mod error;
pub(crate) mod fingerprint;
mod fire_times;
pub(crate) mod folds;
mod index;
mod leakage;
mod load;
mod recording;
pub(crate) mod sensor_subset;
pub mod simulated;
pub(crate) mod transform;

pub use error::CorpusError;
pub use fingerprint::Fingerprint;
pub use fire_times::{AlarmTimes, FireTimes};
pub use index::SplitRole;
pub use load::Corpus;
pub use recording::LabelledRecording;
