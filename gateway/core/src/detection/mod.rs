//! Classifies each zone from its nodes' readings. Nothing here knows of latches, overrides or outputs.

mod coverage;
mod model_chain;
mod player;
mod sensor_names;
mod sensor_slot;
mod site;
mod zone;
mod zone_node;

pub use coverage::Coverage;
pub use player::RecordingPlayer;
pub use sensor_names::NamedReading;
pub(crate) use sensor_names::StoredSensorNames;
pub(crate) use site::Detection;
pub use zone::{ModelInfo, ZoneAssessment, ZoneDetector};
pub(crate) use zone_node::ZoneNode;
