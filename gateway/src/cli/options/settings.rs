//! Options that select and override the settings for training a model or evolving a formula.

use std::path::PathBuf;

use anyhow::{Context, Result};
use emberwatch_config::text_file;
use emberwatch_train::Settings;
use emberwatch_train::symbolic::EvolveSettings;
use serde::de::DeserializeOwned;

const DEFAULT_MODEL_PRESET: &str = "default";

#[derive(clap::Args)]
pub struct SettingsOptions {
    /// Named settings: default or paper for a model; table, paper or fallback for a formula
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// Settings from a file, such as an edited copy of a preset in models/
    #[arg(long = "settings", value_name = "FILE", conflicts_with = "preset")]
    settings_path: Option<PathBuf>,
    /// The random seed; the same seed gives the same result
    #[arg(long)]
    seed: Option<u64>,
    /// Label a second of a recording as fire if an alarm sounds within this many seconds
    #[arg(long = "horizon", value_name = "SECONDS")]
    horizon_s: Option<u32>,
}

impl SettingsOptions {
    pub fn has_preset_or_file(&self) -> bool {
        self.preset.is_some() || self.settings_path.is_some()
    }

    /// Returns validated settings from `--settings` or `--preset`, else `default_settings`, else the default preset.
    pub fn resolve_model_settings(&self, default_settings: Option<Settings>) -> Result<Settings> {
        let settings = match self.load_selected_settings(Settings::from_preset)?.or(default_settings) {
            Some(settings) => settings,
            None => Settings::from_preset(DEFAULT_MODEL_PRESET)?,
        };
        self.apply_overrides(settings)
    }

    /// Returns settings from `--settings` or `--preset`, else from `default_preset`.
    ///
    /// They are not validated, because `evolve` applies further overrides.
    pub fn resolve_evolve_settings(&self, default_preset: &str) -> Result<EvolveSettings> {
        let mut settings = match self.load_selected_settings(EvolveSettings::from_preset)? {
            Some(settings) => settings,
            None => EvolveSettings::from_preset(default_preset)?,
        };
        settings.seed = self.seed.unwrap_or(settings.seed);
        Ok(settings)
    }

    /// Returns the settings that turn a corpus into a formula's examples, which are those of the built-in model.
    pub fn resolve_formula_example_settings(&self) -> Result<Settings> {
        self.apply_overrides(Settings::from_preset(DEFAULT_MODEL_PRESET)?)
    }

    /// Returns `None` if neither `--settings` nor `--preset` is given.
    fn load_selected_settings<T: DeserializeOwned, E>(&self, load_preset: fn(&str) -> Result<T, E>) -> Result<Option<T>>
    where
        anyhow::Error: From<E>,
    {
        if let Some(path) = &self.settings_path {
            let settings = text_file::parse_file(path, emberwatch_config::parse_toml)?;
            return Ok(Some(settings));
        }
        Ok(self.preset.as_deref().map(load_preset).transpose()?)
    }

    /// Applies `--seed` and `--horizon` to `settings`, and validates the result.
    fn apply_overrides(&self, mut settings: Settings) -> Result<Settings> {
        settings.seed = self.seed.unwrap_or(settings.seed);
        settings.target.horizon_s = self.horizon_s.unwrap_or(settings.target.horizon_s);
        settings.validate().context("invalid training settings")?;
        Ok(settings)
    }
}
