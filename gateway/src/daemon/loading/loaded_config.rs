//! Resolves a config into the core's `SiteConfig`.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use emberwatch_config::{Config, InputEntry, NodeEntry, OutputEntry, ZoneEntry};
use emberwatch_core::{Fault, InputConfig, NodeConfig, OutputConfig, SharedModel, SiteConfig, ZoneConfig};
use emberwatch_detect::NodeDetector;
use emberwatch_quantities::Millis;

use super::connection::{describe_node_connection, describe_output_connection};
use super::last_good::{BackupError, FallbackLoader, LastGoodCopies, format_first_line};
use super::{formulas, models};
use crate::daemon::gpio::check_fault_output_persistence;

const DEFAULT_MQTT_INTERVAL: Millis = Millis::from_mins(1);
/// A node with an availability topic and no `interval_s` may report this rarely.
const REPORT_ON_CHANGE_INTERVAL: Millis = Millis::from_mins(24 * 60);

/// A config with its models loaded: everything that the gateway needs to start or to reload.
pub struct LoadedConfig {
    pub config: Config,
    pub site: SiteConfig,
    /// These last until a config without them is loaded.
    pub faults: Vec<Fault>,
    /// These are logged when the config is applied.
    pub backup_errors: Vec<BackupError>,
}

impl LoadedConfig {
    /// Also saves `config`, which was read from `config_path`, and its models as the last good copies.
    pub fn new(config: Config, config_path: &Path) -> Result<Self> {
        let copies = LastGoodCopies(config_path);
        let mut loader = FallbackLoader::default();
        loader.faults.extend(check_fault_output_persistence(&config));

        let built_in_formula = formulas::load_fallback(None)?;
        let formula = match &config.formula {
            Some(path) => loader
                .load_or_restore(path, &copies.get_formula_copy_path(), load_formula_file)
                .unwrap_or_else(|error| loader.fall_back_to_default(&built_in_formula, path, &error)),
            None => built_in_formula,
        };
        // A config that names a model has opted out of the built-in one, so that is not a fallback.
        let site_model = match &config.model {
            Some(path) => loader.load_or_restore(path, &copies.get_model_copy_path(None), load_model_file),
            None => models::load_model(None).map(|model| model as SharedModel),
        };

        let mut zones = Vec::new();
        for name in config.list_zone_names() {
            let zone_model = config.get_model_override(name).map(|path| {
                let result = loader.load_or_restore(path, &copies.get_model_copy_path(Some(name)), load_model_file);
                match (result, &site_model) {
                    (Err(error), Ok(site_model)) => Ok(loader.fall_back_to_default(site_model, path, &error)),
                    (result, _) => result,
                }
            });
            zones.push(build_zone_config(&config, name, zone_model.as_ref().unwrap_or(&site_model), &formula));
        }
        loader.save_config_copy(&copies.get_config_copy_path(), &config);
        let site = SiteConfig {
            simulated: false,
            zones,
            outputs: config.outputs.iter().map(build_output_config).collect(),
            inputs: config.inputs.iter().map(build_input_config).collect(),
        };
        Ok(Self { config, site, faults: loader.faults, backup_errors: loader.backup_errors })
    }
}

fn load_model_file(path: &Path) -> Result<(Cow<'static, [u8]>, SharedModel)> {
    let (bytes, model) = models::load_model_with_bytes(Some(path))?;
    Ok((bytes, model))
}

fn load_formula_file(path: &Path) -> Result<(String, SharedModel)> {
    formulas::load_fallback_with_text(Some(path))
}

fn build_zone_config(config: &Config, name: &str, model: &Result<SharedModel>, formula: &SharedModel) -> ZoneConfig {
    let entry = config.find_zone(name);
    ZoneConfig {
        name: name.to_owned(),
        floor: entry.and_then(ZoneEntry::get_floor_name),
        nodes: config.iter_zone_nodes(name).map(build_node_config).collect(),
        profile: entry.and_then(|entry| entry.profile),
        schedule: entry.map(|entry| entry.schedule.clone()).unwrap_or_default(),
        risk_models: model.iter().chain([formula]).cloned().collect(),
        model_load_error: model.as_ref().err().map(format_first_line),
        needs_confirmation: entry.is_some_and(|entry| entry.confirm),
        is_learning_disabled: entry.is_some_and(|entry| entry.learning == Some(false)),
    }
}

fn build_node_config(entry: &NodeEntry) -> NodeConfig {
    let expected_interval = match &entry.interval_s {
        Some(seconds) => Millis((seconds.get_ref() * 1000.0) as u64),
        None if entry.availability.is_some() => REPORT_ON_CHANGE_INTERVAL,
        None if entry.mqtt.is_some() => DEFAULT_MQTT_INTERVAL,
        None => NodeDetector::DEFAULT_INTERVAL,
    };
    NodeConfig {
        name: entry.name.get_ref().clone(),
        id: entry.id.as_ref().map(ToString::to_string),
        connection: describe_node_connection(entry),
        is_wired: entry.is_wired(),
        is_mqtt: entry.mqtt.is_some(),
        expected_interval,
        is_interval_configured: entry.interval_s.is_some() || entry.availability.is_some(),
        is_supervised_by_availability: entry.interval_s.is_none() && entry.availability.is_some(),
        expected_sensors: entry.iter_expected_quantities().collect(),
        full_scales: entry.iter_full_scales().collect(),
    }
}

fn build_output_config(entry: &OutputEntry) -> OutputConfig {
    OutputConfig {
        name: entry.name.get_ref().clone(),
        connection: describe_output_connection(entry),
        trigger: entry.on,
        zones: entry.iter_zones().map(ToString::to_string).collect(),
        pattern: entry.pattern,
        is_sounder: entry.is_sounder(),
    }
}

fn build_input_config(entry: &InputEntry) -> InputConfig {
    InputConfig {
        name: entry.name.get_ref().clone(),
        role: entry.role,
        zone: entry.zone.as_ref().map(ToString::to_string),
    }
}
