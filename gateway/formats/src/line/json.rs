//! A lenient parser from a JSON object to fields.
//!
//! Sketches format JSON without a library, with an unquoted `nan`, single quotes or a trailing comma. A strict parser
//! would reject exactly the lines that report a failed sensor.

use super::field::Field;
use super::pairs;
use super::syntax::{ASSIGNMENT_CHARS, NOISE_CHAR};
use super::value::is_comma_in_number;

const QUOTES: [char; 2] = ['"', '\''];
/// Parsing stops at the first object or array that is nested deeper.
const MAX_DEPTH: usize = 8;

/// Returns `None` if `text` contains no object. A nested key gets a dotted label, such as `bme680.temperature`.
pub(super) fn parse_fields(text: &str) -> Option<Vec<Field<'_>>> {
    let (prefix, mut remainder) = text.split_once('{')?;
    // Without quotes or nesting, the text is plain pairs in braces, or the brace is noise.
    if !remainder.contains(QUOTES) && !remainder.contains('{') && (prefix.is_empty() || text.contains(NOISE_CHAR)) {
        return None;
    }
    let mut fields = pairs::parse_fields(prefix);
    // In `Limits: {"co":50}` the prefix qualifies every key, so it is the root of the path.
    let mut path = vec![prefix.trim_matches(|c: char| !c.is_alphanumeric())];
    let mut pending_key = None;
    while (1..=MAX_DEPTH).contains(&path.len())
        && let Some((token, after_token)) = split_token(remainder)
    {
        remainder = after_token.trim_start();
        match (token, pending_key.take()) {
            ("{", key) => path.push(key.unwrap_or_default()),
            ("[", key) => path.push(key.unwrap_or("list")),
            ("," | "}" | "]", key) => {
                if let Some(key) = key {
                    fields.push(Field::new(build_label(&path, key), ""));
                }
                if token != "," {
                    path.pop();
                }
            }
            _ if remainder.starts_with(ASSIGNMENT_CHARS) => {
                pending_key = Some(token.trim_matches(QUOTES));
                remainder = &remainder[1..];
            }
            // A value at the end of an unterminated object may have lost digits, so it counts as missing.
            (_, Some(key)) if remainder.is_empty() => fields.push(Field::new(build_label(&path, key), "")),
            (value, Some(key)) => fields.push(Field::new(build_label(&path, key), value.trim_matches(QUOTES))),
            (element, None) if path.len() > 1 => fields.push(Field::new(build_label(&path, "list"), element)),
            (_, None) => {}
        }
    }
    Some(fields)
}

/// Joins the non-empty components of `path` and `key` with dots.
fn build_label(path: &[&str], key: &str) -> String {
    path.iter().copied().chain([key]).filter(|component| !component.is_empty()).collect::<Vec<_>>().join(".")
}

/// Splits `text` into its first token and the remainder. A token is a punctuation character, a string including its
/// quotes, or unquoted text.
fn split_token(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let is_punctuation = |&(index, character): &(usize, char)| match character {
        ',' => !is_comma_in_number(text, index),
        _ => "{}[]:=\"'".contains(character),
    };
    let token_end = match text.chars().next()? {
        quote @ ('"' | '\'') => find_string_end(text, quote),
        _ => text.char_indices().find(is_punctuation).map_or(text.len(), |(index, _)| index.max(1)),
    };
    Some((text[..token_end].trim_end(), &text[token_end..]))
}

/// Returns the index after the unescaped `quote` that closes the string at the start of `text`, or else `text.len()`.
fn find_string_end(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    for (index, character) in text.char_indices().skip(1) {
        if character == quote && !is_escaped {
            return index + 1;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    text.len()
}
