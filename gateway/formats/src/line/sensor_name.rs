//! Names the sensor that a field comes from, so that several sensors of one quantity can be told apart.

use super::field::Field;
use super::rejection::Truncated;

/// The keys under which Tasmota gives a probe's serial number. It renumbers the enclosing objects when a probe is lost.
const SERIAL_NUMBER_KEYS: [&str; 2] = ["Id", "Address"];

/// Returns the serial number in the JSON object that encloses `field`.
pub(super) fn find_serial_number<'a>(field: &Field, fields: &'a [Field]) -> Option<&'a str> {
    let (object, _) = field.label.rsplit_once('.')?;
    let serial_number = fields.iter().find(|other| get_identified_object(other) == Some(object))?;
    Some(&serial_number.value)
}

pub(super) fn is_serial_number(field: &Field) -> bool {
    get_identified_object(field).is_some()
}

/// Returns the serial number of `field`'s sensor if it has one, and otherwise its label, as printable text.
pub(super) fn build_sensor_name(field: &Field, fields: &[Field]) -> String {
    Truncated(find_serial_number(field, fields).unwrap_or(&field.label)).to_string()
}

/// Removes the number from a label such as `temp2` or `temperature_1`.
pub(super) fn strip_sensor_number(label: &str) -> Option<&str> {
    let name = label.strip_suffix(|character: char| character.is_ascii_digit())?.trim_end_matches(['_', '-']);
    name.ends_with(char::is_alphabetic).then_some(name)
}

/// Returns the path of the object whose serial number `field` is.
fn get_identified_object<'a>(field: &'a Field) -> Option<&'a str> {
    let (object, key) = field.label.rsplit_once('.')?;
    (SERIAL_NUMBER_KEYS.contains(&key) && !field.value.is_empty()).then_some(object)
}
