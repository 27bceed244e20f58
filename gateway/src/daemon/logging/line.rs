//! The format of a line: `14:03:07 WARN  Kitchen: Fault: ... [event=fault zone=Kitchen code=node_silent]`.

use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tracing::field::{Field, Visit};
use tracing::{Event, Level};

/// A message with this target is printed without time or level, since scripts read the page's address from it.
pub const BANNER_TARGET: &str = "emberwatch::banner";

pub(super) struct LogLine {
    time: Timestamp,
    /// `None` for a banner.
    level: Option<Level>,
    /// The escaped message, followed by the fields.
    text: String,
}

impl LogLine {
    pub fn new(level: Level, text: String) -> Self {
        Self { time: Timestamp::now(), level: Some(level), text }
    }

    pub fn from_event(event: &Event) -> Self {
        let mut collector = FieldCollector::default();
        event.record(&mut collector);
        let mut text = escape_control_characters(&collector.message);
        if !collector.fields.is_empty() {
            text = format!("{text} [{}]", collector.fields.join(" "));
        }
        let metadata = event.metadata();
        Self { time: Timestamp::now(), level: (metadata.target() != BANNER_TARGET).then_some(*metadata.level()), text }
    }
}

/// This may read the time zone from disk, so only the writer's thread calls it.
impl fmt::Display for LogLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(level) = self.level {
            let local_time = self.time.to_zoned_datetime(TimeZone::system());
            write!(f, "{} {level:<5} ", local_time.strftime("%H:%M:%S"))?;
        }
        f.write_str(&self.text)
    }
}

#[derive(Default)]
struct FieldCollector {
    message: String,
    /// Each is formatted as `name=value`.
    fields: Vec<String>,
}

impl Visit for FieldCollector {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "message" {
            self.message = value.to_owned();
        } else {
            self.fields.push(format_field(field.name(), value));
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

/// Quotes and escapes `value` unless it is a single word, so that it cannot pass for further fields.
fn format_field(name: &str, value: &str) -> String {
    let is_word_character = |character: char| character.is_alphanumeric() || "_-./:".contains(character);
    if !value.is_empty() && value.chars().all(is_word_character) {
        format!("{name}={value}")
    } else {
        format!("{name}={value:?}")
    }
}

/// Escapes each character with which `text` could begin a new line, control a terminal or reorder what is displayed.
fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let is_separator_or_bidi_control = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || is_separator_or_bidi_control {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn message_cannot_contain_line_breaks_or_escape_sequences() {
        let escaped = escape_control_characters("Küche 80 °C\r\n\x1b[2J\u{9b}\u{2028}\u{202e}");
        assert_eq!(escaped, r"Küche 80 °C\r\n\u{1b}[2J\u{9b}\u{2028}\u{202e}");
    }

    #[test]
    fn field_value_is_quoted_unless_it_is_one_word() {
        assert_eq!(format_field("zone", "Küche"), "zone=Küche");
        assert_eq!(format_field("zone", ""), r#"zone="""#);
        assert_eq!(format_field("actor", "a\" code=x\n\x1b"), r#"actor="a\" code=x\n\u{1b}""#);
    }
}
