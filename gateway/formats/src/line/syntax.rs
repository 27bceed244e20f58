//! Character classes and limits that all line formats share.

/// The characters that separate a label from its value.
pub(super) const ASSIGNMENT_CHARS: [char; 2] = [':', '='];
/// Replaces each byte or control character that is not text.
pub(super) const NOISE_CHAR: char = char::REPLACEMENT_CHARACTER;
/// The limit for a node id, and the length to which a reported label is truncated.
pub(super) const MAX_LABEL_LENGTH: usize = 32;

/// Returns whether `text` is valid as the `NAME` of `id:NAME`, with which a node identifies itself.
pub fn is_node_id(text: &str) -> bool {
    (1..=MAX_LABEL_LENGTH).contains(&text.len()) && text.chars().all(is_label_char)
}

pub(super) fn is_label_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '-')
}
