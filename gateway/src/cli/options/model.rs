//! Options that select the risk models for `replay` and `evaluate`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use emberwatch_core::Profile;

#[derive(clap::Args)]
pub struct ModelOptions {
    /// Use this model instead of the built-in one
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Use only the formula and the fixed limits
    #[arg(long, conflicts_with = "model")]
    pub no_model: bool,
    /// Use this fallback formula instead of the built-in one
    #[arg(long, value_name = "FILE")]
    pub formula: Option<PathBuf>,
    /// Classify as in a zone with this profile
    #[arg(long, value_parser = PossibleValuesParser::new(Profile::ALL.map(Profile::name)).try_map(|name| name.parse::<Profile>()))]
    pub profile: Option<Profile>,
}
