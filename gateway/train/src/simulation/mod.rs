//! Simulated sensors and everyday events, and recorded fires overlaid on other air.
//!
//! A simulation has two stages. [`EverydayEvent::simulate`] and [`overlay_fire`] produce the true air, and
//! [`SensorModel::apply`] produces the readings of that air. Every random value comes from the caller's generator.

mod air;
mod event;
mod event_parameters;
mod overlay;
mod pulse;
mod random;
mod sensor;
mod stream;
mod variant;

pub use event::{EventDraw, EverydayEvent, ProfileExpectation};
pub use overlay::{overlay_fire, scale_rises};
pub use sensor::{ChannelModel, ParticleCeiling, SensorModel};
pub(crate) use stream::RandomStream;
pub use variant::{add_particle_sizes, draw_fire_variant, draw_gains, draw_overlay, draw_sensor_subset, truncate_fire};

pub use crate::corpus::sensor_subset::SensorSubset;
pub use crate::corpus::transform::{restrict_to_subset, retain_quantities};
