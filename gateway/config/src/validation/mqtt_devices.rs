//! Validates the inputs and outputs that use MQTT, and collects their settings.

use std::slice;
use std::time::Duration;

use toml::{Spanned, Value};

use super::common::validate_unique;
use super::error::{ValidationError, ValidationResult};
use super::nodes::validate_interval;
use crate::schema::{Config, MqttInput, MqttOutput, OutputEntry};

pub(super) fn collect_mqtt_inputs(config: &Config) -> ValidationResult<Vec<MqttInput>> {
    let mut inputs = Vec::new();
    for entry in &config.inputs {
        let Some(topic) = &entry.mqtt else {
            let keys = [
                ("key", entry.key.is_some()),
                ("payload_on", entry.payload_on.is_some()),
                ("availability", entry.availability.is_some()),
                ("interval_s", entry.interval_s.is_some()),
            ];
            reject_mqtt_keys(&keys, &entry.name)?;
            continue;
        };
        validate_device_topic(topic, config)?;
        entry.interval_s.as_ref().map_or(Ok(()), validate_interval)?;
        inputs.push(MqttInput {
            name: entry.name.to_string(),
            role: entry.role,
            topic: topic.to_string(),
            key: entry.key.clone(),
            payload_on: entry.payload_on.clone(),
            active_low: entry.active_low,
            availability_topics: parse_availability(entry.availability.as_ref())?,
            interval: entry.interval_s.as_ref().map(|seconds| Duration::from_secs_f64(*seconds.get_ref())),
        });
    }
    Ok(inputs)
}

pub(super) fn collect_mqtt_outputs(config: &Config) -> ValidationResult<Vec<MqttOutput>> {
    let topics = config.outputs.iter().flat_map(|output| &output.mqtt);
    validate_unique(topics, |topic| ValidationError::DuplicateOutputTopic { topic })?;
    let mut outputs = Vec::new();
    for entry in &config.outputs {
        let Some(topic) = &entry.mqtt else {
            let keys = [
                ("key", entry.key.is_some()),
                ("payload_on", entry.payload_on.is_some()),
                ("payload_off", entry.payload_off.is_some()),
                ("state_topic", entry.state_topic.is_some()),
                ("availability", entry.availability.is_some()),
            ];
            reject_mqtt_keys(&keys, &entry.name)?;
            continue;
        };
        validate_device_topic(topic, config)?;
        let output = build_output(entry, topic.to_string())?;
        validate_output(&output).map_err(|error| error.locate_at(&entry.name))?;
        outputs.push(output);
    }
    Ok(outputs)
}

/// Returns the topics of an `availability` key, which is one topic or a list.
pub(super) fn parse_availability(availability: Option<&Spanned<Value>>) -> ValidationResult<Vec<String>> {
    let Some(availability) = availability else { return Ok(Vec::new()) };
    let value = availability.get_ref();
    let values = value.as_array().filter(|values| !values.is_empty()).map_or(slice::from_ref(value), Vec::as_slice);
    let parse_topic = |value: &Value| match value {
        Value::String(topic) => validate_topic("availability", topic).map(|()| topic.clone()),
        _ => Err(ValidationError::InvalidTopic { key: "availability", topic: value.to_string() }),
    };
    values.iter().map(|value| parse_topic(value).map_err(|error| error.locate_at(availability))).collect()
}

fn build_output(entry: &OutputEntry, topic: String) -> ValidationResult<MqttOutput> {
    Ok(MqttOutput {
        name: entry.name.to_string(),
        topic,
        payload_on: entry.payload_on.clone().unwrap_or_else(|| "ON".into()),
        payload_off: entry.payload_off.clone().unwrap_or_else(|| "OFF".into()),
        state_topic: entry.state_topic.clone(),
        key: entry.key.clone(),
        availability_topics: parse_availability(entry.availability.as_ref())?,
    })
}

fn validate_output(output: &MqttOutput) -> Result<(), ValidationError> {
    if output.payload_on == output.payload_off {
        return Err(ValidationError::IdenticalPayloads { payload: output.payload_on.clone() });
    }
    match &output.state_topic {
        Some(topic) if *topic == output.topic => Err(ValidationError::StateTopicIsCommandTopic),
        Some(topic) => validate_topic("state_topic", topic),
        None => Ok(()),
    }
}

/// `keys` pairs each key with whether the entry called `name` sets it.
fn reject_mqtt_keys(keys: &[(&'static str, bool)], name: &Spanned<String>) -> ValidationResult {
    match keys.iter().find(|(_, is_set)| *is_set) {
        Some(&(key, _)) => Err(ValidationError::KeyWithoutMqtt { key }.locate_at(name)),
        None => Ok(()),
    }
}

fn validate_device_topic(topic: &Spanned<String>, config: &Config) -> ValidationResult {
    if config.mqtt.is_none() {
        return Err(ValidationError::MissingMqttSection.locate_at(topic));
    }
    validate_topic("mqtt", topic.get_ref()).map_err(|error| error.locate_at(topic))
}

fn validate_topic(key: &'static str, topic: &str) -> Result<(), ValidationError> {
    if topic.is_empty() || topic.len() > u16::MAX.into() || topic.contains(['+', '#', '\0']) {
        return Err(ValidationError::InvalidTopic { key, topic: topic.to_owned() });
    }
    Ok(())
}
