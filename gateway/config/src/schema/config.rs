use std::path::{Path, PathBuf};

use emberwatch_store::Retention;
use serde::Deserialize;
use toml::Spanned;

use super::entries::{InputEntry, NodeEntry, OutputEntry, ZoneEntry};
use super::integrations::{IntegrationSettings, ModbusSettings, MqttSettings, NotifySettings, PingSettings};
use super::ports::Port;
use super::web::WebSettings;

/// The whole config file. A `Spanned` value keeps its byte range, so that validation can report its line.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Distinguishes this gateway from others. The default is the host name.
    pub name: Option<Spanned<String>>,
    pub data_dir: Spanned<PathBuf>,
    pub model: Option<PathBuf>,
    pub formula: Option<PathBuf>,
    /// Schedules apply although the wall clock is not known to be synchronised.
    #[serde(default)]
    pub trust_clock: bool,
    #[serde(default)]
    pub web: WebSettings,
    #[serde(default, rename = "node")]
    pub nodes: Vec<NodeEntry>,
    #[serde(default, rename = "zone")]
    pub zones: Vec<ZoneEntry>,
    #[serde(default, rename = "output")]
    pub outputs: Vec<OutputEntry>,
    #[serde(default, rename = "input")]
    pub inputs: Vec<InputEntry>,
    pub log: Option<Spanned<Retention>>,
    pub mqtt: Option<Spanned<MqttSettings>>,
    pub notify: Option<NotifySettings>,
    pub ping: Option<Spanned<PingSettings>>,
    pub modbus: Option<ModbusSettings>,
    /// Derived from the other fields during validation.
    #[serde(skip)]
    pub integrations: IntegrationSettings,
    /// Derived from `nodes` during validation.
    #[serde(skip)]
    pub ports: Vec<Port>,
    /// The text that the config was parsed from.
    #[serde(skip)]
    pub text: String,
}

impl Config {
    /// Returns each zone's name once, in the order in which `nodes` first mention them.
    pub fn list_zone_names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = Vec::new();
        for node in &self.nodes {
            if !names.contains(&node.zone.get_ref().as_str()) {
                names.push(node.zone.get_ref());
            }
        }
        names
    }

    pub fn find_zone(&self, name: &str) -> Option<&ZoneEntry> {
        self.zones.iter().find(|zone| zone.name.get_ref() == name)
    }

    pub fn has_schedule(&self) -> bool {
        self.zones.iter().any(|zone| !zone.schedule.is_empty())
    }

    pub fn iter_zone_nodes(&self, zone: &str) -> impl Iterator<Item = &NodeEntry> {
        self.nodes.iter().filter(move |node| node.zone.get_ref() == zone)
    }

    /// Returns the `model` of `zone`, if it has one that differs from the top-level `model`.
    pub fn get_model_override(&self, zone: &str) -> Option<&Path> {
        self.find_zone(zone)?.model.as_deref().filter(|path| Some(*path) != self.model.as_deref())
    }

    /// Yields the paths of the models, the formula, the certificates and the key that the gateway loads.
    pub fn iter_referenced_files(&self) -> impl Iterator<Item = &PathBuf> {
        let tls_files = self.web.certificate.iter().chain(&self.web.key).map(Spanned::get_ref);
        self.model
            .iter()
            .chain(&self.formula)
            .chain(self.zones.iter().flat_map(|zone| &zone.model))
            .chain(tls_files)
            .chain(self.mqtt.iter().flat_map(|mqtt| &mqtt.get_ref().ca_file))
    }

    pub fn get_retention(&self) -> Retention {
        self.log.as_ref().map_or(Retention::default(), |log| *log.get_ref())
    }

    /// Prefixes every relative path with `base_directory`, because a service's working directory is arbitrary.
    pub(crate) fn resolve_paths(&mut self, base_directory: &Path) {
        let mut paths = vec![self.data_dir.get_mut()];
        paths.extend(&mut self.model);
        paths.extend(&mut self.formula);
        paths.extend(self.zones.iter_mut().flat_map(|zone| &mut zone.model));
        for node in &mut self.nodes {
            paths.extend(node.serial.iter_mut().chain(&mut node.i2c).map(Spanned::get_mut));
        }
        paths.extend(self.outputs.iter_mut().flat_map(|output| &mut output.file).map(Spanned::get_mut));
        paths.extend(self.inputs.iter_mut().flat_map(|input| &mut input.file).map(Spanned::get_mut));
        paths.extend(self.web.certificate.iter_mut().chain(&mut self.web.key).map(Spanned::get_mut));
        paths.extend(self.mqtt.iter_mut().flat_map(|mqtt| &mut mqtt.get_mut().ca_file));
        for path in paths {
            *path = base_directory.join(&*path);
        }
    }
}
