//! Symbolic classification: evolves a formula from a table of labelled rows, or from a corpus.

pub mod balance;
mod dataset;
mod evolver;
pub mod fallback;
mod gates;
mod rise_formula;
mod search;
mod splits;
mod summary;
pub mod table;

pub use dataset::Dataset;
pub use evolver::Evolver;
pub use gates::GateOutcome;
pub use search::{Draw, HyperparameterSearch};
pub use splits::DataSplits;
pub use summary::{ClassStatistics, DatasetSummary};

pub use crate::settings::{EvolveSettings, InputSource, SplitUnit};
