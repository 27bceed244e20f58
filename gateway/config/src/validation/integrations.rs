//! Validates the sections for MQTT, notifications, the ping and Modbus, and collects their settings.

use std::collections::BTreeMap;

use rumqttc::v5::mqttbytes::valid_filter;
use toml::Spanned;

use super::common::{validate_name, validate_unique};
use super::error::{ValidationError, ValidationResult};
use super::limits::{MAX_RECIPIENTS, MAX_REGISTER_BLOCK};
use super::mqtt_devices::{collect_mqtt_inputs, collect_mqtt_outputs, parse_availability};
use super::nodes::build_node_map;
use crate::schema::{Config, IntegrationSettings, MqttNode, MqttSettings, NodeEntry, NotifySettings};
use crate::text_file::Located;

pub(crate) fn build_integration_settings(config: &Config) -> ValidationResult<IntegrationSettings> {
    if let Some(name) = &config.name {
        validate_name("name", name)?;
    }
    if let Some(mqtt) = &config.mqtt {
        validate_mqtt(mqtt.get_ref()).map_err(|error| error.locate_at(mqtt))?;
    }
    if let Some(notify) = &config.notify {
        validate_notify(notify).map_err(|cause| Located { offset: find_notify_offset(&config.text), cause })?;
    }
    if let Some(ping) = &config.ping
        && !ping.get_ref().url.is_http_url()
    {
        return Err(ValidationError::InvalidPingUrl.locate_at(ping));
    }
    let blocks = config.zones.iter().flat_map(|zone| &zone.modbus);
    validate_unique(blocks, |block| ValidationError::DuplicateRegisterBlock { block })?;
    let topic_filters = config.nodes.iter().flat_map(|node| &node.mqtt);
    validate_unique(topic_filters, |_| ValidationError::DuplicateTopicFilter)?;
    Ok(IntegrationSettings {
        register_blocks: collect_register_blocks(config)?,
        mqtt_nodes: collect_mqtt_nodes(config)?,
        mqtt_inputs: collect_mqtt_inputs(config)?,
        mqtt_outputs: collect_mqtt_outputs(config)?,
        gateway_name: config.name.as_ref().map_or_else(get_host_name, ToString::to_string),
        mqtt: config.mqtt.clone().map(Spanned::into_inner),
        notify: config.notify.clone(),
        ping: config.ping.clone().map(Spanned::into_inner),
        modbus: config.modbus.clone(),
    })
}

fn get_host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into()
}

fn validate_mqtt(mqtt: &MqttSettings) -> Result<(), ValidationError> {
    // One colon introduces a port. An IPv6 address has at least two.
    if mqtt.host.is_empty() || mqtt.host.contains(['/', '@']) || mqtt.host.matches(':').count() == 1 {
        return Err(ValidationError::InvalidMqttHost);
    }
    for (key, prefix) in [("prefix", &mqtt.prefix), ("discovery_prefix", &mqtt.discovery_prefix)] {
        if !valid_filter(prefix) || prefix.contains(['+', '#']) || prefix.ends_with('/') {
            return Err(ValidationError::InvalidMqttPrefix { key });
        }
    }
    if mqtt.password.is_some() && mqtt.username.is_none() {
        return Err(ValidationError::PasswordWithoutUsername);
    }
    Ok(())
}

/// Returns an offset on the first line of `text` that names the `notify` section, which may have no header itself.
fn find_notify_offset(text: &str) -> usize {
    ["[notify", "\nnotify"].into_iter().find_map(|prefix| text.find(prefix)).map_or(0, |offset| offset + 1)
}

fn validate_notify(notify: &NotifySettings) -> Result<(), ValidationError> {
    let recipients = &notify.recipients;
    let has_immediate_recipient = recipients.iter().any(|recipient| recipient.escalation_delay_s == 0);
    if !has_immediate_recipient || recipients.len() > MAX_RECIPIENTS {
        return Err(ValidationError::InvalidRecipientList { count: recipients.len() });
    }
    if notify.link.as_ref().is_some_and(|link| !link.starts_with("http")) {
        return Err(ValidationError::InvalidLink);
    }
    for (index, recipient) in recipients.iter().enumerate() {
        let name = &recipient.name;
        let has_one_valid_url = match (&recipient.ntfy, &recipient.webhook) {
            (Some(url), None) => url.is_http_url() && url.split_ntfy_url().is_some(),
            (None, Some(url)) => url.is_http_url(),
            _ => false,
        };
        if !has_one_valid_url {
            return Err(ValidationError::InvalidRecipientUrl { name: name.clone() });
        }
        if name.is_empty() || recipients[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(ValidationError::InvalidRecipientName { name: name.clone() });
        }
    }
    Ok(())
}

fn collect_register_blocks(config: &Config) -> ValidationResult<BTreeMap<String, u16>> {
    let mut blocks = BTreeMap::new();
    for zone in &config.zones {
        let Some(block) = &zone.modbus else { continue };
        if !(1..=MAX_REGISTER_BLOCK).contains(block.get_ref()) {
            return Err(ValidationError::InvalidRegisterBlock { block: *block.get_ref() }.locate_at(block));
        }
        blocks.insert(zone.name.to_string(), *block.get_ref());
    }
    Ok(blocks)
}

fn collect_mqtt_nodes(config: &Config) -> ValidationResult<Vec<MqttNode>> {
    let mut mqtt_nodes = Vec::new();
    for node in &config.nodes {
        let Some(topic_filter) = node.mqtt.as_ref().map(ToString::to_string) else { continue };
        validate_mqtt_node(node, &topic_filter, config).map_err(|error| error.locate_at(&node.name))?;
        mqtt_nodes.push(MqttNode {
            name: node.name.to_string(),
            topic_filter,
            map: build_node_map(node)?,
            availability_topics: parse_availability(node.availability.as_ref())?,
        });
    }
    Ok(mqtt_nodes)
}

fn validate_mqtt_node(node: &NodeEntry, topic_filter: &str, config: &Config) -> Result<(), ValidationError> {
    let has_port = node.get_device_path().is_some() || node.is_wired() || node.analog.is_some();
    if config.mqtt.is_none() {
        Err(ValidationError::MissingMqttSection)
    } else if has_port || node.baud.is_some() || node.address.is_some() || node.id.is_some() {
        Err(ValidationError::PortKeysOnMqttNode)
    } else if !valid_filter(topic_filter) {
        Err(ValidationError::InvalidTopicFilter)
    } else {
        Ok(())
    }
}
