//! Parses a printed value into its number and its unit.

use emberwatch_quantities::Quantity;

use super::syntax::{ASSIGNMENT_CHARS, NOISE_CHAR, is_label_char};
use crate::normalize::normalize_name;
use crate::number::{self, DecimalMark};
use crate::unit::Unit;

/// Normalized units that no `Quantity` has. They distinguish a unit from the first word of the next label.
const UNSUPPORTED_UNITS: [&str; 17] =
    ["deg", "degrees", "r", "rankine", "mv", "v", "ma", "m", "cm", "mm", "ft", "s", "ms", "um", "lux", "psi", "mmhg"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value<'a> {
    /// `suffix` is the text after the number, including any leading space.
    Number {
        number: f64,
        suffix: &'a str,
    },
    /// Empty, or a marker such as `nan`.
    Missing,
    /// A number such as `21,5` or `1,234`.
    NumberWithComma,
    /// A register value or an address, which is never a reading.
    Hexadecimal,
    Text,
}

impl<'a> Value<'a> {
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim_matches(['"', '\'', ' ']);
        let (digits, suffix) = text.split_at(find_number_end(text));
        match digits.parse() {
            Ok(_) if digits == "0" && suffix.starts_with(['x', 'X']) => Self::Hexadecimal,
            Ok(_) if suffix.starts_with(',') => Self::NumberWithComma,
            Ok(number) if is_valid_suffix(suffix) => Self::Number { number, suffix },
            _ => {
                let first_word = text.split([' ', '%', '°', '*']).next().unwrap_or_default();
                let is_missing = number::is_missing_value(first_word) || number::is_overflow_marker(first_word);
                if is_missing { Self::Missing } else { Self::Text }
            }
        }
    }

    /// Returns whether the value is a number, with or without a comma.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Number { .. } | Self::NumberWithComma)
    }

    /// Returns whether the value is a number that is followed by nothing but units.
    pub fn is_plain_number(self) -> bool {
        matches!(self, Self::Number { suffix, .. } if suffix.split_whitespace().all(is_unit))
    }
}

/// Returns the length of the prefix of `text` that consists of a number's characters.
fn find_number_end(text: &str) -> usize {
    let length = text.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'+' | b'-' | b'e' | b'E')).count();
    text[..length].trim_end_matches(['e', 'E']).len()
}

/// Returns whether `suffix` starts with whitespace, a unit or a remark. Any other character directly after a number
/// may be a corrupted digit.
fn is_valid_suffix(suffix: &str) -> bool {
    let adjacent_text = suffix.split(char::is_whitespace).next().unwrap_or_default();
    !adjacent_text.contains(NOISE_CHAR)
        && adjacent_text.chars().next().is_none_or(|c| c.is_alphabetic() || "%°*℃℉([#".contains(c))
}

/// Returns the unit in a number's `suffix`, without a following number or parenthesis: `°C` for both `°C 72.3°F` and
/// `°C (ok)`.
pub(super) fn extract_unit(suffix: &str) -> Option<&str> {
    let unit_end = suffix.match_indices(' ').map(|(index, _)| index).find(|&index| {
        suffix[..index].contains(char::is_alphabetic)
            && suffix[index + 1..].starts_with(|c: char| c.is_ascii_digit() || c == '(')
    });
    let unit = suffix[..unit_end.unwrap_or(suffix.len())].trim();
    let unit = unit.strip_prefix("degrees").unwrap_or(unit).trim_start();
    // A degree sign alone normalizes to nothing, as it does not specify the scale.
    if unit.is_empty() || normalize_name(unit).is_empty() { None } else { Some(unit) }
}

/// Returns whether `word` is any known unit, supported or not, or consists only of punctuation.
pub(super) fn is_unit(word: &str) -> bool {
    let normalized = normalize_name(word);
    let symbol = normalized.trim_start_matches("deg");
    normalized.is_empty()
        || UNSUPPORTED_UNITS.contains(&normalized.as_str())
        || Quantity::ALL.into_iter().any(|quantity| Unit::from_normalized(quantity, symbol).is_some())
}

/// Returns whether the comma at `comma_index` may be part of a number, so that splitting there would change the value.
pub(super) fn is_comma_in_number(text: &str, comma_index: usize) -> bool {
    let before = &text[..comma_index];
    let after = &text[comma_index + 1..];
    if !after.starts_with(|c: char| c.is_ascii_digit()) || !before.ends_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let preceding_number = before.rsplit(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    let is_before_label = after.trim_start_matches(is_label_char).trim_start().starts_with(ASSIGNMENT_CHARS);
    DecimalMark::infer_from_number(preceding_number) != Some(DecimalMark::Point) && !is_before_label
}
