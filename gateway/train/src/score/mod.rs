//! Measures a model or formula by replaying recordings through the same zone detector that the live gateway uses.

mod clipping;
mod evaluation;
pub(crate) mod events;
mod ignition;
mod lead;
pub(crate) mod metrics;
pub(crate) mod plain_thresholds;
pub(crate) mod replay;
pub(crate) mod simulated_events;
mod stress;
pub(crate) mod timeline;

pub use evaluation::{Evaluation, FireTimeline};
pub use metrics::RowMetrics;
pub use replay::EvaluationCase;
pub use simulated_events::SimulatedEvents;
pub use stress::StressResult;
