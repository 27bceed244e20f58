//! The rules for zone names and `[[zone]]` entries.

use emberwatch_formats::find_closest_match;
use toml::Spanned;

use super::common::{validate_name, validate_unique};
use super::error::{ValidationError, ValidationResult};
use crate::schema::{Config, OutputEntry};

pub(super) fn validate_zones(config: &Config) -> ValidationResult {
    let zone_names = config.list_zone_names();
    validate_spellings(config, &zone_names)?;
    validate_references(config, &zone_names)?;
    for zone in &config.zones {
        if zone.confirm && config.iter_zone_nodes(zone.name.get_ref()).count() < 2 {
            return Err(ValidationError::ConfirmWithOneNode.locate_at(&zone.name));
        }
    }
    for zone in &config.zones {
        if let Some(floor) = &zone.floor {
            validate_name("floor", &Spanned::new(floor.span(), zone.get_floor_name().unwrap_or_default()))?;
        }
    }
    validate_unique(config.zones.iter().map(|zone| &zone.name), |zone| ValidationError::DuplicateZone { zone })
}

/// Rejects names that differ only in case or surrounding spaces, which would silently split one zone's sensors.
fn validate_spellings(config: &Config, zone_names: &[&str]) -> ValidationResult {
    let normalize_name = |name: &str| name.trim().to_lowercase();
    let normalized_names: Vec<String> = zone_names.iter().copied().map(normalize_name).collect();
    for node in &config.nodes {
        let normalized_name = normalize_name(node.zone.get_ref());
        if let Some(index) = normalized_names.iter().position(|name| *name == normalized_name)
            && zone_names[index] != node.zone.get_ref()
        {
            let first_spelling = zone_names[index].to_owned();
            return Err(ValidationError::InconsistentZoneSpelling { first_spelling }.locate_at(&node.zone));
        }
    }
    Ok(())
}

/// Rejects a `[[zone]]`, an output or an input that names a zone without nodes.
fn validate_references(config: &Config, zone_names: &[&str]) -> ValidationResult {
    let references = (config.zones.iter().map(|zone| &zone.name))
        .chain(config.outputs.iter().flat_map(OutputEntry::iter_zones))
        .chain(config.inputs.iter().flat_map(|input| &input.zone));
    for zone in references {
        if !zone_names.contains(&zone.get_ref().as_str()) {
            let suggestion = find_closest_match(zone.get_ref(), zone_names.iter().copied()).map(String::from);
            return Err(ValidationError::UnknownZone { zone: zone.to_string(), suggestion }.locate_at(zone));
        }
    }
    Ok(())
}
