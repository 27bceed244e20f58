//! Removes the timestamps, levels and tags that logging libraries add to a message.

use std::borrow::Cow;

const LOG_LEVELS: [&str; 10] = ["V", "VV", "S", "D", "I", "W", "E", "DEBUG", "INFO", "WARN"];

/// Returns the message in `text`. An ESPHome state message is rewritten as `name: value`.
pub(super) fn strip_log_prefix(text: &str) -> Cow<'_, str> {
    let message = strip_bracketed_prefix(text).or_else(|| strip_esp_idf_prefix(text)).unwrap_or(text);
    rewrite_esphome_state(message).map_or(Cow::Borrowed(message), Cow::Owned)
}

/// Strips the prefix of `[12:00:01][D][sensor:094]: message`. The first bracket must contain a time or a level, since
/// in `[cpu] temp: 70` it is part of the label.
fn strip_bracketed_prefix(text: &str) -> Option<&str> {
    let (first_tag, mut remainder) = split_leading_bracket(text)?;
    let is_time = first_tag.chars().all(|c| c.is_ascii_digit() || " :.-".contains(c));
    while let Some((_, after_tag)) = split_leading_bracket(remainder) {
        remainder = after_tag;
    }
    let message = remainder.trim_start_matches([':', ' ']);
    ((is_time || is_log_level(first_tag)) && !message.is_empty()).then_some(message)
}

/// Splits `[tag]rest` into `tag` and `rest`.
fn split_leading_bracket(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('[')?.split_once(']')
}

/// Strips the prefix of `I (1234) message`.
fn strip_esp_idf_prefix(text: &str) -> Option<&str> {
    let (level, remainder) = text.split_at_checked(1)?;
    let (ticks, message) = remainder.strip_prefix(" (")?.split_once(") ")?;
    (is_log_level(level) && ticks.parse::<u64>().is_ok()).then_some(message)
}

fn is_log_level(word: &str) -> bool {
    LOG_LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word))
}

/// Rewrites `'Name' >> 21.5 °C`, and the older `'Name': Sending state 21.5 °C with 1 decimals of accuracy`, as
/// `Name: 21.5 °C`.
fn rewrite_esphome_state(message: &str) -> Option<String> {
    let message = message.strip_prefix('\'')?;
    let (name, value) = message.split_once("' >> ").or_else(|| {
        let (name, state) = message.split_once("': Sending state ")?;
        Some((name, state.split_once(" with ")?.0))
    })?;
    Some(format!("{name}: {value}"))
}
