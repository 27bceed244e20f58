//! Groups of options that several subcommands share.

mod config;
mod corpus;
mod model;
mod recording;
mod settings;

pub use config::ConfigOption;
pub use corpus::CorpusOptions;
pub use model::ModelOptions;
pub use recording::RecordingOptions;
pub use settings::SettingsOptions;
