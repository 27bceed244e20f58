//! The strings by which the core recognises a renamed node or output. They are stored in the persistent state, so
//! their form must not change.

use std::path::Path;

use emberwatch_config::{NodeEntry, OutputEntry};

pub fn describe_node_connection(entry: &NodeEntry) -> String {
    match (&entry.mqtt, entry.get_device_path(), &entry.address) {
        (Some(topic), ..) => format!("mqtt {topic}"),
        (None, Some(path), Some(address)) => format!("bus {} {address}", format_absolute_path(path.get_ref())),
        (None, Some(path), None) => format!("port {}", format_absolute_path(path.get_ref())),
        (None, None, _) => String::new(),
    }
}

pub fn describe_output_connection(entry: &OutputEntry) -> String {
    match (&entry.gpio, &entry.pwm, &entry.file) {
        (Some(line), ..) => format!("gpio {line} {}", entry.chip.as_ref().map_or("", |chip| chip.get_ref())),
        (None, Some(channel), _) => format!("pwm {channel}"),
        (None, None, Some(path)) => format!("file {}", format_absolute_path(path.get_ref())),
        (None, None, None) => entry.mqtt.as_ref().map(|topic| format!("mqtt {topic}")).unwrap_or_default(),
    }
}

/// The result does not depend on whether the config file was named by a relative path.
fn format_absolute_path(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).display().to_string()
}
