//! Named settings files that are compiled into the binary.

use serde::de::DeserializeOwned;

use super::error::SettingsError;

pub(super) struct Preset {
    pub name: &'static str,
    pub toml: &'static str,
}

/// Parses the element of `presets` that is called `name`.
pub(super) fn parse_preset<T: DeserializeOwned>(presets: &[Preset], name: &str) -> Result<T, SettingsError> {
    let Some(preset) = presets.iter().find(|preset| preset.name == name) else {
        let known_names = presets.iter().map(|preset| preset.name).collect();
        return Err(SettingsError::UnknownPreset { name: name.to_owned(), known_names });
    };
    toml::from_str(preset.toml).map_err(|source| SettingsError::InvalidPreset { name: preset.name, source })
}
