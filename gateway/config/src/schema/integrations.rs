//! The sections for MQTT, notifications, the ping and Modbus.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use emberwatch_core::InputRole;
use emberwatch_formats::NodeMap;
use serde::Deserialize;

/// Everything that the integrations need from a validated config.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IntegrationSettings {
    pub gateway_name: String,
    pub mqtt: Option<MqttSettings>,
    pub mqtt_nodes: Vec<MqttNode>,
    pub mqtt_inputs: Vec<MqttInput>,
    pub mqtt_outputs: Vec<MqttOutput>,
    pub notify: Option<NotifySettings>,
    pub ping: Option<PingSettings>,
    pub modbus: Option<ModbusSettings>,
    /// The number of each zone's register block in the Modbus map, by zone name.
    pub register_blocks: BTreeMap<String, u16>,
}

/// A password, a token or a URL that may contain one. It has no `Display` and a redacted `Debug`, so no message
/// prints it.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Secret(String);

impl Secret {
    /// Returns the value. Use it only to send the secret to its service.
    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn is_http_url(&self) -> bool {
        self.0.parse::<http::Uri>().is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
    }

    /// Splits an ntfy URL into its server and its topic.
    pub fn split_ntfy_url(&self) -> Option<(&str, &str)> {
        self.0.trim_end_matches('/').rsplit_once('/').filter(|(server, _)| server.contains("://"))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("(secret)")
    }
}

/// The `[mqtt]` section.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct MqttSettings {
    pub host: String,
    pub port: Option<u16>,
    pub tls: bool,
    pub ca_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub prefix: String,
    pub discovery: bool,
    pub discovery_prefix: String,
    pub commands: bool,
    pub site_view: bool,
}

impl Default for MqttSettings {
    fn default() -> Self {
        Self {
            host: String::new(),
            port: None,
            tls: false,
            ca_file: None,
            username: None,
            password: None,
            prefix: "emberwatch".into(),
            discovery: true,
            discovery_prefix: "homeassistant".into(),
            commands: false,
            site_view: false,
        }
    }
}

/// A node whose readings arrive over MQTT.
#[derive(Clone, Debug, PartialEq)]
pub struct MqttNode {
    pub name: String,
    pub topic_filter: String,
    pub map: NodeMap,
    pub availability_topics: Vec<String>,
}

/// An input whose level arrives over MQTT.
#[derive(Clone, Debug, PartialEq)]
pub struct MqttInput {
    pub name: String,
    pub role: InputRole,
    pub topic: String,
    pub key: Option<String>,
    pub payload_on: Option<String>,
    pub active_low: bool,
    pub availability_topics: Vec<String>,
    pub interval: Option<Duration>,
}

/// An output that is switched over MQTT.
#[derive(Clone, Debug, PartialEq)]
pub struct MqttOutput {
    pub name: String,
    pub topic: String,
    pub payload_on: String,
    pub payload_off: String,
    pub state_topic: Option<String>,
    pub key: Option<String>,
    pub availability_topics: Vec<String>,
}

/// The `[notify]` section.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NotifySettings {
    /// The URL at which a phone reaches the web UI.
    pub link: Option<String>,
    pub repeat_s: Option<NonZero<u32>>,
    #[serde(default, rename = "contact")]
    pub recipients: Vec<Recipient>,
}

/// A `[[notify.contact]]` entry.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipient {
    pub name: String,
    pub ntfy: Option<Secret>,
    pub webhook: Option<Secret>,
    pub token: Option<Secret>,
    /// The recipient is notified only of an alarm that has been unacknowledged for this long.
    #[serde(default, rename = "after_s")]
    pub escalation_delay_s: u32,
}

/// The `[ping]` section.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PingSettings {
    pub url: Secret,
    #[serde(rename = "every_s")]
    pub interval_s: Option<NonZero<u32>>,
}

/// The `[modbus]` section.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModbusSettings {
    pub listen: SocketAddr,
    /// The addresses that may connect. `None` allows every address.
    pub clients: Option<Vec<IpAddr>>,
}
