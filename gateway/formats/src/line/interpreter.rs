//! Converts fields to readings. A misread value can cause an evacuation, so an ambiguous field is rejected and
//! reported, never guessed.

use emberwatch_quantities::Quantity::{self, CoPpm, TemperatureC};
use emberwatch_quantities::{Reading, ReadingError};

use super::channel::Channel;
use super::field::Field;
use super::label_kind::{LabelKind, has_only_stop_words};
use super::node_map::NodeMap;
use super::parsed_line::ParsedLine;
use super::rejection::{FieldError, Rejection};
use super::sensor_name::{build_sensor_name, find_serial_number, is_serial_number, strip_sensor_number};
use super::splitter::Integrity;
use super::syntax::is_node_id;
use super::value::{Value, extract_unit, is_unit};
use crate::label::MatchKind;
use crate::unit::{MAX_INITIAL_CO_PPM, Unit};

/// A field whose label names a quantity, with its context in the line.
struct Measurement<'a> {
    field: &'a Field<'a>,
    value: Value<'a>,
    quantity: Quantity,
    /// The unit that the label specifies.
    label_unit: Option<Unit>,
    match_kind: MatchKind,
    /// The label identifies the quantity only if the value has a unit.
    requires_unit: bool,
    /// An unknown word after the value, which is either its unit or the start of the next label.
    trailing_word: Option<&'a str>,
    /// An unknown label that introduces the field, such as `Limits` in `Limits: co = 50`.
    heading: Option<&'a str>,
}

#[derive(Debug, Default)]
pub(super) struct Interpreter {
    channels: [Channel; Quantity::COUNT],
    /// The node runs a Nicla example, where `gas` without a unit is in ohms. Elsewhere it is an MQ sensor's counts.
    is_nicla: bool,
    /// The node prints CO2, which reads as CO if one byte of `CO2: 455 ppm` is lost.
    has_seen_co2: bool,
    has_seen_co: bool,
}

impl Interpreter {
    /// Adds the readings, the node id and the rejections of `fields` to `line`.
    pub fn interpret_fields(&mut self, fields: &[Field], integrity: Integrity, map: &NodeMap, line: &mut ParsedLine) {
        self.is_nicla |= fields.iter().any(|field| field.label == "gas_index" || field.value == "XYZ");
        let kinds: Vec<LabelKind> = fields.iter().map(|field| classify_field(field, fields, map)).collect();
        if integrity == Integrity::Intact {
            self.find_shared_channels(fields, &kinds);
        }
        let mut heading = None;
        for (index, (field, kind)) in fields.iter().zip(kinds).enumerate() {
            let label = &*field.label;
            let value = Value::parse(&field.value);
            let (quantity, label_unit, match_kind) = match kind {
                LabelKind::Measurement { quantity, unit, match_kind } => (quantity, unit, match_kind),
                LabelKind::RequiresUnit(quantity) => (quantity, None, MatchKind::Alias),
                LabelKind::Ignored => continue,
                LabelKind::NodeId => {
                    if let Some(id) = parse_node_id(field) {
                        line.id = Some(id.to_owned());
                    }
                    continue;
                }
                LabelKind::Unknown => {
                    let is_label_intact =
                        integrity == Integrity::Intact || (integrity == Integrity::PossiblyTruncated && index > 0);
                    if is_label_intact && resembles_reading(field, value) {
                        line.add_rejection(Rejection::UnknownLabel { label });
                    }
                    if field.has_ambiguous_end && !matches!(value, Value::Number { .. }) && !has_only_stop_words(label)
                    {
                        heading = Some(label);
                    }
                    self.has_seen_co2 |= label.to_ascii_lowercase().contains("co2");
                    continue;
                }
            };
            self.has_seen_co2 |= quantity == Quantity::Co2Ppm;
            // `co:400` may be the end of a truncated `eco:400`, and a short alias can occur by chance in binary data.
            if integrity != Integrity::Intact && match_kind != MatchKind::StandardName {
                continue;
            }
            let trailing_word = match fields.get(index + 1) {
                Some(next) if field.has_ambiguous_end && label_unit.is_none() => find_possible_unit(next, map),
                _ => None,
            };
            let requires_unit = matches!(kind, LabelKind::RequiresUnit(_)) && !(self.is_nicla && label == "gas");
            let measurement =
                Measurement { field, value, quantity, label_unit, match_kind, requires_unit, trailing_word, heading };
            self.record_measurement(&measurement, build_sensor_name(field, fields), line);
        }
    }

