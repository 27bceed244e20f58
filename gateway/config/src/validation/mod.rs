//! The rules that a config must satisfy beyond its syntax and types. Validation stops at the first violation.

mod common;
mod config;
mod error;
mod integrations;
mod limits;
mod mqtt_devices;
mod nodes;
mod ports;
mod schedule;
mod wiring;
mod zones;

pub(crate) use config::validate_config;
pub use error::ValidationError;
pub(crate) use integrations::build_integration_settings;
pub(crate) use ports::build_ports;
pub(crate) use schedule::build_schedule;
