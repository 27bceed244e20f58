//! The names of this gateway's topics.

use emberwatch_config::MqttSettings;
use twox_hash::XxHash3_64;

/// The last level of the topic that holds a gateway's `online` or `offline`.
pub(super) const STATUS_LEVEL: &str = "status";
/// The last level of the topic that holds a gateway's summary.
pub(super) const SUMMARY_LEVEL: &str = "summary";

pub(super) struct Topics {
    pub status: String,
    pub summary: String,
    pub command: String,
    /// Home Assistant publishes `online` here when it starts.
    pub home_assistant_status: String,
    zone_prefix: String,
}

impl Topics {
    pub fn new(gateway_name: &str, settings: &MqttSettings) -> Self {
        let gateway_prefix = format!("{}/{}", settings.prefix, slugify_name(gateway_name));
        Self {
            status: format!("{gateway_prefix}/{STATUS_LEVEL}"),
            summary: format!("{gateway_prefix}/{SUMMARY_LEVEL}"),
            command: format!("{gateway_prefix}/command"),
            home_assistant_status: format!("{}/status", settings.discovery_prefix),
            zone_prefix: format!("{gateway_prefix}/zone"),
        }
    }

    pub fn format_zone_topic(&self, zone_name: &str) -> String {
        format!("{}/{}", self.zone_prefix, slugify_name(zone_name))
    }
}

/// Converts `name` to a topic level or part of an id. If that replaces any character other than a space, a hash is
/// appended to keep different names distinct.
pub(super) fn slugify_name(name: &str) -> String {
    let is_preserved = |character: char| character.is_ascii_alphanumeric() || character == '-';
    let slug = name.to_lowercase().replace(|character| !is_preserved(character), "_");
    if name.chars().all(|character| is_preserved(character) || character == ' ') {
        slug
    } else {
        format!("{slug}_{:06x}", XxHash3_64::oneshot(name.as_bytes()) >> 40)
    }
}