    /// Marks each channel for which `fields` has several labels of the same precedence.
    fn find_shared_channels(&mut self, fields: &[Field], kinds: &[LabelKind]) {
        let mut best_labels: [Option<(MatchKind, &str)>; Quantity::COUNT] = [None; _];
        for (field, kind) in fields.iter().zip(kinds) {
            let &LabelKind::Measurement { quantity, match_kind, .. } = kind else { continue };
            match &mut best_labels[quantity as usize] {
                Some((best_kind, label)) if *best_kind == match_kind && *label != field.label => {
                    self.channels[quantity as usize].shared_match_kind = Some(match_kind);
                }
                Some((best_kind, _)) if *best_kind <= match_kind => {}
                best_label => *best_label = Some((match_kind, &field.label)),
            }
        }
    }

    /// Adds the reading of `measurement` to `line`, or the reason for rejecting it, or both.
    fn record_measurement(&mut self, measurement: &Measurement, sensor: String, line: &mut ParsedLine) {
        let &Measurement { field, value, quantity, match_kind, requires_unit, heading, .. } = measurement;
        let label = &*field.label;
        let is_alias = match_kind == MatchKind::Alias;
        let result = match value {
            Value::Number { number, suffix } => self.convert_number(measurement, number, suffix),
            Value::NumberWithComma => Err(FieldError::CommaInNumber),
            Value::Missing if !requires_unit && heading.is_none() => Ok(Err(ReadingError::SensorError)),
            _ if !is_alias => Ok(Err(ReadingError::SensorError)),
            Value::Text if field.value.contains(|c: char| c.is_ascii_digit()) => Err(FieldError::NotANumber),
            // A banner such as `Temperature: enabled`, or the SGP30's hexadecimal baseline.
            Value::Missing | Value::Text | Value::Hexadecimal => return,
        };
        let reading = match result {
            Ok(reading) => reading,
            Err(cause) => {
                line.add_rejection(Rejection::Field { label, cause });
                // A value that is too high for its unit to be assumed may indicate a fire, so it must raise a fault.
                if is_alias && !cause.is_ambiguous_unit() {
                    return;
                }
                Err(ReadingError::SensorError)
            }
        };
        let has_reading = line.sample.get(quantity) != Err(ReadingError::NotReported);
        let is_repeated = line.named_readings.iter().any(|(other, name, _)| *other == quantity && *name == sensor);
        let channel = &mut self.channels[quantity as usize];
        if channel.is_shared_by(match_kind) && !is_repeated {
            if !has_reading {
                line.sample.set(quantity, reading);
            }
            line.named_readings.push((quantity, sensor, reading));
        } else if channel.try_acquire(label, match_kind, has_reading) {
            line.sample.set(quantity, reading);
            line.named_readings.retain(|(other, ..)| *other != quantity);
            line.named_readings.push((quantity, sensor, reading));
        } else {
            line.add_rejection(Rejection::Field { label, cause: FieldError::DuplicateQuantity { quantity } });
        }
    }

