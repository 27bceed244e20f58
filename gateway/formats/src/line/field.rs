//! A label and its value as printed, independent of the line's format.

use std::borrow::Cow;

use emberwatch_quantities::Quantity;

use super::value::Value;

/// The fields in which Tasmota gives one unit for all sensors, each with the suffix of the labels that it applies to.
const TASMOTA_UNIT_FIELDS: [(&str, &str); 2] = [("TempUnit", "Temperature"), ("PressureUnit", "Pressure")];

#[derive(Debug)]
pub(super) struct Field<'a> {
    pub label: Cow<'a, str>,
    /// Includes the unit.
    pub value: Cow<'a, str>,
    /// Only whitespace separates the value from the next label, so the boundary between them is a heuristic.
    pub has_ambiguous_end: bool,
    /// False if only whitespace separates the label from the value, in which case the text may be prose.
    pub has_assignment: bool,
}

impl<'a> Field<'a> {
    pub fn new(label: impl Into<Cow<'a, str>>, value: impl Into<Cow<'a, str>>) -> Self {
        Self { label: label.into(), value: value.into(), has_ambiguous_end: false, has_assignment: true }
    }

    fn append_unit(&mut self, unit: &str) {
        self.value = format!("{} {unit}", self.value).into();
    }
}

/// Removes each field that specifies a unit, and appends the unit to the values that it applies to. A field named
/// `unit` applies to the previous field, or to the next if it is the first.
pub(super) fn merge_unit_fields(fields: &mut Vec<Field>) {
    merge_name_fields(fields);
    for (unit_label, label_suffix) in TASMOTA_UNIT_FIELDS {
        let Some(index) = fields.iter().position(|field| field.label == unit_label) else { continue };
        let unit = fields.remove(index).value;
        for field in fields.iter_mut().filter(|field| field.label.ends_with(label_suffix)) {
            field.append_unit(&unit);
        }
    }
    let is_unit_field = |field: &Field| matches!(field.label.rsplit('.').next(), Some("unit" | "units" | "Unit"));
    while let Some(index) = fields.iter().position(is_unit_field) {
        let unit = fields.remove(index).value;
        // `unit:3` is a serial number, and a standard label already includes its unit.
        if let Some(target) = fields.get_mut(index.saturating_sub(1))
            && !matches!(Value::parse(&unit), Value::Number { .. })
            && Quantity::from_name(&target.label).is_none()
        {
            target.append_unit(&unit);
        }
    }
}

/// Replaces each pair of the form `{"value_type":"SDS_P2","value":"5.2"}`, in either order, with one field that the
/// first value labels. Sensor.Community's firmware sends a list of them.
fn merge_name_fields(fields: &mut Vec<Field>) {
    let has_key = |field: &Field, key: &str| field.label.rsplit('.').next() == Some(key);
    let mut index = 0;
    while let Some([first, second]) = fields.get(index..index + 2) {
        let (name, value) = if has_key(first, "value_type") { (first, second) } else { (second, first) };
        if has_key(name, "value_type") && has_key(value, "value") {
            fields[index] = Field::new(name.value.clone(), value.value.clone());
            fields.remove(index + 1);
        }
        index += 1;
    }
}
