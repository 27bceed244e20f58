//! The rules for the keys of a `[[node]]` entry that do not depend on how it is connected.

use emberwatch_core::FullScale;
use emberwatch_formats::{NodeMap, is_node_id};
use emberwatch_quantities::Quantity;
use toml::Spanned;

use super::common::{validate_name, validate_path};
use super::error::{ValidationError, ValidationResult};
use super::limits::{BAUD_RATE_RANGE, INTERVAL_RANGE_S};
use crate::schema::NodeEntry;
use crate::text_file::Located;

pub(super) fn validate_node(node: &NodeEntry) -> ValidationResult {
    validate_name("name", &node.name)?;
    validate_name("zone", &node.zone)?;
    if let Some(path) = node.get_device_path() {
        validate_path(if node.serial.is_some() { "serial" } else { "i2c" }, path)?;
    }
    if let Some(baud) = &node.baud
        && !BAUD_RATE_RANGE.contains(baud.get_ref())
    {
        return Err(ValidationError::InvalidBaudRate { baud: *baud.get_ref() }.locate_at(baud));
    }
    node.interval_s.as_ref().map_or(Ok(()), validate_interval)?;
    if let (Some(availability), None) = (&node.availability, &node.mqtt) {
        return Err(ValidationError::KeyWithoutMqtt { key: "availability" }.locate_at(availability));
    }
    if let Some(date) = &node.service_date
        && node.parse_service_date().is_none()
    {
        return Err(ValidationError::InvalidServiceDate.locate_at(date));
    }
    if let Some(id) = &node.id
        && !is_node_id(id.get_ref())
    {
        return Err(ValidationError::InvalidNodeId { id: id.to_string() }.locate_at(id));
    }
    if let Some(label) = node.sensors.iter().flatten().find(|label| Quantity::from_name(label.get_ref()).is_none()) {
        return Err(ValidationError::UnknownSensorLabel { label: label.to_string() }.locate_at(label));
    }
    for (label, value) in &node.range {
        FullScale::new(label, *value.get_ref())
            .map_err(|cause| ValidationError::InvalidRange { cause }.locate_at(value))?;
    }
    Ok(())
}

pub(super) fn validate_interval(interval_s: &Spanned<f64>) -> ValidationResult {
    if !INTERVAL_RANGE_S.contains(interval_s.get_ref()) {
        return Err(ValidationError::InvalidInterval { interval_s: *interval_s.get_ref() }.locate_at(interval_s));
    }
    Ok(())
}

/// Combines the `columns` and the `map` of `node`.
pub(super) fn build_node_map(node: &NodeEntry) -> ValidationResult<NodeMap> {
    let columns: Vec<&str> = node.columns.iter().flat_map(Spanned::get_ref).map(String::as_str).collect();
    let names: Vec<(&str, &str)> =
        node.map.iter().flat_map(Spanned::get_ref).map(|(name, label)| (name.as_str(), label.as_str())).collect();
    // `columns` is first validated alone, so that an error is reported on the line of the right key.
    if let Some(location) = &node.columns {
        NodeMap::from_labels(&columns, &[])
            .map_err(|cause| ValidationError::InvalidNodeMap { cause }.locate_at(location))?;
    }
    let offset = node.map.as_ref().map_or(0, |map| map.span().start);
    NodeMap::from_labels(&columns, &names)
        .map_err(|cause| Located { offset, cause: ValidationError::InvalidNodeMap { cause } })
}
