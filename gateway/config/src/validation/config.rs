//! The order of the rules, and the rules for the top-level keys, `[web]` and `[log]`.

use emberwatch_store::Retention;
use toml::Spanned;

use super::common::{validate_path, validate_unique_key};
use super::error::{ValidationError, ValidationResult};
use super::limits::{MAX_NODES, MIN_LOG_SIZE_MB};
use super::nodes::validate_node;
use super::wiring::validate_outputs_and_inputs;
use super::zones::validate_zones;
use crate::schema::Config;

/// Validates everything except the ports and the integrations, which are validated as they are built.
pub(crate) fn validate_config(config: &Config) -> ValidationResult {
    if let Some(excess_node) = config.nodes.get(MAX_NODES) {
        return Err(ValidationError::TooManyNodes { count: config.nodes.len() }.locate_at(&excess_node.name));
    }
    validate_path("data_dir", &config.data_dir)?;
    for node in &config.nodes {
        validate_node(node)?;
    }
    validate_outputs_and_inputs(config)?;
    validate_zones(config)?;
    if let (Some(path), None) | (None, Some(path)) = (&config.web.certificate, &config.web.key) {
        return Err(ValidationError::IncompleteTls.locate_at(path));
    }
    validate_unique_key("node", "name", config.nodes.iter().map(|node| &node.name))?;
    validate_unique_key("node", "id", config.nodes.iter().flat_map(|node| &node.id))?;
    config.log.as_ref().map_or(Ok(()), validate_retention)
}

fn validate_retention(log: &Spanned<Retention>) -> ValidationResult {
    let retention = log.get_ref();
    for (key, value, min) in [
        ("events_days", retention.events_days, 1),
        ("history_days", retention.history_days, 1),
        ("readings_hours", retention.readings_hours, 1),
        ("most_mb", retention.max_mb, MIN_LOG_SIZE_MB),
    ] {
        if value < min {
            return Err(ValidationError::RetentionTooSmall { key, value, min }.locate_at(log));
        }
    }
    Ok(())
}
