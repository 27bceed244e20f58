//! The settings of training and of evolution, and their presets in `models/`.
//!
//! The serialised keys, and their order, are a stored format: users' settings files contain them, and so does the
//! provenance of every model and formula file. If a key changes, the provenance of existing files no longer parses,
//! and `evaluate` scores their training recordings as unseen. `tests/provenance.rs` guards against that.

mod error;
mod evolve;
mod model;
mod preset;

pub use error::SettingsError;
pub use evolve::{AcceptanceGates, Balancer, EvolveSettings, InputSource, SplitUnit};
pub use model::{
    AugmentationSettings, CalibrationMethod, FeatureSet, Settings, SimulationSettings, SplitStrategy, Target,
};