    /// Converts `number` to the standard unit. `suffix` is the text after the number.
    fn convert_number<'a>(
        &mut self,
        measurement: &Measurement<'a>,
        number: f64,
        suffix: &'a str,
    ) -> Result<Reading, FieldError<'a>> {
        let &Measurement { field, quantity, label_unit, requires_unit, heading, .. } = measurement;
        let is_alias = measurement.match_kind == MatchKind::Alias;
        if is_alias && let Some(heading) = heading {
            return Err(FieldError::AfterHeading { heading });
        }
        let value_unit = parse_value_unit(measurement, suffix)?;
        if !field.has_assignment
            && value_unit.is_none()
            && !field.value.contains('.')
            && matches!(quantity, TemperatureC | CoPpm)
        {
            return Err(FieldError::PossiblyName);
        }
        let unit = match value_unit.or(label_unit) {
            Some(unit) => unit,
            None if requires_unit => return Err(FieldError::MissingUnit),
            None => self.channels[quantity as usize].infer_unit(quantity, &field.label, number as f32)?,
        };
        let value = unit.convert_to_standard(number);
        if quantity == CoPpm && !self.has_seen_co {
            self.has_seen_co = true;
            // Only the first CO value is rejected, so a true CO reading is delayed by one sample.
            if self.has_seen_co2 && is_alias && value > MAX_INITIAL_CO_PPM {
                return Err(FieldError::PossiblyTruncatedCo2);
            }
        }
        Ok(if value.is_finite() { Ok(value) } else { Err(ReadingError::SensorError) })
    }
}

/// Classifies `field` by its label. `map` may also ignore a sensor by its serial number.
fn classify_field(field: &Field, fields: &[Field], map: &NodeMap) -> LabelKind {
    match map.classify_label(&field.label) {
        LabelKind::Unknown if is_serial_number(field) => LabelKind::Ignored,
        // Only thermometers are numbered. After other names a digit changes the quantity, as in `pm1` and `co2`.
        LabelKind::Unknown => strip_sensor_number(&field.label)
            .map(LabelKind::from_label)
            .filter(|kind| matches!(kind, LabelKind::Measurement { quantity: TemperatureC, .. }))
            .unwrap_or(LabelKind::Unknown),
        LabelKind::Measurement { .. } if find_serial_number(field, fields).is_some_and(|name| map.is_ignored(name)) => {
            LabelKind::Ignored
        }
        kind => kind,
    }
}

fn parse_node_id<'a>(field: &'a Field) -> Option<&'a str> {
    field.value.split_whitespace().next().filter(|id| field.has_assignment && is_node_id(id))
}

/// Returns the first word of `next_field`'s label if the label is unknown and has several words. That word may be the
/// unit of the previous value.
fn find_possible_unit<'a>(next_field: &'a Field, map: &NodeMap) -> Option<&'a str> {
    let (first_word, _) = next_field.label.split_once(' ')?;
    (map.classify_label(&next_field.label) == LabelKind::Unknown).then_some(first_word)
}

/// Parses the unit after the number. It must equal `measurement.label_unit` if that is set.
fn parse_value_unit<'a>(measurement: &Measurement<'a>, suffix: &'a str) -> Result<Option<Unit>, FieldError<'a>> {
    let &Measurement { quantity, label_unit, match_kind, trailing_word, .. } = measurement;
    let Some(text) = extract_unit(suffix).or(trailing_word).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    // A standard or mapped label that has a unit may be followed by a remark, as in `co_ppm:3 ok`.
    let may_be_remark = match_kind != MatchKind::Alias && label_unit.is_some() && suffix.starts_with(' ');
    match Unit::parse(quantity, text) {
        Some(unit) if label_unit.is_none_or(|label_unit| label_unit == unit) => Ok(Some(unit)),
        None if may_be_remark && !text.split(' ').next().is_some_and(is_unit) => Ok(None),
        _ => Err(FieldError::UnexpectedUnit { unit: text }),
    }
}

/// Returns whether a field with an unknown label looks like a sensor value. Banners, times of day and prose such as
/// `Waiting 30 seconds` do not.
fn resembles_reading(field: &Field, value: Value) -> bool {
    value.is_numeric() && field.label.contains(char::is_alphabetic) && (field.has_assignment || value.is_plain_number())
}
