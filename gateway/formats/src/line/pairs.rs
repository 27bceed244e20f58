//! Parses `label: value unit`, `label = value unit` and `label value unit` into fields.

use super::field::Field;
use super::syntax::ASSIGNMENT_CHARS;
use super::value::{Value, is_comma_in_number, is_unit};

pub(super) fn parse_fields(text: &str) -> Vec<Field<'_>> {
    let parse_segment = if text.contains(ASSIGNMENT_CHARS) { parse_assignments } else { parse_spaced_pairs };
    let mut fields = Vec::new();
    let mut start = 0;
    for end in (0..text.len()).filter(|index| is_separator(text, *index)).chain([text.len()]) {
        parse_segment(&text[start..end], &mut fields);
        start = end + 1;
    }
    fields
}

/// Returns whether the byte at `index` separates two fields.
fn is_separator(text: &str, index: usize) -> bool {
    match text.as_bytes()[index] {
        b';' | b'|' | b'{' | b'}' => true,
        b',' => !is_comma_in_number(text, index),
        b'\t' => !is_alignment_tab(text[..index].trim_end(), text[index..].trim_start()),
        _ => false,
    }
}

/// Returns whether a tab between `before` and `after` is padding: next to `:` or `=`, or between a number and its unit.
fn is_alignment_tab(before: &str, after: &str) -> bool {
    let next_cell = after.split('\t').next().unwrap_or_default();
    let is_before_unit =
        before.ends_with(|c: char| c.is_ascii_digit()) && !next_cell.contains(ASSIGNMENT_CHARS) && is_unit(next_cell);
    before.ends_with(ASSIGNMENT_CHARS) || after.starts_with(ASSIGNMENT_CHARS) || is_before_unit
}

/// Parses `a: 1 b: 2`. The text between two assignment characters is one field's value and the next field's label.
fn parse_assignments<'a>(segment: &'a str, fields: &mut Vec<Field<'a>>) {
    if !segment.contains(ASSIGNMENT_CHARS) {
        // ESPHome omits one colon of its PMS5003 line. Its unit and the previous field's distinguish such a field from
        // a remark, and from the end of `Limits: CO 50 ppm, Temp 57 C`.
        let mut spaced_fields = Vec::new();
        if fields.last().is_some_and(|previous| has_unit(&previous.value)) {
            parse_spaced_pairs(segment, &mut spaced_fields);
        }
        fields.extend(spaced_fields.into_iter().filter(|field| has_unit(&field.value)));
        return;
    }
    let mut parts = segment.split(ASSIGNMENT_CHARS).map(str::trim).peekable();
    let mut label = parts.next().unwrap_or_default();
    while let Some(part) = parts.next() {
        let has_next_field = parts.peek().is_some();
        let (value, next_label) = if has_next_field { split_value_and_label(part) } else { (part, "") };
        fields.push(Field { has_ambiguous_end: has_next_field, ..Field::new(label, value) });
        label = next_label;
    }
}

fn has_unit(text: &str) -> bool {
    let value = Value::parse(text);
    value.is_plain_number() && matches!(value, Value::Number { suffix, .. } if suffix.contains(char::is_alphabetic))
}

/// Parses `TVOC 85 ppb`. Of consecutive numbers, as in `PM 2.5 12`, only the last is the value.
fn parse_spaced_pairs<'a>(segment: &'a str, fields: &mut Vec<Field<'a>>) {
    let words: Vec<&str> = segment.split_whitespace().collect();
    let is_number_at =
        |index: usize| words.get(index).is_some_and(|word| *word == "nan" || Value::parse(word).is_numeric());
    let mut value_indices =
        (1..words.len()).filter(|&index| is_number_at(index) && !is_number_at(index + 1)).peekable();
    let mut label_start = 0;
    while let Some(value_index) = value_indices.next() {
        let next_value_index = value_indices.peek().copied();
        let has_next_field = next_value_index.is_some();
        let part = words[value_index..next_value_index.unwrap_or(words.len())].join(" ");
        let value = if has_next_field { split_value_and_label(&part).0 } else { &part };
        fields.push(Field {
            label: words[label_start..value_index].join(" ").into(),
            value: value.to_owned().into(),
            has_ambiguous_end: has_next_field,
            has_assignment: false,
        });
        label_start = value_index + value.split_whitespace().count();
    }
}

/// Splits `text` into a value and the next label. The value is the first word and any units after it, but the last
/// word always belongs to the label.
fn split_value_and_label(text: &str) -> (&str, &str) {
    let Some((first_word, remainder)) = text.split_once(char::is_whitespace) else {
        return ("", text);
    };
    let mut label = remainder.trim_start();
    let mut has_unit = !first_word.ends_with(|c: char| c.is_ascii_digit());
    while let Some((word, remainder)) = label.split_once(char::is_whitespace)
        // `22.4°C 72.3°F` is one value in two units.
        && (is_unit(word) || (has_unit && Value::parse(word).is_plain_number()))
    {
        label = remainder.trim_start();
        has_unit = true;
    }
    (text[..text.len() - label.len()].trim_end(), label)
}
