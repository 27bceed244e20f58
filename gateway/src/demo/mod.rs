//! The simulated building behind `demo`: its zones, its config and the task that produces its readings.

mod building;
mod config;
mod simulation;

pub use building::TIMELINE;
pub use config::format_config;
pub use simulation::simulate_nodes;
