//! Loads the models and formulas that a config names, with their last good copies as fallbacks.

mod connection;
pub mod formulas;
mod last_good;
mod loaded_config;
pub mod model_probe;
pub mod models;

pub use last_good::{BackupError, LastGoodCopies, format_first_line};
pub use loaded_config::LoadedConfig;
